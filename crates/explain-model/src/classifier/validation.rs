//! Chooses the penalty and calibrates the probabilities, both on held-out training data.

use encoder_kernels::Isa;
use encoder_kernels::logistic::cross_entropy;
use ndarray::Array1;

use super::linear::{argmax, probabilities};
use super::loss::LANES;
use super::sparse::Start;
use super::{Classifier, Problem, linfa_solver, sgd, sparse};
use crate::Result;
use crate::abstention::HeldOut;
use crate::{ClassifierSettings, Code, Solver};
use explain_numeric::{Fold, Splitter, parallel, rng, select, stratified};

const PENALTIES: [f64; 4] = [2.0, 0.5, 0.125, 0.03125];

/// From this many images on, a held-out loss that has begun to rise goes on rising.
const STEADY_IMAGES: usize = 2500;
/// For data with too few images to hold any out.
const FALLBACK_PENALTY: f64 = 0.5;
/// A fit ends when its gradient has shrunk to this share. Held-out predictions settle long before the weights.
pub(super) const TOLERANCE: f64 = 1e-4;
const HELD_OUT_TOLERANCE: f64 = 3e-3;
const FOLDS: usize = 5;
/// Folds are used until this many images have been held out.
pub const ENOUGH_HELD_OUT: usize = 500;
const MOST_HELD_OUT: usize = 20_000;
/// The penalty is a prior on the weights, which hardly depends on the number of images. So it is
/// chosen on at most this many.
const SEARCH_IMAGES: usize = 100_000;
/// Above this many images, under a fiftieth are held out, and adding them is not worth a second fit.
pub(super) const REFIT_IMAGES: usize = 50 * MOST_HELD_OUT;

pub struct FittedClassifier {
    pub classifier: Classifier,
    pub l2: Option<f64>,
    pub held_out: Vec<HeldOut>,
}

/// A held-out image's logits, and its label.
pub(super) type LabelledLogits = (Array1<f32>, usize);

/// The calibration scales weights and bias alike, so that contributions still add up to the logit.
/// More pictures are held out than it needs, if more are `wanted`.
pub fn train(
    problem: &Problem,
    settings: ClassifierSettings,
    seed: u64,
    name: &str,
    wanted: usize,
) -> Result<FittedClassifier> {
    // The paper's recipe holds nothing out.
    if settings.solver == Solver::Sgd {
        if problem.ties.is_some() {
            problem.progress.warn(&format!("the sgd solver ties no weights, so grounding.tie is not used for {name}; set it to 0, or use another solver"));
        }
        let stage = problem.progress.stage(format!("fitting {name}"), sgd::EPOCHS);
        let (weights, bias) = sgd::fit(problem, seed, || stage.advance(1))?;
        let classifier = Classifier::centred(weights, bias);
        return Ok(FittedClassifier { classifier, l2: None, held_out: Vec::new() });
    }
    let (labels, solver) = (problem.labels(), settings.solver);
    let splitter = Splitter { labels: &labels, groups: problem.groups };
    let searched = validation_folds(splitter, ENOUGH_HELD_OUT, seed).len();
    let all = validation_folds(splitter, wanted.max(ENOUGH_HELD_OUT), seed);
    let folds = Vec::from_iter(all.iter().map(|rows| ValidationSplit::new(problem, rows, seed)));
    let Some((l2, mut fits)) = search(&folds[..searched], settings, problem, name)? else {
        let l2 = settings.l2.unwrap_or(FALLBACK_PENALTY * problem.tie_gain());
        let classifier = solve(problem, solver, l2, TOLERANCE, &mut Start::default())?;
        return Ok(FittedClassifier { classifier, l2: Some(l2), held_out: Vec::new() });
    };
    let stage = problem.progress.stage(format!("fitting {name}"), folds.len() + 1);
    fits.resize_with(folds.len(), || None);
    let finish = |(fold, fit): (&ValidationSplit, Option<Fit>)| {
        let fit = match fit {
            Some(fit) if fold.subset.is_none() => fit,
            earlier => {
                fold.fit(&fold.rest, solver, l2, earlier.map(|fit| fit.start).unwrap_or_default())?
            }
        };
        stage.advance(1).map(|()| fit)
    };
    let mut fits: Vec<Fit> = parallel::try_map(folds.iter().zip(fits), finish)?;
    let logit_scale = best_logit_scale(&held_out_of(&fits[..searched])) as f32;
    let judged = |((logits, label), &row): (LabelledLogits, &usize)| {
        let chances = probabilities((logits * logit_scale).view());
        let class = argmax(chances.view());
        HeldOut {
            group: problem.groups[row],
            label,
            is_right: class == label,
            of_prediction: chances[class],
            of_label: chances[label],
        }
    };
    let held_out = held_out_of(&fits)
        .into_iter()
        .zip(all.iter().flat_map(|fold| &fold.held))
        .map(judged)
        .collect();
    let Fit { mut classifier, mut start, .. } = fits.swap_remove(0);
    if problem.examples.len() <= REFIT_IMAGES {
        classifier = solve(problem, solver, l2, TOLERANCE, &mut start)?;
    }
    stage.advance(1)?;
    classifier.weights *= logit_scale;
    classifier.bias *= logit_scale;
    Ok(FittedClassifier { classifier, l2: Some(l2), held_out })
}

