use image_sets::Picture;
use ndarray::Axis;

use crate::{Context, Embedder, EncoderConfig, Error, Explanation, Model};

/// A model with the encoder that it was trained with.
pub struct Predictor {
    model: Model,
    embedder: Embedder,
    context: Context,
}

impl Predictor {
    /// Opens the model's own encoder, or `encoder` (a hub id or a folder) when that one has moved or
    /// the model was trained on ready embeddings.
    pub fn new(model: Model, encoder: Option<&str>, context: &Context) -> Result<Self, Error> {
        let config = match (model.encoder.as_ref().map(|identity| identity.config.clone()), encoder)
        {
            (Some(config), None) => config,
            (config, Some(name)) => {
                EncoderConfig { model: name.into(), revision: None, ..config.unwrap_or_default() }
            }
            (None, None) => {
                return Err(Error::Config("this model was trained on ready embeddings; name the encoder that made them with --encoder".into()));
            }
        };
        let embedder = Embedder::new(&config, context)?;
        let checkpoint = embedder.checkpoint();
        let (name, found, needed) = (config.model, checkpoint.dimensions(), model.dimensions());
        if let Some(own) =
            model.encoder.as_ref().filter(|own| own.fingerprint != checkpoint.fingerprint())
        {
            let own = &own.config.model;
            return Err(Error::Data(format!(
                "{name} is not the encoder that this model was trained with; give --encoder a copy of {own} as it was then, or train again"
            )));
        }
        if found != needed {
            return Err(Error::Data(format!(
                "{name} gives {found} dimensions, but the model has {needed}; use the encoder that made its embeddings"
            )));
        }
        Ok(Self { model, embedder, context: context.clone() })
    }

    /// The encoder, checked to be the model's own.
    pub fn embedder(&self) -> &Embedder {
        &self.embedder
    }

    /// For each picture in order, its explanation or why it could not be read.
    pub fn explain(&self, pictures: &[Picture]) -> Result<Vec<Result<Explanation, Error>>, Error> {
        let embedded = self.embedder.readable_pictures(pictures)?;
        let is_readable =
            |row: &usize| embedded.unreadable.binary_search_by_key(row, |(row, _)| *row).is_err();
        let rows: Vec<usize> = (0..pictures.len()).filter(is_readable).collect();
        let mut explanations =
            self.model.explain(embedded.rows.select(Axis(0), &rows).view(), &self.context)?;
        explanations
            .iter_mut()
            .zip(&rows)
            .for_each(|(why, &row)| why.image = pictures[row].name().into());
        let failures = embedded.unreadable.into_iter().map(|(row, error)| (row, Err(error.into())));
        let mut results: Vec<_> =
            rows.into_iter().zip(explanations.into_iter().map(Ok)).chain(failures).collect();
        results.sort_by_key(|(row, _)| *row);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
