//! Judges a trained model on labelled pictures, with no training pictures at hand.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use image_sets::{Picture, class_key};
use itertools::{Either, Itertools, izip};

use super::folder::{read_metrics, read_training};
use super::record::by_name;
use super::{Predictor, Run};
use crate::config::{DataKind, METRICS_FILE};
use crate::dataset::{Labelled, numbered};
use crate::evaluation::warnings::naming_some;
use crate::evaluation::{Contents, Outcome, RecallCheck, corrections, counted};
use explain_base::files::some_of;
use explain_model::MODEL_FILE;
use explain_numeric::{mean, parallel, select};
use crate::{
    Cautions, Config, Context, Destination, Disagreement, Error, Explanation, Measures, Metrics,
    Model, PatternExamples, Provenance, Result, SkippedImage, Unusable, Versus, Warnings,
};

/// A model that is ready to be judged.
pub struct Evaluation {
    predictor: Predictor,
    /// These three are its run's, or the defaults for a model that comes alone.
    config: Config,
    examples: PatternExamples,
    training: Provenance,
    context: Context,
}

impl Evaluation {
    /// Opens a run's folder or a model's file. `encoder` is as in [`Predictor::new`].
    pub fn new(model: &Path, encoder: Option<&str>, context: &Context) -> Result<Self> {
        let home = if model.ends_with(MODEL_FILE) { &model.with_file_name(".") } else { model };
        let (config, model, examples, metrics) = if home.join(METRICS_FILE).exists() {
            read_training(home)?
        } else {
            (Config::default(), Model::load(model)?, PatternExamples::default(), Metrics::default())
        };
        let (predictor, training) = (Predictor::new(model, encoder, context)?, metrics.provenance);
        Ok(Self { predictor, config, examples, training, context: context.clone() })
    }

