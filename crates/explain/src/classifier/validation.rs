//! Chooses the penalty and calibrates the probabilities, both on held-out training data.

use ndarray::Array1;
use rayon::prelude::*;

use super::{Classifier, Problem, sgd, softmax};
use crate::config::{ClassifierConfig, Solver};
use crate::sampling::{pick, rng, shuffled_classes};
use crate::{Context, Error};

const PENALTIES: [f64; 4] = [0.03125, 0.125, 0.5, 2.0];
/// For data with too few images to hold any out.
const FALLBACK_PENALTY: f64 = 0.5;
/// A fit ends when its gradient has shrunk to this share. Held-out predictions settle long before the weights.
pub(super) const TOLERANCE: f64 = 1e-4;
const HELD_OUT_TOLERANCE: f64 = 3e-3;
const FOLDS: usize = 5;
/// Folds are used until this many images have been held out.
const ENOUGH_HELD_OUT: usize = 500;
const MOST_HELD_OUT: usize = 20_000;

pub(crate) struct Trained {
    pub classifier: Classifier,
    pub l2: Option<f64>,
}

/// A held-out image's logits, and its label.
pub(super) type HeldOut = (Array1<f32>, usize);

/// Fits on all the examples. The calibration scales weights and bias alike, so that contributions
/// still add up to the logit.
pub(crate) fn train(
    problem: &Problem,
    config: ClassifierConfig,
    seed: u64,
    name: &str,
    context: &Context,
) -> Result<Trained, Error> {
    // The paper's recipe holds nothing out.
    if config.solver == Solver::Sgd {
        let stage = context.stage(format!("fitting {name}"), sgd::EPOCHS);
        let (weights, bias) = sgd::fit(problem, seed, || stage.advance(1));
        return Ok(Trained { classifier: Classifier::centred(weights, bias), l2: None });
    }
    let folds = folds(problem, seed);
    let penalties =
        config.l2.map_or(PENALTIES.map(|l2| l2 * problem.tie_gain()).to_vec(), |l2| vec![l2]);
    let stage = context.stage(format!("fitting {name}"), penalties.len() * folds.len() + 1);
    let validate = |&l2: &f64| {
        let fold = |rows: &Vec<usize>| {
            hold_out(problem, rows, config.solver, l2).inspect(|_| stage.advance(1))
        };
        let held_out = folds.par_iter().map(fold).collect::<Result<Vec<_>, _>>()?.concat();
        let sharpness = best_sharpness(&held_out);
        Ok((log_loss(&held_out, sharpness), l2, sharpness))
    };
    let (l2, sharpness) = if folds.is_empty() {
        (config.l2.unwrap_or(FALLBACK_PENALTY * problem.tie_gain()), 1.0)
    } else {
        let scores = penalties
            .par_iter()
            .with_max_len(1)
            .map(validate)
            .collect::<Result<Vec<_>, Error>>()?;
        let best = scores
            .iter()
            .fold(scores[0], |best, &score| if score.0 < best.0 { score } else { best });
        (best.1, best.2)
    };
    let mut classifier = problem.fit(config.solver, l2, TOLERANCE)?;
    classifier.weights *= sharpness as f32;
    classifier.bias *= sharpness as f32;
    stage.advance(1);
    Ok(Trained { classifier, l2: Some(l2) })
}

/// The sorted rows that each fold holds out. A class's only image is never held out.
fn folds(problem: &Problem, seed: u64) -> Vec<Vec<usize>> {
    let labels: Vec<usize> = problem.examples.iter().map(|(_, label)| *label).collect();
    let mut classes = shuffled_classes(&labels, &mut rng(seed, "validation"));
    classes.retain(|rows| rows.len() > 1);
    let rows = classes.concat();
    let count = FOLDS.max(rows.len().div_ceil(MOST_HELD_OUT)).min(rows.len());
    let needed = (ENOUGH_HELD_OUT * count).div_ceil(rows.len().max(1)).min(count);
    let fold = |index: usize| {
        let mut fold: Vec<usize> = rows.iter().copied().skip(index).step_by(count).collect();
        fold.sort_unstable();
        fold
    };
    (0..needed).map(fold).collect()
}

fn hold_out(
    problem: &Problem,
    rows: &[usize],
    solver: Solver,
    l2: f64,
) -> Result<Vec<HeldOut>, Error> {
    let others: Vec<usize> =
        (0..problem.examples.len()).filter(|row| rows.binary_search(row).is_err()).collect();
    let classifier = Problem { examples: pick(&problem.examples, &others), ..*problem }.fit(
        solver,
        l2,
        HELD_OUT_TOLERANCE,
    )?;
    Ok(pick(&problem.examples, rows)
        .into_iter()
        .map(|(code, label)| (classifier.logits(code), label))
        .collect())
}

/// The mean cross-entropy against labels that are doubted once in `count + 2`, after Platt, so that
/// a few faultless predictions do not claim certainty.
fn log_loss(held_out: &[HeldOut], sharpness: f64) -> f64 {
    let doubt = 1.0 / (held_out.len() + 2) as f64;
    let loss = |(logits, label): &HeldOut| {
        let mut scaled: Vec<f64> =
            logits.iter().map(|&logit| f64::from(logit) * sharpness).collect();
        let others = (scaled.iter().sum::<f64>() - scaled[*label]) / (scaled.len() - 1) as f64;
        let target = (1.0 - doubt) * scaled[*label] + doubt * others;
        softmax(&mut scaled) - target
    };
    held_out.iter().map(loss).sum::<f64>() / held_out.len() as f64
}

/// The factor on the logits with the least loss, by ternary search: the loss has one minimum.
pub(super) fn best_sharpness(held_out: &[HeldOut]) -> f64 {
    let (mut low, mut high) = (0.05_f64.ln(), 20_f64.ln());
    while high - low > 0.01 {
        let (left, right) = (low + 0.45 * (high - low), high - 0.45 * (high - low));
        if log_loss(held_out, left.exp()) < log_loss(held_out, right.exp()) {
            high = right
        } else {
            low = left
        }
    }
    (0.5 * (low + high)).exp()
}
