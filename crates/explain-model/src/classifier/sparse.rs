//! The default solver: L-BFGS on the sparse codes, which are never made dense.

use std::borrow::Cow;

use encoder_kernels::logistic::Line;
use explain_numeric::parallel;

use super::lbfgs::{Objective, add_scaled, dot, minimise};
use super::loss::{LANES, loss_of_codes, masked, unpadded_solution, zero_lines};
use super::preconditioner::Preconditioner;
use super::problem::{Problem, Solution};

/// The tuned numbers of the sparse solver.
struct SparseSolverParams {
    /// The user is warned of a fit whose gradient ends this many times above its tolerance.
    unconverged_factor: f64,
    /// The examples are summed in at most this many shards. The number does not depend on the
    /// threads, so that results repeat on any machine.
    max_shards: usize,
    /// Each shard needs a gradient of its own, which pays from about this many examples per atom.
    shard_examples_per_atom: usize,
    /// With few atoms, a shard should still have about this many examples.
    min_shard_examples: usize,
}

const PARAMS: SparseSolverParams = SparseSolverParams {
    unconverged_factor: 30.0,
    max_shards: 8,
    shard_examples_per_atom: 4,
    min_shard_examples: 1024,
};

/// Where a fit ended, so that the next can start there. The default starts from zero.
#[derive(Clone, Default)]
pub(super) struct WarmStart {
    /// The bias, the rows of `U`, and the rows of `V`, where the weights are `U + T V`.
    point: Vec<Line>,
}

/// Fits the problem's codes, each multiplied by `scale`, at the penalty `l2`.
///
/// The fit ends when the gradient has shrunk to the share `tolerance` of its size at zero, and
/// warns if it stays far above that.
pub(super) fn fit(
    problem: &Problem,
    scale: f64,
    l2: f64,
    tolerance: f64,
    start: &mut WarmStart,
) -> Solution {
    let objective = SparseObjective::new(problem, scale, l2);
    let point = &mut start.point;
    point.resize((1 + objective.features()) * objective.width, [0.0; LANES]);

    let reached = minimise(&objective, point, tolerance, problem.progress);
    let was_stopped = problem.progress.go_on().is_err();
    if reached > PARAMS.unconverged_factor * tolerance && !was_stopped {
        problem.progress.warn(&format!(
            "the classifier did not converge at the penalty {l2}; \
             raise classifier.l2, or lower grounding.tie"
        ));
    }

    unpadded_solution(&objective.weights(point), &point[..objective.width], problem.classes)
}

/// The summed cross-entropy of the codes, plus an L2 penalty on `U` and `V`.
struct SparseObjective<'a> {
    problem: Problem<'a>,
    scale: f32,
    l2: f64,
    /// The number of lines in a row.
    width: usize,
}

impl<'a> SparseObjective<'a> {
    fn new(problem: &Problem<'a>, scale: f64, l2: f64) -> Self {
        let width = problem.classes.div_ceil(LANES);

        // The examples of one class use similar concepts, whose weights then stay in the cache.
        let mut problem = problem.clone();
        problem.examples.sort_by_key(|(_, label)| *label);

        Self { problem, scale: scale as f32, l2, width }
    }

    /// Returns the number of rows in `U` and `V` together.
    fn features(&self) -> usize {
        self.problem.atoms + self.problem.ties.map_or(0, |ties| ties.matrix.ncols())
    }

    /// Returns the weights `U + T V` at a point.
    fn weights<'p>(&self, point: &'p [Line]) -> Cow<'p, [Line]> {
        let (direct, tied) = point[self.width..].split_at(self.problem.atoms * self.width);

        let mut weights = Cow::Borrowed(direct);
        if let Some(ties) = self.problem.ties {
            ties.forward.add_product(tied, self.width, weights.to_mut());
        }
        weights
    }

    /// Returns the length that splits the examples into an even number of shards.
    fn shard_length(&self) -> usize {
        let examples = self.problem.examples.len();
        let worthwhile_length =
            (PARAMS.shard_examples_per_atom * self.problem.atoms).max(PARAMS.min_shard_examples);

        let shards = (examples / worthwhile_length).clamp(1, PARAMS.max_shards).next_multiple_of(2);
        examples.div_ceil(shards).max(1)
    }
}

impl Objective for SparseObjective<'_> {
    fn preconditioner(&self) -> Preconditioner {
        let problem = &self.problem;
        let width = self.width;

        let mut sums = zero_lines((1 + self.features()) * width);
        let mut energies = vec![0.0_f32; self.features()];
        let (direct_sums, tied_sums) = sums.split_at_mut((1 + problem.atoms) * width);
        let (direct_energies, tied_energies) = energies.split_at_mut(problem.atoms);

        // The first row of the sums counts each class's examples. The others add up their codes.
        let cells = direct_sums.as_flattened_mut();
        for &(code, label) in &problem.examples {
            cells[label] += 1.0;
            for entry in &code.entries {
                let value = entry.coefficient * self.scale;
                cells[(1 + entry.atom) * width * LANES + label] += value;
                direct_energies[entry.atom] += value.powi(2);
            }
        }

        if let Some(ties) = problem.ties {
            ties.backward.add_product(&direct_sums[width..], width, tied_sums);

            // The energy of a tied feature is estimated as if the atoms were uncorrelated.
            for (row, energy) in ties.matrix.outer_iter().zip(&*direct_energies) {
                let row = row.to_slice().unwrap_or_default();
                for (sum, tie) in tied_energies.iter_mut().zip(row) {
                    *sum += energy * tie * tie;
                }
            }
        }

        Preconditioner::new(sums, &energies, problem.classes, self.l2)
    }

    fn evaluate(&self, point: &[Line], gradient: &mut [Line]) -> f64 {
        let problem = &self.problem;
        let width = self.width;
        let weights = self.weights(point);
        let bias = masked(&point[..width], problem.classes);

        let shards = problem.examples.chunks(self.shard_length());
        let losses =
            parallel::map(shards, |shard| loss_of_codes(shard, self.scale, &weights, &bias));

        gradient.fill([0.0; LANES]);
        let (direct, tied) = gradient.split_at_mut((1 + problem.atoms) * width);
        for loss in &losses {
            add_scaled(direct, 1.0, &loss.gradient);
        }
        if let Some(ties) = problem.ties {
            ties.backward.add_product(&direct[width..], width, tied);
        }

        // The bias is not penalised.
        let penalised = &point[width..];
        add_scaled(&mut gradient[width..], self.l2, penalised);

        let penalty = 0.5 * self.l2 * dot(penalised, penalised);
        penalty + losses.iter().map(|loss| loss.total).sum::<f64>()
    }
}
