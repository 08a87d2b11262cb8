//! Checks the words' credit, by painting over each word in a second way.
//!
//! The credit was measured under a smooth fill, so that fill would only repeat the measurement. The
//! check paints in one flat colour. A credit that came from the way of painting does not survive
//! it.

use explain_base::{Error, Progress, Result};
use explain_numeric::parallel;
use image_sets::Fill;
use itertools::Itertools;

use super::claim::Claim;
use super::painting::{Originals, measured_falls};
use super::params::PARAMS;
use crate::explanation::Explanation;
use crate::model::Model;

/// The earned share is measured on the words that contribute at least this much.
pub const STRONG_CONTRIBUTION: f32 = 1.0;

impl Model {
    /// Fails unless the model's words have places that [`check_words`](Self::check_words) can
    /// paint.
    pub fn can_check_words(&self) -> Result<()> {
        if self.sees() {
            return Ok(());
        }
        Err(Error::Config(format!(
            "the {} method does not say where its words are, so there is nothing to paint over; \
             train with the seen method",
            self.method().name
        )))
    }

    /// Gives each word its [`fall`](crate::ConceptContribution::fall), if it contributes at least
    /// `min_contribution` or none is given. There must be an explanation for each of the
    /// `originals`.
    ///
    /// With several labels, this checks the labels that a picture gets, or else the likeliest.
    pub fn check_words(
        &self,
        explanations: &mut [Explanation],
        originals: Originals,
        min_contribution: Option<f32>,
        progress: &Progress,
    ) -> Result<()> {
        self.can_check_words()?;

        let chunks = explanations.chunks_mut(PARAMS.answers_at_once);
        for (chunk, pictures) in chunks.zip(originals.pictures.chunks(PARAMS.answers_at_once)) {
            let claims = parallel::map(chunk.iter().enumerate(), |(row, why)| {
                let is_wanted =
                    |contribution: f32| min_contribution.is_none_or(|min| contribution >= min);
                let answers = why.shown_answers().iter();
                answers.flat_map(|answer| Claim::all_of(row, answer, self, is_wanted)).collect_vec()
            });

            let claims = claims.into_iter().flatten().collect_vec();
            let originals = Originals { pictures, ..originals };
            let falls = measured_falls(self, &claims, originals, Fill::Flat, progress)?;
            for (claim, fall) in claims.iter().zip(falls) {
                chunk[claim.row].edit(|answer| record_fall(answer, claim, fall));
            }
        }
        Ok(())
    }
}

/// Notes the fall beside the claim's word, if `answer` is of the claim's head.
fn record_fall(answer: &mut Explanation, claim: &Claim, fall: f32) {
    if answer.head() != claim.head {
        return;
    }
    for word in answer.concepts.iter_mut().filter(|concept| concept.atom == claim.atom) {
        word.fall = Some(fall);
    }
}
