//! Says how often the model is right, overall and in its weakest class.

use explain_base::files::some_of;
use explain_base::numbers::percent;
use explain_run::{ClassMetrics, Metrics};

use super::heads::{is_multi_label, named_classes, tested_count};

/// Gives the mean average precision of a multi-label model.
pub(super) fn labels(metrics: &Metrics) -> Option<String> {
    let own = percent(metrics.measures.mean_average_precision?);
    let mut text = format!(
        "This is a multi-label model, and its mean average precision over the labels is {own}. \
         That figure is 100% if, for each label, every picture with the label gets a higher \
         probability than every picture without it."
    );

    if let Some(probe) = metrics.measures.baselines.linear_probe_mean_average_precision {
        text += &format!(" A linear probe on the whole embedding reaches {}.", percent(probe));
    }
    Some(text)
}

pub(super) fn accuracy(metrics: &Metrics) -> String {
    let measures = &metrics.measures;
    let accuracy = percent(measures.accuracy);
    let [low, high] = measures.accuracy_interval.map(percent);

    let is_right = if is_multi_label(metrics) { "gets every label right" } else { "is right" };
    let mut tested = format!("{} test pictures", tested_count(metrics));
    let mut unit = "pictures";

    if let Some(groups) = measures.test_groups
        && metrics.provenance.grouped_by.is_some()
    {
        tested += &format!(" in {groups} groups");
        unit = "groups";
    }

    format!(
        "The model {is_right} on {accuracy} of {tested}. On new {unit} of the same kind, expect \
         {low} to {high} (a 95% confidence interval)."
    )
}

/// Gives a multi-label model's accuracy by single answers, which is far above that by pictures.
pub(super) fn each_label(metrics: &Metrics) -> Option<String> {
    if !is_multi_label(metrics) {
        return None;
    }

    let mut right_answers = 0.0;
    let mut all_answers = 0.0;
    for class in &metrics.measures.classes {
        right_answers += class.recall.unwrap_or(0.0) * class.support as f64;
        all_answers += class.support as f64;
    }

    Some(format!(
        "The model answers yes or no for each label, and {} of those single answers are right. The \
         accuracy is stricter, because one wrong label makes the whole picture count as wrong.",
        percent(right_answers / all_answers)
    ))
}

/// Gives the balanced accuracy, or else names the classes whose lack of test pictures prevents it.
pub fn balanced(metrics: &Metrics) -> String {
    let untested = metrics.measures.classes.iter().filter(|class| class.support == 0);
    let untested: Vec<_> = untested.map(|class| class.name.clone()).collect();

    let subject = if is_multi_label(metrics) {
        "The balanced accuracy of the single answers, which gives equal weight to the pictures \
         with a label and to those without it,"
    } else {
        "The balanced accuracy, which counts every class equally,"
    };

    match metrics.measures.balanced_accuracy {
        Some(balanced) if untested.is_empty() => format!("{subject} is {}.", percent(balanced)),
        _ => format!(
            "These classes have no test picture, so no figure says anything about them: {}.",
            some_of(&untested)
        ),
    }
}

/// Names the class with the lowest recall, or all the classes that tie for it.
pub(super) fn weakest(metrics: &Metrics) -> Option<String> {
    let classes = named_classes(metrics);
    let lowest = classes.iter().filter_map(|class| class.recall).reduce(f64::min)?;
    if lowest >= 1.0 {
        return None;
    }

    let recall = percent(lowest);
    let weakest: Vec<_> =
        classes.into_iter().filter(|class| class.recall == Some(lowest)).collect();

    if let [ClassMetrics { name, support, recall_interval, .. }] = weakest[..] {
        let [low, high] = (*recall_interval)?.map(percent);
        let finding = if is_multi_label(metrics) {
            format!(
                "The weakest label is “{name}”: the model finds it in {recall} of the {support} \
                 test pictures that have it"
            )
        } else {
            format!(
                "The weakest class is “{name}”: the model is right on {recall} of that class's \
                 {support} test pictures"
            )
        };
        return Some(format!("{finding} (95% interval: {low} to {high})."));
    }

    let names: Vec<_> = weakest.iter().map(|class| format!("“{}”", class.name)).collect();
    let noun = if is_multi_label(metrics) { "labels" } else { "classes" };
    Some(format!("The weakest {noun} are {}, each with a recall of {recall}.", some_of(&names)))
}
