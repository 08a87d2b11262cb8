//! Groups an image's patches into regions, and measures each patch's detail.
//!
//! Both backends use this code, so that they find the same regions.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

use crate::regions::MAX_REGIONS;

/// The tuned numbers of the step from patches to regions.
///
/// Cached regions and stored classifiers depend on them, so they are not settings.
pub(crate) struct RegionParams {
    /// An image gets one region for this many patches, up to [`MAX_REGIONS`]. That keeps a model
    /// with few patches from making a region of each one.
    pub patches_per_region: usize,
    /// A patch has full detail if its distance from the median patch reaches this percentile of
    /// the image's distances. With the maximum, one outlier would dim all other patches.
    pub full_detail_percentile: usize,
    /// The distance for full detail is at least this share of the largest distance. A small object
    /// on a flat background would otherwise leave it at zero.
    pub min_full_detail_share: f32,
    /// Attention rollout skips the first `layers / untraced_layers_divisor` layers. Their attention
    /// is nearly uniform, and would only blur a trace.
    pub untraced_layers_divisor: usize,
}

pub(crate) const REGION_PARAMS: RegionParams = RegionParams {
    patches_per_region: 4,
    full_detail_percentile: 80,
    min_full_detail_share: 1e-3,
    untraced_layers_divisor: 3,
};

/// What a backend computes for one image, from which its [`Regions`](crate::Regions) are made.
pub(crate) struct ImageFeatures {
    /// The whole image's embedding, which is not normalised yet.
    pub embedding: Vec<f32>,
    /// One row per region, which is not normalised yet.
    pub region_embeddings: Vec<f32>,
    pub region_of_patch: Vec<u8>,
    /// Each patch's detail, as [`patch_detail`] gives it.
    pub detail: Vec<f32>,
    /// The attention flows, as [`trace_regions`](crate::rollout::trace_regions) takes them.
    pub flows: Vec<f32>,
}

/// An image's patches, grouped into regions.
pub(crate) struct Clustering {
    /// Each patch's region. Regions are numbered in the order of their first patches.
    pub region_of_patch: Vec<u8>,
    /// One row per region: the mean of its patches' value vectors.
    pub mean_values: Vec<f32>,
}

/// Groups patches by Ward's hierarchical clustering.
///
/// `values` has a row of `width` numbers per patch: its value vector in SigLIP's pooling head.
pub(crate) fn cluster_patches(values: &[f32], width: usize) -> Clustering {
    let patches = values.len() / width;
    let regions = MAX_REGIONS.min(patches.div_ceil(REGION_PARAMS.patches_per_region));

    let mut distances = pairwise_distances(values, width);
    let dendrogram = kodama::linkage(&mut distances, patches, kodama::Method::Ward);
    let clusters = cut_dendrogram(&dendrogram, patches, regions);

    let region_of_patch = renumber_by_first_appearance(&clusters);
    let mean_values = group_means(values, width, &region_of_patch, regions);
    Clustering { region_of_patch, mean_values }
}

/// Replays the dendrogram's merges until `regions` clusters are left, and returns each patch's.
fn cut_dendrogram(
    dendrogram: &kodama::Dendrogram<f32>,
    patches: usize,
    regions: usize,
) -> Vec<usize> {
    let mut clusters: Vec<usize> = (0..patches).collect();

    // kodama gives the cluster that merge number `i` creates the number `patches + i`.
    let merges = &dendrogram.steps()[..patches - regions];
    for (new_cluster, merge) in (patches..).zip(merges) {
        for cluster in &mut clusters {
            if *cluster == merge.cluster1 || *cluster == merge.cluster2 {
                *cluster = new_cluster;
            }
        }
    }
    clusters
}

/// Renumbers clusters from zero, so that `[7, 7, 3, 7]` becomes `[0, 0, 1, 0]`.
fn renumber_by_first_appearance(clusters: &[usize]) -> Vec<u8> {
    let mut seen = Vec::new();
    let mut numbers = Vec::new();

    for &cluster in clusters {
        let number = seen.iter().position(|&other| other == cluster).unwrap_or(seen.len());
        if number == seen.len() {
            seen.push(cluster);
        }
        numbers.push(number as u8);
    }
    numbers
}

