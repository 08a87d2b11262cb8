//! Judges a trained model on labelled pictures, with none of its training pictures at hand.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use explain_base::files::{naming_some, some_of};
use explain_base::output::Destination;
use explain_base::{Error, Result, Unusable};
use explain_model::{Cautions, Explanation, MODEL_FILE, Model, PatternExamples, Truth};
use explain_numeric::{mean, parallel, select};
use image_sets::{Picture, class_key};
use itertools::Itertools;

use super::folder::read_metrics;
use super::opening::TrainedModel;
use super::predictor::Predictor;
use super::record::{Run, by_name};
use super::versus::compare;
use crate::config::{Config, DataKind, METRICS_FILE};
use crate::context::Context;
use crate::dataset::{Labelled, SkippedImage, numbered};
use crate::evaluation::{
    Contents, Measures, Metrics, Provenance, RecallCheck, Trial, Trials, Versus, Warnings,
    corrected_accuracies,
};

/// A model that is ready to be judged. If it came without its run, the other fields have their
/// defaults.
pub struct Evaluation {
    predictor: Predictor,
    config: Config,
    examples: PatternExamples,
    /// What the model's run was made from.
    training: Provenance,
    context: Context,
}

/// The pictures that a model could judge. Each list has an entry for each.
struct Judged {
    pictures: Vec<Picture>,
    /// A hash of each picture's file.
    contents: Vec<u64>,
    truth: Truth,
    explanations: Vec<Explanation>,
    /// The name of each picture's group. It is empty if the data declares none.
    group_names: Vec<String>,
}

impl Evaluation {
    /// Opens a run's folder or a model's file. `encoder` is as in [`Predictor::new`].
    pub fn new(model: &Path, encoder: Option<&str>, context: &Context) -> Result<Self> {
        let folder = if model.ends_with(MODEL_FILE) { &model.with_file_name(".") } else { model };
        let trained = if folder.join(METRICS_FILE).exists() {
            TrainedModel::read(folder)?
        } else {
            TrainedModel::alone(Model::load(model)?)
        };

        Ok(Self {
            predictor: Predictor::new(trained.model, encoder, context)?,
            config: trained.config,
            examples: trained.examples,
            training: trained.metrics.provenance,
            context: context.clone(),
        })
    }

