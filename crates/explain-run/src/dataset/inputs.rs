//! All that a run learns from and is judged on.

use std::sync::Arc;

use concept_dict::{ConceptDictionary, ConceptList};
use ndarray::{Array2, ArrayView2, Axis};

use super::classes::Classes;
use super::concepts::{self, Concepts};
use super::{CachedEncoder, Dataset, Examples, Listing, MethodChoice, SubjectChoice, ready};
use crate::config::{ConceptsConfig, DataKind, ListCopy};
use explain_model::{Calibration, Settings, TrainingSet};
use crate::{Config, Context, Error, Result};

#[derive(Clone)]
pub struct Inputs {
    pub dataset: Dataset,
    pub dictionary: Arc<ConceptDictionary>,
    /// Absent when everything came embedded.
    pub encoder: Option<CachedEncoder>,
    pub method: MethodChoice,
    pub subject: SubjectChoice,
    /// Of the dataset as it was loaded.
    pub digest: u64,
    pub list: Option<ListCopy>,
    /// The training pictures before the user's fixes, if there are any.
    pub unfixed: Option<Examples>,
    pub only_taught: bool,
    pub settings: Settings,
    pub context: Context,
}

impl Inputs {
    /// Reads and checks every file before the first slow step.
    pub fn load(config: &Config, context: &Context) -> Result<Self> {
        config.check().map_err(Error::Config)?;
        if let Some([now, then]) =
            config.source.followed.as_ref().map(|paths| paths.each_ref().map(|path| path.display()))
        {
            context.note(&format!("The run has moved, so {now} is read in place of {then}"));
        }
        let Concepts { list, ready, copy } = Concepts::read(&config.concepts, context)?;
        let (mut dataset, texts, encoder, method);
        if config.data.kind == Some(DataKind::Npy) {
            dataset = ready::read(config, context)?;
            let (rows, has_regions) =
                (dataset.train.signals.embeddings.view(), dataset.train.signals.regions.is_some());
            let is_complete = config.concepts.add.is_empty()
                && config.concepts.examples.is_none()
                && config.fixes.ignore.is_empty()
                && !has_regions;
            (encoder, texts) = match ready {
                Some(dictionary) if is_complete => {
                    concepts::check_width(config, dictionary.atoms().ncols(), rows.ncols())?;
                    (None, (dictionary, None))
                }
                ready => {
                    let encoder = open_encoder(config, Some(rows), ready.as_ref(), context)?;
                    let classes = dataset.class_embeddings.is_none().then_some(&dataset.classes);
                    (Some(encoder.clone()), embed_texts(&encoder, config, &list, ready, classes)?)
                }
            };
            method = MethodChoice::new(config, encoder.as_ref(), has_regions)?
                .announce(has_regions, context);
        } else {
            let listing = Listing::read(config, context)?;
            let opened = open_encoder(config, None, ready.as_ref(), context)?;
            method = MethodChoice::new(config, Some(&opened), true)?.announce(true, context);
            // Texts go first, so that a model that cannot read them wastes no time on pictures.
            texts = embed_texts(&opened, config, &list, ready, Some(&listing.classes))?;
            dataset = listing.embed(&opened, method.name.needs_regions, context)?;
            if let Some(sets) = &listing.label_sets {
                dataset = dataset.per_label(
                    sets,
                    method.calibration.as_deref().map(|known| (&opened, known)),
                    context,
                )?;
            }
            encoder = Some(opened);
        }
        dataset.class_embeddings =
            dataset.class_embeddings.or(texts.1).filter(|_| dataset.labels.is_none());
        let looks = encoder.as_ref().filter(|_| config.data.kind != Some(DataKind::Npy));
        let (setting, names) = (&config.seen.subject, dataset.classes.spoken_names());
        let subject = match dataset.labels {
            Some(_) => SubjectChoice::per_label(),
            None => SubjectChoice::new(
                setting,
                &dataset.train,
                names,
                looks,
                method.calibration.as_deref(),
            )?,
        };
        for (split, encoder) in
            [&mut dataset.train, &mut dataset.test].into_iter().zip(looks.iter().cycle())
        {
            split.signals =
                encoder.look_again(subject.cropped(), &split.pictures, split.signals.clone())?;
        }
        let (digest, dictionary) = (dataset.digest(), texts.0.into());
        let (settings, context) = (config.settings(), context.clone());
        Ok(Self {
            only_taught: config.concepts.only_taught,
            dataset,
            dictionary,
            encoder,
            method,
            subject,
            digest,
            list: copy,
            unfixed: None,
            settings,
            context,
        })
    }

