//! The same regression on whole embeddings, for the probe.

use encoder_kernels::Isa;
use encoder_kernels::logistic::{Line, add, cross_entropy};
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

use super::lbfgs::{Objective, add_then_dot, dot, minimise};
use super::loss::{LANES, masked, unpadded};
use super::preconditioner::Preconditioner;
use explain_numeric::{Packed, mean_row, parallel};
use crate::{Progress, Result};

/// Examples that a thread takes at once.
const BLOCK: usize = 256;

/// Labelled rows, which can be fitted at one penalty after another.
pub struct DenseRegression {
    /// The rows are centred. With a free bias that leaves the optimum alone, and shortens the way to it.
    mean: Array1<f32>,
    forward: Packed,
    backward: Packed,
    energy: f32,
    labels: Vec<usize>,
    classes: usize,
    /// The bias, and then the weights.
    point: Vec<Line>,
}

impl DenseRegression {
    pub fn new(rows: ArrayView2<f32>, labels: Vec<usize>, classes: usize) -> Self {
        let mean = mean_row(rows);
        let rows = &rows - &mean;
        let energy =
            rows.fold(0.0, |sum, value| sum + f64::from(value * value)) as f32 / mean.len() as f32;
        let point = vec![[0.0; LANES]; (1 + mean.len()) * classes.div_ceil(LANES)];
        let (forward, backward) = (Packed::new(rows.view()), Packed::new(rows.t()));
        Self { mean, forward, backward, energy, labels, classes, point }
    }

    /// The weights, with the bias as a last row. It starts where the last fit ended.
    pub fn fit(
        &mut self,
        l2: f64,
        tolerance: f64,
        progress: &Progress,
    ) -> Result<Array2<f32>> {
        let mut point = std::mem::take(&mut self.point);
        minimise(&Penalised(self, l2), &mut point, tolerance, progress);
        let stacked = unpadded(&point, self.classes);
        self.point = point;
        let (bias, weights) = stacked.view().split_at(Axis(0), 1);
        progress.go_on().map(|()| concatenate![Axis(0), weights, &bias - self.mean.dot(&weights)])
    }
}

struct Penalised<'a>(&'a DenseRegression, f64);

impl Objective for Penalised<'_> {
    fn preconditioner(&self) -> Preconditioner {
        let Self(DenseRegression { mean, energy, backward, labels, classes, .. }, l2) = self;
        let width = classes.div_ceil(LANES);
        let mut members = vec![[0.0; LANES]; labels.len() * width];
        let mut sums = vec![[0.0; LANES]; (1 + mean.len()) * width];
        for (row, &label) in members.chunks_mut(width).zip(labels) {
            row.as_flattened_mut()[label] = 1.0;
            sums.as_flattened_mut()[label] += 1.0;
        }
        backward.add_product(&members, width, &mut sums[width..]);
        // A class's own direction holds far more than an even share of the energy.
        Preconditioner::new(sums, &vec![10.0 * energy; mean.len()], *classes, *l2)
    }

    fn evaluate(&self, point: &[Line], gradient: &mut [Line]) -> f64 {
        let Self(DenseRegression { forward, backward, labels, classes, .. }, l2) = self;
        let (width, isa) = (classes.div_ceil(LANES), Isa::best());
        let (bias, weights) = point.split_at(width);
        let mut errors = masked(bias, *classes).repeat(labels.len());
        forward.add_product(weights, width, &mut errors);
        let block = |(rows, labels): (&mut [Line], &[usize])| {
            let (mut loss, mut sums) = (0.0, vec![[0.0; LANES]; width]);
            for (row, &label) in rows.chunks_mut(width).zip(labels) {
                loss += cross_entropy(isa, row, label);
                add(isa, &mut sums, 1.0, row);
            }
            (loss, sums)
        };
        let blocks: Vec<_> =
            parallel::map(errors.chunks_mut(BLOCK * width).zip(labels.chunks(BLOCK)), block);
        gradient.fill([0.0; LANES]);
        blocks.iter().for_each(|(_, sums)| add(isa, gradient, 1.0, sums));
        backward.add_product(&errors, width, &mut gradient[width..]);
        add_then_dot(&mut gradient[width..], *l2, weights, &[]);
        0.5 * l2 * dot(weights, weights) + blocks.iter().map(|(loss, _)| loss).sum::<f64>()
    }
}
