//! Fits a classifier for each head, and chooses the threshold of each yes-or-no head.

use std::sync::Arc;

use explain_base::{Progress, Result};
use ip_omp::Stop;
use itertools::Itertools;
use ndarray::{Array1, Array2, array};

use super::chains::ChainTrainer;
use super::clock::Clock;
use super::prepare::LeftOut;
use super::rare_class::balancing_handicaps;
use crate::abstention::ABSTENTION;
use crate::classifier::{
    self, Bystander, Classifier, FittedClassifier, HeldOut, Problem, Ties, probabilities,
};
use crate::code::{Code, Stops};
use crate::head::Head;
use crate::inquiry::Joint;
use crate::methods::{Codebook, FittedCodebook};
use crate::recipe::Purpose;
use crate::training_set::TrainingSet;
use crate::truth::Truth;

/// The probabilities from which a label may be given. Of those that do equally well the last is
/// taken, so they are ordered by their nearness to a half.
const THRESHOLDS: [f32; 6] = [0.2, 0.7, 0.3, 0.6, 0.4, 0.5];

pub(super) struct FittedHeads {
    pub heads: Vec<Head>,
    /// The strength of the regularisation, if all heads have the same.
    pub l2: Option<f64>,
    /// For each head, its predictions of the training pictures that were held out.
    pub held_out: Vec<Vec<HeldOut>>,
}

/// Codes the training pictures, and fits each head to its codes.
pub(super) fn fit_heads(
    fitted: &mut FittedCodebook,
    training: &TrainingSet,
    left_out: &LeftOut,
    purpose: &Purpose,
    clock: &mut Clock,
) -> Result<FittedHeads> {
    let (name, held_out_count) = match purpose {
        Purpose::Prediction => ("the concepts", ABSTENTION.held_out_pictures),
        Purpose::Comparison(name) => (name.as_str(), 0),
    };

    if let Some(inquiry) = &fitted.codebook.inquiry {
        return clock.time("classifier", || {
            let trainer = ChainTrainer::new(inquiry, fitted, training, left_out, held_out_count);
            fit_each_head(training, |head, _| {
                let (joint, classifier) = trainer.fit(head)?;
                Ok((Some(joint), classifier))
            })
        });
    }

    let mut codes_by_head = clock.time("coding", || fitted.training_codes(training, name))?;
    if let Purpose::Prediction = purpose {
        note_short_codes(&codes_by_head, training.progress);
    }

    let name = format!("the classifier on {name}");
    let codebook = &fitted.codebook;
    let mut left_out_codes =
        codebook.code(&left_out.views, None, &|_| training.progress.go_on())?;

    let group_mates = &left_out.group_mates;
    let trainer = HeadTrainer { codebook, training, group_mates, name, held_out_count };
    clock.time("classifier", || {
        fit_each_head(training, |head, progress| {
            let codes = std::mem::take(&mut codes_by_head[head]);
            let left_out = std::mem::take(&mut left_out_codes[head]);
            Ok((None, trainer.fit_classifier(head, codes, left_out, progress)?))
        })
    })
}

/// Fits the heads in turn with `fit_one`, and gives each its handicaps.
fn fit_each_head(
    training: &TrainingSet,
    mut fit_one: impl FnMut(usize, &Progress) -> Result<(Option<Joint>, FittedClassifier)>,
) -> Result<FittedHeads> {
    let task = training.truth.task();

    // A lone head reports its own steps. Several would flood the user, so they are counted.
    let progress = training.progress;
    let has_several = task.heads().len() > 1;
    let stage = has_several.then(|| progress.stage("fitting the labels", task.heads().len()));
    let head_progress = if has_several { &progress.silent() } else { progress };

    let mut all = FittedHeads { heads: Vec::new(), l2: None, held_out: Vec::new() };
    let mut penalties = Vec::new();
    let class_sizes = training.truth.class_sizes();
    for head in task.heads() {
        let (joint, fitted) = fit_one(head, head_progress)?;
        let classes = task.classes_of(head);

        let handicaps = if training.settings.classifier.balance {
            balancing_handicaps(&class_sizes[classes.clone()])
        } else if task.is_absence(classes.start) {
            array![0.0, best_lead(&fitted.held_out, training.truth, head)]
        } else {
            Array1::zeros(classes.len())
        };

        let joint = joint.map(Arc::new);
        all.heads.push(Head { classes, classifier: fitted.classifier, joint, handicaps });
        all.held_out.push(fitted.held_out);
        penalties.push(fitted.l2);
        if let Some(stage) = &stage {
            stage.advance(1)?;
        }
    }

    all.l2 = penalties.into_iter().all_equal_value().ok().flatten();
    Ok(all)
}