    /// With the `picked` rows of the list or else all, less `concepts.exclude` and with `concepts.add`.
    pub fn with_edits(
        self,
        picked: Option<Vec<usize>>,
        edits: &ConceptsConfig,
    ) -> Result<Self> {
        if picked.is_none() && edits.exclude.is_empty() && edits.add.is_empty() {
            return Ok(self);
        }
        let Self { dictionary, encoder, context, .. } = &self;
        let dictionary = concepts::edit(dictionary, picked, edits, encoder.as_ref(), context)?;
        Ok(Self { dictionary: dictionary.into(), ..self })
    }

    pub fn training_set<'a>(&'a self, train: &'a Examples) -> TrainingSet<'a> {
        let (Examples { signals, labels, groups, names, .. }, Self { settings, context, .. }) =
            (train, self);
        let (classes, calibration) =
            (&self.dataset.classes.names, self.method.calibration.as_deref());
        TrainingSet {
            signals,
            names,
            labels,
            groups,
            classes,
            lessons: &self.dataset.lessons,
            only_taught: self.only_taught,
            calibration,
            settings,
            context,
            unfixed: None,
        }
    }
}

/// It must be the one that made any ready embeddings.
fn open_encoder(
    config: &Config,
    pictures: Option<ArrayView2<f32>>,
    ready: Option<&ConceptDictionary>,
    context: &Context,
) -> Result<CachedEncoder> {
    let (settings, texts) = (config.settled_encoder(), ready.map(ConceptDictionary::atoms));
    // Where the name tells, the refusal comes before a download.
    if let Some(known) = (pictures.is_some() || texts.is_some())
        .then(|| Calibration::shipped(&settings.model))
        .flatten()
    {
        known.check_cones(pictures, texts, &settings.model)?;
    }
    let encoder = CachedEncoder::new(&settings, context)?;
    let width = encoder.checkpoint().dimensions();
    let of_texts = texts.map_or(width, |rows| rows.ncols());
    concepts::check_width(config, of_texts, pictures.map_or(width, |rows| rows.ncols()))?;
    encoder.check_made(pictures, texts).map(|()| encoder)
}

/// The list's dictionary, and a prompt's row for each of the `classes`. One call loads the text tower once.
fn embed_texts(
    encoder: &CachedEncoder,
    config: &Config,
    list: &ConceptList,
    ready: Option<ConceptDictionary>,
    classes: Option<&Classes>,
) -> Result<(ConceptDictionary, Option<Array2<f32>>)> {
    let is_general = config.concepts.is_general();
    // The general vocabulary takes as long to embed as a thousand pictures, so the pinned encoders' ships.
    let shipped = is_general.then(|| encoder.shipped_calibration()).flatten();
    let shipped = shipped.filter(|known| known.words == list.concepts());
    let ready =
        ready.or_else(|| ConceptDictionary::from_rows(list, shipped?.vocabulary.view()).ok());
    let (concepts, prompts) =
        (if ready.is_some() { &[] } else { list.concepts() }, classes.and_then(Classes::prompts));
    // The choice of a subject, and the review of the general vocabulary, will find these in the cache.
    let names = classes.map(Classes::spoken_names).unwrap_or_default();
    let rows =
        encoder.texts(&[concepts, &names, prompts.as_deref().unwrap_or_default()].concat())?;
    let (atoms, rest) = rows.view().split_at(Axis(0), concepts.len());
    let dictionary = ready.map_or_else(|| ConceptDictionary::from_rows(list, atoms), Ok)?;
    Ok((dictionary, prompts.map(|_| rest.split_at(Axis(0), names.len()).1.to_owned())))
}