    /// Makes it mark pictures for review, as [`Predictor::with_cautions`] does.
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        Ok(Self { predictor: self.predictor.with_cautions(cautions)?, ..self })
    }

    /// Fails if a result could not be saved in `folder`, or would replace a run that trained a
    /// model.
    pub fn check_destination(folder: &Path) -> Result<()> {
        let model_file = folder.join(MODEL_FILE);
        let is_evaluation = read_metrics(folder).is_ok_and(|it| it.provenance.is_evaluation);
        if model_file.exists() && !is_evaluation {
            return Err(Error::would_replace(model_file, "which is not an evaluation's copy"));
        }
        Run::check_destination(&Destination::Named(folder.into()), &Config::default())
    }

    /// Judges the model on a folder or table such as `--images` takes, or on its test split if it
    /// has one. `overrides` set keys of `[data]`, as in [`Config::load`]. An `other` model is
    /// judged on the same pictures.
    pub fn judge(&self, images: &Path, overrides: &[String], other: Option<&Self>) -> Result<Run> {
        let model = self.predictor.model();
        let data = Config::for_images(images, overrides, &self.context)?.data;
        let runs_names = self.config.data.names.as_deref().filter(|file| file.is_file());
        let names = data.names.as_deref().or(runs_names);
        let labelled = Labelled::read(&data, model, names, &self.context)?;

        let mut warnings = Warnings::default();
        let judged = self.explain(&labelled, &mut warnings)?;
        if judged.pictures.is_empty() {
            return Err(nothing_to_judge(images, model, &warnings));
        }
        self.warn(&judged, other, &mut warnings);

        let trials = self.trials(&judged, &warnings);
        let mut measures = self.measure(&trials, &labelled);
        if let Some(other) = other {
            measures.versus = Some(other.versus(model, &trials, &judged.pictures)?);
        }

        let count = judged.pictures.len();
        let provenance = Provenance {
            is_evaluation: true,
            train_images: self.training.train_images,
            test_images: count,
            model_hash: Some(model.hash()),
            subject: self.training.subject.clone(),
            contents: Some(Contents::of_tests(&judged.contents)),
            grouped_by: labelled.grouping.map(|given| given.source),
            ..Provenance::default()
        };
        Ok(Run {
            description: format!("An evaluation on {count} pictures from {}", images.display()),
            config: Config { data, source: Default::default(), ..self.config.clone() },
            model: model.clone(),
            examples: self.examples.clone(),
            metrics: Metrics { measures, warnings, audit: None, provenance },
            trials,
            training: None,
            pictures: by_name(model.adapt(&judged.pictures)),
            folds: Vec::new(),
        })
    }

    /// Explains each picture that has a class of the model's and can be read. The others are noted
    /// in `warnings`.
    fn explain(&self, labelled: &Labelled, warnings: &mut Warnings) -> Result<Judged> {
        let (rows, truth) = known_truth(self.predictor.model(), &labelled.labels, warnings)?;
        let pictures = select(&labelled.pictures, &rows);

        let mut readable = Vec::new();
        let mut explanations = Vec::new();
        for (index, result) in self.predictor.explain(&pictures)?.into_iter().enumerate() {
            match result {
                Ok(why) => {
                    readable.push(index);
                    explanations.push(why);
                }
                Err(error) => {
                    self.context.warn(&format!("skipped: {error}"));
                    let image = pictures[index].name().into();
                    warnings.skipped.push(SkippedImage { image, problem: error.to_string() });
                }
            }
        }

        let pictures = select(&pictures, &readable);
        let group_names = match &labelled.grouping {
            Some(given) => select(&given.names, &select(&rows, &readable)),
            None => Vec::new(),
        };
        Ok(Judged {
            contents: self.hashes(&pictures),
            pictures,
            truth: truth.select(&readable),
            explanations,
            group_names,
        })
    }

    /// Warns of pictures that a model was trained on, and of labels that this one does not know.
    fn warn(&self, judged: &Judged, other: Option<&Self>, warnings: &mut Warnings) {
        warnings.trained_on = self.trained_on(&judged.pictures, &judged.contents);
        warnings.messages.extend(training_warning("the model", warnings.trained_on.clone()));

        if let Some(other) = other {
            let trained_on = other.trained_on(&judged.pictures, &other.hashes(&judged.pictures));
            warnings.messages.extend(training_warning("the other model", trained_on));
        }

        let unknown = warnings.unknown_labels.iter();
        warnings.messages.extend(naming_some(
            "the model does not know these labels, so their pictures are counted apart:",
            unknown.map(|(label, count)| format!("{label} ({count})")),
        ));

        for message in &warnings.messages {
            self.context.warn(message);
        }
    }

    /// A picture has leaked if the model was trained on its file, or on a group of the same name.
    fn trials(&self, judged: &Judged, warnings: &Warnings) -> Trials {
        let trained_on: HashSet<_> = warnings.trained_on.iter().flatten().collect();
        let knows_group = self.training.contents.clone().unwrap_or_default().knows_group();
        let strata = judged.truth.strata();
        let groups = numbered(&judged.group_names, &[], judged.contents.clone(), &strata);

        let mut trials = Vec::new();
        for (row, why) in judged.explanations.iter().enumerate() {
            let has_known_group = judged.group_names.get(row).is_some_and(|name| knows_group(name));
            let is_leaked = has_known_group || trained_on.contains(&why.image);

            let mut why = why.clone();
            why.edit(|part| part.leaked = is_leaked);
            let model = self.predictor.model();
            trials.push(Trial::new(why, judged.truth.classes(row), groups[row], model));
        }
        Trials::new(trials, false)
    }

    fn measure(&self, trials: &Trials, labelled: &Labelled) -> Measures {
        let model = self.predictor.model();
        let counted = trials.counted();
        let mut measures = Measures::of(trials, model, None, self.config.seed);
        measures.corrected_accuracy = corrected_accuracies(&counted, &labelled.lessons);

        // The user chose which classes to judge, so it is no fault if one has no picture.
        let recalls = measures.classes.iter().filter_map(|class| class.recall);
        measures.balanced_accuracy = Some(mean(recalls));

        measures.min_recall.clear();
        for (name, recall) in &self.predictor.cautions().min_recall {
            if let Some(class) = model.task().class_named(name) {
                measures.min_recall.push(RecallCheck::of(&counted, model, class, *recall));
            }
        }
        measures
    }

    /// Judges this model as the rival of `model`, on the `pictures` of that model's counted trials.
    fn versus(&self, model: &Model, trials: &Trials, pictures: &[Picture]) -> Result<Versus> {
        let pictures = select(pictures, trials.counted_rows());
        let explanations: Vec<_> = self.predictor.explain(&pictures)?.into_iter().try_collect()?;
        Ok(compare(model, &trials.counted(), self.predictor.model(), &explanations))
    }

    /// Hashes each picture as the model's run did.
    fn hashes(&self, pictures: &[Picture]) -> Vec<u64> {
        parallel::map(self.predictor.model().adapt(pictures), |picture| {
            picture.read().map_or(0, |content| content.hash() as u64)
        })
    }

    /// The names of the pictures whose files the model was trained on, if its run knows those.
    fn trained_on(&self, pictures: &[Picture], hashes: &[u64]) -> Option<Vec<String>> {
        if self.config.data.kind == Some(DataKind::Npy) || self.training.is_evaluation {
            return None;
        }
        let trained = self.training.contents.as_ref()?.training();

        let seen = pictures.iter().zip(hashes).filter(|(_, hash)| trained.contains(hash));
        Some(seen.map(|(picture, _)| picture.name().to_owned()).collect())
    }
}

