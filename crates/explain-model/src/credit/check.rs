//! Checks the words' credit the slow way: by painting over each word, and predicting again.
//!
//! This shares nothing with the test that gave the credit, apart from the word's map. It changes
//! the picture's pixels, and repeats the whole prediction, including the crop.

use explain_base::{Error, Progress, Result};
use explain_numeric::parallel;
use itertools::Itertools;

use super::claim::Claim;
use super::hiding::Originals;
use super::params::PARAMS;
use crate::explaining::Detail;
use crate::explanation::Explanation;
use crate::model::Model;

/// The earned share is measured on the words that contribute at least this much.
pub const STRONG_CONTRIBUTION: f32 = 1.0;

impl Model {
    /// Fails unless the model's words have places that [`check_words`](Self::check_words) can paint.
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
    /// `min_contribution`. There must be an explanation for each of the `originals`.
    ///
    /// With several labels, this checks the labels that a picture gets, or else the likeliest.
    pub fn check_words(
        &self,
        explanations: &mut [Explanation],
        originals: Originals,
        min_contribution: f32,
        progress: &Progress,
    ) -> Result<()> {
        self.can_check_words()?;

        let chunks = explanations.chunks_mut(PARAMS.pictures_at_once);
        for (chunk, pictures) in chunks.zip(originals.pictures.chunks(PARAMS.pictures_at_once)) {
            let claims = parallel::map(chunk.iter().enumerate(), |(row, why)| {
                let is_wanted = |contribution: f32| contribution >= min_contribution;
                let answers = why.shown_answers().iter();
                answers.flat_map(|answer| Claim::all_of(row, answer, is_wanted)).collect_vec()
            });

            let claims = claims.into_iter().flatten().collect_vec();
            let after =
                self.judge_painted(&claims, Originals { pictures, ..originals }, progress)?;
            for (claim, after) in claims.iter().zip(&after) {
                chunk[claim.row].edit(|answer| self.record_fall(answer, claim, after));
            }
        }
        Ok(())
    }

    /// For each claim, explains its picture with the word's place painted over.
    fn judge_painted(
        &self,
        claims: &[Claim],
        originals: Originals,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        if claims.is_empty() {
            return Ok(Vec::new());
        }

        let paint = |claim: &Claim| originals.pictures[claim.row].painted_over(claim.area.clone());
        let painted = claims.iter().map(paint).collect_vec();

        let whole = originals.encoder.embed_pictures(&painted, true)?;
        let cropped = self.preprocessing.crop(&painted, whole, Some(originals.encoder))?;
        let names = vec![String::new(); painted.len()];
        self.explain_signals(&cropped, &names, Detail::Full, &progress.silent())
    }

    /// Notes the fall beside the claim's word, if `answer` is of the claim's head.
    fn record_fall(&self, answer: &mut Explanation, claim: &Claim, after: &Explanation) {
        let Some(class) = self.class_answered(answer) else { return };
        if answer.head() != claim.head {
            return;
        }

        let head = &self.heads[claim.head];
        let logit_after = head.logits(&after.answers()[claim.head].code())[head.position(class)];
        for word in answer.concepts.iter_mut().filter(|concept| concept.atom == claim.atom) {
            word.fall = Some(answer.logit - logit_after);
        }
    }
}
