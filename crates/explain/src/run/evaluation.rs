//! Judges a trained model on labelled pictures, with no training pictures at hand.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use image_sets::{Picture, class_key};

use super::{Predictor, Run, folder};
use crate::gather::{Labelled, some_of};
use crate::judge::{Contents, Outcome, Predictions, cautions, naming};
use crate::model::{MODEL_FILE, Novelty};
use crate::numeric::parallel;
use crate::{
    Config, Context, Disagreement, Error, Explanation, Metrics, Model, SkippedImage, Unusable,
    Versus,
};

/// A model that is ready to be judged.
pub struct Evaluation {
    predictor: Predictor,
    /// Its run's, or the defaults for a model that comes alone.
    config: Config,
    training: Metrics,
    context: Context,
}

impl Evaluation {
    /// Opens a run's folder or a model's file. `encoder` is as in [`Predictor::new`].
    pub fn new(model: &Path, encoder: Option<&str>, context: &Context) -> Result<Self, Error> {
        let home = if model.ends_with(MODEL_FILE) { &model.with_file_name(".") } else { model };
        let (config, model, training) = if home.join(folder::METRICS).exists() {
            folder::read_model(home)?
        } else {
            (Config::default(), Model::load(model)?, Metrics::default())
        };
        Ok(Self {
            predictor: Predictor::new(model, encoder, context)?,
            config,
            training,
            context: context.clone(),
        })
    }

    /// Fails if a result could not be saved in `folder`, or would replace a run that trained a model.
    pub fn check_folder(folder: &Path) -> Result<(), Error> {
        let path = folder.join(MODEL_FILE);
        if path.exists() && !folder::read_metrics(folder).is_ok_and(|metrics| metrics.is_evaluation)
        {
            return Err(Error::WouldReplace {
                path,
                is_picture: false,
                reason: "which is not an evaluation's copy",
            });
        }
        Run::check_folder(folder)
    }

    /// Judges it on what `--images` takes, or on the test split if that has one. `names` is a file
    /// of `id name` lines, in place of its run's.
    pub fn judge(
        &self,
        images: &Path,
        names: Option<&Path>,
        other: Option<&Self>,
    ) -> Result<Run, Error> {
        let (model, context) = (self.predictor.model(), &self.context);
        let mut config = self.config.clone();
        let own_names = self.config.data.names.as_deref().filter(|file| file.is_file());
        config.data = Config::for_images(images, &[], context)?.data;
        (config.data.white, config.source) = (model.white, Default::default());
        let Labelled { pictures, labels } =
            Labelled::read(&config.data, &model.classes, names.or(own_names), context)?;

        let (known, code_of) = (labels_by_key(model), model.code_reader());
        let (mut judged, mut unknown_labels) = (Vec::new(), BTreeMap::new());
        for (picture, label) in pictures.into_iter().zip(labels) {
            match known.get(&class_key(&label)) {
                Some(&label) => judged.push((model.adapt(picture), label)),
                None => *unknown_labels.entry(label).or_default() += 1,
            }
        }
        let pictures = Vec::from_iter(judged.iter().map(|(picture, _)| picture.clone()));
        let (mut tests, mut shown, mut skipped) = (Predictions::default(), Vec::new(), Vec::new());
        for ((picture, label), result) in judged.into_iter().zip(self.predictor.explain(&pictures)?)
        {
            match result.map(|why| (code_of(&why), why)) {
                Ok((code, why)) => {
                    tests.outcomes.push(Outcome::new(
                        code.ok_or(Unusable::Labels)?,
                        label,
                        &model.classifier,
                    ));
                    tests.novelty.push(Novelty::of(&why));
                    tests.names.push(why.image);
                    shown.push(picture);
                }
                Err(error) => {
                    context.warn(&format!("skipped: {error}"));
                    skipped.push(SkippedImage {
                        image: picture.name().into(),
                        problem: error.to_string(),
                    });
                }
            }
        }
        if shown.is_empty() {
            let found = some_of(&Vec::from_iter(unknown_labels.into_keys()));
            return Err(Error::file(
                images,
                format!(
                    "it has no readable picture of the model's classes ({}), and its other labels are: {found}; rename them, or give --names",
                    some_of(&model.classes)
                ),
            ));
        }

        let hashes = hashes(&shown);
        let mut metrics = Metrics {
            is_evaluation: true,
            train_images: self.training.train_images,
            trained_on: self.trained_on(&shown, &hashes)?,
            versus: other.map(|other| other.versus(model, &tests, &shown)).transpose()?,
            contents: Some(Contents::of_tests(&hashes)),
            unknown_labels,
            skipped,
            ..Metrics::measure(&tests, model, None, config.seed)
        };
        naming::measure(&mut metrics, model, &tests.outcomes);
        metrics.warnings = cautions::of_evaluation(&metrics);
        if let Some(seen) = other
            .map(|other| other.trained_on(&shown, &hashes))
            .transpose()?
            .filter(|seen| !seen.is_empty())
        {
            metrics.warnings.push(format!(
                "the other model was trained on {} of these pictures, which flatters it",
                seen.len()
            ));
        }
        metrics.warnings.iter().for_each(|warning| context.warn(warning));
        config.coding.method = Some(model.codebook.settings.method);
        Ok(Run {
            description: format!(
                "An evaluation on {} pictures from {}",
                shown.len(),
                images.display()
            ),
            pictures: shown
                .into_iter()
                .map(|picture| (picture.name().to_owned(), picture))
                .collect(),
            config,
            model: model.clone(),
            metrics,
            tests,
        })
    }

