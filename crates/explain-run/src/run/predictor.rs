//! From new pictures to explanations.

use std::sync::Arc;

use image_sets::{Edges, Picture};

use crate::dataset::Needs;
use explain_model::{Cautions, Crops, Signals};
use explain_numeric::select;
use crate::{CachedEncoder, Context, EncoderConfig, Error, Explanation, Model, Result, Unusable};

/// A model with the encoder that it was trained with.
pub struct Predictor {
    pub model: Arc<Model>,
    encoder: CachedEncoder,
    context: Context,
    pub cautions: Cautions,
}

impl Model {
    /// Its encoder, or the one with this `name`: a hub id or a folder, for an encoder that has moved or a
    /// model that was trained on ready embeddings.
    pub fn encoder_config(&self, name: Option<&str>) -> Result<EncoderConfig> {
        let stored = self.preprocessing.encoder.as_ref().map(|identity| identity.config.clone());
        let unknown = "this model was trained on ready embeddings; name the encoder that made them with --encoder";
        let Some(model) = name.map(String::from) else {
            return stored.ok_or(Error::Config(unknown.into()));
        };
        Ok(EncoderConfig { model, revision: None, ..stored.unwrap_or_default() })
    }
}

impl Predictor {
    /// Opens the model's own encoder, or `encoder` (a hub id or a folder) when that one has moved or
    /// the model was trained on ready embeddings.
    pub fn new(
        model: impl Into<Arc<Model>>,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let model = model.into();
        let encoder = CachedEncoder::with_optional_cache(&model.encoder_config(encoder)?, context)?;
        Self::with_encoder(model, &encoder, context)
    }

    /// One that leaves nothing of a picture on the disk, and has its weights loaded.
    pub fn for_uploads(
        model: Arc<Model>,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let encoder = CachedEncoder::uncached(&model.encoder_config(encoder)?, context)?;
        // A server's log would fill with the progress of each request.
        let predictor = Self::with_encoder(model, &encoder, &context.only_progress(false))?;
        encoder.image_tower().map(|_| predictor)
    }

    /// With an encoder that is open already. It must be the model's own.
    pub fn with_encoder(
        model: Arc<Model>,
        encoder: &CachedEncoder,
        context: &Context,
    ) -> Result<Self> {
        let (checkpoint, given) = (encoder.checkpoint(), encoder.settings().model.clone());
        let dimensions = [checkpoint.dimensions(), model.dimensions()];
        if let Some(stored) = &model.preprocessing.encoder
            && !checkpoint.has_had_fingerprint(&stored.fingerprint)
        {
            let expected = stored.config.model.clone();
            return Err(Unusable::WrongEncoder { given, expected }.into());
        } else if dimensions[0] != dimensions[1] {
            let sources = [format!("{given} gives"), "the model's embeddings have".into()];
            return Err(Unusable::Dimensions { sources, dimensions }.into());
        }
        let (encoder, context) = (encoder.with_context(context), context.clone());
        Ok(Self { model, encoder, context, cautions: Cautions::default() })
    }

    /// If the training pictures cannot support what is asked, it warns, and marks pictures for review to be safe.
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        cautions.check(&self.model, &self.context)?;
        Ok(Self { cautions, ..self })
    }

    /// The encoder, checked to be the model's own.
    pub fn encoder(&self) -> &CachedEncoder {
        &self.encoder
    }

    /// For each picture in order, its explanation or why it could not be read.
    pub fn explain(&self, pictures: &[Picture]) -> Result<Vec<Result<Explanation>>> {
        let pictures = self.model.adapt(pictures);
        let embedded = self.encoder.embed(&pictures, self.needs())?;
        let rows = embedded.readable();
        let names = Vec::from_iter(rows.iter().map(|&row| pictures[row].name().to_owned()));
        let (subject, whole) =
            (self.model.preprocessing.subject.as_ref(), embedded.signals.keep(&rows));
        let signals = self.encoder.look_again(subject, &select(&pictures, &rows), whole)?;
        let explained = self.model.explain_signals(&signals, &names, &self.context)?;
        let explained = rows.into_iter().zip(explained);
        let explained = explained.map(|(row, why)| (row, Ok(self.cautioned(why, &pictures[row]))));
        let failures = embedded.unreadable.into_iter().map(|(row, error)| (row, Err(error.into())));
        let mut results = Vec::from_iter(explained.chain(failures));
        results.sort_by_key(|(row, _)| *row);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// What the model would say of this box of a picture, wherever its subject is.
    pub fn explain_box(&self, picture: &Picture, edges: Edges) -> Result<Explanation> {
        let whole = self
            .encoder
            .embed(&[picture.cropped(edges)], Needs { strict: true, ..self.needs() })?
            .signals;
        let subject = self.model.preprocessing.subject.iter();
        let embeddings = subject
            .fold(whole.embeddings.to_owned(), |rows, subject| subject.without_surroundings(rows))
            .into();
        let signals = Signals {
            embeddings,
            regions: whole.regions.clone(),
            questions: None,
            crops: Some(Crops { boxes: vec![edges], whole }.into()),
        };
        let mut why = self
            .model
            .explain_signals(&signals, &[picture.name().into()], &self.context)?
            .remove(0);
        why.decisions.iter_mut().for_each(|decision| decision.edges = edges);
        Ok(why)
    }

    fn needs(&self) -> Needs {
        let untraced = !self.model.codebook.method.needs_traces();
        Needs { regions: self.model.sees(), untraced, ..Needs::default() }
    }

    fn cautioned(&self, why: Explanation, picture: &Picture) -> Explanation {
        let mut why = self.cautions.apply(&self.model, why);
        let is_much_larger = |side: &u32| {
            let image = picture.read().and_then(|content| content.decode());
            image.is_ok_and(|image| image.width().max(image.height()) > 2 * side)
        };
        let side = self.model.preprocessing.small_side;
        let side = side.filter(|side| why.unfamiliar == Some(true) && is_much_larger(side));
        why.unfamiliar_because = side.map(|side| {
            format!("the model was trained on {side}-pixel pictures, and this one is far sharper")
        });
        why
    }
}
