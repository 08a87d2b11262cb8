//! From new pictures to explanations.

use std::sync::Arc;

use image_sets::{Edges, Picture};

use crate::dataset::Needs;
use crate::model::{Abstention, Crops, Signals};
use crate::numeric::select;
use crate::{CachedEncoder, Context, EncoderConfig, Error, Explanation, Model, Result, Unusable};

/// Which predictions a person should look at.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Cautions {
    /// Mark pictures for review, so that at most this share of the others is wrong
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub max_error: Option<f64>,
    /// The share of ordinary pictures to flag as unfamiliar [default: 0.01]
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub false_alarms: Option<f64>,
}

/// A model with the encoder that it was trained with.
pub struct Predictor {
    pub(crate) model: Arc<Model>,
    encoder: CachedEncoder,
    context: Context,
    cautions: Cautions,
}

impl Model {
    /// Its encoder, or the one with this `name`: a hub id or a folder, for an encoder that has moved or a
    /// model that was trained on ready embeddings.
    pub(crate) fn encoder_config(&self, name: Option<&str>) -> Result<EncoderConfig> {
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
    pub(crate) fn for_uploads(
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

    /// If the training pictures cannot support the error that is asked for, it warns and marks all for review.
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        let (abstention, refuse) =
            (&self.model.abstention, |problem: &str| Err(Error::Config(problem.into())));
        for (flag, rate) in
            [("--max-error", cautions.max_error), ("--false-alarms", cautions.false_alarms)]
        {
            if rate.is_some_and(|rate| !(rate > 0.0 && rate < 1.0)) {
                return refuse(&format!("{flag} must be between 0 and 1, such as 0.02 for 2%"));
            }
        }
        if cautions.max_error.is_some() && self.model.novelty.is_none() {
            self.context.warn("whether a picture is unfamiliar is not checked: this model keeps no statistics for that; train it again");
        }
        if cautions.false_alarms.is_some()
            && !self.model.novelty.as_ref().is_some_and(|novelty| novelty.has_scale())
        {
            return refuse(
                "this model keeps no scores for novelty, which --false-alarms needs; train it again",
            );
        }
        if let Some(max_error) =
            cautions.max_error.filter(|&rate| abstention.threshold(rate).is_none())
        {
            let (held_out, fewest) = (abstention.pictures(), Abstention::fewest_for(max_error));
            if held_out == 0 {
                return refuse(
                    "this model keeps no held-out predictions, which --max-error needs; train it again, with another solver than sgd",
                );
            }
            let which = if held_out < fewest { "" } else { " that were both sure and right" };
            self.context.warn(&format!("there are too few pictures{which} to support an error of {max_error}: that takes {fewest} with no mistake, and {held_out} were held out. So every picture is marked for review; allow more error, or train on more pictures"));
        }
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
    pub(crate) fn explain_box(&self, picture: &Picture, edges: Edges) -> Result<Explanation> {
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
            crops: Some(Crops { boxes: vec![edges], whole }.into()),
        };
        Ok(self.model.explain_signals(&signals, &[picture.name().into()], &self.context)?.remove(0))
    }

    fn needs(&self) -> Needs {
        let untraced = !self.model.codebook.method.needs_traces();
        Needs { regions: self.model.sees(), untraced, ..Needs::default() }
    }

    fn cautioned(&self, mut why: Explanation, picture: &Picture) -> Explanation {
        if let Some((rate, novelty)) = self.cautions.false_alarms.zip(why.novelty) {
            why.unfamiliar = Some(novelty > (1.0 - rate) as f32);
        }
        let threshold = self.cautions.max_error.map(|rate| self.model.abstention.threshold(rate));
        why.review = threshold.map(|threshold| Abstention::needs_review(threshold, &why));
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
