//! Runs a trained model on labelled data, which is pictures or ready embeddings.

use std::sync::Arc;

use explain_base::{Error, Result};
use explain_model::{Cautions, Detail, Explanation, Model, Signals};
use explain_numeric::{fingerprint, select};

use super::predictor::{Predictor, Scrutiny, unknown_encoder};
use crate::context::Context;
use crate::dataset::Labelled;

/// A model, with its encoder if that is known.
#[derive(Clone)]
pub(super) struct Judge {
    pub model: Arc<Model>,
    pub cautions: Cautions,
    predictor: Option<Predictor>,
    context: Context,
}

/// What a model made of some rows of labelled data. Each list but the last has an entry for each
/// row that could be read.
pub(super) struct Judged {
    /// The positions of those among the rows that were asked for.
    pub readable: Vec<usize>,
    pub signals: Signals,
    /// A hash of each picture's file, or of its embedding if it came as one.
    pub contents: Vec<u64>,
    pub explanations: Vec<Explanation>,
    /// The position of each of the other rows, and why it could not be read.
    pub unreadable: Vec<(usize, Error)>,
}

impl Judge {
    /// Opens the model's encoder, or the named one. A model that was trained on ready embeddings
    /// can do without, as long as it is given only embeddings.
    pub fn new(model: Arc<Model>, encoder: Option<&str>, context: &Context) -> Result<Self> {
        let mut predictor = None;
        if encoder.is_some() || model.preprocessing().encoder.is_some() {
            predictor = Some(Predictor::new(model.clone(), encoder, context)?);
        }
        Ok(Self { model, cautions: Cautions::default(), predictor, context: context.clone() })
    }

    /// The same judge for a caller that wants only its answers, which spares painting over words.
    pub fn untested(&self) -> Result<Self> {
        let predictor = self.predictor.clone().map(|it| it.with_scrutiny(Scrutiny::Untested));
        Ok(Self { predictor: predictor.transpose()?, ..self.clone() })
    }

    pub fn has_encoder(&self) -> bool {
        self.predictor.is_some()
    }

    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        cautions.check(&self.model, &self.context)?;
        Ok(Self { cautions, ..self })
    }

    /// Explains these rows of the data, which must ascend.
    pub fn judge(&self, data: &Labelled, rows: &[usize]) -> Result<Judged> {
        match &data.ready {
            Some(signals) => {
                self.judge_embeddings(signals.clone().keep(rows), &select(&data.names, rows))
            }
            None => self.judge_pictures(data, rows),
        }
    }

    fn judge_pictures(&self, data: &Labelled, rows: &[usize]) -> Result<Judged> {
        let predictor = self.predictor.as_ref().ok_or_else(unknown_encoder)?;
        let pictures = self.model.adapt(&select(&data.pictures, rows));
        let embedded = predictor.embed(&pictures)?;

        let readable = embedded.readable();
        let signals = embedded.signals.keep(&readable);
        let pictures = select(&pictures, &readable);
        let unreadable = embedded.unreadable.into_iter().map(|(row, error)| (row, error.into()));

        Ok(Judged {
            explanations: predictor.explain_embedded(&pictures, signals.clone(), &self.cautions)?,
            contents: select(&embedded.contents, &readable),
            unreadable: unreadable.collect(),
            readable,
            signals,
        })
    }

    fn judge_embeddings(&self, signals: Signals, names: &[String]) -> Result<Judged> {
        let model = &self.model;
        let checked = Signals::checked(signals.embeddings.view(), model.dimensions())?;
        let signals = Signals { regions: signals.regions, ..checked };

        // This fails for a model that crops, since no embedding can be cropped.
        let cropped = model.preprocessing().crop(&[], signals.clone(), None)?;
        let explanations = model.explain_signals(&cropped, names, Detail::Full, &self.context)?;
        let explanations = model.with_earned_credit(explanations, &cropped, None, &self.context)?;

        Ok(Judged {
            readable: (0..names.len()).collect(),
            contents: signals.embeddings.outer_iter().map(fingerprint).collect(),
            explanations: explanations
                .into_iter()
                .map(|it| self.cautions.apply(model, it))
                .collect(),
            unreadable: Vec::new(),
            signals,
        })
    }
}
