//! Collects the held-out results that a model's promises rest on.
//!
//! A user tends to relabel or leave out exactly the pictures that the model gets wrong, because the
//! audit doubts those. Measured on what is left, the model would seem nearly faultless. So a
//! picture that a fix has changed counts against a promise where the model is wrong about it, by
//! its label from before or after the fix, and it never counts in the promise's favour.

use std::collections::BTreeMap;

use explain_base::{Progress, Result};

use super::heads::FittedHeads;
use super::prepare::Prepared;
use crate::abstention::{Abstention, HeldOutResults, JudgedPicture, Member};
use crate::classifier::{HeldOut, probabilities};
use crate::examples::Examples;
use crate::explaining::Detail;
use crate::head::Head;
use crate::model::Model;
use crate::recipe::Recipe;

/// What a held-out picture's classes are said to be.
struct Labels {
    /// Its class in each head where that is known, before any fix.
    before: Vec<Option<usize>>,
    /// The same after the fixes. A picture that was left out has none.
    after: Option<Vec<Option<usize>>>,
    group: usize,
}

/// Judges each held-out picture. `groups` has the group of each prepared picture.
pub(super) fn held_out_results(
    fitted: &FittedHeads,
    prepared: &Prepared,
    groups: &[usize],
) -> HeldOutResults {
    let class_count = prepared.examples().truth.task().classes().len();
    let mut results = HeldOutResults {
        pictures: Vec::new(),
        members: vec![Vec::new(); class_count],
        changed_count: prepared.changed_count(),
    };

    // All heads hold out the same pictures.
    let mut answers_by_row = BTreeMap::<usize, Vec<&HeldOut>>::new();
    for answer in fitted.held_out.iter().flatten() {
        answers_by_row.entry(answer.row).or_default().push(answer);
    }

    for (row, answers) in answers_by_row {
        judge(&mut results, &labels_of(row, prepared, groups), &fitted.heads, &answers);
    }
    results
}

/// Replaces all that a model's promises rest on with its results on a random sample.
pub(super) fn measure_promises_on(
    sample: &Examples,
    model: &mut Model,
    recipe: &Recipe,
    progress: &Progress,
) -> Result<()> {
    let members = vec![Vec::new(); model.classes().len()];
    let mut results = HeldOutResults { pictures: Vec::new(), members, changed_count: 0 };

    if !sample.is_empty() {
        let encoder = recipe.encoder.as_deref();
        let signals =
            model.preprocessing.crop(&sample.pictures, sample.signals.clone(), encoder)?;
        let explanations =
            model.explain_signals(&signals, &sample.names, Detail::Bare, &progress.silent())?;

        for (row, why) in explanations.iter().enumerate() {
            let heads = model.heads.iter().zip(why.answers());
            let answers = heads.map(|(head, it)| HeldOut { row, logits: head.logits(&it.code()) });
            let answers = Vec::from_iter(answers);

            let classes = sample.truth.known_classes(row);
            let labels =
                Labels { before: classes.clone(), after: Some(classes), group: sample.groups[row] };
            judge(&mut results, &labels, &model.heads, &Vec::from_iter(&answers));
        }

        let embeddings = model.preprocessing.project(signals).embeddings;
        if let Some(novelty) = &mut model.novelty {
            novelty.take_scale_from(embeddings.view());
        }
    }

    model.abstention = Abstention::of_random_sample(results);
    Ok(())
}

/// The rows of the pictures that were left out follow those of the prepared pictures.
fn labels_of(row: usize, prepared: &Prepared, groups: &[usize]) -> Labels {
    let examples = prepared.examples();
    let Some(index) = row.checked_sub(examples.len()) else {
        let before = prepared.original_truth.known_classes(row);
        return Labels {
            before,
            after: Some(examples.truth.known_classes(row)),
            group: groups[row],
        };
    };

    let left_out = &prepared.left_out;
    // A group that is gone entirely gets a number that no remaining group has.
    let own_group = usize::MAX - left_out.examples.groups[index];
    let group = left_out.group_mates[index].map_or(own_group, |mate| groups[mate]);
    Labels { before: left_out.examples.truth.known_classes(index), after: None, group }
}

fn judge(results: &mut HeldOutResults, labels: &Labels, heads: &[Head], answers: &[&HeldOut]) {
    let group = labels.group;
    let mut picture = JudgedPicture { group, confidence: 1.0, is_right: true };
    let mut is_vouching = labels.after.is_some();

    for (index, (head, answer)) in heads.iter().zip(answers).enumerate() {
        let predicted = head.decide(&answer.logits);
        let chances = probabilities(answer.logits.view());
        picture.confidence *= chances[head.position(predicted)];
        // A promise is about every label, and a picture cannot vouch for one that is not known.
        is_vouching &= labels.before[index].is_some();

        let before = labels.before[index];
        let after = labels.after.as_ref().map(|classes| classes[index]);
        let is_changed = after != Some(before);
        let new_class = after.flatten().filter(|_| is_changed);

        for class in before.into_iter().chain(new_class) {
            let missed_with = (predicted != class).then(|| chances[head.position(class)]);
            picture.is_right &= missed_with.is_none();
            if missed_with.is_some() || !is_changed {
                results.members[class].push(Member { group, missed_with });
            }
        }
    }

    // A relabelled picture is always wrong by one of its two labels.
    if is_vouching || !picture.is_right {
        results.pictures.push(picture);
    }
}
