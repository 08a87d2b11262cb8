//! What every labelling page says about the work so far.

use explain_run::{Accuracy, SplitName};
use itertools::{Itertools, izip};
use minijinja::{Value, context};

use super::state::{Desk, LabellerState, Training};
use crate::http::{Refusal, Reply};
use crate::site::request::Request;
use crate::site::sync::locked;
use crate::views::plot::{Look, Plot, Point, Scale, Stroke};

/// The first classes each have one of these keys. The letters S and U skip and undo.
const CLASS_KEYS: &str = "1234567890abcdefghijklmnopqrtvwxyz";

/// The page of the classes needs nothing else.
pub(super) fn view(state: &LabellerState, _: &Request) -> Reply<Value> {
    Ok(state.update(|desk| progress(state, desk)))
}

/// Looks for edits to the table's file, and then counts the pictures and the labels.
pub(super) fn progress(state: &LabellerState, desk: &mut Desk) -> Value {
    let table_problem = desk.table.refresh().err().map(|error| error.to_string());
    let table = &desk.table;
    let answers = table.answers();
    let splits = [SplitName::Train, SplitName::Test];

    let [train_sizes, test_sizes] = splits.map(|split| answers.class_sizes(split));
    let keys = CLASS_KEYS.chars().map(Some).chain(std::iter::repeat(None));
    let classes = izip!(table.classes(), keys, train_sizes, test_sizes);
    let classes = classes.map(|(name, key, train, test)| context! { name, key, train, test });

    let [train_labels, test_labels] = splits.map(|split| answers.labelled_count(split));
    let [skipped_train, skipped_test] = splits.map(|split| answers.skipped_count(split));
    let [embedded, unreadable] = state.collection.counts();

    context! {
        table => table.path().display().to_string(),
        classes => classes.collect_vec(),
        pictures => state.collection.pictures().len(),
        embedded,
        unreadable,
        train_labels,
        test_labels,
        skipped => skipped_train + skipped_test,
        skipped_test,

        accuracy => desk.advice.accuracy,
        is_settled => desk.advised_version == Some(desk.version()),
        training => training(desk),

        table_problem,
        failure => desk.failure,
        lost_labels => table.lost_count(),
        warnings => table.warnings(),
    }
}

fn training(desk: &Desk) -> Value {
    match &desk.training {
        Training::Idle => context! { state => "idle" },
        Training::Running { stage } => context! { state => "running", stage => *locked(stage) },
        Training::Failed { problem } => context! { state => "failed", problem },
        Training::Done { folder, table_version } => {
            let is_current = *table_version == Some(desk.table.version());
            context! { state => "done", folder, is_current }
        }
    }
}

/// Draws the accuracy against the number of training labels, once there are two points.
pub(super) fn plot(curve: &[Accuracy]) -> Reply<Option<String>> {
    if curve.len() < 2 {
        return Ok(None);
    }

    let point = |it: &Accuracy| {
        let [low, high] = it.interval;
        Point { x: it.train_labels as f64, y: it.accuracy, low, high }
    };
    let axes = ["Training labels", "Accuracy on the test pictures"];
    let mut plot = Plot::new(String::new(), "Learning curve".into(), axes, Scale::Share);
    plot.add_line(
        curve.iter().map(point).collect(),
        Look { colour: Some(0), stroke: Stroke::Solid },
    );

    plot.to_svg().map(Some).map_err(Refusal::internal)
}
