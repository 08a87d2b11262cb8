//! What a reader of the accuracy should be told.

use super::metrics::Metrics;
use super::outcome::{Outcome, accuracy_of};
use crate::gather::some_of;

/// A class with this many test pictures, of which at most this share is right, is nearly always wrong.
const FEWEST_PICTURES: usize = 5;
const RARELY: f64 = 0.25;

pub(crate) fn of_failing_classes(outcomes: &[Outcome], classes: &[String]) -> Option<String> {
    let fails = |&class: &usize| {
        accuracy_of(class, outcomes).is_some_and(|share| share <= RARELY)
            && outcomes.iter().filter(|own| own.label == class).count() >= FEWEST_PICTURES
    };
    let failing =
        Vec::from_iter((0..classes.len()).filter(fails).map(|class| classes[class].clone()));
    (!failing.is_empty()).then(|| format!("some classes are nearly always wrong, as when their training pictures share a mark or have wrong labels; run explain audit on this run to look into {}", some_of(&failing)))
}

pub(crate) fn of_evaluation(Metrics { trained_on, unknown_labels, .. }: &Metrics) -> Vec<String> {
    let mut cautions = Vec::new();
    if !trained_on.is_empty() {
        cautions.push(format!("the model was trained on {} of these pictures, which flatters the accuracy; leave them out: {}", trained_on.len(), some_of(trained_on)));
    }
    if !unknown_labels.is_empty() {
        let labels = Vec::from_iter(
            unknown_labels.iter().map(|(label, count)| format!("{label} ({count})")),
        );
        cautions.push(format!(
            "the model does not know these labels, so their pictures are counted apart: {}",
            some_of(&labels)
        ));
    }
    cautions
}
