//! Ranks the training labels by how strongly a classifier disagrees with them. That classifier
//! never saw the picture that it judges, nor the picture's group.

use explain_model::Prepared;
use explain_numeric::{Ridge, quantile, select, top};
use ndarray::Axis;
use serde::Serialize;

struct DoubtParams {
    /// A class is rare beside one that has at least this many times as many pictures.
    rare_ratio: usize,
    /// A rare label is doubted only if the large class leads it by more than it leads on this share
    /// of its own pictures. So about this share of such wrong labels is missed.
    usual_lead_quantile: f32,
}

const PARAMS: DoubtParams = DoubtParams { rare_ratio: 3, usual_lead_quantile: 0.25 };

/// A training picture's label, beside what a classifier that never saw the picture would say.
#[derive(Debug, Clone, Serialize)]
pub struct DoubtedLabel {
    /// The picture.
    pub image: String,
    /// The class that it is labelled with.
    pub label: String,
    /// The likeliest other class.
    pub suggested: String,
    /// How far that class leads the label, from about −1 to 1, less what it owes to being much
    /// larger. Above 0, the label is in doubt.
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
    let known = rows.iter().copied().filter(|&row| train.truth.is_known(row, head));
    let rows = &Vec::from_iter(known);
    let labels = select(train.truth.answers(head), rows);
    let groups = select(&train.groups, rows);

    // If the subject is known, no picture is doubted just because its surroundings are unusual.
    let mut embeddings = prepared.views().of_head(head).select(Axis(0), rows);
    if let Some(subject) = &prepared.subject.found {
        embeddings = subject.without_surroundings(embeddings);
    }

    let ridge = Ridge::fit(embeddings.view(), &labels, classes.len());
    let contests = ridge.held_out((embeddings.view(), &labels, &groups), |index, mut scores| {
        let label = labels[index];
        let of_label = std::mem::replace(&mut scores[label], f32::NEG_INFINITY);
        let rival = top(&scores, 1).pop().unwrap_or(label);
        Contest { label, rival, lead: scores[rival] - of_label }
    });

    let standings = Standing::of_each_class(&contests, classes.len());
    let doubt = |(contest, &row): (&Contest, &usize)| DoubtedLabel {
        image: train.names[row].clone(),
        label: classes[contest.label].clone(),
        suggested: classes[contest.rival].clone(),
        score: contest.lead - standings[contest.rival].advantage_over(&standings[contest.label]),
    };
    contests.iter().zip(rows).map(doubt).collect()
}

/// A picture's label against the likeliest other class.
struct Contest {
    label: usize,
    rival: usize,
    /// The rival's score minus the label's.
    lead: f32,
}

/// How large a class is, and how clearly it wins its own pictures.
struct Standing {
    size: usize,
    usual_lead: f32,
}

impl Standing {
    fn of_each_class(contests: &[Contest], class_count: usize) -> Vec<Self> {
        let mut leads = vec![Vec::new(); class_count];
        for contest in contests {
            leads[contest.label].push(-contest.lead);
        }

        let standing = |leads: Vec<f32>| Self {
            size: leads.len(),
            usual_lead: quantile(leads, PARAMS.usual_lead_quantile).max(0.0),
        };
        leads.into_iter().map(standing).collect()
    }

    /// The lead that this class may owe to its size alone. A classifier favours a large class, so
    /// without this allowance most true labels of a rare class would be doubted.
    fn advantage_over(&self, other: &Self) -> f32 {
        if self.size >= PARAMS.rare_ratio * other.size { self.usual_lead } else { 0.0 }
    }
}
