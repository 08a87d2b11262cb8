//! Trains a classifier: chooses its penalty, fits it, and calibrates its probabilities.

use explain_base::Result;
use explain_numeric::{Fold, Splitter, parallel};
use ndarray::Array1;

use super::linear::Classifier;
use super::logit_scale::best_logit_scale;
use super::problem::Problem;
use super::sgd;
use super::solve::solve;
use super::sparse::WarmStart;
use super::validation::{
    ENOUGH_HELD_OUT, FoldFit, ValidationSplit, choose_penalty, held_out_logits, validation_folds,
};
use crate::settings::{ClassifierSettings, Solver};

/// The tuned numbers of the final fit.
pub(super) struct TrainingParams {
    /// The fit ends when its gradient has shrunk to this share of its size at zero.
    pub tolerance: f64,
    /// The penalty for data with too few pictures to hold any out, before it is adjusted for ties.
    pub fallback_penalty: f64,
    /// Above this many pictures, a fold holds out under a fiftieth of them. Adding those is not
    /// worth another fit, so the first fold's classifier is kept.
    pub max_refit_pictures: usize,
}

pub(super) const PARAMS: TrainingParams =
    TrainingParams { tolerance: 1e-4, fallback_penalty: 0.5, max_refit_pictures: 1_000_000 };

/// A trained classifier, with what its validation found.
pub struct FittedClassifier {
    /// The classifier. Its probabilities are calibrated if any example was held out.
    pub classifier: Classifier,
    /// The penalty that was used. The `sgd` solver has none.
    pub l2: Option<f64>,
    /// The predictions for the examples that validation folds held out.
    pub held_out: Vec<HeldOut>,
}

/// The prediction for a training example by a classifier that never saw the example's group.
#[derive(Debug, Clone, PartialEq)]
pub struct HeldOut {
    /// The example's index in the problem. The bystanders are numbered after the examples.
    pub row: usize,
    /// The calibrated logits.
    pub logits: Array1<f32>,
}

/// Trains a classifier, which progress reports call `name`.
///
/// Validation holds out [`ENOUGH_HELD_OUT`] examples if there are as many. A caller that needs more
/// held-out predictions asks for `wanted` of them, which does not change the classifier.
pub fn train(
    problem: &Problem,
    settings: ClassifierSettings,
    seed: u64,
    name: &str,
    wanted: usize,
) -> Result<FittedClassifier> {
    let known = &problem.subset(&Vec::from_iter(0..problem.examples.len()));
    let solver = settings.solver;
    if solver == Solver::Sgd {
        return train_with_sgd(known, seed, name);
    }

    // The first few folds choose the penalty and the calibration. Any others only add predictions.
    let splitter = Splitter { labels: problem.strata, groups: problem.groups };
    let deciding_folds = validation_folds(splitter, ENOUGH_HELD_OUT, seed).len();
    let folds = validation_folds(splitter, wanted.max(ENOUGH_HELD_OUT), seed);
    let splits: Vec<_> =
        folds.iter().map(|fold| ValidationSplit::new(problem, fold, seed)).collect();

    let Some(chosen) = choose_penalty(&splits[..deciding_folds], settings, problem, name)? else {
        return train_without_validation(known, settings);
    };
    let l2 = chosen.l2;

    let stage = problem.progress.stage(format!("fitting {name}"), splits.len() + 1);
    let mut searched: Vec<_> = chosen.fits.into_iter().map(Some).collect();
    searched.resize_with(splits.len(), || None);
    let mut fits = parallel::try_map(splits.iter().zip(searched), |(split, searched)| {
        let fit = split.final_fit(solver, l2, searched)?;
        stage.advance(1).map(|()| fit)
    })?;

    let logit_scale = best_logit_scale(&held_out_logits(&fits[..deciding_folds])) as f32;
    let held_out = held_out_predictions(problem, &folds, &fits, logit_scale);

    let mut first = fits.swap_remove(0);
    let mut classifier = if problem.examples.len() <= PARAMS.max_refit_pictures {
        solve(known, solver, l2, PARAMS.tolerance, &mut first.start)?
    } else {
        first.classifier
    };
    stage.advance(1)?;

    // The weights and the bias are scaled alike, so that contributions still add up to the logit.
    classifier.weights *= logit_scale;
    classifier.bias *= logit_scale;
    Ok(FittedClassifier { classifier, l2: Some(l2), held_out })
}

/// Follows the paper's recipe, which has no penalty and holds nothing out.
fn train_with_sgd(problem: &Problem, seed: u64, name: &str) -> Result<FittedClassifier> {
    if problem.ties.is_some() {
        problem.progress.warn(&format!(
            "the sgd solver ties no weights, so grounding.tie is not used for {name}; \
             set it to 0, or use another solver"
        ));
    }

    let solution = sgd::fit(problem, seed, name)?;
    let classifier = Classifier::centred(solution.weights, solution.bias);
    Ok(FittedClassifier { classifier, l2: None, held_out: Vec::new() })
}

/// Fits data that has too few pictures to hold any out. The probabilities stay uncalibrated.
fn train_without_validation(
    problem: &Problem,
    settings: ClassifierSettings,
) -> Result<FittedClassifier> {
    let l2 = settings.l2.unwrap_or(PARAMS.fallback_penalty * problem.tie_gain());
    let mut start = WarmStart::default();

    let classifier = solve(problem, settings.solver, l2, PARAMS.tolerance, &mut start)?;
    Ok(FittedClassifier { classifier, l2: Some(l2), held_out: Vec::new() })
}

/// Turns each fold's held-out logits into calibrated predictions, and predicts its bystanders.
fn held_out_predictions(
    problem: &Problem,
    folds: &[Fold],
    fits: &[FoldFit],
    logit_scale: f32,
) -> Vec<HeldOut> {
    let example_count = problem.examples.len();
    let group_mates = Vec::from_iter(problem.bystanders.iter().map(|it| it.group_mate));
    let bystanders = bystanders_by_fold(folds, example_count, &group_mates);

    let mut predictions = Vec::new();
    for ((fold, fit), bystanders) in folds.iter().zip(fits).zip(bystanders) {
        for &row in &fold.held {
            let logits = fit.classifier.logits(problem.examples[row].0);
            predictions.push(HeldOut { row, logits: logits * logit_scale });
        }

        for index in bystanders {
            let logits = fit.classifier.logits(problem.bystanders[index].code) * logit_scale;
            predictions.push(HeldOut { row: example_count + index, logits });
        }
    }
    predictions
}

/// For each fold, the bystanders that it predicts. One with a group mate goes where that is held
/// out, and the others take turns.
pub fn bystanders_by_fold(
    folds: &[Fold],
    example_count: usize,
    group_mates: &[Option<usize>],
) -> Vec<Vec<usize>> {
    let held_count: usize = folds.iter().map(|fold| fold.held.len()).sum();
    // If the folds hold out only some of the examples, they get the same share of the bystanders.
    let turn_count = (folds.len() * example_count / held_count.max(1)).max(1);

    let of_fold = |(turn, fold): (usize, &Fold)| {
        let is_its_turn = |&index: &usize| match group_mates[index] {
            Some(mate) => fold.held.binary_search(&mate).is_ok(),
            None => index % turn_count == turn,
        };
        (0..group_mates.len()).filter(is_its_turn).collect()
    };
    folds.iter().enumerate().map(of_fold).collect()
}
