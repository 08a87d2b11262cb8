//! The files that a run leaves.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use image_sets::Picture;

use crate::config::{DataKind, LIST_COPY_FILE};
use crate::files::text::read_text;
use crate::gather::{listed_pictures, open_dataset, with_white};
use crate::judge::{Outcome, Predictions};
use crate::model::{MODEL_FILE, Novelty};
use crate::numeric::chance::wilson;
use crate::numeric::parallel;
use crate::output::{FileSet, Kind, ProtectedInputs, is_half_replaced, is_same_file};
use crate::views::{Findings, PicturesByName, write_report};
use crate::{Config, Context, Error, Explanation, Metrics, Model};

const CONFIG: &str = "config.toml";
pub(super) const METRICS: &str = "metrics.json";
const EXPLANATIONS: &str = "explanations.jsonl";
const REPORT: &str = "report.html";
/// A user's config may be a copy of a run's, so it counts as a run's only beside its other files.
const RUN_CONFIG: Kind =
    Kind::Beside(&[(MODEL_FILE, Kind::Model), (METRICS, Kind::Metrics)], Some(&Kind::Config));
/// Lines that are held in memory, and parsed in parallel.
const LINES_AT_ONCE: usize = 4096;

/// A run from the folder's own config, with nothing overridden, leaves that file as it is.
fn keeps_config(folder: &Path, config: &Config) -> bool {
    let is_own = |file: &PathBuf| is_same_file(file, &folder.join(CONFIG));
    !config.source.is_overridden
        && config.source.file.as_ref().is_some_and(is_own)
        && [MODEL_FILE, METRICS].iter().any(|name| folder.join(name).exists())
}

pub(super) fn check(folder: &Path, config: &Config) -> Result<(), Error> {
    let mut files = vec![
        (MODEL_FILE, Kind::Model),
        (METRICS, Kind::Metrics),
        (EXPLANATIONS, Kind::Explanations),
        (REPORT, Kind::Page),
    ];
    files.extend((!keeps_config(folder, config)).then_some((CONFIG, RUN_CONFIG)));
    let files: Vec<_> = files.into_iter().map(|(name, kind)| (folder.join(name), kind)).collect();
    ProtectedInputs::new(config.inputs().iter().map(PathBuf::as_path)).check(&files)
}

pub(super) fn write(folder: &Path, run: Findings) -> Result<PathBuf, Error> {
    let mut files = FileSet::new(folder)?;
    check(folder, run.config)?;
    // A run whose own config stays has that config's paths, and so its place.
    let earlier = keeps_config(folder, run.config).then(|| read_metrics(folder).ok()).flatten();
    let saved_in = folder.canonicalize().ok().map(|path| path.display().to_string());
    let config_saved_in = earlier
        .and_then(|own| own.config_saved_in.or(own.saved_in))
        .filter(|own| Some(own) != saved_in.as_ref());
    files.add(MODEL_FILE, Kind::Model, |file| run.model.write(file))?;
    files.add(METRICS, Kind::Metrics, |file| {
        writeln!(
            file,
            "{}",
            serde_json::to_string_pretty(&Metrics {
                saved_in: saved_in.clone(),
                config_saved_in: config_saved_in.clone(),
                ..run.metrics.clone()
            })?
        )
    })?;
    files.add(EXPLANATIONS, Kind::Explanations, |file| {
        let mut explanations = (0..).map_while(|index| run.tests.explanation(run.model, index));
        explanations.try_for_each(|why| writeln!(file, "{}", serde_json::to_string(&why)?))
    })?;
    if !keeps_config(folder, run.config) {
        files.add(CONFIG, RUN_CONFIG, |file| run.config.write(file))?;
    } else if let Some(copy) = &run.config.concepts.copy {
        files.add(LIST_COPY_FILE, Kind::Private, |file| {
            file.write_all(toml::to_string(copy).map_err(std::io::Error::other)?.as_bytes())
        })?;
    }
    files.add(REPORT, Kind::Page, |file| write_report(run, file))?;
    files.commit().map(|()| folder.join(REPORT))
}

fn foreign(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("it is damaged or from another run ({cause}); make the run again"))
}

