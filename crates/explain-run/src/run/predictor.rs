//! From new pictures to explanations.

use std::sync::Arc;

use clip_embed::{Precision, has_gpu};
use explain_base::{Error, Result, Unusable};
use explain_model::{
    Cautions, Crops, Detail, EncoderConfig, Explanation, Model, Originals, Signals,
};
use explain_numeric::select;
use image_sets::{Edges, Picture};
use itertools::Itertools;

use crate::context::Context;
use crate::dataset::{CachedEncoder, EmbeddedPictures, Needs};

/// A model, together with the encoder that it was trained with.
#[derive(Clone)]
pub struct Predictor {
    model: Arc<Model>,
    encoder: CachedEncoder,
    context: Context,
    cautions: Cautions,
    scrutiny: Scrutiny,
}

/// How much work goes into the words of an explanation. It changes no prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scrutiny {
    /// The words keep all that they claim. This is for a caller that wants only the classes, their
    /// probabilities or the codes, and will show the words to no one.
    Untested,
    /// Each word keeps the credit that it has [earned](Model::with_earned_credit).
    #[default]
    Tested,
    /// Each word is then also painted over, to [check](Model::check_words) that credit.
    Checked,
}

/// The model's own encoder, or the one with this `name`, which is a hub id or a folder.
fn encoder_config(model: &Model, name: Option<&str>, context: &Context) -> Result<EncoderConfig> {
    let stored = model.preprocessing().encoder.as_ref().map(|identity| identity.config.clone());

    let mut config = match (name, stored) {
        (Some(name), stored) => {
            EncoderConfig { model: name.into(), revision: None, ..stored.unwrap_or_default() }
        }
        (None, Some(stored)) => stored,
        (None, None) => return Err(unknown_encoder()),
    };

    // The cheaper precisions stand in for f32 on a CPU, so a GPU runs f32 itself.
    let trained_in = config.precision;
    if !matches!(trained_in, Precision::Auto | Precision::F32) && has_gpu() {
        config.precision = Precision::F32;
        context.warn(&format!(
            "the model was trained in {trained_in} and the GPU computes in f32, so a close call \
             may change; for exactly the same results, use a build without GPU support"
        ));
    }
    Ok(config)
}

pub(super) fn unknown_encoder() -> Error {
    let problem = "this model was trained on ready embeddings";
    Error::Config(format!("{problem}; name the encoder that made them with --encoder"))
}

impl Predictor {
    /// Opens the model's own encoder. If that has moved, or the model was trained on ready
    /// embeddings, `encoder` names it by a hub id or a folder.
    pub fn new(
        model: impl Into<Arc<Model>>,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let model = model.into();
        let config = encoder_config(&model, encoder, context)?;
        let encoder = CachedEncoder::with_optional_cache(&config, context)?;
        Self::with_encoder(model, &encoder, context)
    }

    /// Makes a predictor for a server. It leaves nothing of a picture on the disk, and loads its
    /// weights at once.
    pub fn for_uploads(
        model: Arc<Model>,
        encoder: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let config = encoder_config(&model, encoder, context)?;
        let encoder = CachedEncoder::uncached(&config, context)?;
        // A server's log would fill up with the progress of each request.
        let predictor = Self::with_encoder(model, &encoder, &context.only_progress(false))?;
        encoder.image_tower()?;
        Ok(predictor)
    }

    /// Makes a predictor with an encoder that is open already. It must be the model's own.
    pub fn with_encoder(
        model: Arc<Model>,
        encoder: &CachedEncoder,
        context: &Context,
    ) -> Result<Self> {
        let checkpoint = encoder.checkpoint();
        let given = encoder.settings().model.clone();

        if let Some(stored) = &model.preprocessing().encoder
            && !checkpoint.has_had_fingerprint(&stored.fingerprint)
        {
            let expected = stored.config.model.clone();
            return Err(Unusable::WrongEncoder { given, expected }.into());
        }
        if checkpoint.dimensions() != model.dimensions() {
            let sources = [format!("{given} gives"), "the model's embeddings have".into()];
            let dimensions = [checkpoint.dimensions(), model.dimensions()];
            return Err(Unusable::Dimensions { sources, dimensions }.into());
        }

        Ok(Self {
            model,
            encoder: encoder.with_context(context),
            context: context.clone(),
            cautions: Cautions::default(),
            scrutiny: Scrutiny::default(),
        })
    }

