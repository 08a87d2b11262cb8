//! A run's pictures, as its model saw them.

use std::sync::Arc;

use concept_dict::ConceptDictionary;
use explain_base::Result;
use explain_model::{ConceptQuality, Prepared, prepare};

use crate::config::{Config, TaughtConcept};
use crate::context::Context;
use crate::dataset::{Dataset, Inputs, lesson_of};

/// What an audit, a fix and the baselines need beside the run itself. A run's folder does not hold
/// it, so it is made again from the cache when a run is opened.
pub struct PreparedRun {
    pub(super) inputs: Inputs,
    pub(super) prepared: Prepared,
    /// The model's words with their embeddings, if the model was fitted just now.
    pub(super) dictionary: Option<Arc<ConceptDictionary>>,
}

impl PreparedRun {
    /// Loads and prepares a config's pictures, and trains nothing.
    pub(super) fn new(config: &Config, context: &Context) -> Result<Self> {
        let inputs = Inputs::load(config, context)?;
        let prepared = prepare(&inputs.dataset.train, &inputs.recipe, context)?;
        Ok(Self { inputs, prepared, dictionary: None })
    }

    /// The run's pictures and their classes, after its fixes.
    #[expect(clippy::misnamed_getters, reason = "a caller must never see the unfixed dataset")]
    pub fn dataset(&self) -> &Dataset {
        &self.inputs.fixed
    }

    /// The box that the model saw of the training picture in this row.
    pub fn training_box(&self, row: usize) -> image_sets::Edges {
        self.prepared.examples().signals.edges(row)
    }

    /// Learns one concept from the training pictures. It returns how well the concept is
    /// recognised, and the rows of the `count` unanswered pictures that are best judged next.
    pub fn try_teaching(
        &self,
        concept: &TaughtConcept,
        count: usize,
    ) -> Result<(ConceptQuality, Vec<usize>)> {
        self.prepared.try_lesson(&lesson_of(concept), &self.inputs.recipe, count)
    }
}
