//! Tests the words of some explanations, and rewrites those with the credit that was earned.

use explain_base::{Progress, Result};
use explain_numeric::{parallel, unit};
use image_sets::Fill;
use itertools::Itertools;
use ndarray::Axis;

use super::claim::Claim;
use super::estimate::estimated_falls;
use super::painting::{Originals, measured_falls};
use super::params::PARAMS;
use super::sharing::{Tested, with_whole};
use crate::explanation::Explanation;
use crate::focus::Views;
use crate::model::Model;
use crate::signals::Signals;

impl Model {
    /// Leaves each word only the credit that it earns, if the model [tests](Self::tests_words) its
    /// words. The explanations must be the [full](crate::Detail::Full) ones of these `cropped`
    /// signals.
    ///
    /// With the `originals`, each word is painted over, which takes as long as a prediction does.
    /// Without them, its fall is estimated from the regions, which leaves the words less.
    pub fn with_earned_credit(
        &self,
        explanations: Vec<Explanation>,
        cropped: &Signals,
        originals: Option<Originals>,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        if !self.tests_words() || explanations.is_empty() {
            return Ok(explanations);
        }

        let projected = self.preprocessing.project(cropped.clone());
        let views = self.preprocessing.views(&projected, self.heads.len())?;
        let test = WordTest {
            model: self,
            explanations: &explanations,
            cropped,
            views,
            originals,
            progress,
        };

        let mut credited = Vec::new();
        let pictures_at_once = PARAMS.answers_at_once.div_ceil(self.heads.len());
        for rows in &(0..explanations.len()).chunks(pictures_at_once) {
            credited.extend(test.credit_pictures(&rows.collect_vec())?);
        }
        Ok(credited)
    }
}

/// The test of one batch of explanations.
struct WordTest<'a> {
    model: &'a Model,
    explanations: &'a [Explanation],
    cropped: &'a Signals,
    /// What each head saw of the pictures.
    views: Views,
    originals: Option<Originals<'a>>,
    progress: &'a Progress,
}

impl WordTest<'_> {
    fn credit_pictures(&self, rows: &[usize]) -> Result<Vec<Explanation>> {
        let claims = parallel::map(rows, |&row| self.claims_about(row));
        let claims = claims.into_iter().flatten();

        // Most answers of a multi-label model are a "no", which is not worth the encoder's time.
        let model = self.model;
        let (to_paint, others): (Vec<Claim>, Vec<Claim>) = claims
            .partition(|claim| self.originals.is_some() && !model.task().is_absence(claim.class));

        let mut falls = estimated_falls(model, &others, self.cropped, self.progress)?;
        if let Some(originals) = self.originals {
            falls.extend(measured_falls(model, &to_paint, originals, Fill::Smooth, self.progress)?);
        }

        let tested = others.iter().chain(&to_paint).zip(falls);
        let tested = tested.map(|(claim, fall)| Tested { claim, fall });
        let by_answer = tested.into_group_map_by(|it| (it.claim.row, it.claim.head));
        parallel::try_map(rows, |&row| {
            let mut answers = Vec::new();
            for answer in self.explanations[row].answers() {
                let tested = by_answer.get(&(row, answer.head())).map_or(&[][..], Vec::as_slice);
                answers.push(self.credit_answer(row, answer, tested)?);
            }
            Ok(Explanation::of_answers(answers, self.model.task()))
        })
    }

    fn claims_about(&self, row: usize) -> Vec<Claim> {
        let is_worth_testing = |contribution: f32| contribution.abs() >= PARAMS.min_credit;
        let answers = self.explanations[row].answers().iter();
        answers
            .flat_map(|answer| Claim::all_of(row, answer, self.model, is_worth_testing))
            .collect()
    }

    /// Rewrites one head's answer, given the tests of its words.
    fn credit_answer(
        &self,
        row: usize,
        answer: &Explanation,
        tested: &[Tested],
    ) -> Result<Explanation> {
        let model = self.model;
        let whole_atom = model.whole_atom();
        let mut code = with_whole(&answer.code(), tested, model.words().len(), whole_atom);

        if let Some(whole) = code.entries.iter_mut().find(|entry| entry.atom == whole_atom) {
            let direction = unit(model.codebook.direction_of(&code.unearned).insert_axis(Axis(0)));
            let location =
                model.codebook.method.locate(&self.views, row, code.head, direction.row(0))?;
            whole.location = location.map(Box::new);
        }

        let mut credited = model.explain_code(&code, answer.clone());
        if let Some(whole) = credited.concepts.iter_mut().find(|concept| concept.atom == whole_atom)
        {
            whole.most_like = model.codebook.nearest_pattern(&self.views, row, code.head);
        }
        Ok(credited)
    }
}
