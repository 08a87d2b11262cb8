//! Each class's own measures.

use explain_model::{ConceptKind, Model};
use explain_numeric::{Ranking, TestDesign, parallel};
use serde::{Deserialize, Serialize};

use super::trial::Answer;
use super::trials::Trials;

/// If there are more pictures times classes than this, the rankings are of a sample of the
/// pictures.
const MAX_RANKED_CELLS: usize = 10_000_000;

/// The measures of one class. A measure that would divide by zero is absent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClassMetrics {
    /// The class.
    pub name: String,
    /// The number of its test pictures.
    pub support: usize,
    /// The share of the pictures that are predicted as this class that belong to it.
    pub precision: Option<f64>,
    /// The share of its pictures that are predicted as this class.
    pub recall: Option<f64>,
    /// The harmonic mean of the precision and the recall.
    pub f1: Option<f64>,
    /// The 95% confidence interval of the recall.
    pub recall_interval: Option<[f64; 2]>,
    /// How often one of its pictures gives it a higher probability than another picture does.
    pub auroc: Option<f64>,
    /// The area under its precision-recall curve.
    pub average_precision: Option<f64>,
    /// That curve, as the best precision at a recall of 5%, of 10%, and so on.
    pub precisions: Vec<f32>,
    /// [`Measures::named_share`](crate::Measures::named_share), for its pictures alone.
    pub named_share: Option<f64>,
    /// For one of several labels, the probability above which a picture is given it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f32>,
}

/// The share of all contributions to the predictions that comes from words and taught concepts.
pub(super) fn named_share<'a>(answers: impl Iterator<Item = Answer<'a>>) -> f64 {
    share_of_kinds(answers, &[ConceptKind::Word, ConceptKind::Taught])
}

/// The share of all contributions to the predictions that comes from concepts of these kinds.
pub(super) fn share_of_kinds<'a>(
    answers: impl Iterator<Item = Answer<'a>>,
    kinds: &[ConceptKind],
) -> f64 {
    let mut of_kinds = 0.0;
    let mut total = 0.0;

    for answer in answers.filter(|answer| !answer.is_plain_no()) {
        for concept in &answer.why.concepts {
            total += f64::from(concept.contribution);
            if kinds.contains(&concept.kind) {
                of_kinds += f64::from(concept.contribution);
            }
        }
    }
    if total > 0.0 { (of_kinds / total).clamp(0.0, 1.0) } else { 0.0 }
}

/// Measures each of the model's classes.
pub(crate) fn per_class(trials: &Trials, model: &Model) -> Vec<ClassMetrics> {
    let design = trials.design();
    let trials = trials.counted();
    let class_count = model.classes().len();
    let mut members = vec![Vec::new(); class_count];
    let mut predicted_counts = vec![0; class_count];
    for answer in trials.iter().flat_map(|trial| trial.answers()) {
        members[answer.label].push(answer);
        predicted_counts[answer.prediction] += 1;
    }

    let step = (trials.len() * class_count).div_ceil(MAX_RANKED_CELLS).max(1);
    let ranked = parallel::map(trials.iter().step_by(step), |&trial| {
        (trial, trial.model.class_probabilities(&trial.why))
    });

    parallel::map(0..class_count, |class| {
        let scored = ranked.iter().filter_map(|(trial, probabilities)| {
            Some((probabilities[class], trial.answer_about(class)?.label == class))
        });
        measure(class, &members[class], predicted_counts[class], Ranking::of(scored), design, model)
    })
}

/// `members` are the answers about the class's own pictures.
fn measure(
    class: usize,
    members: &[Answer],
    predicted_count: usize,
    ranking: Option<Ranking>,
    design: TestDesign,
    model: &Model,
) -> ClassMetrics {
    let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    let support = members.len();
    let right = members.iter().filter(|answer| answer.is_right()).count();
    let hits = members.iter().map(|answer| (answer.trial.group, answer.is_right()));

    ClassMetrics {
        name: model.classes()[class].clone(),
        support,
        precision: ratio(right, predicted_count),
        recall: ratio(right, support),
        f1: ratio(2 * right, support + predicted_count),
        recall_interval: (support > 0).then(|| design.interval(hits)),
        auroc: ranking.as_ref().map(|ranking| ranking.auroc),
        average_precision: ranking.as_ref().map(|ranking| ranking.average_precision),
        precisions: ranking.map(|ranking| ranking.precisions).unwrap_or_default(),
        named_share: (model.sees() && support > 0).then(|| named_share(members.iter().copied())),
        threshold: model.threshold_of(class),
    }
}
