//! A run's folder: written, and read again.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image_sets::{Edges, Picture};

use super::folds::FoldModel;
use super::record::by_name;
use super::{Run, migration};
use crate::config::{
    CONFIG_FILE, DataKind, EXPLANATIONS_FILE, LIST_COPY_FILE, METRICS_FILE, SavedRun,
};
use crate::dataset::{listed_pictures, open_dataset, with_tones};
use crate::evaluation::Outcome;
use explain_base::files::{digest, read_text, some_of};
use explain_model::{EXAMPLES_FILE, MODEL_FILE};
use explain_numeric::parallel;
use explain_base::output::{Destination, Manifest, OutputFolder, is_same_file};
use crate::{Config, Context, Error, Explanation, Metrics, Model, PatternExamples, Result};

pub const REPORT_FILE: &str = "report.html";
/// All but the config, which a user may edit, and the report, which is only for people.
const RESULTS: [&str; 7] = [
    MODEL_FILE,
    DECISIONS_FILE,
    METRICS_FILE,
    EXPLANATIONS_FILE,
    EXAMPLES_FILE,
    TRAINING_FILE,
    FOLDS_FILE,
];
/// With several labels, it has a line for each test picture and label.
const DECISIONS_FILE: &str = "decisions.jsonl";
const FOLDS_FILE: &str = "folds.json";
const TRAINING_FILE: &str = "training.json";
/// Lines that are held in memory, and parsed in parallel.
const LINES_AT_ONCE: usize = 4096;

/// A run from the folder's own config, with nothing overridden, leaves that file as it is.
fn keeps_config(folder: &Path, Config { source, .. }: &Config) -> bool {
    let is_here = |file: &PathBuf| is_same_file(file, &folder.join(CONFIG_FILE));
    !source.is_overridden && source.run.is_some() && source.file.as_ref().is_some_and(is_here)
}

/// Fails if a run of `config` would replace an edited file, another's, or fixes that are saved only here.
fn check(folder: &mut OutputFolder, config: &Config) -> Result<()> {
    let (path, earlier) = (folder.path().join(CONFIG_FILE), read_metrics(folder.path()).ok());
    let replaces_config = !keeps_config(folder.path(), config);
    if earlier.is_some() {
        migration::adopt(folder, &[&RESULTS[..], &[REPORT_FILE, LIST_COPY_FILE]].concat(), config);
    }
    let alone_has_fixes =
        |Metrics { provenance, .. }| !provenance.fixes_were_given && !provenance.is_evaluation;
    if replaces_config && earlier.is_some_and(alone_has_fixes) {
        let earlier = Config::load(&path, &[]).map(|earlier| earlier.fixes_in_words());
        let (mut lost, kept) = (earlier.unwrap_or_default(), config.fixes_in_words());
        lost.retain(|fix| !kept.contains(fix));
        if !lost.is_empty() {
            let reason = format!("which alone holds these fixes: {}", some_of(&lost));
            return Err(Error::WouldReplace { path, reason });
        }
    }
    let last = if replaces_config { CONFIG_FILE } else { LIST_COPY_FILE };
    folder.check(&[&RESULTS[..], &[REPORT_FILE, last]].concat(), &config.inputs())
}

impl Run {
    /// Fails now if a run of `config` could not be saved there later.
    pub fn check_destination(destination: &Destination, config: &Config) -> Result<()> {
        match destination {
            Destination::Named(path) => check(&mut OutputFolder::open(path)?, config),
            Destination::Numbered(_) => destination.check(&RESULTS, &[]),
        }
    }

