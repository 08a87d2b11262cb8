//! From new pictures to explanations.

use image_sets::Picture;
use ndarray::Axis;

use crate::gather::{embed_readable, with_white};
use crate::model::HoldBack;
use crate::{CachedEncoder, Context, EncoderConfig, Error, Explanation, Model, Unusable};

/// A model with the encoder that it was trained with.
pub struct Predictor {
    model: Model,
    embedder: CachedEncoder,
    context: Context,
    /// Present when pictures are marked for review. With no threshold inside, all are.
    review: Option<Option<f32>>,
    false_alarms: Option<f64>,
}

impl Predictor {
    /// Opens the model's own encoder, or `encoder` (a hub id or a folder) when that one has moved or
    /// the model was trained on ready embeddings.
    pub fn new(model: Model, encoder: Option<&str>, context: &Context) -> Result<Self, Error> {
        let config = encoder_for(&model, encoder)?;
        let embedder = match context.open_cache().and_then(|cache| cache.check_writable()) {
            Ok(()) => CachedEncoder::new(&config, context),
            Err(error) => {
                context.warn(&format!("going on without the cache: {error}"));
                CachedEncoder::uncached(&config, context)
            }
        };
        Self::with_encoder(model, embedder?, context)
    }

    /// With an encoder that is open already. It must be the model's own.
    pub fn with_encoder(
        model: Model,
        embedder: CachedEncoder,
        context: &Context,
    ) -> Result<Self, Error> {
        let checkpoint = embedder.checkpoint();
        let (name, found, needed) =
            (embedder.settings().model.clone(), checkpoint.dimensions(), model.dimensions());
        if let Some(own) =
            model.encoder.as_ref().filter(|own| !checkpoint.has_had_fingerprint(&own.fingerprint))
        {
            return Err(
                Unusable::WrongEncoder { given: name, own: own.config.model.clone() }.into()
            );
        }
        if found != needed {
            let sources = [format!("{name} gives"), "the model's embeddings have".into()];
            return Err(Unusable::Dimensions { sources, dimensions: [found, needed] }.into());
        }
        Ok(Self { model, embedder, context: context.clone(), review: None, false_alarms: None })
    }

    /// Marks pictures for review, so that at most the share `max_error` of the others is wrong, if they
    /// are like the training pictures. If those cannot support the rate, it warns and marks all.
    pub fn with_max_error(self, max_error: f64) -> Result<Self, Error> {
        let (hold_back, max_error) =
            (&self.model.hold_back, checked_rate(max_error, "--max-error")?);
        let (held_out, fewest, threshold) =
            (hold_back.pictures(), HoldBack::fewest_for(max_error), hold_back.threshold(max_error));
        if held_out == 0 {
            return Err(Error::Config("this model keeps no held-out predictions, which --max-error needs; train it again, with another solver than sgd".into()));
        }
        if threshold.is_none() {
            let cause = if held_out < fewest {
                "too few pictures"
            } else {
                "too few pictures that were both sure and right"
            };
            self.context.warn(&format!("there are {cause} to support an error of {max_error}: that takes {fewest} with no mistake, and {held_out} were held out. So every picture is marked for review; allow more error, or train on more pictures"));
        }
        Ok(Self { review: Some(threshold), ..self })
    }

    /// Flags about this share of ordinary pictures as unfamiliar, and so catches more that are not.
    pub fn with_false_alarms(self, rate: f64) -> Result<Self, Error> {
        if !self.model.familiar.as_ref().is_some_and(|familiar| familiar.has_scale()) {
            return Err(Error::Config("this model keeps no scores for novelty, which --false-alarms needs; train it again".into()));
        }
        Ok(Self { false_alarms: Some(checked_rate(rate, "--false-alarms")?), ..self })
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    fn add_cautions(&self, why: &mut Explanation, picture: &Picture) {
        if let Some((rate, novelty)) = self.false_alarms.zip(why.novelty) {
            why.unfamiliar = Some(novelty > (1.0 - rate) as f32);
        }
        why.review = self
            .review
            .map(|threshold| HoldBack::marks(threshold, why.probability, why.unfamiliar));
        let is_much_larger = |side: &u32| {
            picture
                .read()
                .and_then(|own| own.decode())
                .is_ok_and(|image| image.width().max(image.height()) > 2 * side)
        };
        let side = self
            .model
            .small_side
            .filter(|side| why.unfamiliar == Some(true) && is_much_larger(side));
        why.unfamiliar_because = side.map(|side| {
            format!("the model was trained on {side}-pixel pictures, and this one is far sharper")
        });
    }

    /// The encoder, checked to be the model's own.
    pub fn embedder(&self) -> &CachedEncoder {
        &self.embedder
    }

    /// For each picture in order, its explanation or why it could not be read.
    pub fn explain(&self, pictures: &[Picture]) -> Result<Vec<Result<Explanation, Error>>, Error> {
        let pictures = &with_white(pictures.to_vec(), self.model.white);
        let (embedded, regions) = embed_readable(&self.embedder, pictures, self.model.sees())?;
        let rows = embedded.readable();
        let embeddings = embedded.rows.select(Axis(0), &rows);
        let mut explanations =
            self.model.explain_pictures(embeddings.view(), regions.as_deref(), &self.context)?;
        explanations.iter_mut().zip(&rows).for_each(|(why, &row)| {
            why.image = pictures[row].name().into();
            self.add_cautions(why, &pictures[row]);
        });
        let failures = embedded.unreadable.into_iter().map(|(row, error)| (row, Err(error.into())));
        let mut results: Vec<_> =
            rows.into_iter().zip(explanations.into_iter().map(Ok)).chain(failures).collect();
        results.sort_by_key(|(row, _)| *row);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

/// The model's own encoder, or the one with this `name` in its place.
pub(crate) fn encoder_for(model: &Model, name: Option<&str>) -> Result<EncoderConfig, Error> {
    match (model.encoder.as_ref().map(|identity| identity.config.clone()), name) {
  (Some(config), None) => Ok(config),
  (config, Some(name)) => Ok(EncoderConfig { model: name.into(), revision: None, ..config.unwrap_or_default() }),
  (None, None) => Err(Error::Config("this model was trained on ready embeddings; name the encoder that made them with --encoder".into())),
 }
}

fn checked_rate(rate: f64, flag: &str) -> Result<f64, Error> {
    if rate > 0.0 && rate < 1.0 {
        Ok(rate)
    } else {
        Err(Error::Config(format!("{flag} must be between 0 and 1, such as 0.02 for 2%")))
    }
}
