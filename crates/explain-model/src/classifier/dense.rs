//! Logistic regression on whole embeddings, which is the linear probe.

use encoder_kernels::Isa;
use encoder_kernels::logistic::{Line, add, cross_entropy};
use explain_base::{Progress, Result};
use explain_numeric::{Packed, mean_row, parallel};
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

use super::lbfgs::{Objective, add_scaled, dot, minimise};
use super::loss::{LANES, masked, unpadded, zero_lines};
use super::preconditioner::Preconditioner;

/// The number of examples that a thread takes at once.
const EXAMPLES_PER_BLOCK: usize = 256;

/// A class's own direction holds far more than an even share of the features' energy, so the
/// preconditioner is given this many times that share.
const CLASS_ENERGY_FACTOR: f32 = 10.0;

/// Multinomial logistic regression on dense rows, which can be fitted at one penalty after another.
pub struct DenseRegression {
    /// The mean that was subtracted from the rows. The bias is not penalised, so centring leaves
    /// the optimum where it is, and shortens the way to it.
    mean: Array1<f32>,
    /// The centred rows, packed for computing logits.
    forward: Packed,
    /// Their transpose, packed for computing gradients.
    backward: Packed,
    /// The sum of squares of the average feature.
    energy: f32,
    labels: Vec<usize>,
    classes: usize,
    /// Where the last fit ended: a row of biases, and then a row of weights for each feature.
    point: Vec<Line>,
}

impl DenseRegression {
    /// Prepares `rows` for fitting. Each row has one of `labels`, which are below `classes`.
    pub fn new(rows: ArrayView2<f32>, labels: Vec<usize>, classes: usize) -> Self {
        let mean = mean_row(rows);
        let features = mean.len();

        let rows = &rows - &mean;
        let squares = rows.fold(0.0, |sum, value| sum + f64::from(value * value));

        Self {
            mean,
            forward: Packed::new(rows.view()),
            backward: Packed::new(rows.t()),
            energy: squares as f32 / features as f32,
            labels,
            classes,
            point: zero_lines((1 + features) * classes.div_ceil(LANES)),
        }
    }

    /// Fits at the penalty `l2`, starting from where the last fit ended, until the gradient has
    /// shrunk to the share `tolerance` of its size at zero.
    ///
    /// Returns a column for each class, with a row for each feature and the bias as the last row.
    pub fn fit(&mut self, l2: f64, tolerance: f64, progress: &Progress) -> Result<Array2<f32>> {
        let mut point = std::mem::take(&mut self.point);
        minimise(&DenseObjective { data: self, l2 }, &mut point, tolerance, progress);
        self.point = point;
        progress.go_on()?;

        let stacked = unpadded(&self.point, self.classes);
        let (centred_bias, weights) = stacked.view().split_at(Axis(0), 1);
        let bias = &centred_bias - self.mean.dot(&weights);

        Ok(concatenate![Axis(0), weights, bias])
    }
}

/// The summed cross-entropy of the rows, plus an L2 penalty on the weights.
struct DenseObjective<'a> {
    data: &'a DenseRegression,
    l2: f64,
}

impl Objective for DenseObjective<'_> {
    fn preconditioner(&self) -> Preconditioner {
        let data = self.data;
        let width = data.classes.div_ceil(LANES);
        let features = data.mean.len();

        // The first row of the sums counts each class's examples. The others add up their features.
        let mut one_hot = zero_lines(data.labels.len() * width);
        let mut sums = zero_lines((1 + features) * width);
        for (row, &label) in one_hot.chunks_mut(width).zip(&data.labels) {
            row.as_flattened_mut()[label] = 1.0;
            sums.as_flattened_mut()[label] += 1.0;
        }
        data.backward.add_product(&one_hot, width, &mut sums[width..]);

        let energies = vec![CLASS_ENERGY_FACTOR * data.energy; features];
        Preconditioner::new(sums, &energies, data.classes, self.l2)
    }

    fn evaluate(&self, point: &[Line], gradient: &mut [Line]) -> f64 {
        let data = self.data;
        let width = data.classes.div_ceil(LANES);
        let (bias, weights) = point.split_at(width);

        // This buffer first holds each example's logits, and then its loss's gradient in them.
        let mut errors = masked(bias, data.classes).repeat(data.labels.len());
        data.forward.add_product(weights, width, &mut errors);

        let logit_blocks = errors.chunks_mut(EXAMPLES_PER_BLOCK * width);
        let blocks = logit_blocks.zip(data.labels.chunks(EXAMPLES_PER_BLOCK));
        let blocks = parallel::map(blocks, |(logits, labels)| block_loss(logits, labels, width));

        gradient.fill([0.0; LANES]);
        for block in &blocks {
            add(Isa::best(), gradient, 1.0, &block.bias_gradient);
        }
        data.backward.add_product(&errors, width, &mut gradient[width..]);
        add_scaled(&mut gradient[width..], self.l2, weights);

        let penalty = 0.5 * self.l2 * dot(weights, weights);
        penalty + blocks.iter().map(|block| block.loss).sum::<f64>()
    }
}

/// The sums over one block of examples.
struct BlockLoss {
    loss: f64,
    bias_gradient: Vec<Line>,
}

/// Sums the loss of some examples, and replaces each one's logits with the gradient in them.
fn block_loss(logits: &mut [Line], labels: &[usize], width: usize) -> BlockLoss {
    let isa = Isa::best();
    let mut block = BlockLoss { loss: 0.0, bias_gradient: zero_lines(width) };

    for (row, &label) in logits.chunks_mut(width).zip(labels) {
        block.loss += cross_entropy(isa, row, label);
        add(isa, &mut block.bias_gradient, 1.0, row);
    }
    block
}
