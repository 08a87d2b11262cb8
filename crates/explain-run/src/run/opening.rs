//! Reads a run's folder, and checks that its files belong together.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use explain_base::output::Manifest;
use explain_base::{Error, Result};
use explain_model::{Explanation, MODEL_FILE, Model, PatternExamples};
use explain_numeric::parallel;
use image_sets::Picture;
use itertools::Itertools;

use super::folder::{
    DECISIONS_FILE, FOLDS_FILE, RESULT_FILES, answers_file, damaged, read_json, read_metrics,
};
use super::folds::FoldModel;
use super::migration::{self, AtomNumbering};
use super::record::{Run, TrainingPicture, by_name};
use crate::config::{CONFIG_FILE, Config, DataKind, METRICS_FILE, SavedRun, TRAINING_FILE};
use crate::context::Context;
use crate::dataset::{listed_pictures, open_dataset, with_tones};
use crate::evaluation::{Metrics, Trial, Trials};

/// This many lines are held in memory at once, and parsed in parallel.
const LINES_AT_ONCE: usize = 4096;
/// A stored logit may differ by this share from the one that the model gives for the stored code.
const LOGIT_TOLERANCE: f32 = 1e-4;

/// All of a run but its pictures and their explanations.
pub(super) struct TrainedModel {
    pub model: Arc<Model>,
    pub examples: PatternExamples,
    pub config: Config,
    pub metrics: Metrics,
}

impl TrainedModel {
    /// A model that came without its run.
    pub fn alone(model: Model) -> Self {
        Self {
            model: Arc::new(model),
            examples: PatternExamples::default(),
            config: Config::default(),
            metrics: Metrics::default(),
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        if !folder.join(MODEL_FILE).is_file() {
            let problem = "it is not a run's folder; name one that holds a model.safetensors, such \
                           as runs/cifar10";
            return Err(Error::file(folder, problem));
        }
        check_manifest(folder)?;

        let (model, examples) = Model::load_with_examples(folder)?;
        let metrics = read_metrics(folder)?;
        let anchors = &metrics.provenance.anchors;
        if !anchors.is_empty() && !anchors.iter().map(|anchor| &anchor.text).eq(model.concepts()) {
            return Err(damaged(&folder.join(METRICS_FILE), "its concepts are not the model's"));
        }

        let config = Config::load(&folder.join(CONFIG_FILE), &[])?;
        Ok(Self { model: Arc::new(model), examples, config, metrics })
    }
}

/// Fails if a result has changed since it was written. Runs of the first two releases have no
/// manifest to tell by.
fn check_manifest(folder: &Path) -> Result<()> {
    let Some(manifest) = Manifest::read(folder)? else { return Ok(()) };

    for name in RESULT_FILES {
        let is_not_needed = name == DECISIONS_FILE && !folder.join(name).exists();
        if !is_not_needed && !manifest.vouches_for(folder, name) {
            return Err(damaged(&folder.join(name), "it is not as the manifest lists it"));
        }
    }
    Ok(())
}

impl Run {
    /// Reads a run's folder. This needs no encoder and no embeddings.
    pub fn open(folder: &Path, context: &Context) -> Result<Self> {
        let TrainedModel { model, examples, config, mut metrics } = TrainedModel::read(folder)?;
        let provenance = &mut metrics.provenance;

        let mut folds: Vec<FoldModel> = Vec::new();
        if provenance.folds.is_some() {
            folds = read_json(&folder.join(FOLDS_FILE))?;
        }
        if folds.iter().any(|fold| fold.model.task() != model.task()) {
            return Err(damaged(&folder.join(FOLDS_FILE), "its classes are not the model's"));
        }

        let mut training: Option<Vec<TrainingPicture>> = None;
        if Manifest::read(folder)?.is_some() {
            training = read_json(&folder.join(TRAINING_FILE))?;
        }

        let path = folder.join(answers_file(&model));
        let mut trials = read_trials(&path, &model, &folds, provenance.test_images)?;

        // The run may have moved along with its pictures.
        if let Some(saved) = SavedRun::read(folder) {
            let anchored = provenance.anchors.iter_mut().flat_map(|anchor| &mut anchor.images);
            let trained = training.iter_mut().flatten().map(|picture| &mut picture.name);
            anchored.chain(trained).for_each(|name| saved.rename(name));
            for trial in &mut trials {
                trial.why.edit(|why| saved.rename(&mut why.image));
            }
        }

        let train_count = provenance.train_images;
        let mut run = Self {
            description: format!("{train_count} training and {} test images", trials.len()),
            trials: Trials::new(trials, config.data.official().is_some()),
            config,
            model,
            examples,
            metrics,
            training,
            pictures: Default::default(),
            folds,
        };
        migration::upgrade(&mut run);

        // Without its pictures, a run can still show its figures and explanations.
        match run.find_pictures(context) {
            Ok(found) => {
                run.pictures = by_name(with_tones(&found, run.model.preprocessing().tones))
            }
            Err(error) => context.warn(&error.to_string()),
        }
        Ok(run)
    }

