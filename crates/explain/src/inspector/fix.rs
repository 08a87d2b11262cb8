//! The run again, with concepts banned or added.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use axum::http::StatusCode;
use concept_dict::comparison_key;
use minijinja::{Value, context};
use serde::Deserialize;

use super::request::{Refusal, Reply, Request};
use super::saved::Saved;
use super::{Site, aside, locked};
use crate::{Config, Error, Run};

const SHOWN_CHANGES: usize = 200;

#[derive(Default)]
pub(super) struct Workshop {
    /// Held during a refit or a save.
    busy: Mutex<()>,
    latest: Mutex<Option<Arc<Draft>>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Edits {
    exclude: Vec<String>,
    add: Vec<String>,
}

struct Draft {
    edits: Edits,
    run: Run,
    folder: OnceLock<PathBuf>,
}

impl Workshop {
    fn take_turn(&self) -> Reply<std::sync::MutexGuard<'_, ()>> {
        self.busy.try_lock().map_err(|_| {
            Refusal(
                StatusCode::CONFLICT,
                "another refit or save is running; try again when it ends".into(),
            )
        })
    }
}

impl Edits {
    fn are_all_that_differs(&self, old: &Saved, new: &Run) -> bool {
        let keys = |texts: &[String]| {
            texts.iter().map(|text| comparison_key(text)).collect::<HashSet<_>>()
        };
        let names = (0..new.outcomes.len()).map(|index| new.inputs.data.test.name(index));
        keys(&new.model.concepts)
            == &(&keys(&old.model.concepts) - &keys(&self.exclude)) | &keys(&self.add)
            && (&new.model.classes, new.metrics.train_images)
                == (&old.model.classes, old.train_images)
            && names.eq(old.names.iter().cloned())
    }

    fn applied_to(&self, run: &Saved) -> Reply<Config> {
        let is_among = |text: &str, texts: &[String]| {
            texts.iter().any(|other| comparison_key(other) == comparison_key(text))
        };
        if let Some(text) = self.exclude.iter().find(|text| !is_among(text, &run.model.concepts)) {
            return Err(Refusal::wrong(format!(
                "\"{text}\" is not one of this run's concepts, so it cannot be banned; check its spelling"
            )));
        }
        if let Some(text) = self.add.iter().find(|text| is_among(text, &run.model.concepts)) {
            return Err(Refusal::wrong(format!(
                "\"{text}\" is one of this run's concepts already"
            )));
        }
        if self.add.iter().any(|text| text.trim().is_empty()) {
            return Err(Refusal::wrong("a blank concept cannot be added"));
        }
        let mut config = run.config.clone();
        config.concepts.exclude.retain(|text| !is_among(text, &self.add));
        config.concepts.exclude.extend_from_slice(&self.exclude);
        config.concepts.add.extend_from_slice(&self.add);
        Ok(config)
    }
}

pub(super) fn refit(site: &Site, request: &Request) -> Reply<Value> {
    let edits: Edits = serde_json::from_slice(&request.body).map_err(Refusal::wrong)?;
    let (config, _turn) = (edits.applied_to(&site.run)?, site.workshop.take_turn()?);
    let run = aside(|| Run::without_baselines(config, &site.context))?;
    if !edits.are_all_that_differs(&site.run, &run) {
        let problem = "the pictures or the concept list have changed since this run, so the two cannot be compared; make the run again";
        return Err(Error::Data(problem.into()).into());
    }
    *locked(&site.workshop.latest) = Some(Arc::new(Draft { edits, run, folder: OnceLock::new() }));
    view(site, request)
}

pub(super) fn save(site: &Site, request: &Request) -> Reply<Value> {
    let _turn = site.workshop.take_turn()?;
    let draft = locked(&site.workshop.latest)
        .clone()
        .ok_or_else(|| Refusal::wrong("there is nothing to save; refit first"))?;
    if draft.folder.get().is_none() {
        let metrics = aside(|| draft.run.metrics_with_baselines(&site.context))?;
        let folder = new_folder(&site.run)?;
        aside(|| draft.run.save_with(&metrics, &folder))
            .inspect_err(|_| drop(std::fs::remove_dir(&folder)))?;
        draft.folder.get_or_init(|| folder);
    }
    view(site, request)
}

/// Beside the run, under the first free name.
fn new_folder(run: &Saved) -> Result<PathBuf, Error> {
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let folder = run.folder.with_file_name(format!("{}-fixed{suffix}", run.name()));
        match std::fs::create_dir(&folder) {
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            made => return made.map_err(Error::writing(&folder)).map(|()| folder),
        }
    }
}

pub(super) fn view(Site { run, workshop, .. }: &Site, request: &Request) -> Reply<Value> {
    let latest = locked(&workshop.latest).clone();
    let draft = latest.map(|draft| {
        let changes = |is_right_now: bool| {
            let pairs = run.outcomes.iter().zip(&draft.run.outcomes).enumerate();
            let changed = pairs.filter(|(_, (old, new))| {
                new.is_right() == is_right_now && old.is_right() != is_right_now
            });
            let tiles = changed.clone().take(SHOWN_CHANGES).map(|(id, (_, new))| run.tile(id, new));
            context! { count => changed.count(), images => tiles.collect::<Vec<_>>() }
        };
        context! {
            exclude => draft.edits.exclude,
            add => draft.edits.add,
            accuracy => draft.run.metrics.accuracy,
            corrected => changes(true),
            broken => changes(false),
            saved => draft.folder.get().map(|folder| folder.display().to_string()),
        }
    });
    let ban = request.place("ban", &run.model.concepts)?.map(|atom| &run.model.concepts[atom]);
    Ok(context! { draft, ban, concepts => run.model.concepts })
}
