//! Ranks the training labels by how strongly a classifier disagrees with them. That classifier
//! never saw the picture that it judges, nor the picture's group.

use explain_model::Prepared;
use explain_numeric::{Ridge, select, top};
use ndarray::Axis;
use serde::Serialize;

/// A training picture's label, beside what a classifier that never saw the picture would say.
#[derive(Debug, Clone, Serialize)]
pub struct DoubtedLabel {
    /// The picture.
    pub image: String,
    /// The class that it is labelled with.
    pub label: String,
    /// The likeliest other class.
    pub suggested: String,
    /// How far that class leads the label, from about −1 to 1. Above 0, the label is in doubt.
    pub score: f32,
}

/// Judges each head's label for the prepared pictures in these `rows`, likeliest mistake first.
pub(super) fn doubted_labels(prepared: &Prepared, rows: &[usize]) -> Vec<DoubtedLabel> {
    let heads = prepared.examples().truth.task().heads();
    let mut doubts = Vec::from_iter(heads.flat_map(|head| doubts_of_head(prepared, rows, head)));
    doubts.sort_by(|a, b| b.score.total_cmp(&a.score));
    doubts
}

fn doubts_of_head(prepared: &Prepared, rows: &[usize], head: usize) -> Vec<DoubtedLabel> {
    let train = prepared.examples();
    let task = train.truth.task();
    let classes = &task.classes()[task.classes_of(head)];
    let labels = select(train.truth.answers(head), rows);
    let groups = select(&train.groups, rows);

    // If the subject is known, no picture is doubted just because its surroundings are unusual.
    let mut embeddings = prepared.views().of_head(head).select(Axis(0), rows);
    if let Some(subject) = &prepared.subject.found {
        embeddings = subject.without_surroundings(embeddings);
    }

    let ridge = Ridge::fit(embeddings.view(), &labels, classes.len());
    ridge.held_out((embeddings.view(), &labels, &groups), |index, mut scores| {
        let label = labels[index];
        let of_label = std::mem::replace(&mut scores[label], f32::NEG_INFINITY);
        let rival = top(&scores, 1).pop().unwrap_or(label);

        DoubtedLabel {
            image: train.names[rows[index]].clone(),
            label: classes[label].clone(),
            suggested: classes[rival].clone(),
            score: scores[rival] - of_label,
        }
    })
}