    /// As [`Predictor::with_cautions`].
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        Ok(Self { predictor: self.predictor.with_cautions(cautions)?, ..self })
    }

    /// Fails if a result could not be saved in `folder`, or would replace a run that trained a model.
    pub fn check_destination(folder: &Path) -> Result<()> {
        let path = folder.join(MODEL_FILE);
        let is_evaluation = |metrics: Metrics| metrics.provenance.is_evaluation;
        if path.exists() && !read_metrics(folder).is_ok_and(is_evaluation) {
            return Err(Error::would_replace(path, "which is not an evaluation's copy"));
        }
        Run::check_destination(&Destination::Named(folder.into()), &Config::default())
    }

    /// Judges it on what `--images` takes, or on the test split if that has one. `overrides` set keys of
    /// `[data]`, as in [`Config::load`].
    pub fn judge(&self, images: &Path, overrides: &[String], other: Option<&Self>) -> Result<Run> {
        let (model, context) = (&self.predictor.model, &self.context);
        let data = Config::for_images(images, overrides, context)?.data;
        let names = data.names.as_deref().or(self
            .config
            .data
            .names
            .as_deref()
            .filter(|file| file.is_file()));
        let Labelled { pictures, labels, grouping, lessons } = Labelled::read(
            &data,
            (&model.classes, &model.concepts[model.codebook.taught_atoms()]),
            names,
            context,
        )?;
        let (known, mut warnings, mut judged) =
            (labels_by_key(model), Warnings::default(), Vec::new());
        for (row, names) in labels.into_iter().enumerate() {
            let (found, unknown): (Vec<usize>, Vec<_>) = names.into_iter().partition_map(|name| {
                known
                    .get(&class_key(&name))
                    .map_or(Either::Right(name), |&class| Either::Left(class))
            });
            match model.labels() {
                Some(all) => judged.push((
                    row,
                    (0..all.len())
                        .map(|label| 2 * label + usize::from(found.contains(&(2 * label + 1))))
                        .collect(),
                )),
                None if found.len() + unknown.len() != 1 => {
                    return Err(Unusable::SeveralLabels("this model").into());
                }
                None => judged.extend((!found.is_empty()).then_some((row, found))),
            }
            unknown
                .into_iter()
                .for_each(|name| *warnings.unknown_labels.entry(name).or_default() += 1);
        }
        let (rows, labels): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
        let (pictures, mut outcomes, mut shown, mut groups) =
            (select(&pictures, &rows), Vec::new(), Vec::new(), Vec::new());
        let results = self.predictor.explain(&pictures)?;
        for (result, picture, label, row) in izip!(results, pictures, labels, rows) {
            match result {
                Ok(why) => {
                    for (why, label) in decisions(why).into_iter().zip(label) {
                        outcomes.push(Outcome::new(why, label, model));
                        shown.push(picture.clone());
                        groups.extend(grouping.as_ref().map(|given| given.names[row].clone()));
                    }
                }
                Err(error) => {
                    context.warn(&format!("skipped: {error}"));
                    let (image, problem) = (picture.name().into(), error.to_string());
                    warnings.skipped.push(SkippedImage { image, problem });
                }
            }
        }
        if shown.is_empty() {
            let classes = some_of(&model.classes);
            let found = some_of(&Vec::from_iter(warnings.unknown_labels.into_keys()));
            let problem = format!(
                "it has no readable picture of the model's classes ({classes}), and its other labels are: {found}; rename them, or give --names"
            );
            return Err(Error::file(images, problem));
        }

        warnings.trained_on = self.trained_on(&shown);
        let (trained, hashes): (HashSet<_>, _) =
            (warnings.trained_on.iter().flatten().collect(), self.hashes(&shown));
        let knows_group = self.training.contents.as_ref().map(Contents::knows_group);
        let numbers = numbered(
            &groups,
            &[],
            hashes.clone(),
            &Vec::from_iter(outcomes.iter().map(|outcome| outcome.label)),
        );
        for (row, outcome) in outcomes.iter_mut().enumerate() {
            let is_known =
                groups.get(row).zip(knows_group.as_ref()).is_some_and(|(name, knows)| knows(name));
            (outcome.group, outcome.why.leaked) =
                (numbers[row], is_known || trained.contains(&outcome.why.image));
        }
        let models = [Some(("the model", self)), other.map(|other| ("the other model", other))];
        let flattering = |(who, model): (&str, &Self)| {
            let Some(seen) = model.trained_on(&shown) else {
                return Some(format!(
                    "whether {who} was trained on these pictures was not checked: only a run on pictures can tell; give the run's folder"
                ));
            };
            let trained = format!("{who} was trained on {} of these pictures", seen.len());
            naming_some(&format!("{trained}, which flatters its accuracy; leave them out:"), seen)
        };
        let apart = "the model does not know these labels, so their pictures are counted apart:";
        let unknown =
            warnings.unknown_labels.iter().map(|(label, count)| format!("{label} ({count})"));
        let flattered = models.into_iter().flatten().filter_map(flattering);
        warnings.messages = flattered.chain(naming_some(apart, unknown)).collect();
        warnings.messages.iter().for_each(|warning| context.warn(warning));
        let versus = other.map(|other| other.versus(model, &outcomes, &shown)).transpose()?;
        let config = Config { data, source: Default::default(), ..self.config.clone() };
        let mut measures = Measures {
            versus,
            corrected_accuracy: corrections(
                &select(&outcomes, &counted(&outcomes, &config)),
                &lessons,
            ),
            ..Measures::of(&outcomes, model, None, &config)
        };
        // The user chose which classes to judge.
        measures.balanced_accuracy =
            Some(mean(measures.classes.iter().filter_map(|class| class.recall)));
        let (asked, counted) =
            (&self.predictor.cautions.min_recall, select(&outcomes, &counted(&outcomes, &config)));
        let check = |(name, recall): &(String, f64)| {
            Some(RecallCheck::of(&counted, model, (model.label_of(name)?, *recall)))
        };
        measures.min_recall = asked.iter().filter_map(check).collect();
        let provenance = Provenance {
            is_evaluation: true,
            train_images: self.training.train_images,
            test_images: outcomes.len() / model.rows_per_picture(),
            model_hash: Some(model.hash()),
            subject: self.training.subject.clone(),
            contents: Some(Contents::of_tests(&hashes)),
            grouped_by: grouping.map(|given| given.source),
            ..Provenance::default()
        };
        let (count, source) = (provenance.test_images, images.display());
        Ok(Run {
            description: format!("An evaluation on {count} pictures from {source}"),
            config,
            folds: Vec::new(),
            model: model.clone(),
            examples: self.examples.clone(),
            metrics: Metrics { measures, warnings, audit: None, provenance },
            pictures: by_name(model.adapt(&shown)),
            training: None,
            outcomes,
        })
    }

    fn hashes(&self, pictures: &[Picture]) -> Vec<u64> {
        parallel::map(self.predictor.model.adapt(pictures), |picture| {
            picture.read().map_or(0, |content| content.hash() as u64)
        })
    }

    /// The pictures whose files its run was trained on, if it knows those.
    fn trained_on(&self, pictures: &[Picture]) -> Option<Vec<String>> {
        let has_files =
            self.config.data.kind != Some(DataKind::Npy) && !self.training.is_evaluation;
        let files = self.training.contents.as_ref().filter(|_| has_files)?.training();
        let seen =
            pictures.iter().zip(self.hashes(pictures)).filter(|(_, hash)| files.contains(hash));
        Some(seen.map(|(picture, _)| picture.name().to_owned()).dedup().collect())
    }

    /// This model as the other one, beside `model` and its `outcomes`.
    fn versus(&self, model: &Model, outcomes: &[Outcome], pictures: &[Picture]) -> Result<Versus> {
        if model.labels().or(self.predictor.model.labels()).is_some() {
            return Err(Unusable::SeveralLabels("--versus").into());
        }
        let (ours, theirs) = (labels_by_key(&self.predictor.model), labels_by_key(model));
        let explanations: Vec<Explanation> =
            self.predictor.explain(pictures)?.into_iter().collect::<Result<_, _>>()?;
        let pair = |(why, outcome): (Explanation, &Outcome)| {
            let [label, prediction] =
                [outcome.label, outcome.prediction].map(|class| model.classes[class].clone());
            let other = theirs
                .get(&class_key(&why.prediction))
                .map_or(why.prediction, |&class| model.classes[class].clone());
            Disagreement { image: why.image, label, prediction, other }
        };
        let pairs = explanations.into_iter().zip(outcomes).map(pair);
        let pairs = pairs.filter(|pair| ours.contains_key(&class_key(&pair.label)));
        Ok(Versus::new(self.predictor.model.hash(), pairs.collect()))
    }
}

fn decisions(why: Explanation) -> Vec<Explanation> {
    if why.decisions.is_empty() { vec![why] } else { why.decisions }
}

fn labels_by_key(model: &Model) -> HashMap<String, usize> {
    model.classes.iter().map(|class| class_key(class)).zip(0..).collect()
}
