//! The fit on sparse codes.

use std::borrow::Cow;

use encoder_kernels::logistic::Line;
use ndarray::{Array1, Array2};

use super::Problem;
use super::lbfgs::{Objective, add_then_dot, dot, minimise};
use super::loss::{LANES, loss_of_codes, masked, unpadded};
use super::preconditioner::Preconditioner;
use explain_numeric::parallel;

/// A fit that ends this many times above its tolerance is warned of.
const NOT_CONVERGED: f64 = 30.0;

/// Examples are summed in at most this many parts, whatever the thread count, so results repeat.
const SHARDS: usize = 8;

/// Where a fit ended, for the next to start from: the bias, the rows of `U`, and the rows of `V`.
#[derive(Clone, Default)]
pub(super) struct Start(Vec<Line>);

struct Sparse<'a> {
    problem: Problem<'a>,
    scale: f32,
    l2: f64,
    /// Lines per row.
    width: usize,
}

/// Ends when the gradient is the share `tolerance` of its size at zero, and warns if it does not get there.
pub(super) fn fit(
    problem: &Problem,
    scale: f64,
    l2: f64,
    tolerance: f64,
    Start(point): &mut Start,
) -> (Array2<f64>, Array1<f64>) {
    let (classes, width) = (problem.classes, problem.classes.div_ceil(LANES));
    let mut objective = Sparse { problem: problem.clone(), scale: scale as f32, l2, width };
    // The examples of one class use like concepts, whose rows then stay in the cache.
    objective.problem.examples.sort_by_key(|(_, label)| *label);
    let rows = 1 + problem.atoms + problem.ties.map_or(0, |ties| ties.matrix.ncols());
    point.resize(rows * width, [0.0; LANES]);
    let share = minimise(&objective, point, tolerance, problem.progress);
    if share > NOT_CONVERGED * tolerance && problem.progress.go_on().is_ok() {
        problem.progress.warn(&format!("the classifier did not converge at the penalty {l2}; raise classifier.l2, or lower grounding.tie"));
    }
    let [weights, bias] = [&objective.weights(point), &point[..width]]
        .map(|lines| unpadded(lines, classes).mapv(f64::from));
    (weights, bias.into_flat())
}

impl Sparse<'_> {
    /// `U + T V`.
    fn weights<'p>(&self, point: &'p [Line]) -> Cow<'p, [Line]> {
        let (direct, tied) = point[self.width..].split_at(self.problem.atoms * self.width);
        let mut weights = Cow::Borrowed(direct);
        if let Some(ties) = self.problem.ties {
            ties.forward.add_product(tied, self.width, weights.to_mut());
        }
        weights
    }
}

impl Objective for Sparse<'_> {
    fn preconditioner(&self) -> Preconditioner {
        let (Problem { examples, atoms, classes, ties, .. }, row) =
            (&self.problem, self.width * LANES);
        let tied = ties.map_or(0, |ties| ties.matrix.ncols());
        let (mut sums, mut energies) =
            (vec![[0.0; LANES]; (1 + atoms + tied) * self.width], vec![0.0; atoms + tied]);
        let (direct, through_ties) = sums.split_at_mut((1 + atoms) * self.width);
        for (code, label) in examples {
            direct.as_flattened_mut()[*label] += 1.0;
            for entry in &code.entries {
                let value = entry.coefficient * self.scale;
                direct.as_flattened_mut()[(1 + entry.atom) * row + label] += value;
                energies[entry.atom] += value.powi(2);
            }
        }
        if let Some(ties) = ties {
            ties.backward.add_product(&direct[self.width..], self.width, through_ties);
            let (direct, shared) = energies.split_at_mut(*atoms);
            for (ties, energy) in ties.matrix.outer_iter().zip(&*direct) {
                let ties = ties.to_slice().unwrap_or_default();
                shared.iter_mut().zip(ties).for_each(|(sum, tie)| *sum += energy * tie * tie);
            }
        }
        Preconditioner::new(sums, &energies, *classes, self.l2)
    }

    fn evaluate(&self, point: &[Line], gradient: &mut [Line]) -> f64 {
        let (Problem { examples, atoms, classes, ties, .. }, width) = (&self.problem, self.width);
        let (weights, bias) = (self.weights(point), masked(&point[..width], *classes));
        // An even number of shards, each of which is worth a gradient of its own.
        let shards = (examples.len() / (4 * atoms).max(1024)).clamp(1, SHARDS).next_multiple_of(2);
        let shards = examples.chunks(examples.len().div_ceil(shards).max(1));
        let shards =
            parallel::map(shards, |shard| loss_of_codes(shard, self.scale, &weights, &bias));
        gradient.fill([0.0; LANES]);
        let (direct, tied) = gradient.split_at_mut((1 + atoms) * width);
        for (_, part) in &shards {
            add_then_dot(direct, 1.0, part, &[]);
        }
        if let Some(ties) = ties {
            ties.backward.add_product(&direct[width..], width, tied);
        }
        add_then_dot(&mut gradient[width..], self.l2, &point[width..], &[]);
        0.5 * self.l2 * dot(&point[width..], &point[width..])
            + shards.iter().map(|(loss, _)| loss).sum::<f64>()
    }
}