    /// Most pictures are the files that their names say. Records in a batch file must be looked up.
    fn find_pictures(&self, context: &Context) -> Result<Vec<Picture>> {
        let data = &self.config.data;
        match data.kind {
            Some(DataKind::Npy) => {
                let lists = data.train_pictures.iter().chain(&data.test_pictures);
                lists.map(|path| listed_pictures(path)).flatten_ok().collect()
            }
            Some(DataKind::Cifar10 | DataKind::Cifar100) => {
                let dataset = open_dataset(&self.config, context)?;
                Ok([dataset.train.pictures, dataset.test.pictures].concat())
            }
            _ => {
                let anchors = &self.metrics.provenance.anchors;
                let anchored = anchors.iter().flat_map(|anchor| &anchor.images);
                let tested = self.trials.all().iter().map(|trial| &trial.why.image);
                Ok(anchored.chain(tested).map(|name| Picture::file(Path::new(name))).collect())
            }
        }
    }
}

/// One line of the file of answers.
struct StoredAnswer {
    why: Explanation,
    /// The true class, if it is known.
    label: Option<usize>,
}

/// Reads a trial for each of `picture_count` pictures, from a file with a line for each head's
/// answer.
fn read_trials(
    path: &Path,
    model: &Arc<Model>,
    folds: &[FoldModel],
    picture_count: usize,
) -> Result<Vec<Trial>> {
    let answers = read_answers(path, model, folds)?;
    let head_count = model.heads().len();
    let line_count = picture_count.saturating_mul(head_count);
    if answers.len() != line_count {
        return Err(damaged(path, format!("it has {} of {line_count} lines", answers.len())));
    }

    let run_atoms = folds.iter().map(|it| Trial::match_concepts(&it.model, model)).collect_vec();
    let mut trials = Vec::new();
    for of_picture in &answers.into_iter().chunks(head_count) {
        let (answers, truth): (Vec<_>, Vec<_>) = of_picture.map(|it| (it.why, it.label)).unzip();
        if !answers.iter().map(|answer| answer.fold).all_equal() {
            return Err(damaged(path, "one picture's answers are from different folds"));
        }

        let why = Explanation::of_answers(answers, model.task());
        let fold = why.fold;
        let source = fold.map_or(model, |fold| &folds[fold].model);
        let mut trial = Trial::new(why, truth, trials.len(), source);
        trial.run_atoms = fold.map(|fold| run_atoms[fold].clone());
        trials.push(trial);
    }
    Ok(trials)
}

fn read_answers(path: &Path, model: &Model, folds: &[FoldModel]) -> Result<Vec<StoredAnswer>> {
    let numbering = AtomNumbering::of(model);
    let parse = |(index, line): (usize, io::Result<String>)| {
        let stored = Explanation::from_json(&line.ok()?).ok()?;
        let head = index % model.heads().len();
        match stored.fold {
            Some(fold) => checked_answer(stored, head, &folds.get(fold)?.model),
            None => checked_answer(numbering.numbered(stored)?, head, model),
        }
    };

    let file = std::fs::File::open(path).map_err(Error::reading(path))?;
    let mut answers = Vec::new();
    for lines in &BufReader::new(file).lines().enumerate().chunks(LINES_AT_ONCE) {
        for answer in parallel::map(lines, parse) {
            let line_number = answers.len() + 1;
            answers.push(answer.ok_or_else(|| damaged(path, format!("line {line_number}")))?);
        }
    }
    Ok(answers)
}

/// Accepts a stored answer only if it is what this head of the model makes of the stored code.
fn checked_answer(stored: Explanation, head: usize, model: &Model) -> Option<StoredAnswer> {
    let code = stored.code();
    let has_known_atoms = code.entries.iter().all(|entry| entry.atom <= model.whole_atom())
        && code.unearned.iter().all(|part| part.atom < model.words().len());
    if stored.head() != head || !has_known_atoms {
        return None;
    }

    let is_label = |&class: &usize| stored.label.as_ref() == Some(&model.classes()[class]);
    let label = model.task().classes_of(head).find(is_label);
    let is_unknown = stored.label.is_none() && model.task().is_multi_label();
    if label.is_none() && !is_unknown {
        return None;
    }

    let stored_prediction = stored.prediction.clone();
    let stored_logit = stored.logit;
    let why = model.explain_code(&code, Explanation { predictions: None, ..stored });

    let tolerance = LOGIT_TOLERANCE * stored_logit.abs().max(1.0);
    let agrees =
        why.prediction == stored_prediction && (why.logit - stored_logit).abs() <= tolerance;
    agrees.then_some(StoredAnswer { why, label })
}
