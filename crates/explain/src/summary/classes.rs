//! The table of each class's own measures.

use explain_base::numbers::percent;
use explain_run::{ClassMetrics, Run};

use super::layout::{NOT_MEASURED, Section, Table, percent_or_dash};

/// The table with a row for each class, or for each label of a multi-label model.
pub(super) fn each_class(run: &Run) -> Section {
    let task = run.model.task();
    let all = &run.metrics.measures.classes;
    let classes: Vec<_> = task.named_classes().iter().filter_map(|&class| all.get(class)).collect();

    let title = if task.is_multi_label() { "label" } else { "class" };
    let mut table = Table::new(title, classes.iter().map(|class| class.name.clone()));

    table.add_column("pictures", classes.iter().map(|class| class.support.to_string()));
    if task.is_multi_label() {
        let figures = classes.iter().map(|class| percent_or_dash(class.average_precision));
        table.add_column("average precision", figures);

        let thresholds =
            classes.iter().map(|class| percent_or_dash(class.threshold.map(f64::from)));
        table.add_column("threshold", thresholds);
    }
    table.add_column("precision", classes.iter().map(|class| percent_or_dash(class.precision)));
    table.add_column("recall", classes.iter().map(|class| percent_or_dash(class.recall)));
    table.add_column("recall's 95% interval", classes.iter().copied().map(recall_interval));
    table.add_column("F1", classes.iter().map(|class| percent_or_dash(class.f1)));
    table.lines()
}

fn recall_interval(class: &ClassMetrics) -> String {
    match class.recall_interval {
        Some([low, high]) => format!("{} to {}", percent(low), percent(high)),
        None => NOT_MEASURED.into(),
    }
}
