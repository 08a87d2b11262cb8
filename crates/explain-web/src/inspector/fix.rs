//! Trains the run again with a user's edits, and saves the result as a new run.
//!
//! A result that is not saved yet is a draft. Its id is a hash of its edits, so the draft that is
//! saved is always the one that was shown.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use axum::http::StatusCode;
use explain_base::files::{digest, shell_word};
use explain_base::output::Destination;
use explain_run::{Edits, Retried, Run};
use itertools::Itertools;
use minijinja::{Value, context};
use serde::{Deserialize, Serialize};

use super::state::{Draft, InspectorState};
use super::tiles::{Listed, tiles};
use crate::http::{Refusal, Reply};
use crate::site::request::Request;
use crate::site::sync::{locked, on_own_threads};
use crate::views::{save_run, verdict};

/// At most this many corrected pictures are shown, and as many broken ones.
const SHOWN_CHANGES: usize = 200;

/// The body of a request to save. Without `edits`, the latest draft is saved.
#[derive(Default, Deserialize)]
struct SaveRequest {
    edits: Option<Edits>,
}

/// The measures of a draft that the page compares with the run's.
#[derive(Serialize)]
struct Scores {
    accuracy: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_average_precision: Option<f64>,
}

/// Shows the Fix page, with the draft that the request names, or else with the latest one.
pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let draft = match request.text("draft") {
        Some(id) => state.drafts.get(id),
        None => state.drafts.newest(),
    };
    page_values(state, request, draft.as_deref())
}

/// Makes a draft from the edits in the request's body.
pub(super) fn refit(state: &InspectorState, request: &Request) -> Reply<Value> {
    let edits: Edits = request.json()?;

    // A page that was reloaded sends its edits again. It then waits for the refit that it began.
    let draft = if request.text("again").is_some() {
        let _turn = locked(&state.refitting);
        kept_or_new_draft(state, edits)?
    } else {
        let _turn = take_turn(state)?;
        new_draft(state, edits)?
    };
    page_values(state, request, Some(&draft))
}

/// Computes a draft's baselines, and saves it beside the run.
pub(super) fn save(state: &InspectorState, request: &Request) -> Reply<Value> {
    let asked = if request.body.is_empty() { SaveRequest::default() } else { request.json()? };
    let mut last_folder = take_turn(state)?;

    let draft = match asked.edits {
        Some(edits) => kept_or_new_draft(state, edits)?,
        None => {
            let nothing = || Refusal::bad_request("there is nothing to save; refit first");
            state.drafts.newest().ok_or_else(nothing)?
        }
    };

    let destination = destination_for(state, &draft, last_folder.clone());
    let folder = on_own_threads(|| {
        let run = draft.run.clone().with_baselines(&draft.prepared)?;
        save_run(&run, &destination)
    })?;

    // Any draft that was saved in the same folder has just been replaced.
    for (_, other) in state.drafts.entries() {
        locked(&other.folder).take_if(|saved| *saved == folder);
    }
    *locked(&draft.folder) = Some(folder.clone());
    *last_folder = Some(folder);

    page_values(state, request, Some(&draft))
}

/// Refuses the request if another refit or save is running.
fn take_turn(state: &InspectorState) -> Reply<MutexGuard<'_, Option<PathBuf>>> {
    match state.refitting.try_lock() {
        Ok(turn) => Ok(turn),
        Err(TryLockError::Poisoned(after_a_panic)) => Ok(after_a_panic.into_inner()),
        Err(TryLockError::WouldBlock) => {
            let problem = "another refit or save is running; try again when it ends";
            Err(Refusal::new(StatusCode::CONFLICT, problem))
        }
    }
}

fn kept_or_new_draft(state: &InspectorState, edits: Edits) -> Reply<Arc<Draft>> {
    match state.drafts.get(&digest(&edits)) {
        Some(draft) => Ok(draft),
        None => new_draft(state, edits),
    }
}

fn new_draft(state: &InspectorState, edits: Edits) -> Reply<Arc<Draft>> {
    let (run, prepared) = on_own_threads(|| {
        let config = state.run.edited(&edits, &state.context)?;
        state.run.refit(config, &edits, &state.context)
    })?;

    let id = digest(&edits);
    let draft = Arc::new(Draft { id: id.clone(), edits, run, prepared, folder: Mutex::default() });
    state.drafts.insert(id, draft.clone());
    Ok(draft)
}

/// A later save replaces the earlier one, unless that would lose a fix or a file that was edited.
fn destination_for(state: &InspectorState, draft: &Draft, last: Option<PathBuf>) -> Destination {
    if let Some(same_folder) = last.map(Destination::Named)
        && Run::check_destination(&same_folder, &draft.run.config).is_ok()
    {
        return same_folder;
    }
    Destination::Numbered(state.folder.with_file_name(format!("{}-fixed", state.name())))
}

/// A concept's page links here with `ban` or `name`, so that the form starts out with that concept.
fn page_values(state: &InspectorState, request: &Request, draft: Option<&Draft>) -> Reply<Value> {
    let model = &state.run.model;

    let to_ban = request.index("ban", model.words().len())?;
    let to_name = request.index("name", model.concepts().len())?;
    let pattern_number = to_name.and_then(|atom| model.pattern_number(atom));

    Ok(context! {
        earlier => state.run.fixes(),
        concepts => model.words(),
        ban => to_ban.map(|atom| &model.words()[atom]),
        name => pattern_number.map(|number| format!("{number}: ")),
        is_asked => request.text("draft").is_some(),
        draft => draft.map(|draft| draft_values(&state.run, draft)),
    })
}

/// Describes how a draft differs from the run.
fn draft_values<'a>(run: &'a Run, draft: &'a Draft) -> Value {
    let edits = &draft.edits;
    let metrics = &draft.run.metrics;
    let folder = locked(&draft.folder).clone();

    let scores = Scores {
        accuracy: metrics.measures.accuracy,
        mean_average_precision: metrics.measures.mean_average_precision,
    };
    let change = draft.run.change_from(run);
    let listed = |pairs: &[Retried<'a>]| {
        pairs.iter().map(|it| Listed { index: it.old_row, trial: it.new, head: None }).collect_vec()
    };

    context! {
        id => draft.id,
        edits => serde_json::json!(edits).to_string(),
        exclude => edits.exclude,
        add => edits.add,
        names => edits.names,
        undone => edits.undo,

        fixes => only_new(&draft.run.fixes(), &run.fixes()),
        warnings => only_new(&metrics.warnings.messages, &run.metrics.warnings.messages),
        worked => verdict::fixes_that_worked(metrics),
        compared => context! {
            images => change.compared,
            uncounted => run.trials.all().len() - change.compared,
            before => change.accuracy_before,
            after => change.accuracy_after,
        },
        corrected => counted_tiles(&listed(&change.corrected)),
        broken => counted_tiles(&listed(&change.broken)),

        saved => folder.as_ref().map(|folder| folder.display().to_string()),
        command => folder.as_ref().map(|folder| format!("explain serve {}", shell_word(folder))),
        ..Value::from_serialize(scores)
    }
}

fn counted_tiles(pictures: &[Listed]) -> Value {
    context! { count => pictures.len(), images => tiles(pictures, SHOWN_CHANGES, None) }
}

fn only_new(sentences: &[String], earlier: &[String]) -> Vec<String> {
    sentences.iter().filter(|sentence| !earlier.contains(sentence)).cloned().collect_vec()
}
