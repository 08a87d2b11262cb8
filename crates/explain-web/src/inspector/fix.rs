//! The run again, with edits. A draft goes by its edits, so what is saved is what was shown.

use std::path::PathBuf;
use std::sync::{Arc, MutexGuard};

use axum::http::StatusCode;
use minijinja::{Value, context};
use serde::Deserialize;

use super::lists::tile;
use super::request::Request;
use super::state::{Draft, InspectorState, on_own_threads};
use super::thumbnails::locked;
use crate::files::digest;
use crate::web::{Refusal, Reply};
use crate::{Destination, Edits, Run, shell_word};

const SHOWN_CHANGES: usize = 200;
/// Each holds all the embeddings. One that is gone is made again when it is saved.
const KEPT_DRAFTS: usize = 3;

#[derive(Deserialize)]
struct Saving {
    edits: Option<Edits>,
}

fn take_turn(state: &InspectorState) -> Reply<MutexGuard<'_, Option<PathBuf>>> {
    let problem = "another refit or save is running; try again when it ends";
    state.refitting.try_lock().map_err(|_| Refusal(StatusCode::CONFLICT, problem.into()))
}

fn kept_draft(state: &InspectorState, is_wanted: impl Fn(&Draft) -> bool) -> Option<Arc<Draft>> {
    locked(&state.drafts).iter().find(|draft| is_wanted(draft)).cloned()
}

fn new_draft(state: &InspectorState, edits: Edits) -> Reply<Arc<Draft>> {
    let config = on_own_threads(|| state.run.edited(&edits, &state.context))?;
    let (run, prepared) = on_own_threads(|| state.run.refit(config, &edits, &state.context))?;
    let draft =
        Arc::new(Draft { id: digest(&edits), edits, run, prepared, folder: Default::default() });
    let mut drafts = locked(&state.drafts);
    drafts.retain(|earlier| earlier.id != draft.id);
    drafts.push_front(draft.clone());
    drafts.truncate(KEPT_DRAFTS);
    Ok(draft)
}

pub(super) fn refit(state: &InspectorState, request: &Request) -> Reply<Value> {
    let edits = serde_json::from_slice(&request.body).map_err(Refusal::wrong)?;
    // A page that was reloaded waits for the refit that it began.
    let is_again = request.text("again").is_some();
    let _turn = if is_again { locked(&state.refitting) } else { take_turn(state)? };
    let kept = kept_draft(state, |draft| is_again && draft.edits == edits);
    show(state, request, Some(kept.map_or_else(|| new_draft(state, edits), Ok)?))
}

/// With no edits in the request, it saves the latest refit.
pub(super) fn save(state: &InspectorState, request: &Request) -> Reply<Value> {
    let body = if request.body.is_empty() { b"{}" } else { &*request.body };
    let Saving { edits } = serde_json::from_slice(body).map_err(Refusal::wrong)?;
    let mut last_saved = take_turn(state)?;
    let kept = kept_draft(state, |draft| edits.as_ref().is_none_or(|edits| *edits == draft.edits));
    let draft = match (kept, edits) {
        (Some(draft), _) => draft,
        (None, Some(edits)) => new_draft(state, edits)?,
        (None, None) => return Err(Refusal::wrong("there is nothing to save; refit first")),
    };
    let beside =
        Destination::Numbered(state.folder.with_file_name(format!("{}-fixed", state.name())));
    // A later save goes to the same folder, unless that would lose a fix or an edited file.
    let same = last_saved
        .clone()
        .map(Destination::Named)
        .filter(|same| Run::check_destination(same, &draft.run.config).is_ok());
    let folder = on_own_threads(|| {
        draft.run.clone().with_baselines(&draft.prepared)?.save_to(&same.unwrap_or(beside))
    })?;
    locked(&state.drafts)
        .iter()
        .for_each(|other| _ = locked(&other.folder).take_if(|saved| *saved == folder));
    *locked(&draft.folder) = Some(folder.clone());
    *last_saved = Some(folder);
    show(state, request, Some(draft))
}

pub(super) fn view(state: &InspectorState, request: &Request) -> Reply<Value> {
    let draft = kept_draft(state, |draft| request.text("draft").is_none_or(|id| id == draft.id));
    show(state, request, draft)
}

fn show(
    InspectorState { run, .. }: &InspectorState,
    request: &Request,
    draft: Option<Arc<Draft>>,
) -> Reply<Value> {
    let earlier = run.fixes();
    let draft = draft.map(|draft| {
        let changes = |is_right_now: bool| {
            let pairs = run.outcomes.iter().zip(&draft.run.outcomes).enumerate();
            let changed = pairs.filter(|(_, (old, new))| {
                new.is_right() == is_right_now && old.is_right() != is_right_now
            });
            let tiles =
                changed.clone().take(SHOWN_CHANGES).map(|(id, (_, new))| tile(id, new, None));
            context! { count => changed.count(), images => tiles.collect::<Vec<_>>() }
        };
        let (fixes, folder) = (draft.run.fixes(), locked(&draft.folder).clone());
 context! { undone => draft.edits.undo, exclude => draft.edits.exclude, add => draft.edits.add, names => draft.edits.names,
            id => draft.id, edits => serde_json::json!(draft.edits).to_string(),
            fixes => Vec::from_iter(fixes.into_iter().filter(|fix| !earlier.contains(fix))),
            warnings => Vec::from_iter(draft.run.metrics.warnings.messages.iter().filter(|warning| !run.metrics.warnings.messages.contains(warning))),
            accuracy => draft.run.metrics.measures.accuracy, corrected => changes(true), broken => changes(false),
            saved => folder.as_ref().map(|folder| folder.display().to_string()),
            command => folder.as_ref().map(|folder| format!("explain serve {}", shell_word(folder))),
        }
    });
    let ban = request.index("ban", run.model.words())?.map(|atom| &run.model.concepts[atom]);
    let unnamed =
        request.index("name", &run.model.concepts)?.and_then(|atom| run.model.pattern_number(atom));
    Ok(
        context! { draft, ban, earlier, name => unnamed.map(|number| format!("{number}: ")), is_asked => request.text("draft").is_some(), concepts => run.model.words() },
    )
}
