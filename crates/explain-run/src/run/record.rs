//! A finished run, whether it was just made or read from its folder.

use std::collections::HashMap;
use std::sync::Arc;

use image_sets::{Edges, Picture, WHOLE};

use itertools::Itertools;

use super::Prepared;
use super::folds::FoldModel;
use crate::evaluation::{Outcome, counted};
use crate::marks::MarkAudit;
use explain_numeric::select;
use crate::{Config, Explanation, Metrics, Model, PatternExamples};

/// What follows the sentence of a name that no pattern has.
pub(super) const LOST: &str = " (lost: no pattern has its examples any more)";

/// A model, what it made of the test pictures, and the config that repeats it.
#[derive(Clone)]
pub struct Run {
    /// What the data is, in a sentence.
    pub description: String,
    pub config: Config,
    pub model: Arc<Model>,
    pub examples: PatternExamples,
    /// The models that explained the test pictures, if that was not `model`.
    pub folds: Vec<FoldModel>,
    pub metrics: Metrics,
    pub outcomes: Vec<Outcome>,
    /// Each training picture's name, label and box, if the run has kept them.
    pub training: Option<Vec<(String, usize, Edges)>>,
    /// The test pictures, and the training pictures that the views show.
    pub pictures: HashMap<String, Picture>,
}

pub(super) fn by_name(pictures: impl IntoIterator<Item = Picture>) -> HashMap<String, Picture> {
    pictures.into_iter().map(|picture| (picture.name().to_owned(), picture)).collect()
}

impl Run {
    /// What was measured.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The trained model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The explanation of the test picture at `index`.
    pub fn explanation(&self, index: usize) -> Option<Explanation> {
        Some(self.outcomes.get(index)?.why.clone())
    }

    /// A sentence for each of its fixes.
    pub fn fixes(&self) -> Vec<String> {
        let patterns = &self.model.concepts[self.model.first_pattern()..];
        let is_kept = |name: &str| {
            patterns.iter().any(|text| {
                text.starts_with(&format!("{} (a user", name.split_whitespace().join(" ")))
            })
        };
        let lost = self
            .config
            .seen
            .names
            .iter()
            .filter(|pattern| !is_kept(&pattern.name))
            .map(|pattern| format!("Names a pattern “{}”", pattern.name))
            .collect_vec();
        self.config
            .fixes_in_words()
            .into_iter()
            .map(|fix| if lost.contains(&fix) { fix + LOST } else { fix })
            .collect()
    }

    /// The outcomes that its measures are of.
    pub fn counted(&self) -> Vec<Outcome> {
        select(&self.outcomes, &counted(&self.outcomes, &self.config))
    }

    /// The model that gave one of this run's explanations, and its patterns' examples.
    pub fn source_of(&self, why: &Explanation) -> (&Model, &PatternExamples) {
        why.fold
            .and_then(|fold| self.folds.get(fold))
            .map_or((&self.model, &self.examples), |fold| (&fold.model, &fold.examples))
    }

    /// The box of each training picture, by its name.
    pub fn training_boxes(&self) -> impl Fn(&str) -> Edges + Sync {
        let boxes = HashMap::<_, _>::from_iter(
            self.training.iter().flatten().map(|(name, _, edges)| (name.as_str(), *edges)),
        );
        move |name| boxes.get(name).copied().unwrap_or(WHOLE)
    }

    /// Per concept, the test pictures whose codes hold it.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.model.concepts.len()];
        let concepts = self.outcomes.iter().flat_map(Outcome::shared_concepts);
        concepts.for_each(|concept| uses[concept.atom] += 1);
        uses
    }

    pub fn mark_audit<'a>(&'a self, prepared: &'a Prepared) -> MarkAudit<'a> {
        let Prepared { inputs, unprojected, .. } = prepared;
        let predictions = self.outcomes.iter().map(|outcome| outcome.prediction).collect();
        MarkAudit { inputs, unprojected, model: &self.model, predictions, context: &inputs.context }
    }
}
