//! Gathers the facts about a run that are not tied to any one view.

use explain_run::{REPORT_FILE, Run, Trial};
use itertools::Itertools;
use minijinja::{Value, context};

use super::state::InspectorState;

/// Returns the answer to `/api/run`.
pub(super) fn overview(state: &InspectorState) -> Value {
    let run = &state.run;
    let measures = &run.metrics.measures;

    context! {
        id => state.id,
        name => state.name(),
        is_evaluation => run.metrics.provenance.is_evaluation,
        classes => run.model.classes(),
        sees => run.model.sees(),
        asks_about => run.model.topic(),

        images => run.trials.all().len(),
        has_pictures => !state.is_from_embeddings() || !run.pictures.is_empty(),
        lost_picture => lost_picture(run),
        uploads => state.uploads.entries().len(),

        accuracy => measures.accuracy,
        accuracy_apart => measures.accuracy_apart,
        majority_accuracy => measures.majority_accuracy,
        mean_average_precision => measures.mean_average_precision,
        named_share => measures.named_share,
    }
}

/// Returns the overview, with the further facts that only the templates need.
pub(super) fn overview_for_pages(state: &InspectorState) -> Value {
    let task = state.run.model.task();

    let heads = task.heads().map(|head| task.classes_of(head).collect_vec()).collect_vec();
    let names_by_head = task.heads().map(|head| &task.classes()[task.classes_of(head)]);

    context! {
        is_multi_label => task.is_multi_label(),
        labels => state.run.model.labels(),
        named_classes => task.named_classes(),
        heads,
        heads_json => serde_json::json!(names_by_head.collect_vec()).to_string(),
        has_labeller => state.has_labeller,
        has_report => state.folder.join(REPORT_FILE).is_file(),
        folds => state.run.metrics.provenance.folds,
        ..overview(state)
    }
}

/// Names the first test picture, if both it and the last one are gone. That suggests that the whole
/// dataset has moved, and not that one file was deleted.
fn lost_picture(run: &Run) -> Option<&str> {
    let is_lost = |trial: &Trial| {
        let path = run.pictures.get(&trial.why.image).and_then(|picture| picture.path());
        path.is_some_and(|path| !path.exists())
    };

    let first = run.trials.all().first()?;
    let last = run.trials.all().last()?;
    (is_lost(first) && is_lost(last)).then_some(&first.why.image)
}
