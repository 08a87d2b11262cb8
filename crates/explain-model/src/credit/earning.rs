//! Tests the words of some explanations, and rewrites those with the credit that was earned.

use clip_embed::Regions;
use explain_base::{Progress, Result, Unusable};
use explain_numeric::{parallel, unit};
use image_sets::Fill;
use itertools::Itertools;
use ndarray::{ArrayView2, Axis};

use super::claim::Claim;
use super::estimate::estimated_falls;
use super::painting::{Originals, measured_falls};
use super::params::PARAMS;
use super::sharing::{Tested, with_whole};
use crate::explaining::Detail;
use crate::explanation::Explanation;
use crate::focus::Views;
use crate::model::Model;
use crate::signals::{RegionSource, Signals};

impl Model {
    /// Explains embeddings, one per row, and names each by its row's number.
    ///
    /// A model that [sees](Self::sees) needs each picture's `regions` too. A model that crops
    /// pictures to their subject cannot take embeddings at all.
    pub fn explain(
        &self,
        embeddings: ArrayView2<f32>,
        regions: Option<Vec<Regions>>,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        if self.preprocessing.subject.is_some() {
            return Err(Unusable::NeedsPictures.into());
        }
        if let Some(regions) = &regions
            && regions.len() != embeddings.nrows()
        {
            return Err(Unusable::Shape((regions.len(), self.dimensions())).into());
        }

        let mut signals = Signals::checked(embeddings, self.dimensions())?;
        signals.regions = regions.map(|all| RegionSource::new(move |row| Ok(all[row].clone())));

        let names = Vec::from_iter((0..embeddings.nrows()).map(|row| row.to_string()));
        let explanations = self.explain_signals(&signals, &names, Detail::Full, progress)?;
        self.with_earned_credit(explanations, &signals, None, progress)
    }

    /// Leaves each word only the credit that it earns, if the model [tests](Self::tests_words) its
    /// words. The explanations must be the [full](Detail::Full) ones of these `cropped` signals.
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

        let views = self
            .preprocessing
            .views(&self.preprocessing.project(cropped.clone()), self.heads.len())?;
        let test = WordTest {
            model: self,
            explanations: &explanations,
            cropped,
            views,
            originals,
            progress,
        };

        let mut credited = Vec::new();
        for rows in &(0..explanations.len()).chunks(PARAMS.pictures_at_once) {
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
        Ok(model.explain_code(&code, answer.clone()))
    }
}
