//! Ranks the training labels by how far a classifier that never saw the picture, or its group, disagrees.

use serde::Serialize;

use crate::dataset::Examples;
use explain_model::Subject;
use explain_numeric::{Ridge, top};

/// A training picture, as a classifier that never saw it would label it.
#[derive(Debug, Clone, Serialize)]
pub struct DoubtedLabel {
    /// The picture.
    pub image: String,
    /// The class that it has.
    pub label: String,
    /// The likeliest other class.
    pub suggested: String,
    /// How far that class leads the label, from about −1 to 1. Above 0, the label is in doubt.
    pub score: f32,
}

/// Where there is a `subject`, no picture is doubted for its surroundings.
pub(super) fn doubted_labels(
    train: &Examples,
    classes: &[String],
    subject: Option<&Subject>,
) -> Vec<DoubtedLabel> {
    let doubt = |train: &Examples, classes: &[String], row: usize, mut scores: Vec<f32>| {
        let of_label = std::mem::replace(&mut scores[train.labels[row]], f32::NEG_INFINITY);
        let rival = top(&scores, 1).pop().unwrap_or(train.labels[row]);
        let [label, suggested] = [train.labels[row], rival].map(|class| classes[class].clone());
        DoubtedLabel {
            image: train.names[row].clone(),
            label,
            suggested,
            score: scores[rival] - of_label,
        }
    };
    let judge = |train: &Examples, classes: &[String]| {
        let rows = train.signals.embeddings.clone();
        let rows = subject
            .map_or(rows.clone(), |subject| subject.without_surroundings(rows.into_owned()).into());
        let ridge = Ridge::fit(rows.view(), &train.labels, classes.len());
        ridge.held_out((rows.view(), &train.labels, &train.groups), |row, scores| {
            doubt(train, classes, row, scores)
        })
    };
    let question = |(label, pair): (usize, &[String])| {
        let asked = train.subset(&Vec::from_iter(
            (0..train.len()).filter(|&row| train.labels[row] / 2 == label),
        ));
        judge(
            &Examples { labels: asked.labels.iter().map(|class| class % 2).collect(), ..asked },
            pair,
        )
    };
    let mut doubts = match train.signals.questions {
        Some(_) => classes.chunks(2).enumerate().flat_map(question).collect(),
        None => judge(train, classes),
    };
    doubts.sort_by(|a, b| b.score.total_cmp(&a.score));
    doubts
}
