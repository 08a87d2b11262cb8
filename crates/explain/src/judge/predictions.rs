//! A model's predictions on named pictures, from which each one's explanation follows.

use super::outcome::Outcome;
use crate::model::Novelty;
use crate::{Explanation, Model};

/// Each list has an entry per picture.
#[derive(Clone, Default)]
pub(crate) struct Predictions {
    pub names: Vec<String>,
    pub outcomes: Vec<Outcome>,
    pub novelty: Vec<Novelty>,
}

impl Predictions {
    pub(crate) fn explanation(&self, model: &Model, index: usize) -> Option<Explanation> {
        let Outcome { code, label, .. } = self.outcomes.get(index)?;
        let why = model.explain_code(code, self.names[index].clone(), Some(*label));
        Some(self.novelty[index].add_to(why))
    }

    /// Per concept, the pictures whose codes hold it.
    pub(crate) fn uses(&self, model: &Model) -> Vec<usize> {
        let mut uses = vec![0; model.concepts.len()];
        let entries = self.outcomes.iter().flat_map(|outcome| &outcome.code.entries);
        entries.for_each(|entry| uses[entry.atom] += 1);
        uses
    }
}
