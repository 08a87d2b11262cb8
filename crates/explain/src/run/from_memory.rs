//! Training on embeddings or pictures that a program holds, with no run around them.

use std::collections::BTreeSet;

use concept_dict::ConceptDictionary;
use image_sets::Picture;
use ndarray::ArrayView2;

use super::thumbnail::pattern_examples;
use crate::dataset::{
    Examples, MethodChoice, SubjectChoice, numbered, settle_tones, small_side, spoken_names,
    with_tones,
};
use crate::model::{Clock, Preprocessing, Signals, TrainingSet};
use crate::numeric::fingerprint;
use crate::{CachedEncoder, Config, Context, Error, Model, PatternExamples, Result, Unusable};

/// What a model learns from.
#[derive(Clone, Copy)]
pub enum TrainingData<'a> {
    /// A row per picture, and the encoder that made them if the model is to know it.
    Embeddings(ArrayView2<'a, f32>, Option<&'a CachedEncoder>),
    /// The pictures themselves, which allow the seen method.
    Pictures(&'a [Picture], &'a CachedEncoder),
}

impl Model {
    /// `labels` has each picture's index in `classes`, and `groups` a number for its group, or nothing. Of `config`, only `seed`, `data.black`, `data.white` and the
    /// sections `coding`, `seen`, `grounding` and `classifier` count.
    pub fn fit(
        data: TrainingData,
        (labels, groups, classes): (&[usize], &[usize], &[String]),
        dictionary: &ConceptDictionary,
        config: &Config,
        context: &Context,
    ) -> Result<(Self, PatternExamples)> {
        config.check_method().map_err(Error::Config)?;
        let (rows, pictures, encoder) = match data {
            TrainingData::Embeddings(rows, encoder) => (Some(rows), &[][..], encoder),
            TrainingData::Pictures(pictures, encoder) => (None, pictures, Some(encoder)),
        };
        let has_each_class =
            BTreeSet::from_iter(labels.iter().copied()).into_iter().eq(0..classes.len());
        if labels.len() != rows.map_or(pictures.len(), |rows| rows.nrows())
            || !has_each_class
            || ![0, labels.len()].contains(&groups.len())
        {
            return Err(Unusable::Labels.into());
        } else if classes.len() < 2 {
            return Err(Unusable::TooFewClasses("the data".into()).into());
        }
        encoder
            .iter()
            .try_for_each(|encoder| encoder.check_made(rows, Some(dictionary.atoms())))?;
        let method =
            MethodChoice::new(config, encoder, rows.is_none())?.announce(rows.is_none(), context);
        let (tones, width) =
            (settle_tones(&config.data, pictures, context), dictionary.atoms().ncols());
        let pictures = with_tones(pictures, tones);
        let signals = match data {
            TrainingData::Embeddings(rows, _) => Signals::checked(rows, width)?,
            TrainingData::Pictures(_, encoder) => {
                let Signals { embeddings, regions, .. } =
                    encoder.signals(&pictures, method.name.needs_regions)?;
                Signals { regions, ..Signals::checked(embeddings.view(), width)? }
            }
        };
        let mut train = Examples::of_pictures(signals, labels.into(), &pictures, Vec::new());
        let (embeddings, names) =
            (train.signals.embeddings.view(), Vec::from_iter(groups.iter().map(usize::to_string)));
        train.groups =
            numbered(&names, &[], embeddings.outer_iter().map(fingerprint).collect(), labels);
        let (looks, calibration) =
            (encoder.filter(|_| rows.is_none()), method.calibration.as_deref());
        let subject = SubjectChoice::new(
            &config.seen.subject,
            &train,
            spoken_names(classes),
            looks,
            calibration,
        )?
        .cropped()
        .cloned();
        if let Some(encoder) = looks {
            train.signals = encoder.look_again(subject.as_ref(), &pictures, train.signals)?;
        }
        // Pictures in memory may share a name.
        let file = |row: usize| {
            pictures.get(row).and_then(|picture| picture.path().and(Some(picture.name().into())))
        };
        let names =
            &Vec::from_iter((0..labels.len()).map(|row| file(row).unwrap_or(format!("#{row}"))));
        let (Examples { signals, groups, .. }, settings) = (&train, &config.settings());
        let training = TrainingSet {
            signals,
            names,
            labels,
            groups,
            classes,
            calibration,
            settings,
            context,
            unfixed: None,
        };
        let (encoder, small_side) = (encoder.map(CachedEncoder::for_model), small_side(&pictures));
        let preprocessing = Preprocessing { encoder, tones, small_side, projection: None, subject };
        let (model, anchors) =
            Self::train(method.name, &training, dictionary, preprocessing, &mut Clock::default())?;
        let examples = pattern_examples(&anchors, model.words().len(), &train.crops());
        Ok((model, examples))
    }
}