    /// Returns the folder.
    pub fn write(
        &self,
        destination: &Destination,
        report: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let (config, mut metrics) = (&self.config, self.metrics.clone());
        let mut folder = destination.open(&digest((config, &metrics.provenance.contents)))?;
        check(&mut folder, config)?;
        let keeps_config = keeps_config(folder.path(), config);
        // A config that stays has the paths of the location where it was written.
        let earlier = read_metrics(folder.path()).ok().filter(|_| keeps_config);
        let saved_in = folder.path().canonicalize().ok().map(|path| path.display().to_string());
        let config_saved_in = earlier
            .and_then(|Metrics { provenance: old, .. }| old.config_saved_in.or(old.saved_in));
        metrics.provenance.config_saved_in =
            config_saved_in.filter(|earlier| Some(earlier) != saved_in.as_ref());
        metrics.provenance.saved_in = saved_in;
        // A config that stays may be the only place that has its fixes.
        metrics.provenance.fixes_were_given &= !keeps_config;

        if !keeps_config {
            folder.add(CONFIG_FILE, |file| config.write(file))?;
        } else if let Some(copy) = &config.concepts.copy {
            folder.add(LIST_COPY_FILE, |file| {
                file.write_all(toml::to_string(copy).map_err(io::Error::other)?.as_bytes())
            })?;
        }
        folder.add(REPORT_FILE, report)?;
        // The files that opening checks come last, so that a run which opens is whole.
        folder.add(MODEL_FILE, |file| file.write_all(&self.model.to_bytes()))?;
        let write = |file: &mut dyn Write, why: &Explanation| {
            writeln!(file, "{}", serde_json::to_string(why)?)
        };
        folder.add(decisions_file(&self.model), |file| {
            self.outcomes.iter().try_for_each(|outcome| write(file, &outcome.why))
        })?;
        if let Some(labels) = self.model.labels() {
            let gather = |all: &[Outcome]| {
                Explanation::of_decisions(
                    all.iter().map(|outcome| outcome.why.clone()).collect(),
                    &self.model.classes,
                )
            };
            folder.add(EXPLANATIONS_FILE, |file| {
                self.outcomes.chunks(labels.len()).try_for_each(|all| write(file, &gather(all)))
            })?;
        }
        folder.add(EXAMPLES_FILE, |file| Ok(serde_json::to_writer(file, &self.examples)?))?;
        folder.add(TRAINING_FILE, |file| Ok(serde_json::to_writer(file, &self.training)?))?;
        folder.add(FOLDS_FILE, |file| Ok(serde_json::to_writer(file, &self.folds)?))?;
        folder.add(METRICS_FILE, |file| {
            writeln!(file, "{}", serde_json::to_string_pretty(&metrics)?)
        })?;
        folder.commit()
    }

    /// Reads a run's folder. It needs no encoder and no embeddings.
    pub fn open(path: &Path, context: &Context) -> Result<Self> {
        let (config, model, examples, mut metrics) = read_training(path)?;
        let model = Arc::new(model);
        let text = metrics
            .provenance
            .folds
            .map_or(Ok("[]".into()), |_| read_text(&path.join(FOLDS_FILE)))?;
        let folds: Vec<FoldModel> =
            serde_json::from_str(&text).map_err(|cause| damaged(&path.join(FOLDS_FILE), cause))?;
        let mut outcomes = read_outcomes(&path.join(decisions_file(&model)), &model, &folds)?;
        let (train, test) = (metrics.provenance.train_images, metrics.provenance.test_images);
        if Some(outcomes.len()) != test.checked_mul(model.rows_per_picture()) {
            let cause = format!("it has {} of {test} lines", outcomes.len());
            return Err(damaged(&path.join(decisions_file(&model)), cause));
        }
        migration::complete(&mut metrics.measures, &outcomes, &model);
        let anchors = metrics.provenance.anchors.iter_mut().flat_map(|anchor| &mut anchor.images);
        let names = anchors.chain(outcomes.iter_mut().map(|outcome| &mut outcome.why.image));
        let (saved, list) = (SavedRun::read(path), path.join(TRAINING_FILE));
        let text = Manifest::read(path)?.map_or(Ok("null".into()), |_| read_text(&list))?;
        let mut training: Option<Vec<(String, usize, Edges)>> =
            serde_json::from_str(&text).map_err(|cause| damaged(&list, cause))?;
        for (name, ..) in training.iter_mut().flatten() {
            saved.iter().for_each(|saved| saved.rename(name));
        }
        let follow = |name: &mut String| {
            saved.iter().for_each(|saved| saved.rename(name));
            Picture::file(Path::new(name))
        };
        let pictures = find_pictures(&config, names.map(follow).collect(), context)
            .inspect_err(|error| context.warn(&error.to_string()));
        let pictures =
            by_name(with_tones(&pictures.unwrap_or_default(), model.preprocessing.tones));
        let description = format!("{train} training and {test} test images");
        Ok(Self {
            description,
            config,
            model,
            examples,
            folds,
            metrics,
            outcomes,
            training,
            pictures,
        })
    }
}

