//! The run again, with edits. A draft goes by its edits, so what is saved is what was shown.

use std::sync::{Arc, MutexGuard, OnceLock};

use axum::http::StatusCode;
use minijinja::{Value, context};
use serde::Deserialize;

use super::gallery::locked;
use super::lists::tile;
use super::request::Request;
use super::site::{Draft, Site, aside};
use crate::views::fixes_in_words;
use crate::web::{Refusal, Reply};
use crate::{Edits, Error, shell_word};

const SHOWN_CHANGES: usize = 200;
/// Each holds all the embeddings. One that is gone is made again when it is saved.
const KEPT_DRAFTS: usize = 3;

#[derive(Deserialize, Default)]
struct Saving {
    edits: Option<Edits>,
}

fn take_turn(site: &Site) -> Reply<MutexGuard<'_, ()>> {
    let problem = "another refit or save is running; try again when it ends";
    site.refitting.try_lock().map_err(|_| Refusal(StatusCode::CONFLICT, problem.into()))
}

fn new_draft(site: &Site, edits: Edits) -> Reply<Arc<Draft>> {
    let config =
        aside(|| Ok(site.run.edited(&edits, &site.context)))?.map_err(|error| match error {
            Error::Config(problem) => Refusal::wrong(problem),
            other => other.into(),
        })?;
    let (run, inputs) = aside(|| site.run.refit(config, &edits, &site.context))?;
    let id = format!(
        "{:012x}",
        xxhash_rust::xxh3::xxh3_64(serde_json::json!(edits).to_string().as_bytes()) >> 16
    );
    let (draft, mut drafts) =
        (Arc::new(Draft { id, edits, run, inputs, folder: OnceLock::new() }), locked(&site.drafts));
    drafts.retain(|earlier| earlier.id != draft.id);
    drafts.push_front(draft.clone());
    drafts.truncate(KEPT_DRAFTS);
    Ok(draft)
}

pub(super) fn refit(site: &Site, request: &Request) -> Reply<Value> {
    let (edits, _turn) =
        (serde_json::from_slice(&request.body).map_err(Refusal::wrong)?, take_turn(site)?);
    show(site, request, Some(new_draft(site, edits)?))
}

/// With no edits in the request, it saves the latest refit.
pub(super) fn save(site: &Site, request: &Request) -> Reply<Value> {
    let Saving { edits } = if request.body.is_empty() {
        Saving::default()
    } else {
        serde_json::from_slice(&request.body).map_err(Refusal::wrong)?
    };
    let _turn = take_turn(site)?;
    let kept = locked(&site.drafts)
        .iter()
        .find(|draft| edits.as_ref().is_none_or(|edits| *edits == draft.edits))
        .cloned();
    let draft = match (kept, edits) {
        (Some(draft), _) => draft,
        (None, Some(edits)) => new_draft(site, edits)?,
        (None, None) => return Err(Refusal::wrong("there is nothing to save; refit first")),
    };
    if draft.folder.get().is_none() {
        let folder = aside(|| {
            draft
                .run
                .clone()
                .with_baselines(&draft.inputs, &site.context)?
                .save_beside(&site.folder)
        })?;
        draft.folder.get_or_init(|| folder);
    }
    show(site, request, Some(draft))
}

pub(super) fn view(site: &Site, request: &Request) -> Reply<Value> {
    let draft = locked(&site.drafts)
        .iter()
        .find(|draft| request.text("draft").is_none_or(|id| id == draft.id))
        .cloned();
    show(site, request, draft)
}

fn show(Site { run, .. }: &Site, request: &Request, draft: Option<Arc<Draft>>) -> Reply<Value> {
    let earlier = fixes_in_words(&run.config);
    let draft = draft.map(|draft| {
        let changes = |is_right_now: bool| {
            let pairs = run.tests.outcomes.iter().zip(&draft.run.tests.outcomes).enumerate();
            let changed = pairs.filter(|(_, (old, new))| {
                new.is_right() == is_right_now && old.is_right() != is_right_now
            });
            let tiles =
                changed.clone().take(SHOWN_CHANGES).map(|(id, (_, new))| tile(run, id, new));
            context! { count => changed.count(), images => tiles.collect::<Vec<_>>() }
        };
        context! {
                    exclude => draft.edits.exclude,
                    add => draft.edits.add,
        names => draft.edits.names,
        id => draft.id, edits => serde_json::json!(draft.edits).to_string(),
            fixes => Vec::from_iter(fixes_in_words(&draft.run.config).into_iter().filter(|fix| !earlier.contains(fix))),
            warnings => Vec::from_iter(draft.run.metrics.warnings.iter().filter(|own| !run.metrics.warnings.contains(own))),
            accuracy => draft.run.metrics.accuracy, corrected => changes(true), broken => changes(false),
            saved => draft.folder.get().map(|folder| folder.display().to_string()),
            command => draft.folder.get().map(|folder| format!("explain serve {}", shell_word(folder))),
        }
    });
    let ban = request.place("ban", run.model.words())?.map(|atom| &run.model.concepts[atom]);
    let unnamed = request
        .place("name", &run.model.concepts)?
        .and_then(|atom| atom.checked_sub(run.model.words().len()));
    Ok(
        context! { draft, ban, earlier, name => unnamed.map(|place| format!("{}: ", place + 1)), is_asked => request.text("draft").is_some(), concepts => run.model.words() },
    )
}
