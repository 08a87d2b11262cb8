//! Reads the shape of a model's task from its metrics, for the views that have no model at hand.

use explain_run::{ClassMetrics, Metrics};

pub(super) fn is_multi_label(metrics: &Metrics) -> bool {
    let measures = &metrics.measures;
    let has_thresholds = measures.classes.iter().any(|class| class.threshold.is_some());

    has_thresholds || measures.mean_average_precision.is_some()
}

/// Returns the number of test pictures that the measures are of.
pub(super) fn tested_count(metrics: &Metrics) -> usize {
    // Each head gives every picture one true class, so any one head counts them all.
    let first_head = classes_by_head(metrics).next().unwrap_or_default();
    first_head.iter().map(|class| class.support).sum()
}

/// Returns the measures of each class, or of each label without its "not".
pub(super) fn named_classes(metrics: &Metrics) -> Vec<&ClassMetrics> {
    if is_multi_label(metrics) {
        classes_by_head(metrics).filter_map(|head| head.last()).collect()
    } else {
        metrics.measures.classes.iter().collect()
    }
}

/// A label's head has the classes "not X" and "X", in that order.
fn classes_by_head(metrics: &Metrics) -> impl Iterator<Item = &[ClassMetrics]> {
    let classes_per_head = if is_multi_label(metrics) { 2 } else { usize::MAX };
    metrics.measures.classes.chunks(classes_per_head)
}
