//! The methods of [`Model`] that take a config or an encoder, which its own layer does not know.

use std::collections::BTreeSet;

use concept_dict::{ConceptDictionary, ConceptList};
use image_sets::Picture;
use ndarray::ArrayView2;

use super::patterns;
use crate::gather::{calibration_for, embed_all, settle_white, with_white};
use crate::model::{MethodName, Signals, Training, unit_embeddings};
use crate::{CachedEncoder, Config, Context, Error, Model, Unusable};

impl Model {
    /// Trains on `images`, an embedding per row, with a class's place for each in `labels`. `atoms`
    /// has a row per concept. Of `config`, only `seed`, `coding`, `grounding` and `classifier` count.
    pub fn fit(
        (images, labels, classes): (ArrayView2<f32>, &[usize], &[String]),
        (concepts, atoms): (&[String], ArrayView2<f32>),
        config: &Config,
        context: &Context,
    ) -> Result<Self, Error> {
        let dictionary =
            checked_dictionary((images.nrows(), labels, classes), (concepts, atoms), config)?;
        let calibration = calibration_for(config, None, false)?;
        let (embeddings, settings) = (unit_embeddings(images, atoms.ncols())?, config.settings());
        let training = Training {
            pictures: embeddings.view().into(),
            labels,
            classes: classes.len(),
            settings,
            holds_back: false,
            context,
        };
        Ok(Self::train(&training, &dictionary, calibration.as_ref(), classes, &|row| {
            row.to_string()
        })?
        .0)
    }

    /// As [`fit`](Self::fit), from the pictures themselves. Unless `config` names a method, it is the
    /// seen method wherever `encoder` allows that, and `config`'s section `seen` counts too.
    pub fn fit_pictures(
        (pictures, labels, classes): (&[Picture], &[usize], &[String]),
        (concepts, atoms): (&[String], ArrayView2<f32>),
        (encoder, config): (&CachedEncoder, &Config),
        context: &Context,
    ) -> Result<Self, Error> {
        let dictionary =
            checked_dictionary((pictures.len(), labels, classes), (concepts, atoms), config)?;
        let (calibration, mut settings) =
            (calibration_for(config, Some(encoder), true)?, config.settings());
        if calibration.is_some() {
            settings.coding.method = MethodName::Seen;
        }
        let white = settle_white(config.data.white, pictures, context);
        let pictures = &with_white(pictures.to_vec(), white);
        let (rows, regions) = embed_all(encoder, pictures, calibration.is_some())?;
        let embeddings = unit_embeddings(rows.view(), atoms.ncols())?;
        let signals = Signals { regions: regions.as_deref(), ..embeddings.view().into() };
        let training = Training {
            pictures: signals,
            labels,
            classes: classes.len(),
            settings,
            holds_back: false,
            context,
        };
        // Pictures in memory may share a name.
        let name_of = |row: usize| {
            pictures[row].path().map_or(format!("#{row}"), |_| pictures[row].name().into())
        };
        let (mut model, _) =
            Self::train(&training, &dictionary, calibration.as_ref(), classes, &name_of)?;
        model.white = white;
        patterns::illustrate(
            &mut model,
            &(0..pictures.len()).map(name_of).zip(pictures.iter().cloned()).collect(),
        );
        Ok(model.trained_with(encoder))
    }

    /// Records that `embedder` made the embeddings, so that a [`Predictor`](crate::Predictor) can find it.
    pub fn trained_with(mut self, embedder: &CachedEncoder) -> Self {
        self.encoder = Some(embedder.for_model());
        self
    }
}

fn checked_dictionary(
    (pictures, labels, classes): (usize, &[usize], &[String]),
    (concepts, atoms): (&[String], ArrayView2<f32>),
    config: &Config,
) -> Result<ConceptDictionary, Error> {
    config.check_method().map_err(Error::Config)?;
    let dictionary = ConceptDictionary::from_rows(&ConceptList::new(concepts)?, atoms)?;
    if labels.len() != pictures
        || !BTreeSet::from_iter(labels.iter().copied()).into_iter().eq(0..classes.len())
    {
        return Err(Unusable::Labels.into());
    }
    if classes.len() < 2 {
        return Err(Unusable::OneClass.into());
    }
    Ok(dictionary)
}
