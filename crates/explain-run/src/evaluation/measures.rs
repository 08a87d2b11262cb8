//! How well a model predicts, and how far its explanations can be trusted.

use std::cmp::Reverse;

use explain_model::{ConceptContribution, ConceptKind, ConceptQuality, Model, SignQuality, Topic};
use explain_numeric::{TestDesign, best_of, effective_groups, mean, rng, share};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::baselines::{Baselines, MethodScore};
use super::corrections::ExpertHelp;
use super::coverage::{Coverage, RecallCheck, coverages, usual_recall_checks};
use super::per_class::{ClassMetrics, named_share, per_class, share_of_kinds};
use super::tally::Tally;
use super::trial::{Answer, Trial, accuracy};
use super::trials::Trials;
use super::versus::Versus;
use super::word_check::WordCheck;
use crate::dataset::Relevance;

/// The calibration error sorts predictions into this many bins by their probability.
const CONFIDENCE_BINS: usize = 15;

/// What was measured on the test pictures. Shares run from 0 to 1.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measures {
    /// The share of pictures that are predicted rightly. With several labels, a picture is right
    /// only if all its labels are.
    pub accuracy: f64,
    /// The 95% confidence interval of the accuracy.
    pub accuracy_interval: [f64; 2],
    /// The accuracy of always giving the answer that is commonest among the test pictures.
    pub majority_accuracy: Option<f64>,
    /// That answer: a class, or a combination of labels.
    pub majority_class: Option<String>,
    /// Whether the model does better than that by more than chance. It is unknown if there are too
    /// few test pictures or groups to tell.
    pub beats_majority: Option<bool>,
    /// The number of test pictures that have a copy or a group among the training pictures. The
    /// other measures leave them out, except on a named benchmark.
    pub leaked_images: usize,
    /// The accuracy with the leaked pictures, if there are any.
    pub accuracy_with_leaks: Option<f64>,
    /// The accuracy without them, if there are any and some pictures are left.
    pub accuracy_without_leaks: Option<f64>,
    /// The accuracy when near-duplicates are kept on one side of the split. It is measured if the
    /// pictures seem to come in groups that were not declared.
    pub accuracy_apart: Option<f64>,
    /// The number of groups among the counted test pictures, if any group has several.
    pub test_groups: Option<usize>,
    /// The number of equally large groups that would be as informative as those. It is smaller if
    /// a few groups hold most of the pictures.
    pub effective_test_groups: Option<f64>,
    /// The mean of the classes' recalls. A run has none if a class has no test picture.
    pub balanced_accuracy: Option<f64>,
    /// The mean number of concepts in a code, whether or not they earn any credit.
    pub mean_concepts: f64,
    /// The share of all named words that are positive and listed for the picture's true class.
    pub concept_precision: Option<f64>,
    /// The share of predictions that change when the concept that contributes most is removed.
    pub top_deletion: f64,
    /// The share of predictions that change when a random one of their concepts is removed.
    pub random_deletion: f64,
    /// The expected calibration error: the mean gap between confidence and accuracy, over 15 bins.
    pub calibration_error: f64,
    /// The mean share of an embedding's squared norm that its code leaves out. A model that asks
    /// questions has none.
    pub unexplained: Option<f64>,
    /// What the model's questions are about, if it asks any.
    pub asks_about: Option<Topic>,
    /// The share of pictures that are unlike the training pictures.
    pub unfamiliar: Option<f64>,
    /// The share of all contributions to the predicted classes that comes from words and taught
    /// concepts. It counts only the credit that the words kept. Only the seen method has it.
    pub named_share: Option<f64>,
    /// The share that the words claimed and did not earn, which went to the subject as a whole.
    /// Only a model that tests its words has it.
    pub whole_share: Option<f64>,
    /// How much of the words' credit is borne out by painting over them.
    #[serde(flatten)]
    pub word_check: WordCheck,
    /// The share of pictures that get at least one word. Only the seen method has it.
    pub with_a_word: Option<f64>,
    /// The share of predictions whose logit is mostly the class's bias.
    pub mostly_bias: f64,
    /// Each class's own measures, in the model's order.
    pub classes: Vec<ClassMetrics>,
    /// With several labels, the mean of their average precisions.
    pub mean_average_precision: Option<f64>,
    /// How well each taught concept is recognised.
    pub concept_quality: Vec<ConceptQuality>,
    /// The share of all contributions to the predicted classes that comes from taught concepts.
    pub taught_share: Option<f64>,
    /// How well each sign that came from a column is recognised.
    pub sign_quality: Vec<SignQuality>,
    /// What an expert's answers would gain.
    #[serde(flatten)]
    pub expert_help: ExpertHelp,
    /// What `predict --max-error` would do, at a few rates.
    pub holding_back: Vec<Coverage>,
    /// In an evaluation with `--max-error`, what that rate does.
    pub max_error: Option<Coverage>,
    /// In an evaluation with `--false-alarms`, the rate that was asked for. The share of pictures
    /// that are flagged at that rate is `unfamiliar`.
    pub false_alarms: Option<f64>,
    /// What `predict --min-recall` would do.
    pub min_recall: Vec<RecallCheck>,
    /// What the accuracy is compared with.
    #[serde(flatten)]
    pub baselines: Baselines,
    /// How another model does on the same pictures.
    pub versus: Option<Versus>,
}

