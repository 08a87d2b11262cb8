//! The paper's way to train: dropout on the code and SGD with momentum, with no penalty.

use encoder_kernels::Isa;
use encoder_kernels::logistic::{Line, add};
use explain_base::Result;
use explain_numeric::rng;
use rand::Rng;
use rand::seq::SliceRandom;

use super::loss::{LANES, loss_of_codes, masked, unpadded_solution, zero_lines};
use super::problem::{Problem, Solution};
use crate::code::Code;

/// The hyperparameters of the paper's recipe.
struct SgdParams {
    /// The chance that an entry of a code is left out of a step.
    dropout: f64,
    learning_rate: f32,
    momentum: f32,
    batch_size: usize,
    epochs: usize,
}

const PARAMS: SgdParams =
    SgdParams { dropout: 0.5, learning_rate: 1.0, momentum: 0.9, batch_size: 1024, epochs: 1000 };

/// A smaller speed is set to zero. An unused concept's speed would otherwise fade into subnormal
/// numbers, which are slow.
const MIN_SPEED: f32 = 1e-30;

/// Fits the problem, and reports each epoch as progress in fitting `name`.
pub(super) fn fit(problem: &Problem, seed: u64, name: &str) -> Result<Solution> {
    let stage = problem.progress.stage(format!("fitting {name}"), PARAMS.epochs);
    let mut rng = rng(seed, "sgd");
    let mut examples = problem.examples.clone();

    // The point is a row of biases, and then a row of weights for each atom.
    let width = problem.classes.div_ceil(LANES);
    let mut point = zero_lines((1 + problem.atoms) * width);
    let mut velocity = point.clone();

    for _ in 0..PARAMS.epochs {
        examples.shuffle(&mut rng);

        for batch in examples.chunks(PARAMS.batch_size) {
            let gradient = gradient_with_dropout(batch, &point, problem.classes, &mut rng);
            accelerate(&mut velocity, &gradient, batch.len());
            add(Isa::best(), &mut point, -PARAMS.learning_rate, &velocity);
        }
        stage.advance(1)?;
    }

    let (bias, weights) = point.split_at(width);
    Ok(unpadded_solution(weights, bias, problem.classes))
}

/// Returns the gradient of a batch's summed loss, after dropping entries of its codes at random.
fn gradient_with_dropout(
    batch: &[(&Code, usize)],
    point: &[Line],
    classes: usize,
    rng: &mut impl Rng,
) -> Vec<Line> {
    let mut thinned = Vec::with_capacity(batch.len());
    for &(code, _) in batch {
        let kept = code.entries.iter().filter(|_| !rng.random_bool(PARAMS.dropout));
        thinned.push(Code { entries: kept.cloned().collect(), unearned: Vec::new(), ..*code });
    }

    let labels = batch.iter().map(|(_, label)| *label);
    let examples: Vec<_> = thinned.iter().zip(labels).collect();

    // The entries that are left grow, so that the expected logits stay the same.
    let scale = (1.0 / (1.0 - PARAMS.dropout)) as f32;
    let (bias, weights) = point.split_at(classes.div_ceil(LANES));
    loss_of_codes(&examples, scale, weights, &masked(bias, classes)).gradient
}

/// Decays the velocity, and adds the batch's mean gradient to it.
fn accelerate(velocity: &mut [Line], gradient: &[Line], batch_size: usize) {
    for (speed, partial) in velocity.as_flattened_mut().iter_mut().zip(gradient.as_flattened()) {
        let carried = if speed.abs() < MIN_SPEED { 0.0 } else { PARAMS.momentum * *speed };
        *speed = carried + partial / batch_size as f32;
    }
}