    /// Makes it mark pictures for review. If the training pictures cannot support a promise that is
    /// asked for, this warns, and more pictures are marked to be safe.
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        cautions.check(&self.model, &self.context)?;
        Ok(Self { cautions, ..self })
    }

    /// Sets how much work goes into the words. It fails if the model's words cannot be checked.
    pub fn with_scrutiny(self, scrutiny: Scrutiny) -> Result<Self> {
        if scrutiny == Scrutiny::Checked {
            self.model.can_check_words()?;
        }
        Ok(Self { scrutiny, ..self })
    }

    /// The model.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The encoder, which has been checked to be the model's own.
    pub fn encoder(&self) -> &CachedEncoder {
        &self.encoder
    }

    /// Which pictures it marks for review.
    pub fn cautions(&self) -> &Cautions {
        &self.cautions
    }

    /// For each picture in order, its explanation, or the reason why it could not be read.
    pub fn explain(&self, pictures: &[Picture]) -> Result<Vec<Result<Explanation>>> {
        let mut pictures = self.model.adapt(pictures);
        let tests_words = self.model.tests_words() && self.scrutiny != Scrutiny::Untested;
        if tests_words || self.model.preprocessing().subject.is_some() {
            pictures = Picture::keeping_pixels(&pictures);
        }

        let embedded = self.embed(&pictures)?;
        let rows = embedded.readable();
        let whole = embedded.signals.keep(&rows);
        let explanations =
            self.explain_embedded(&select(&pictures, &rows), whole, &self.cautions)?;

        let mut results = Vec::from_iter(rows.into_iter().zip(explanations.into_iter().map(Ok)));
        for (row, error) in embedded.unreadable {
            results.push((row, Err(error.into())));
        }
        results.sort_by_key(|(row, _)| *row);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Embeds pictures that the model has [adapted](Model::adapt).
    pub(super) fn embed(&self, pictures: &[Picture]) -> Result<EmbeddedPictures> {
        self.encoder.embed(pictures, self.needs())
    }

    /// Explains readable pictures, given what [`embed`](Self::embed) made of them.
    pub(super) fn explain_embedded(
        &self,
        pictures: &[Picture],
        whole: Signals,
        cautions: &Cautions,
    ) -> Result<Vec<Explanation>> {
        let cropped = self.model.preprocessing().crop(pictures, whole, Some(&self.encoder))?;
        let mut explanations =
            self.explain_cropped(Originals::new(pictures, &self.encoder), &cropped)?;
        if self.scrutiny == Scrutiny::Checked {
            self.check_all(pictures, &mut explanations)?;
        }

        let finish = |(why, picture)| self.with_reason(cautions.apply(&self.model, why), picture);
        Ok(explanations.into_iter().zip(pictures).map(finish).collect())
    }

    /// Gives each word its fall, in an explanation that the model has made of this picture.
    pub fn check(&self, picture: &Picture, why: Explanation) -> Result<Explanation> {
        let pictures = self.model.adapt(std::slice::from_ref(picture));
        let mut checked = [why];
        self.check_all(&pictures, &mut checked)?;

        let [why] = checked;
        Ok(why)
    }

    fn check_all(&self, pictures: &[Picture], explanations: &mut [Explanation]) -> Result<()> {
        let originals = Originals::new(pictures, &self.encoder);
        self.model.check_words(explanations, originals, None, &self.context)
    }

    /// What the model would say of this box of a picture, in place of the box that it would choose.
    pub fn explain_box(&self, picture: &Picture, edges: Edges) -> Result<Explanation> {
        let needs = Needs { strict: true, ..self.needs() };
        let pictures = [picture.cropped(edges)];
        let of_box = self.encoder.embed(&pictures, needs)?.signals;

        // A prediction never reads the uncropped signals, so the box's own stand in for them.
        let crops = Crops { boxes: vec![edges], whole: of_box.clone() };
        let cropped =
            Signals { crops: Some(Arc::new(crops)), ..self.model.preprocessing().as_crops(of_box) };

        let originals =
            Originals { crops_again: false, ..Originals::new(&pictures, &self.encoder) };
        Ok(self.explain_cropped(originals, &cropped)?.remove(0))
    }

    fn explain_cropped(&self, originals: Originals, cropped: &Signals) -> Result<Vec<Explanation>> {
        let names =
            originals.pictures.iter().map(|picture| picture.name().to_owned()).collect_vec();
        let explanations =
            self.model.explain_signals(cropped, &names, Detail::Full, &self.context)?;
        if self.scrutiny == Scrutiny::Untested {
            return Ok(explanations);
        }

        self.model.with_earned_credit(explanations, cropped, Some(originals), &self.context)
    }

    fn needs(&self) -> Needs {
        Needs {
            regions: self.model.sees(),
            untraced: !self.model.needs_traces(),
            ..Needs::default()
        }
    }

    /// Says why the picture is unfamiliar, if it is and its size explains that.
    fn with_reason(&self, mut why: Explanation, picture: &Picture) -> Explanation {
        if why.unfamiliar == Some(true)
            && let Some(side) = self.model.preprocessing().small_side
            && let Ok(image) = picture.read().and_then(|content| content.decode())
            && image.width().max(image.height()) > side.saturating_mul(2)
        {
            let reason = format!(
                "the model was trained on {side}-pixel pictures, and this one is far sharper"
            );
            why.edit(|part| part.unfamiliar_because = Some(reason.clone()));
        }
        why
    }
}