/// Puts each picture's `labels` in the model's terms. It returns the rows of the pictures that can
/// be judged with their truth, and counts the labels that the model does not know in `warnings`.
fn known_truth(
    model: &Model,
    labels: &[Vec<String>],
    warnings: &mut Warnings,
) -> Result<(Vec<usize>, Truth)> {
    let names = model.task().names();
    let index_by_key: HashMap<_, usize> = names.iter().map(|it| class_key(it)).zip(0..).collect();

    let mut sets = Vec::new();
    for of_picture in labels {
        let mut set = Vec::new();
        for label in of_picture {
            match index_by_key.get(&class_key(label)) {
                Some(&index) => set.push(index),
                None => *warnings.unknown_labels.entry(label.clone()).or_default() += 1,
            }
        }
        sets.push(set);
    }

    if model.task().is_multi_label() {
        return Ok(((0..sets.len()).collect(), Truth::multi_label(&names, &sets)));
    }
    if labels.iter().any(|of_picture| of_picture.len() != 1) {
        return Err(Unusable::SeveralLabels.into());
    }
    let rows = sets.iter().positions(|set| !set.is_empty()).collect();
    Ok((rows, Truth::multi_class(names, sets.concat())))
}

fn training_warning(who: &str, trained_on: Option<Vec<String>>) -> Option<String> {
    let Some(pictures) = trained_on else {
        return Some(format!(
            "whether {who} was trained on these pictures was not checked: only a run on pictures \
             can tell; give the run's folder"
        ));
    };
    let problem = format!(
        "{who} was trained on {} of these pictures, which flatters its accuracy; leave them out:",
        pictures.len()
    );
    naming_some(&problem, pictures)
}

fn nothing_to_judge(images: &Path, model: &Model, warnings: &Warnings) -> Error {
    let classes = some_of(&model.task().names());
    let others = some_of(&warnings.unknown_labels.keys().cloned().collect_vec());
    let problem = format!(
        "it has no readable picture of the model's classes ({classes}), and its other labels are: \
         {others}; rename them, or give --names"
    );
    Error::file(images, problem)
}