/// Returns one row per group, which is the mean of the rows of `values` in that group.
fn group_means(values: &[f32], width: usize, group_of_row: &[u8], groups: usize) -> Vec<f32> {
    let mut means = vec![0.0; groups * width];
    let mut sizes = vec![0.0; groups];

    for (row, &group) in values.chunks(width).zip(group_of_row) {
        let group = usize::from(group);
        for (sum, value) in means[group * width..][..width].iter_mut().zip(row) {
            *sum += value;
        }
        sizes[group] += 1.0;
    }

    for (row, size) in means.chunks_mut(width).zip(sizes) {
        for sum in row {
            *sum /= size;
        }
    }
    means
}

/// Returns the Euclidean distance between each pair of rows, once they are centred and normalised.
///
/// The result is the upper triangle of the distance matrix, row by row, as kodama takes it.
fn pairwise_distances(values: &[f32], width: usize) -> Vec<f32> {
    let patches = values.len() / width;
    let products = gram_matrix(&centre_rows(values, width), width);
    let norms: Vec<f32> =
        (0..patches).map(|patch| products[patch * patches + patch].sqrt()).collect();

    let mut distances = Vec::with_capacity(patches * patches / 2);
    for a in 0..patches {
        for b in a + 1..patches {
            let squared_distance = 2.0 - 2.0 * products[a * patches + b] / (norms[a] * norms[b]);

            // A row of zeros gives NaN here, which `max` turns into 0.
            distances.push(squared_distance.max(0.0).sqrt().min(2.0));
        }
    }
    distances
}

/// Subtracts the mean row from every row.
fn centre_rows(values: &[f32], width: usize) -> Vec<f32> {
    let all_in_one_group = vec![0; values.len() / width];
    let mean_row = group_means(values, width, &all_in_one_group, 1);

    let mut centred = values.to_vec();
    for row in centred.chunks_mut(width) {
        for (value, mean) in row.iter_mut().zip(&mean_row) {
            *value -= mean;
        }
    }
    centred
}

/// Returns the square matrix of the dot products of each pair of rows.
fn gram_matrix(values: &[f32], width: usize) -> Vec<f32> {
    let isa = Isa::best();
    let count = values.len() / width;
    let rows = Rows::dense(values, width);

    let mut operand = Operand::new(isa);
    operand.fill(Format::F32, rows, Prelude::None);

    let mut products = vec![0.0; count * count];
    let layer = Linear::new(isa, Format::F32, rows, &[]);
    layer.apply(&operand, &mut products, count, Write::Replace);
    products
}

/// Measures how far each patch stands out from the image's typical patch, from 0 to 1.
///
/// `patch_embeddings` has a row per patch, as it enters the transformer but without its position.
/// The detail is the square root of a row's relative distance from the median row.
pub(crate) fn patch_detail(patch_embeddings: &[f32], width: usize) -> Vec<f32> {
    let median = median_row(patch_embeddings, width);
    let distances: Vec<f32> =
        patch_embeddings.chunks(width).map(|row| euclidean_distance(row, &median)).collect();

    let rank = distances.len() * REGION_PARAMS.full_detail_percentile / 100;
    let percentile = nth_smallest(&mut distances.clone(), rank);
    let largest = distances.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let full_detail_distance = percentile.max(REGION_PARAMS.min_full_detail_share * largest);

    distances.iter().map(|distance| (distance / full_detail_distance).sqrt().min(1.0)).collect()
}

/// Returns the median of each column.
fn median_row(values: &[f32], width: usize) -> Vec<f32> {
    let rows = values.len() / width;
    let mut column = Vec::with_capacity(rows);
    let mut medians = Vec::with_capacity(width);

    for index in 0..width {
        column.clear();
        column.extend(values[index..].iter().step_by(width));
        medians.push(nth_smallest(&mut column, rows / 2));
    }
    medians
}

/// Returns the value that would be at `rank` if `values` were sorted. It reorders `values`.
fn nth_smallest(values: &mut [f32], rank: usize) -> f32 {
    let (_, value, _) = values.select_nth_unstable_by(rank, f32::total_cmp);
    *value
}

fn euclidean_distance(a: &[f32], b: &[f32]) -> f32 {
    let squares = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b));
    squares.sum::<f32>().sqrt()
}
