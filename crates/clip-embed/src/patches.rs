//! From a picture's patches to its regions, for either backend.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

use crate::regions::MOST_REGIONS;

/// A region's makings.
pub(crate) struct Groups {
    /// For each patch, its group. Groups are numbered by their first patches.
    pub owners: Vec<u8>,
    /// A row per group: the mean of its patches' values.
    pub means: Vec<f32>,
}

/// What a backend gives for one picture.
pub(crate) struct Parts {
    pub embedding: Vec<f32>,
    /// A row per region.
    pub regions: Vec<f32>,
    pub owners: Vec<u8>,
    pub detail: Vec<f32>,
    /// As [`trace`](crate::rollout::trace) takes them.
    pub flows: Vec<f32>,
}

/// Clusters the pooling head's value vectors, a row per patch, by Ward's method on their centred directions.
pub(crate) fn group(values: &[f32], width: usize) -> Groups {
    let patches = values.len() / width;
    let count = MOST_REGIONS.min(patches.div_ceil(4));
    let mut distances = distances(values, width);
    let tree = kodama::linkage(&mut distances, patches, kodama::Method::Ward);
    let mut clusters: Vec<usize> = (0..patches).collect();
    for (merged, step) in (patches..).zip(&tree.steps()[..patches - count]) {
        let members =
            clusters.iter_mut().filter(|cluster| [step.cluster1, step.cluster2].contains(cluster));
        members.for_each(|cluster| *cluster = merged);
    }
    let (mut seen, mut owners) = (Vec::new(), Vec::new());
    for cluster in clusters {
        let index = seen.iter().position(|&other| other == cluster).unwrap_or(seen.len());
        seen.extend((index == seen.len()).then_some(cluster));
        owners.push(index as u8);
    }
    Groups { means: means(values, width, &owners, count), owners }
}

fn means(values: &[f32], width: usize, owners: &[u8], count: usize) -> Vec<f32> {
    let (mut sums, mut sizes) = (vec![0.0; count * width], vec![0.0; count]);
    for (row, &owner) in values.chunks(width).zip(owners) {
        let sum = &mut sums[usize::from(owner) * width..][..width];
        sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        sizes[usize::from(owner)] += 1.0;
    }
    for (row, size) in sums.chunks_mut(width).zip(sizes) {
        row.iter_mut().for_each(|sum| *sum /= size);
    }
    sums
}

/// Between the centred directions of each pair of rows, in the order that `kodama` takes.
fn distances(values: &[f32], width: usize) -> Vec<f32> {
    let patches = values.len() / width;
    let mean = means(values, width, &vec![0; patches], 1);
    let mut centred = values.to_vec();
    for row in centred.chunks_mut(width) {
        row.iter_mut().zip(&mean).for_each(|(value, mean)| *value -= mean);
    }
    let (isa, rows) = (Isa::best(), Rows::dense(&centred, width));
    let (mut operand, mut products) = (Operand::new(isa), vec![0.0; patches * patches]);
    operand.fill(Format::F32, rows, Prelude::None);
    Linear::new(isa, Format::F32, rows, &[]).apply(
        &operand,
        &mut products,
        patches,
        Write::Replace,
    );
    let norms: Vec<f32> =
        (0..patches).map(|patch| products[patch * (patches + 1)].sqrt()).collect();
    let pairs = (0..patches).flat_map(|a| (a + 1..patches).map(move |b| (a, b)));
    // `max` also turns the NaN of a row with no direction into 0.
    pairs
        .map(|(a, b)| {
            (2.0 - 2.0 * products[a * patches + b] / (norms[a] * norms[b])).max(0.0).sqrt().min(2.0)
        })
        .collect()
}

/// For each patch, from its input embedding: the root of its distance from the median patch, as a
/// share of that distance's 80th percentile, and at most 1.
pub(crate) fn detail(inputs: &[f32], width: usize) -> Vec<f32> {
    let patches = inputs.len() / width;
    let mut column = Vec::with_capacity(patches);
    let median = |dimension: usize| {
        column.clear();
        column.extend(inputs[dimension..].iter().step_by(width));
        *column.select_nth_unstable_by(patches / 2, f32::total_cmp).1
    };
    let usual: Vec<f32> = (0..width).map(median).collect();
    let distance =
        |row: &[f32]| row.iter().zip(&usual).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
    let distances: Vec<f32> = inputs.chunks(width).map(distance).collect();
    let high = *distances.clone().select_nth_unstable_by(patches * 4 / 5, f32::total_cmp).1;
    // A small thing on a flat ground leaves that percentile at 0.
    let high = high
        .max(1e-3 * distances.iter().fold(f32::MIN_POSITIVE, |peak, &distance| peak.max(distance)));
    distances.iter().map(|distance| (distance / high).sqrt().min(1.0)).collect()
}
