//! Sets another model's predictions beside a model's trials.

use explain_model::{Explanation, Model, Task};
use image_sets::class_key;
use itertools::Itertools;

use crate::evaluation::{Disagreement, Trial, Versus};

/// Compares `model` with `other`, which gave one of the `explanations` for each of the `trials`.
///
/// Neither model is blamed for a class that it does not know. With one class a picture, pictures of
/// such a class are left out. With several labels, such labels are left out of every answer.
pub(super) fn compare(
    model: &Model,
    trials: &[&Trial],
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

    let mut pairs = Vec::new();
    for (trial, theirs) in trials.iter().zip(explanations) {
        if !task.is_multi_label() && !trial.truth.iter().all(is_shared) {
            continue;
        }

        let their_classes = classes_given(theirs, other.task(), task);
        let is_foreign_class = !only_shared && their_classes.is_empty();
        pairs.push(Disagreement {
            image: trial.why.image.clone(),
            label: describe(&trial.truth),
            prediction: describe(&trial.predicted),
            other: if is_foreign_class {
                theirs.prediction.clone()
            } else {
                describe(&their_classes)
            },
        });
    }
    Versus::new(other.hash(), pairs)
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
