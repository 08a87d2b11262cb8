//! Trains the full model on the table, as `explain --images` would, and opens it in the inspector.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use explain_base::files::some_quoted;
use explain_base::output::Destination;
use explain_base::{Error, Event, Result};
use explain_run::{Config, Context, Run, SplitName, run};
use minijinja::{Value, context};

use super::snapshot::{Snapshot, copy_name, last_folder};
use super::state::{Desk, LabellerOptions, LabellerState, Training};
use crate::http::{Refusal, Reply};
use crate::inspector::InspectorState;
use crate::site::request::Request;
use crate::site::sync::{locked, on_own_threads};
use crate::views::save_run;

/// Answers once the model is trained. The work goes on if the user leaves the page.
pub(super) fn train(state: &LabellerState, _: &Request) -> Reply<Value> {
    let stage = Arc::new(Mutex::new("reading the labels".to_owned()));
    let (table, table_version) = state.update(|desk| {
        if matches!(desk.training, Training::Running { .. }) {
            return Err(Refusal::new(StatusCode::CONFLICT, "a model is being trained already"));
        }
        desk.table.refresh()?;
        check_labels(desk)?;

        desk.training = Training::Running { stage: stage.clone() };
        Ok((desk.table.settled_text(), desk.table.version()))
    })?;

    let result = train_and_open(state, &table, &reporting_to(stage, &state.context));
    state.desk().training = match &result {
        Ok(folder) => Training::Done {
            folder: folder.display().to_string(),
            table_version: Some(table_version),
        },
        Err(refusal) => Training::Failed { problem: refusal.message.clone() },
    };
    Ok(context! { folder => result?.display().to_string() })
}

/// Says what is missing in the page's own terms, where a run would speak of its options.
fn check_labels(desk: &Desk) -> Reply<()> {
    let answers = desk.table.answers();
    let train_sizes = answers.class_sizes(SplitName::Train);
    let test_sizes = answers.class_sizes(SplitName::Test);

    let classes = desk.table.classes().iter().enumerate();
    let untrained = classes.filter(|&(class, _)| train_sizes[class] == 0 && test_sizes[class] > 0);
    let untrained = Vec::from_iter(untrained.map(|(_, name)| name.clone()));

    let problem = if !untrained.is_empty() {
        let names = some_quoted(&untrained);
        format!("only test pictures are {names} so far; find and label some more in the grid")
    } else if train_sizes.iter().filter(|&&size| size > 0).count() < 2 {
        "a model needs pictures of at least two classes; label some more".into()
    } else if answers.labelled_count(SplitName::Test) == 0 {
        "no test picture has a label yet; label a few more, one at a time".into()
    } else {
        return Ok(());
    };
    Err(Refusal::bad_request(problem))
}

fn train_and_open(state: &LabellerState, table: &str, context: &Context) -> Reply<PathBuf> {
    let snapshot = Snapshot::save(table, &state.options.destination)?;
    let folder = on_own_threads(|| train_on(&snapshot, &state.options, context))
        .inspect_err(|_| snapshot.discard())?;
    context.note(&format!("The model is saved in {}", folder.display()));

    inspect(state, InspectorState::open(&folder, None, &state.context)?);
    Ok(folder)
}

fn inspect(state: &LabellerState, mut inspector: InspectorState) {
    inspector.has_labeller = true;
    *locked(&state.inspector) = Some(Arc::new(inspector));
}

/// Opens the last model that an earlier start trained from this table, if there is one.
pub(super) fn reopen_last(state: &LabellerState) -> Option<()> {
    let folder = last_folder(&state.options.destination)?;
    let inspector = InspectorState::open(&folder, None, &state.context.silent()).ok()?;

    let data = &inspector.run.config.data;
    let copy = data.train.clone().filter(|_| data.root == table_folder(&state.options).ok())?;

    let mut desk = state.desk();
    let is_current = copy.ends_with(copy_name(&desk.table.settled_text()));
    let table_version = is_current.then(|| desk.table.version());
    desk.training = Training::Done { folder: folder.display().to_string(), table_version };

    inspect(state, inspector);
    Some(())
}

fn table_folder(options: &LabellerOptions) -> Result<PathBuf> {
    let folder = options.table.with_file_name(".");
    folder.canonicalize().map_err(Error::reading(&folder))
}

fn train_on(snapshot: &Snapshot, options: &LabellerOptions, context: &Context) -> Result<PathBuf> {
    let mut config = Config::for_images(&snapshot.file, &options.overrides, context)?;

    // The copy's paths start from where the table itself lies.
    config.data.root = Some(table_folder(options)?);
    // A run would not recognise this by itself in a table of only a few rows.
    config.data.train_is_chosen.get_or_insert(true);

    let destination = Destination::Named(snapshot.folder.clone());
    Run::check_destination(&destination, &config)?;
    save_run(&run(config, context)?, &destination)
}

/// Returns a context that keeps its progress in `stage`, and passes all else on.
fn reporting_to(stage: Arc<Mutex<String>>, context: &Context) -> Context {
    let terminal = context.clone();
    context.clone().on_event(move |event| match event {
        Event::Progress { stage: name, done, total, .. } => {
            *locked(&stage) = format!("{name}, {done} of {total}");
        }
        Event::Note(note) => terminal.note(note),
        Event::Warning(warning) => terminal.warn(warning),
        _ => {}
    })
}
