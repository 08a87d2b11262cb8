//! Chooses the penalty and calibrates the probabilities, both on held-out training data.

use ndarray::Array1;
use rayon::prelude::*;

use super::{Classifier, Problem, argmax, sgd};
use crate::Error;
use crate::config::{ClassifierConfig, Solver};
use crate::sampling::{pick, rng, shuffled_classes, stratified};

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
/// The penalty is a prior on the weights, which hardly depends on the number of images. So it is
/// chosen on at most this many.
const SEARCH_IMAGES: usize = 100_000;
/// Above this many images, under a fiftieth are held out, and adding them is not worth a second fit.
pub(super) const REFIT_IMAGES: usize = 50 * MOST_HELD_OUT;

pub(crate) struct Trained {
    pub classifier: Classifier,
    pub l2: Option<f64>,
}

/// A held-out image's logits, and its label.
pub(super) type HeldOut = (Array1<f32>, usize);

/// The calibration scales weights and bias alike, so that contributions still add up to the logit.
pub(crate) fn train(
    problem: &Problem,
    config: ClassifierConfig,
    seed: u64,
    name: &str,
) -> Result<Trained, Error> {
    // The paper's recipe holds nothing out.
    if config.solver == Solver::Sgd {
        let stage = problem.context.stage(format!("fitting {name}"), sgd::EPOCHS);
        let (weights, bias) = sgd::fit(problem, seed, || stage.advance(1))?;
        return Ok(Trained { classifier: Classifier::centred(weights, bias), l2: None });
    }
    let mut penalties =
        config.l2.map_or(PENALTIES.map(|l2| l2 * problem.tie_gain()).to_vec(), |l2| vec![l2]);
    if penalties.len() > 1 && problem.examples.len() > SEARCH_IMAGES {
        let rows = stratified(&problem.labels(), SEARCH_IMAGES, &mut rng(seed, "penalty"));
        let subset = Problem { examples: pick(&problem.examples, &rows), ..*problem };
        if let Some(best) = validate(&subset, config.solver, &penalties, seed, name)? {
            penalties = vec![best.l2];
        }
    }
    let fallback = config.l2.unwrap_or(FALLBACK_PENALTY * problem.tie_gain());
    let best = validate(problem, config.solver, &penalties, seed, name)?;
    let (l2, sharpness) = best.as_ref().map_or((fallback, 1.0), |best| (best.l2, best.sharpness));
    let mut classifier = match best {
        Some(best) if problem.examples.len() > REFIT_IMAGES => best.classifier,
        _ => {
            let stage = problem.context.stage(format!("fitting {name}"), 1);
            let classifier = problem.fit(config.solver, l2, TOLERANCE)?;
            stage.advance(1).map(|()| classifier)?
        }
    };
    classifier.weights *= sharpness as f32;
    classifier.bias *= sharpness as f32;
    Ok(Trained { classifier, l2: Some(l2) })
}

struct Trial {
    l2: f64,
    sharpness: f64,
    loss: f64,
    /// The first fold's.
    classifier: Classifier,
}

/// The penalty with the least held-out loss, unless no image can be held out.
fn validate(
    problem: &Problem,
    solver: Solver,
    penalties: &[f64],
    seed: u64,
    name: &str,
) -> Result<Option<Trial>, Error> {
    let folds = folds(problem, seed);
    if folds.is_empty() {
        return Ok(None);
    }
    let stage = problem.context.stage(format!("validating {name}"), penalties.len() * folds.len());
    let trial = |&l2: &f64| {
        let fold = |rows: &Vec<usize>| {
            let fitted = hold_out(problem, rows, solver, l2)?;
            stage.advance(1).map(|()| fitted)
        };
        let (mut classifiers, held_out): (Vec<_>, Vec<_>) =
            folds.par_iter().map(fold).collect::<Result<_, _>>()?;
        let held_out = held_out.concat();
        let sharpness = best_sharpness(&held_out);
        let loss = log_loss(&held_out, sharpness);
        Ok(Trial { l2, sharpness, loss, classifier: classifiers.swap_remove(0) })
    };
    let trials: Result<Vec<_>, Error> = penalties.par_iter().with_max_len(1).map(trial).collect();
    Ok(trials?.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss)))
}

/// The sorted rows that each fold holds out. A class's only image is never held out.
fn folds(problem: &Problem, seed: u64) -> Vec<Vec<usize>> {
    let mut classes = shuffled_classes(&problem.labels(), &mut rng(seed, "validation"));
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
) -> Result<(Classifier, Vec<HeldOut>), Error> {
    let others: Vec<usize> =
        (0..problem.examples.len()).filter(|row| rows.binary_search(row).is_err()).collect();
    let classifier = Problem { examples: pick(&problem.examples, &others), ..*problem }.fit(
        solver,
        l2,
        HELD_OUT_TOLERANCE,
    )?;
    let held_out = pick(&problem.examples, rows)
        .into_iter()
        .map(|(code, label)| (classifier.logits(code), label))
        .collect();
    Ok((classifier, held_out))
}

/// The mean cross-entropy against labels that are doubted once in `count + 2`, after Platt, so that
/// a few faultless predictions do not claim certainty.
fn log_loss(held_out: &[HeldOut], sharpness: f64) -> f64 {
    let doubt = 1.0 / (held_out.len() + 2) as f64;
    let loss = |(logits, label): &HeldOut| {
        let (own, peak) = (f64::from(logits[*label]), logits[argmax(logits.view())]);
        let others = (f64::from(logits.sum()) - own) / (logits.len() - 1) as f64;
        let odds = logits.iter().map(|logit| f64::from(((logit - peak) * sharpness as f32).exp()));
        odds.sum::<f64>().ln()
            + sharpness * (f64::from(peak) - (1.0 - doubt) * own - doubt * others)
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
