//! How much a model leans on a mark: what happens when it is pasted on other classes' test pictures.

use crate::config::IgnoredMark;
use crate::gather::{Examples, Pasted, Trials};
use crate::judge::Predictions;
use crate::numeric::averages::share;
use crate::{Context, Error, Model, Unusable};

const HOSTS: usize = 16;

pub(super) struct Experiment<'a> {
    pub trials: Trials<'a>,
    pub test: &'a Examples,
    pub model: &'a Model,
    pub predictions: &'a Predictions,
    pub context: &'a Context,
}

impl Experiment<'_> {
    /// The share that is then taken for the mark's class, with the pasted pictures. Nothing, if it cannot be pasted.
    pub(super) fn leaning(
        &self,
        IgnoredMark { class, places, .. }: &IgnoredMark,
    ) -> Result<Option<(f64, Pasted)>, Error> {
        let is_other = |&row: &usize| {
            let outcome = &self.predictions.outcomes[row];
            [outcome.label, outcome.prediction].iter().all(|&own| self.model.classes[own] != *class)
        };
        let pasted = match self.trials.paste(
            places,
            self.test,
            (0..self.test.labels.len()).filter(is_other).collect(),
            HOSTS,
        ) {
            Err(Error::Unusable(Unusable::MarkIsGone | Unusable::MarkIsEverywhere)) => {
                return Ok(None);
            }
            other => other?,
        };
        let explanations = self.model.explain_pictures(
            pasted.embeddings.view(),
            Some(&pasted.regions),
            self.context,
        )?;
        Ok(Some((share(explanations.iter().map(|why| why.prediction == *class)), pasted)))
    }
}