fn decisions_file(model: &Model) -> &'static str {
    model.labels().map_or(EXPLANATIONS_FILE, |_| DECISIONS_FILE)
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("it is damaged or from another run ({cause}); make the run again"))
}

pub(super) fn read_metrics(folder: &Path) -> Result<Metrics> {
    let path = folder.join(METRICS_FILE);
    let metrics: Metrics =
        serde_json::from_str(&read_text(&path)?).map_err(|cause| damaged(&path, cause))?;
    let is_sound = metrics.provenance.test_images > 0;
    if is_sound { Ok(metrics) } else { Err(damaged(&path, "it counts no picture")) }
}

/// All but the test pictures' explanations.
pub(super) fn read_training(folder: &Path) -> Result<(Config, Model, PatternExamples, Metrics)> {
    if !folder.join(MODEL_FILE).is_file() {
        let problem = "it is not a run's folder; name one that holds a model.safetensors, such as runs/cifar10";
        return Err(Error::file(folder, problem));
    }
    let changed = |listed: Manifest| {
        RESULTS
            .into_iter()
            .filter(|name| *name != DECISIONS_FILE || folder.join(name).exists())
            .find(|name| !listed.vouches_for(folder, name))
    };
    if let Some(name) = Manifest::read(folder)?.and_then(changed) {
        return Err(damaged(&folder.join(name), "it is not as the manifest lists it"));
    }
    let ((model, examples), metrics) = (Model::load_with_examples(folder)?, read_metrics(folder)?);
    let anchors = &metrics.provenance.anchors;
    if !(anchors.is_empty() || anchors.iter().map(|anchor| &anchor.text).eq(&model.concepts)) {
        return Err(damaged(&folder.join(METRICS_FILE), "its concepts are not the model's"));
    }
    Ok((Config::load(&folder.join(CONFIG_FILE), &[])?, model, examples, metrics))
}

/// Each must be what the model makes of its code.
fn read_outcomes(path: &Path, model: &Arc<Model>, folds: &[FoldModel]) -> Result<Vec<Outcome>> {
    let labels = HashMap::<_, _>::from_iter(model.classes.iter().zip(0..));
    let number_atoms = migration::atom_numbering(model);
    let read = |line: io::Result<String>| {
        let stored: Explanation = serde_json::from_str(&line.ok()?).ok()?;
        let (model, stored) = match stored.fold {
            Some(fold) => (&folds.get(fold)?.model, stored),
            None => (model, number_atoms(stored)?),
        };
        (stored.concepts.iter().all(|concept| concept.atom < model.concepts.len())
            && stored.label_index.is_none_or(|label| label < model.classifier.thresholds.len()))
        .then_some(())?;
        let (label, logit, prediction) =
            (*labels.get(stored.label.as_ref()?)?, stored.logit, stored.prediction.clone());
        let why = model.explain_code(&stored.code(), stored);
        let agrees = why.prediction == prediction
            && (why.logit - logit).abs() <= 1e-4 * logit.abs().max(1.0);
        agrees.then(|| Outcome::new(why, label, model))
    };
    let file = std::fs::File::open(path).map_err(Error::reading(path))?;
    let (mut lines, mut outcomes) = (BufReader::new(file).lines().peekable(), Vec::new());
    while lines.peek().is_some() {
        for found in parallel::map(lines.by_ref().take(LINES_AT_ONCE), read) {
            outcomes
                .push(found.ok_or_else(|| damaged(path, format!("line {}", outcomes.len() + 1)))?);
        }
    }
    Ok(outcomes)
}

/// Most pictures are the `files` that their names say. Records of a batch must be looked up.
fn find_pictures(config: &Config, files: Vec<Picture>, context: &Context) -> Result<Vec<Picture>> {
    Ok(match config.data.kind {
        Some(DataKind::Npy) => {
            let lists =
                [&config.data.train_pictures, &config.data.test_pictures].into_iter().flatten();
            lists.map(|path| listed_pictures(path)).collect::<Result<Vec<_>, _>>()?.concat()
        }
        Some(DataKind::Cifar10 | DataKind::Cifar100) => {
            let dataset = open_dataset(config, context)?;
            [dataset.train.pictures, dataset.test.pictures].concat()
        }
        _ => files,
    })
}