pub(super) fn read_metrics(folder: &Path) -> Result<Metrics, Error> {
    let path = folder.join(METRICS);
    let metrics: Metrics =
        serde_json::from_str(&read_text(&path)?).map_err(|cause| foreign(&path, cause))?;
    // The first release stored no interval.
    Ok(Metrics {
        accuracy_interval: wilson(metrics.accuracy.clamp(0.0, 1.0), metrics.test_images),
        ..metrics
    })
}

pub(super) fn read_model(folder: &Path) -> Result<(Config, Model, Metrics), Error> {
    if !folder.join(MODEL_FILE).is_file() {
        let problem = "it is not a run's folder; name one that holds a model.safetensors, such as runs/cifar10";
        return Err(Error::file(folder, problem));
    }
    if is_half_replaced(folder) {
        let problem = "a run was cut off while it replaced another here; make the run again";
        return Err(Error::file(folder, problem));
    }
    let (model, metrics, path) =
        (Model::load(folder)?, read_metrics(folder)?, folder.join(METRICS));
    let anchored = metrics.anchors.iter().map(|anchor| &anchor.text);
    if !(metrics.anchors.is_empty() || anchored.eq(&model.concepts)) {
        return Err(foreign(&path, "its concepts are not the model's"));
    }
    Ok((Config::load(&folder.join(CONFIG), &[])?, model, metrics))
}

pub(super) fn read_predictions(folder: &Path, model: &Model) -> Result<Predictions, Error> {
    let (path, code_of) = (folder.join(EXPLANATIONS), model.code_reader());
    let labels: HashMap<&String, usize> = model.classes.iter().zip(0..).collect();
    let read = |line: std::io::Result<String>| {
        let why: Explanation = serde_json::from_str(&line.ok()?).ok()?;
        let outcome =
            Outcome::new(code_of(&why)?, *labels.get(why.label.as_ref()?)?, &model.classifier);
        let logit = model.classifier.logits(&outcome.code)[outcome.prediction];
        let is_own = model.classes[outcome.prediction] == why.prediction
            && (logit - why.logit).abs() <= 1e-4 * logit.abs().max(1.0);
        is_own.then_some((outcome, Novelty::of(&why), why.image))
    };
    let file = std::fs::File::open(&path).map_err(Error::reading(&path))?;
    let (mut lines, mut tests) = (BufReader::new(file).lines().peekable(), Predictions::default());
    while lines.peek().is_some() {
        let chunk: Vec<_> = lines.by_ref().take(LINES_AT_ONCE).collect();
        for found in parallel::map(chunk, read) {
            let (outcome, novelty, name) =
                found.ok_or_else(|| foreign(&path, format!("line {}", tests.names.len() + 1)))?;
            tests.outcomes.push(outcome);
            tests.names.push(name);
            tests.novelty.push(novelty);
        }
    }
    Ok(tests)
}

/// A file's name is its path. CIFAR's records must be looked up.
pub(super) fn find_pictures(
    config: &Config,
    tests: &Predictions,
    metrics: &Metrics,
    context: &Context,
) -> PicturesByName {
    let pictures: Vec<Picture> = match config.data.kind {
        Some(DataKind::Npy) => {
            let lists =
                [&config.data.train_pictures, &config.data.test_pictures].into_iter().flatten();
            let listed = lists.map(|path| {
                listed_pictures(path).inspect_err(|error| context.warn(&error.to_string()))
            });
            listed.flatten().flatten().collect()
        }
        Some(DataKind::Cifar10 | DataKind::Cifar100) => open_dataset(config, context)
            .map(|dataset| [dataset.train.pictures, dataset.test.pictures].concat())
            .inspect_err(|error| context.warn(&error.to_string()))
            .unwrap_or_default(),
        _ => {
            let anchors = metrics.anchors.iter().flat_map(|anchor| &anchor.images);
            tests.names.iter().chain(anchors).map(|name| Picture::file(Path::new(name))).collect()
        }
    };
    with_white(pictures, config.data.white)
        .into_iter()
        .map(|picture| (picture.name().to_owned(), picture))
        .collect()
}