impl Measures {
    /// Measures all that follows from the model's own trials.
    pub(crate) fn of(
        trials: &Trials,
        model: &Model,
        relevance: Option<&Relevance>,
        seed: u64,
    ) -> Self {
        let counted = trials.counted();
        let mut measures = Self::default();

        measures.measure_accuracy(trials, model, relevance);
        measures.measure_classes(trials, model);
        measures.measure_explanations(&counted, model, seed);
        measures.measure_caution(&counted, model);
        measures
    }

    /// Fills in the accuracy, and the figures that it should be read beside.
    pub(crate) fn measure_accuracy(
        &mut self,
        trials: &Trials,
        model: &Model,
        relevance: Option<&Relevance>,
    ) {
        let counted = trials.counted();
        let mut tally = Tally::new(trials.design());
        tally.add(counted.iter().copied(), relevance);

        self.accuracy = tally.accuracy();
        self.accuracy_interval = tally.accuracy_interval();
        self.mean_average_precision = tally.mean_average_precision();
        self.concept_precision = tally.concept_precision();
        self.mean_concepts = tally.mean_concepts().unwrap_or_default();
        self.baselines.methods.insert(model.method().name.into(), MethodScore::of(&tally));

        let group_count = counted.iter().unique_by(|trial| trial.group).count();
        if group_count < counted.len() {
            self.test_groups = Some(group_count);
            self.effective_test_groups = Some(effective_groups(counted.iter().map(|it| it.group)));
        }

        self.compare_with_majority(&counted, trials.design(), model);
        self.count_leaks(trials.all());
    }

    fn compare_with_majority(&mut self, trials: &[&Trial], design: TestDesign, model: &Model) {
        // A label that is not known is answered with no.
        let as_answer = |trial: &&Trial| {
            let heads = trial.truth.iter().zip(model.heads());
            heads.map(|(truth, head)| truth.unwrap_or(head.classes().start)).collect_vec()
        };
        let counts = trials.iter().map(as_answer).counts();
        let commonest = counts.iter().max_by_key(|&(truth, count)| (count, Reverse(truth)));
        let Some((majority, _)) = commonest else { return };

        let is_majority = |trial: &Trial| trial.accepts(majority);
        let pairs =
            trials.iter().map(|trial| (trial.group, [trial.is_right(), is_majority(trial)]));
        self.majority_accuracy = Some(share(trials.iter().map(|trial| is_majority(trial))));
        self.majority_class = Some(model.task().describe(majority.iter().copied()));
        self.beats_majority = design.is_better(pairs);
    }