    /// Its run knows every training file, and the model the embeddings of some, in any format.
    fn trained_on(&self, pictures: &[Picture], hashes: &[u64]) -> Result<Vec<String>, Error> {
        let (model, files) = (
            self.predictor.model(),
            self.training.contents.as_ref().map(Contents::training).unwrap_or_default(),
        );
        let embedded = self.predictor.embedder().readable_pictures(&Vec::from_iter(
            pictures.iter().map(|own| model.adapt(own.clone())),
        ))?;
        let kept = model.keeps(embedded.rows.view());
        let rows = (0..pictures.len()).filter(|&row| kept[row] || files.contains(&hashes[row]));
        Ok(rows.map(|row| pictures[row].name().into()).collect())
    }

    /// This model as the other one, beside `model` and its `tests`.
    fn versus(
        &self,
        model: &Model,
        tests: &Predictions,
        pictures: &[Picture],
    ) -> Result<Versus, Error> {
        let (own, theirs) = (labels_by_key(self.predictor.model()), labels_by_key(model));
        let pictures =
            Vec::from_iter(pictures.iter().map(|picture| picture.clone().with_white(None)));
        let explanations: Vec<Explanation> =
            self.predictor.explain(&pictures)?.into_iter().collect::<Result<_, _>>()?;
        let pair = |(why, outcome): (Explanation, &Outcome)| Disagreement {
            image: why.image,
            label: model.classes[outcome.label].clone(),
            prediction: model.classes[outcome.prediction].clone(),
            other: theirs
                .get(&class_key(&why.prediction))
                .map_or(why.prediction, |&class| model.classes[class].clone()),
        };
        let pairs = explanations.into_iter().zip(&tests.outcomes).map(pair);
        Ok(Versus::new(
            self.predictor.model().hash(),
            pairs.filter(|pair| own.contains_key(&class_key(&pair.label))).collect(),
        ))
    }
}

fn labels_by_key(model: &Model) -> HashMap<String, usize> {
    model.classes.iter().map(|class| class_key(class)).zip(0..).collect()
}

fn hashes(pictures: &[Picture]) -> Vec<u64> {
    parallel::map(pictures, |picture| picture.read().map_or(0, |content| content.hash() as u64))
}
