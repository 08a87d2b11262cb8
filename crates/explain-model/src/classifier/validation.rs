//! Splits validation folds off the training data, and chooses the L2 penalty on them.

use explain_base::Result;
use explain_numeric::{Fold, Splitter, parallel, rng, stratified};

use super::linear::Classifier;
use super::logit_scale::{LabelledLogits, held_out_loss};
use super::problem::Problem;
use super::solve::solve;
use super::sparse::WarmStart;
use crate::code::Code;
use crate::settings::{ClassifierSettings, Solver};

/// To choose a penalty, validation folds are added until they hold out this many pictures.
pub const ENOUGH_HELD_OUT: usize = 500;

/// The tuned numbers of the validation.
struct ValidationParams {
    /// The penalties that are tried, strongest first, before they are adjusted for ties.
    penalties: [f64; 4],
    /// The data is dealt into at least this many folds, though not all of them may be used.
    min_folds: usize,
    /// A large set is dealt into more folds, so that each holds out at most about this many.
    max_fold_pictures: usize,
    /// The penalty is a prior on the weights, which hardly depends on the number of pictures. So it
    /// is chosen by fits to at most this many.
    max_search_pictures: usize,
    /// From this many pictures on, a held-out loss that has begun to rise goes on rising, so the
    /// search stops there.
    early_stop_pictures: usize,
    /// A fold's fit ends when its gradient has shrunk to this share. It can be loose, because
    /// held-out predictions settle long before the weights do.
    tolerance: f64,
}

const PARAMS: ValidationParams = ValidationParams {
    penalties: [2.0, 0.5, 0.125, 0.03125],
    min_folds: 5,
    max_fold_pictures: 20_000,
    max_search_pictures: 100_000,
    early_stop_pictures: 2500,
    tolerance: 3e-3,
};

/// Returns validation folds that together hold out `enough` rows, or as many as can be held out.
pub fn validation_folds(splitter: Splitter, enough: usize, seed: u64) -> Vec<Fold> {
    let count = splitter.labels.len().div_ceil(PARAMS.max_fold_pictures).max(PARAMS.min_folds);
    splitter.folds(count, enough, &mut rng(seed, "validation"))
}

/// One fold's examples: some to hold out, and the rest to learn from.
pub(super) struct ValidationSplit<'a> {
    held: Vec<(&'a Code, usize)>,
    rest: Problem<'a>,
    /// A sample of the rest, if that is larger than the search for a penalty needs.
    search_sample: Option<Problem<'a>>,
}

/// A classifier that was fitted without one fold's held-out examples.
pub(super) struct FoldFit {
    pub classifier: Classifier,
    /// What it says of those examples.
    pub held_out: Vec<LabelledLogits>,
    /// Where the fit ended.
    pub start: WarmStart,
}

impl<'a> ValidationSplit<'a> {
    pub(super) fn new(problem: &Problem<'a>, fold: &Fold, seed: u64) -> Self {
        let rest = problem.subset(&fold.rest);

        let mut search_sample = None;
        if fold.rest.len() > PARAMS.max_search_pictures {
            let mut rng = rng(seed, "penalty");
            let rows = stratified(&rest.labels(), PARAMS.max_search_pictures, &mut rng);
            search_sample = Some(rest.subset(&rows));
        }

        Self { held: problem.subset(&fold.held).examples, rest, search_sample }
    }

    /// Returns a fit to all that this fold does not hold out. If the search for the penalty
    /// `searched` this fold, its fit is reused, or continued if it saw only a sample.
    pub(super) fn final_fit(
        &self,
        solver: Solver,
        l2: f64,
        searched: Option<FoldFit>,
    ) -> Result<FoldFit> {
        match searched {
            Some(fit) if self.search_sample.is_none() => Ok(fit),
            Some(fit) => self.fit(&self.rest, solver, l2, fit.start),
            None => self.fit(&self.rest, solver, l2, WarmStart::default()),
        }
    }

    /// `start` must come from this fold, because another's has learnt from what this one holds out.
    fn fit(
        &self,
        problem: &Problem,
        solver: Solver,
        l2: f64,
        mut start: WarmStart,
    ) -> Result<FoldFit> {
        let classifier = solve(problem, solver, l2, PARAMS.tolerance, &mut start)?;
        let held_out = parallel::map(&self.held, |&(code, label)| (classifier.logits(code), label));

        Ok(FoldFit { classifier, held_out, start })
    }
}

/// Joins the held-out logits of several folds, in their order.
pub(super) fn held_out_logits(fits: &[FoldFit]) -> Vec<LabelledLogits> {
    fits.iter().flat_map(|fit| &fit.held_out).cloned().collect()
}

/// The penalty that the search chose, and each fold's fit at it.
pub(super) struct ChosenPenalty {
    pub l2: f64,
    pub fits: Vec<FoldFit>,
}

/// Finds the penalty with the least held-out loss, or returns `None` if there is no fold.
///
/// Each fit starts from the one at the penalty before. A penalty that the settings give is reached
/// by the same path, so that a saved config repeats its run bit for bit.
pub(super) fn choose_penalty(
    folds: &[ValidationSplit],
    settings: ClassifierSettings,
    problem: &Problem,
    name: &str,
) -> Result<Option<ChosenPenalty>> {
    let path = if folds.is_empty() { Vec::new() } else { penalty_path(problem, settings.l2) };
    let stage = problem.progress.stage(format!("validating {name}"), path.len());

    let mut starts = vec![WarmStart::default(); folds.len()];
    let mut least_loss = None;
    let mut chosen = None;

    for (step, &l2) in path.iter().enumerate() {
        let fits = parallel::try_map(folds.iter().zip(starts), |(fold, start)| {
            let examples = fold.search_sample.as_ref().unwrap_or(&fold.rest);
            fold.fit(examples, settings.solver, l2, start)
        })?;
        starts = fits.iter().map(|fit| fit.start.clone()).collect();

        if settings.l2.is_some() {
            // The given penalty ends the path, so nothing is compared on the way to it.
            chosen = Some(ChosenPenalty { l2, fits });
        } else {
            let loss = held_out_loss(&held_out_logits(&fits));
            if least_loss.is_none_or(|least| loss < least) {
                least_loss = Some(loss);
                chosen = Some(ChosenPenalty { l2, fits });
            } else if problem.examples.len() >= PARAMS.early_stop_pictures {
                stage.advance(path.len() - step)?;
                break;
            }
        }
        stage.advance(1)?;
    }
    Ok(chosen)
}

/// Lists the penalties to fit at, strongest first. The list ends at the `given` one, if any.
fn penalty_path(problem: &Problem, given: Option<f64>) -> Vec<f64> {
    let gain = problem.tie_gain();
    let mut path = PARAMS.penalties.map(|l2| l2 * gain).to_vec();

    if let Some(given) = given {
        path.retain(|&l2| l2 > given);
        path.push(given);
    }
    path
}