    fn count_leaks(&mut self, all: &[Trial]) {
        let clean = all.iter().filter(|trial| !trial.why.leaked).collect_vec();
        self.leaked_images = all.len() - clean.len();

        if self.leaked_images > 0 {
            self.accuracy_with_leaks = Some(accuracy(all));
            self.accuracy_without_leaks = (!clean.is_empty()).then(|| accuracy(clean));
        }
    }

    fn measure_classes(&mut self, trials: &Trials, model: &Model) {
        self.classes = per_class(trials, model);

        let recalls: Option<Vec<f64>> = self.classes.iter().map(|class| class.recall).collect();
        self.balanced_accuracy = recalls.map(|recalls| mean(recalls.into_iter()));
    }

    fn measure_explanations(&mut self, trials: &[&Trial], model: &Model, seed: u64) {
        let answers = || trials.iter().flat_map(|trial| trial.answers());
        let telling = || answers().filter(|answer| !answer.is_plain_no());

        self.asks_about = model.topic();
        if self.asks_about.is_none() {
            let shares = answers().filter_map(|answer| answer.why.unexplained);
            self.unexplained = Some(mean(shares.map(f64::from)));
        }
        self.mostly_bias = share(telling().map(|answer| answer.why.mostly_bias));

        let mut rng = rng(seed, "deletion");
        let without_random = |it: Answer| changes_without(it, it.why.concepts.choose(&mut rng));
        self.random_deletion = share(telling().map(without_random));
        self.top_deletion = share(telling().map(|it| changes_without(it, strongest_concept(it))));

        if model.sees() {
            self.named_share = Some(named_share(answers()));
            self.with_a_word = Some(share(trials.iter().map(|trial| has_a_word(trial))));
        }
        if model.tests_words() {
            self.whole_share = Some(share_of_kinds(answers(), &[ConceptKind::Whole]));
        }

        self.sign_quality = model.sign_quality().to_vec();
        self.concept_quality = model.concept_quality().to_vec();
        if !self.concept_quality.is_empty() {
            self.taught_share = Some(share_of_kinds(answers(), &[ConceptKind::Taught]));
        }
    }

    fn measure_caution(&mut self, trials: &[&Trial], model: &Model) {
        self.calibration_error = calibration_error(trials.iter().flat_map(|trial| trial.answers()));
        self.holding_back = coverages(trials, model);
        self.min_recall = usual_recall_checks(trials, model);

        if model.knows_novelty() {
            let flags = trials.iter().map(|trial| trial.why.unfamiliar == Some(true));
            self.unfamiliar = Some(share(flags));
        }
    }
}

fn has_a_word(trial: &Trial) -> bool {
    let mut concepts = trial.answers().flat_map(|answer| &answer.why.concepts);
    concepts.any(|concept| matches!(concept.kind, ConceptKind::Word | ConceptKind::Taught))
}

fn strongest_concept(answer: Answer<'_>) -> Option<&ConceptContribution> {
    let scored = answer.why.concepts.iter().map(|concept| (concept.contribution, concept));
    best_of(scored.collect(), 1).pop()
}

/// Whether the prediction changes when one of its concepts is removed.
fn changes_without(answer: Answer, concept: Option<&ConceptContribution>) -> bool {
    let Some(concept) = concept else { return false };
    answer.head().predict(&answer.why.code().without(concept.atom)) != answer.prediction
}

fn calibration_error<'a>(answers: impl Iterator<Item = Answer<'a>>) -> f64 {
    let mut gaps = [0.0; CONFIDENCE_BINS];
    let mut count = 0.0;

    for answer in answers {
        let probability = answer.why.probability;
        let bin = ((probability * CONFIDENCE_BINS as f32) as usize).min(CONFIDENCE_BINS - 1);
        gaps[bin] += f64::from(probability) - f64::from(answer.is_right());
        count += 1.0;
    }
    gaps.map(f64::abs).iter().sum::<f64>() / count
}

#[cfg(test)]
mod tests;
