//! A model's questions, and how the encoder answers them.

use std::sync::Arc;

use explain_numeric::{rng, stratified};
use ndarray::{Array2, ArrayView2, Axis};

use super::likenesses::Likenesses;
use super::params::PARAMS;
use super::questions::{Questions, Topic};
use crate::format::{Fault, ModelFile, damaged};
use crate::taught::{Sign, Taught};
use crate::training_set::TrainingSet;

/// An answer is kept in a byte, so a sign may have at most this many values.
const MAX_VALUES: usize = u8::MAX as usize;

/// What a model that asks questions needs beside its heads.
#[derive(Debug, Clone)]
pub(crate) struct Inquiry {
    pub questions: Arc<Questions>,
    /// Present if the questions are about words.
    pub(super) likenesses: Option<Likenesses>,
}

impl Inquiry {
    /// Asks about the taught signs if the encoder can answer for any, or if nothing else is
    /// allowed. Otherwise it asks about the words, of which `words` has the embeddings.
    pub fn fit(training: &TrainingSet, words: ArrayView2<f32>, taught: &Taught) -> Self {
        let signs = taught.signs();
        let has_signs = training.only_taught || signs.iter().any(Sign::is_used);
        let topic = if has_signs { Topic::Signs } else { Topic::Words };

        let likenesses = (topic == Topic::Words).then(|| {
            let pictures = training.signals.embeddings.select(Axis(0), &surveyed_rows(training));
            Likenesses::fit(words, pictures.view())
        });
        Self { questions: Questions::new(topic, training.words, signs).into(), likenesses }
    }

    /// Returns the encoder's answer to each question, with a row for each of the `embeddings`.
    pub fn answers(&self, taught: &Taught, embeddings: ArrayView2<f32>) -> Array2<u8> {
        self.answers_from(taught, embeddings, taught.evidence(embeddings).view())
    }

    /// Does the same for pictures whose `evidence` for the taught concepts is given.
    pub fn answers_from(
        &self,
        taught: &Taught,
        embeddings: ArrayView2<f32>,
        evidence: ArrayView2<f32>,
    ) -> Array2<u8> {
        match &self.likenesses {
            Some(likenesses) => likenesses.answers(embeddings),
            None => Self::answers_about(taught.signs(), evidence),
        }
    }

    /// Returns the encoder's answer about each sign, with a row for each row of `evidence`.
    pub fn answers_about(signs: &[Sign], evidence: ArrayView2<f32>) -> Array2<u8> {
        Array2::from_shape_fn((evidence.nrows(), signs.len()), |(row, sign)| {
            let cannot_tell = signs[sign].values.len();
            signs[sign].sure_value(evidence.row(row)).unwrap_or(cannot_tell) as u8
        })
    }

    /// The number of a file's concepts that are further answers.
    pub fn further_answers_in(file: &ModelFile) -> Result<usize, Fault> {
        Ok(file.get::<Option<usize>>("further_answers")?.unwrap_or(0))
    }

    pub fn load(file: &ModelFile, words: ArrayView2<f32>, taught: &Taught) -> Result<Self, Fault> {
        let topic: Topic = file.get("asks_about")?;
        let concepts: Vec<String> = file.get("concepts")?;
        let texts = concepts.get(..words.nrows()).unwrap_or_default();

        let questions = Questions::new(topic, texts, taught.signs());
        let fits = questions.further_answers.len() == Self::further_answers_in(file)?
            && taught.signs().iter().all(|sign| sign.values.len() <= MAX_VALUES);
        if !fits {
            return Err(damaged("its questions do not match its concepts"));
        }

        let likenesses = (topic == Topic::Words).then(|| Likenesses::load(file, words));
        Ok(Self { questions: questions.into(), likenesses: likenesses.transpose()? })
    }

    pub fn store(&self, file: &mut ModelFile) {
        file.set("asks_about", self.questions.topic);
        file.set("further_answers", self.questions.further_answers.len());
        if let Some(likenesses) = &self.likenesses {
            likenesses.store(file);
        }
    }
}

/// The rows of the training pictures that an inquiry learns from, in ascending order.
pub(super) fn surveyed_rows(training: &TrainingSet) -> Vec<usize> {
    stratified(training.strata, PARAMS.max_pictures, &mut rng(training.settings.seed, "survey"))
}
