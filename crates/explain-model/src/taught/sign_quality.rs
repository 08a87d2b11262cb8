//! Grades a sign beside reciting the commonest value of each class.
//!
//! An encoder that knows only the class gets most signs right, since most pictures are typical. It
//! sees a sign only if it also finds the pictures that are not.

use std::cmp::Reverse;

use explain_numeric::{Ranking, share};
use itertools::Itertools;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::params::PARAMS;
use super::sign::Sign;

/// How well a sign is recognised. Each picture is judged by a fit without its group.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SignQuality {
    /// The sign's name.
    pub sign: String,
    /// The number of pictures whose value is known.
    pub pictures: usize,
    /// The share of those in which the value with the most evidence is the true one.
    pub accuracy: f64,
    /// The share that have the commonest value of their true class.
    pub recited_accuracy: f64,
    /// The number that have another value. Those are the unusual cases.
    pub unusual: usize,
    /// The share of the unusual cases in which the value with the most evidence is the true one.
    pub unusual_found: Option<f64>,
    /// The share of the pictures in which the encoder is sure of a value.
    pub sure: f64,
    /// The share of those values that are true.
    pub sure_accuracy: Option<f64>,
    /// Whether any of its values is recognised well enough to be named. If not, the figures above
    /// are those of always giving the commonest value.
    #[serde(default)]
    pub used: bool,
    /// Whether the encoder is not shown to tell the sign's values apart within a class. Its answers
    /// may then be no more than a guess from the class.
    pub guessed: bool,
}

/// A training picture whose value of the sign is known.
pub(super) struct Judged<'a> {
    pub value: usize,
    pub class: usize,
    pub group: usize,
    /// Its held-out evidence for all the taught concepts.
    pub evidence: ArrayView1<'a, f32>,
}

impl SignQuality {
    pub(super) fn measure(sign: &Sign, judged: &[Judged]) -> Self {
        let by_class = judged.iter().into_group_map_by(|picture| picture.class);
        let classes = by_class.into_iter().sorted_by_key(|(class, _)| *class);
        let classes = classes.map(|(_, members)| members).collect_vec();

        let mut unusual = Vec::new();
        for members in &classes {
            let counts = members.iter().map(|picture| picture.value).counts();
            let commonest =
                counts.into_iter().max_by_key(|&(value, count)| (count, Reverse(value)));
            let commonest = commonest.map(|(value, _)| value);
            unusual.extend(members.iter().filter(|it| Some(it.value) != commonest).copied());
        }

        let is_found = |picture: &Judged| sign.likeliest_value(picture.evidence) == picture.value;
        let sure_hit = |it: &Judged| sign.sure_value(it.evidence).map(|value| value == it.value);
        let sure_hits = judged.iter().filter_map(sure_hit).collect_vec();
        let share_of_judged = |count: usize| count as f64 / judged.len().max(1) as f64;

        // The pictures of one group are not independent, so they count as one.
        let independence = share_of_judged(judged.iter().unique_by(|it| it.group).count()).sqrt();
        let is_seen = |value: usize| {
            independence * separation(sign, value, &classes) >= PARAMS.seen_standard_errors
        };

        Self {
            sign: sign.name.clone(),
            pictures: judged.len(),
            accuracy: share(judged.iter().map(is_found)),
            recited_accuracy: share_of_judged(judged.len() - unusual.len()),
            unusual: unusual.len(),
            unusual_found: (!unusual.is_empty()).then(|| share(unusual.into_iter().map(is_found))),
            sure: share_of_judged(sure_hits.len()),
            sure_accuracy: (!sure_hits.is_empty()).then(|| share(sure_hits.into_iter())),
            used: sign.is_used(),
            guessed: sign.is_used() && !(0..sign.values.len()).any(is_seen),
        }
    }
}

/// By how many standard errors a value's evidence ranks the pictures that have it above the other
/// pictures of the same class. This is van Elteren's stratified rank test.
fn separation(sign: &Sign, value: usize, classes: &[Vec<&Judged>]) -> f64 {
    let mut excess = 0.0;
    let mut total_weight = 0.0;

    for members in classes {
        let scored =
            members.iter().map(|it| (sign.evidence(it.evidence)[value], it.value == value));
        let Some(ranking) = Ranking::of(scored) else { continue };

        let positives = members.iter().filter(|picture| picture.value == value).count();
        let pairs = positives * (members.len() - positives);
        let weight = pairs as f64 / (members.len() + 1) as f64;
        excess += weight * (ranking.auroc - 0.5);
        total_weight += weight;
    }
    if total_weight > 0.0 { excess / (total_weight / 12.0).sqrt() } else { 0.0 }
}