/// Minimises `Σ loss + ½ l2 norm(W)²` on the scaled codes, and folds the scale back into `W`.
pub(super) fn solve(
    problem: &Problem,
    solver: Solver,
    l2: f64,
    tolerance: f64,
    start: &mut Start,
) -> Result<Classifier> {
    let scale = problem.scale();
    let (weights, bias) = match solver {
        Solver::Linfa => linfa_solver::fit_codes(problem, scale, l2)?,
        _ => sparse::fit(problem, scale, l2, tolerance, start),
    };
    problem.progress.go_on().map(|()| Classifier::centred(weights * scale, bias))
}

/// Examples to hold out, and the rest to learn from.
struct ValidationSplit<'a> {
    held: Vec<(&'a Code, usize)>,
    rest: Problem<'a>,
    /// What the search learns from, if the rest is more than it needs.
    subset: Option<Problem<'a>>,
}

struct Fit {
    classifier: Classifier,
    held_out: Vec<LabelledLogits>,
    start: Start,
}

impl<'a> ValidationSplit<'a> {
    fn new(problem: &Problem<'a>, Fold { rest: others, held: rows }: &Fold, seed: u64) -> Self {
        let rest = Problem { examples: select(&problem.examples, others), ..*problem };
        let subset = (others.len() > SEARCH_IMAGES).then(|| {
            let rows = stratified(&rest.labels(), SEARCH_IMAGES, &mut rng(seed, "penalty"));
            Problem { examples: select(&rest.examples, &rows), ..*problem }
        });
        Self { held: select(&problem.examples, rows), rest, subset }
    }

    /// `start` must be of this fold, since another's has learned from what this one holds out.
    fn fit(&self, problem: &Problem, solver: Solver, l2: f64, mut start: Start) -> Result<Fit> {
        let classifier = solve(problem, solver, l2, HELD_OUT_TOLERANCE, &mut start)?;
        let held_out = parallel::map(&self.held, |&(code, label)| (classifier.logits(code), label));
        Ok(Fit { classifier, held_out, start })
    }
}

fn held_out_of(fits: &[Fit]) -> Vec<LabelledLogits> {
    fits.iter().flat_map(|fit| &fit.held_out).cloned().collect()
}

type Found = (f64, Vec<Option<Fit>>);

/// The penalty with the least held-out loss and each fold's fit at it, unless there is no fold.
/// Each fit starts from the one before. A given penalty is reached by the same path, so that a saved
/// config repeats its run.
fn search(
    folds: &[ValidationSplit],
    settings: ClassifierSettings,
    problem: &Problem,
    name: &str,
) -> Result<Option<Found>> {
    let gain = problem.tie_gain();
    let is_stronger = |&l2: &f64| settings.l2.is_none_or(|given| l2 > given);
    let stronger = PENALTIES.into_iter().map(|l2| l2 * gain).filter(is_stronger);
    let path = Vec::from_iter(stronger.chain(settings.l2).filter(|_| !folds.is_empty()));
    let stage = problem.progress.stage(format!("validating {name}"), path.len());
    let (mut starts, mut least, mut best) =
        (vec![Start::default(); folds.len()], None::<f64>, None);
    for (step, &l2) in path.iter().enumerate() {
        let fit = |(fold, start): (&ValidationSplit, Start)| {
            fold.fit(fold.subset.as_ref().unwrap_or(&fold.rest), settings.solver, l2, start)
        };
        let fits: Vec<Fit> = parallel::try_map(folds.iter().zip(starts), fit)?;
        starts = fits.iter().map(|fit| fit.start.clone()).collect();
        // A given penalty ends the path, so nothing is compared on the way to it.
        let loss = settings.l2.is_none().then(|| held_out_loss(&held_out_of(&fits)));
        if least.zip(loss).is_none_or(|(least, loss)| loss < least) {
            (least, best) = (loss, Some((l2, fits.into_iter().map(Some).collect())));
        } else if problem.examples.len() >= STEADY_IMAGES {
            stage.advance(path.len() - step)?;
            break;
        }
        stage.advance(1)?;
    }
    Ok(best)
}

/// Folds that together hold out `enough` rows, if there are as many.
pub fn validation_folds(splitter: Splitter, enough: usize, seed: u64) -> Vec<Fold> {
    splitter.folds(
        FOLDS.max(splitter.labels.len().div_ceil(MOST_HELD_OUT)),
        enough,
        &mut rng(seed, "validation"),
    )
}

/// The loss that a penalty is chosen by.
pub fn held_out_loss(held_out: &[LabelledLogits]) -> f64 {
    log_loss(held_out, best_logit_scale(held_out))
}

/// The mean cross-entropy against labels that are doubted once in `count + 2`, after Platt, so that
/// a few faultless predictions do not claim certainty.
fn log_loss(held_out: &[LabelledLogits], logit_scale: f64) -> f64 {
    let (doubt, isa) = (1.0 / (held_out.len() + 2) as f64, Isa::best());
    let loss = |(logits, label): &LabelledLogits| {
        let (logits, label) = (logits.as_slice().unwrap_or_default(), *label);
        let mut lines = vec![[-1e30; LANES]; logits.len().div_ceil(LANES)];
        let pairs = lines.as_flattened_mut().iter_mut().zip(logits);
        pairs.for_each(|(to, logit)| *to = logit * logit_scale as f32);
        let of_label = f64::from(logits[label]);
        let others = (f64::from(logits.iter().sum::<f32>()) - of_label) / (logits.len() - 1) as f64;
        cross_entropy(isa, &mut lines, label) + logit_scale * doubt * (of_label - others)
    };
    parallel::map(held_out, loss).iter().sum::<f64>() / held_out.len() as f64
}

/// The factor on the logits with the least loss, by ternary search: the loss has one minimum.
pub(super) fn best_logit_scale(held_out: &[LabelledLogits]) -> f64 {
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