fn note_short_codes(codes_by_head: &[Vec<Code>], progress: &Progress) {
    let mut stops = Stops::default();
    for code in codes_by_head.iter().flatten() {
        // Running out of helpful concepts is an ordinary end, which `mean_concepts` already shows.
        stops.add(if code.stop == Stop::NoAtomHelps { Stop::Sparsity } else { code.stop });
    }
    stops.note_early_ones(progress);
}

struct HeadTrainer<'a> {
    codebook: &'a Codebook,
    training: &'a TrainingSet<'a>,
    /// For each picture that was left out, a training picture of its group, if there is one.
    group_mates: &'a [Option<usize>],
    /// What progress reports call the classifier.
    name: String,
    /// At least this many pictures are predicted while held out, if there are as many.
    held_out_count: usize,
}

impl HeadTrainer<'_> {
    /// Fits one head on its own atoms only, so that its cost does not grow with the other heads'
    /// patterns. Their weights in this head are zero.
    fn fit_classifier(
        &self,
        head: usize,
        mut codes: Vec<Code>,
        mut left_out_codes: Vec<Code>,
        progress: &Progress,
    ) -> Result<FittedClassifier> {
        let atoms = self.codebook.atoms_of(head);
        for entry in codes.iter_mut().chain(&mut left_out_codes).flat_map(|code| &mut code.entries)
        {
            entry.atom = atoms.partition_point(|&atom| atom < entry.atom);
        }

        let bystanders = left_out_codes.iter().zip(self.group_mates);
        let bystanders = bystanders.map(|(code, &group_mate)| Bystander { code, group_mate });

        let truth = self.training.truth;
        let unknown = (0..truth.len()).filter(|&row| !truth.is_known(row, head)).collect_vec();
        let ties = self.codebook.ties(head).map(Ties::new);
        let problem = Problem {
            examples: codes.iter().zip(truth.answers(head).iter().copied()).collect(),
            unknown: &unknown,
            strata: self.training.strata,
            groups: self.training.groups,
            bystanders: &bystanders.collect_vec(),
            atoms: atoms.len(),
            classes: truth.task().classes_per_head(),
            ties: ties.as_ref(),
            progress,
        };

        let settings = self.training.settings;
        let wanted = self.held_out_count;
        let fitted =
            classifier::train(&problem, settings.classifier, settings.seed, &self.name, wanted)?;

        let mut weights = Array2::zeros((self.codebook.len(), problem.classes));
        for (&atom, row) in atoms.iter().zip(fitted.classifier.weights.outer_iter()) {
            weights.row_mut(atom).assign(&row);
        }
        let classifier = Classifier { weights, bias: fitted.classifier.bias };
        Ok(FittedClassifier { classifier, ..fitted })
    }
}

/// Chooses the threshold with the best F1 score on one head's held-out training pictures. It
/// returns the threshold as the lead that the logit of "yes" needs.
fn best_lead(held_out: &[HeldOut], truth: &Truth, head: usize) -> f32 {
    let known = held_out.iter().filter(|it| it.row < truth.len() && truth.is_known(it.row, head));
    let score = |picture: &HeldOut| {
        (probabilities(picture.logits.view())[1], truth.answers(head)[picture.row] == 1)
    };
    let scored = known.map(score).collect_vec();

    let by_score = |&a: &f32, &b: &f32| f1_score(&scored, a).total_cmp(&f1_score(&scored, b));
    let threshold = THRESHOLDS.into_iter().max_by(by_score).unwrap_or(0.5);
    (threshold / (1.0 - threshold)).ln()
}

/// `scored` has each picture's probability of the label, and whether it has the label.
fn f1_score(scored: &[(f32, bool)], threshold: f32) -> f32 {
    let given = scored.iter().filter(|(probability, _)| *probability > threshold);
    let rightly_given = given.clone().filter(|(_, has_label)| *has_label).count();
    let members = scored.iter().filter(|(_, has_label)| *has_label).count();
    2.0 * rightly_given as f32 / (given.count() + members).max(1) as f32
}
