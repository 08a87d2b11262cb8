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
use explain_model::{Clock, Labels, Preprocessing, Signals, TrainingSet, classes_of_labels};
use explain_numeric::fingerprint;
use crate::{CachedEncoder, Config, Context, Error, Model, PatternExamples, Result, Unusable};

/// What a model learns from.
#[derive(Clone, Copy)]
pub enum TrainingData<'a> {
    /// A row per picture, and the encoder that made them if the model is to know it.
    Embeddings(ArrayView2<'a, f32>, Option<&'a CachedEncoder>),
    /// The pictures themselves, which allow the seen method.
    Pictures(&'a [Picture], &'a CachedEncoder),
}

/// What is known of each picture.
#[derive(Clone, Copy, Default)]
pub struct Targets<'a> {
    /// The classes' names, or the labels'.
    pub classes: &'a [String],
    /// Each picture's index in `classes`, unless it has `label_sets`.
    pub labels: &'a [usize],
    /// Its indices, if a picture may have several labels.
    pub label_sets: &'a [Vec<usize>],
    /// A number for its group, if it has one.
    pub groups: &'a [usize],
}

impl Model {
    /// Of `config`, only `seed`, `data.black`, `data.white` and the
    /// sections `coding`, `seen`, `grounding` and `classifier` count.
    pub fn fit(
        data: TrainingData,
        Targets { classes, labels, label_sets, groups }: Targets,
        dictionary: &ConceptDictionary,
        config: &Config,
        context: &Context,
    ) -> Result<(Self, PatternExamples)> {
        config.check_method().map_err(Error::Config)?;
        let (rows, pictures, encoder) = match data {
            TrainingData::Embeddings(rows, encoder) => (Some(rows), &[][..], encoder),
            TrainingData::Pictures(pictures, encoder) => (None, pictures, Some(encoder)),
        };
        let (has_several, zeros) = (!label_sets.is_empty(), vec![0; label_sets.len()]);
        let has_each_class =
            BTreeSet::from_iter(labels.iter().chain(label_sets.iter().flatten()).copied())
                .into_iter()
                .eq(0..classes.len());
        let labels = if has_several { &zeros } else { labels };
        if labels.len() != rows.map_or(pictures.len(), |rows| rows.nrows())
            || !has_each_class
            || ![0, labels.len()].contains(&groups.len())
        {
            return Err(Unusable::Labels.into());
        } else if classes.len() + usize::from(has_several) < 2 {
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
        let choose = || {
            SubjectChoice::new(
                &config.seen.subject,
                &train,
                spoken_names(classes),
                looks,
                calibration,
            )
        };
        let subject =
            (!has_several).then(choose).transpose()?.and_then(|choice| choice.cropped().cloned());
        if let Some(encoder) = looks {
            train.signals = encoder.look_again(subject.as_ref(), &pictures, train.signals)?;
        }
        // Pictures in memory may share a name.
        let file = |row: usize| {
            pictures.get(row).and_then(|picture| picture.path().and(Some(picture.name().into())))
        };
        train.names = (0..labels.len()).map(|row| file(row).unwrap_or(format!("#{row}"))).collect();
        let several = has_several
            .then(|| Labels::named(classes, &train, looks.zip(calibration)))
            .transpose()?;
        let classes = &if has_several { classes_of_labels(classes) } else { classes.into() };
        if let Some(several) = &several {
            train = train.per_label(several, |row, label| label_sets[row].contains(&label))?;
        }
        let (Examples { signals, names, labels, groups, .. }, settings) =
            (&train, &config.settings());
        let training = TrainingSet {
            signals,
            names,
            labels,
            groups,
            classes,
            lessons: &[],
            only_taught: false,
            calibration,
            settings,
            context,
            unfixed: None,
        };
        let (encoder, small_side) = (encoder.map(CachedEncoder::for_model), small_side(&pictures));
        let preprocessing = Preprocessing {
            encoder,
            tones,
            small_side,
            projection: None,
            subject,
            labels: several,
        };
        let (model, anchors) =
            Self::train(method.name, &training, dictionary, preprocessing, &mut Clock::default())?;
        let examples = pattern_examples(&anchors, model.words().len(), &train.crops());
        Ok((model, examples))
    }
}
