//! What a model made of a picture whose class is known.

use std::sync::Arc;

use crate::dataset::Examples;
use explain_numeric::share;
use crate::{ConceptContribution, Config, Context, Explanation, Model, Result};

#[derive(Clone)]
pub struct Outcome {
    pub why: Explanation,
    pub label: usize,
    pub prediction: usize,
    /// It shares this with the test pictures that may fail with it. A run that is opened knows none.
    pub group: usize,
    /// The model that explained it.
    pub model: Arc<Model>,
}

impl Outcome {
    pub fn new(why: Explanation, label: usize, model: &Arc<Model>) -> Self {
        let prediction =
            model.classes.iter().position(|class| *class == why.prediction).unwrap_or(0);
        let why = Explanation { label: Some(model.classes[label].clone()), ..why };
        Self { why, label, prediction, group: 0, model: model.clone() }
    }

    /// One for each picture of a split, as the encoder gave it.
    pub fn of_split(
        split: &Examples,
        model: &Arc<Model>,
        context: &Context,
    ) -> Result<Vec<Self>> {
        let explained =
            model.explain_signals(&split.signals, &split.names, context)?.into_iter().enumerate();
        Ok(explained
            .map(|(row, why)| Self {
                group: split.groups[row],
                ..Self::new(why, split.labels[row], model)
            })
            .collect())
    }

    pub fn is_right(&self) -> bool {
        self.label == self.prediction
    }

    /// Whether it rightly denies one of several labels, as most such answers do.
    pub fn is_plain_no(&self) -> bool {
        self.why.label_index.is_some() && self.is_right() && self.label.is_multiple_of(2)
    }

    pub fn concept(&self, atom: usize) -> Option<&ConceptContribution> {
        self.shared_concepts().find(|concept| concept.atom == atom)
    }

    /// Those that the run's own model has too, under the same numbers. A fold's patterns are its own.
    pub fn shared_concepts(&self) -> impl Iterator<Item = &ConceptContribution> {
        self.why
            .concepts
            .iter()
            .filter(|concept| self.why.fold.is_none() || concept.pattern.is_none())
    }
}

pub fn accuracy<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> f64 {
    share(outcomes.into_iter().map(Outcome::is_right))
}

/// The rows of the test pictures that the measures are of. A leaked one is not, unless all are or the split is `official`.
pub fn counted_rows(leaks: &[bool], official: bool) -> Vec<usize> {
    let keeps_all = official || !leaks.contains(&false);
    (0..leaks.len()).filter(|&row| keeps_all || !leaks[row]).collect()
}

pub fn counted(outcomes: &[Outcome], config: &Config) -> Vec<usize> {
    counted_rows(
        &Vec::from_iter(outcomes.iter().map(|outcome| outcome.why.leaked)),
        config.data.official().is_some(),
    )
}
