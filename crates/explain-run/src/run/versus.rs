//! Sets another model's predictions beside a model's trials.

use explain_model::{Explanation, Model, Task};
use explain_numeric::{Ranking, mean};
use image_sets::class_key;
use itertools::Itertools;

use crate::evaluation::{Disagreement, Trial, Trials, Versus};

/// Compares `model` with `other`, which gave one of the `explanations` for each of the `trials`.
///
/// A picture that has leaked into either model's training is left out, since it would flatter that
/// model. Neither model is blamed for a class that it does not know. With one class a picture,
/// pictures of such a class are left out. With several labels, such labels are left out of every
/// answer.
pub(super) fn compare(
    model: &Model,
    trials: &Trials,
    other: &Model,
    explanations: &[Explanation],
) -> Versus {
    let task = model.task();
    let their_keys = other.task().names().iter().map(|name| class_key(name)).collect_vec();
    let is_shared = |class: &usize| their_keys.contains(&class_key(&task.classes()[*class]));
    let only_shared = task.is_multi_label() || other.task().is_multi_label();

    let describe = |classes: &[usize]| {
        task.describe(classes.iter().copied().filter(|class| !only_shared || is_shared(class)))
    };

    let both = trials.all().iter().zip(explanations);
    let leaks = both.map(|(ours, theirs)| ours.why.leaked || theirs.leaked).collect_vec();
    let rows = Trials::rows_to_count(&leaks, false);

    let mut pairs = Vec::new();
    let mut groups = Vec::new();
    for &row in &rows {
        let trial = &trials.all()[row];
        let theirs = &explanations[row];
        if !task.is_multi_label() && !trial.truth.iter().flatten().all(is_shared) {
            continue;
        }

        let their_classes = classes_given(theirs, other.task(), task);
        let is_foreign_class = !only_shared && their_classes.is_empty();
        let describe_scored = |classes: &[usize]| {
            let is_scored = |class: &&usize| trial.truth[task.head_of(**class)].is_some();
            describe(&classes.iter().filter(is_scored).copied().collect_vec())
        };
        groups.push(trial.group);
        pairs.push(Disagreement {
            image: trial.why.image.clone(),
            label: describe(&trial.true_classes()),
            prediction: describe_scored(&trial.predicted),
            other: if is_foreign_class {
                theirs.prediction.clone()
            } else {
                describe_scored(&their_classes)
            },
        });
    }

    let mut versus = Versus::new(other.hash(), pairs, &groups);
    if task.is_multi_label() && other.task().is_multi_label() {
        let compared = rows.iter().map(|&row| (&trials.all()[row], &explanations[row]));
        versus.mean_average_precisions = mean_average_precisions(model, other, compared.collect());
    }
    versus
}

/// Each of two multi-label models' mean average precision, over the labels that both know. Each of
/// the `pictures` is a trial of the first, with the second's explanation.
fn mean_average_precisions(
    model: &Model,
    other: &Model,
    pictures: Vec<(&Trial, &Explanation)>,
) -> Option<[f64; 2]> {
    let ours =
        pictures.iter().map(|(trial, _)| model.class_probabilities(&trial.why)).collect_vec();
    let theirs = pictures.iter().map(|(_, why)| other.class_probabilities(why)).collect_vec();

    let mut precisions = Vec::new();
    for class in model.task().named_classes() {
        let Some(their_class) = other.task().class_named(&model.classes()[class]) else { continue };
        let has_it =
            || pictures.iter().map(|(trial, _)| Some(trial.answer_about(class)?.label == class));
        let precision = |probabilities: &[Vec<f32>], class: usize| {
            let scores = probabilities.iter().map(|of_picture| of_picture[class]);
            Ranking::of(scores.zip(has_it()).filter_map(|(score, has_it)| Some((score, has_it?))))
                .map(|ranking| ranking.average_precision)
        };

        if let (Some(own), Some(rival)) = (precision(&ours, class), precision(&theirs, their_class))
        {
            precisions.push([own, rival]);
        }
    }
    let mean_of = |side: usize| mean(precisions.iter().map(|pair| pair[side]));
    (!precisions.is_empty()).then(|| [mean_of(0), mean_of(1)])
}

/// The classes of `ours` that an explanation from a model of `theirs` gives, in ascending order.
fn classes_given(why: &Explanation, theirs: &Task, ours: &Task) -> Vec<usize> {
    let mut classes = Vec::new();
    for answer in why.answers() {
        let says_no =
            theirs.class_named(&answer.prediction).is_some_and(|it| theirs.is_absence(it));
        if !says_no && let Some(class) = ours.class_named(&answer.prediction) {
            classes.push(class);
        }
    }
    classes.sort_unstable();
    classes
}
