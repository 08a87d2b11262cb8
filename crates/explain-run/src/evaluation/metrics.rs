//! `metrics.json`: a run's measures, where they came from, its warnings and its audit.

use std::collections::BTreeMap;

use super::{Contents, Measures, Warnings};
use crate::SubjectChoice;
use serde::{Deserialize, Serialize};

/// The contents of `metrics.json`, in which the fields of the first three parts stand side by side.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Metrics {
    /// How the model does on the test pictures.
    #[serde(flatten)]
    pub measures: Measures,
    /// What a reader of those should be told.
    #[serde(flatten)]
    pub warnings: Warnings,
    /// What a quick audit found.
    pub audit: Option<AuditSummary>,
    /// What the run was made from.
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// What a run was made from, and how.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The pictures that the model learned from.
    pub train_images: usize,
    /// The pictures that it was judged on.
    pub test_images: usize,
    /// The folds, if every picture was tested by cross-validation.
    pub folds: Option<usize>,
    /// What the pictures were grouped by, beside their copies.
    pub grouped_by: Option<String>,
    /// Whether the run drew its test pictures itself.
    pub drew_split: bool,
    /// The time that each stage took.
    pub seconds: BTreeMap<String, f64>,
    /// The model's [hash](crate::Model::hash).
    pub model_hash: Option<String>,
    /// Why the run's method is not the best one, if the user named none.
    pub fallback: Option<String>,
    /// What the pictures were cropped to.
    pub subject: Option<SubjectChoice>,
    /// Whether a model that was trained before was only judged here.
    pub is_evaluation: bool,
    /// Whether its fixes came from a config or a command that can give them again.
    pub fixes_were_given: bool,
    pub contents: Option<Contents>,
    pub split_settings: Option<String>,
    /// Where the run was saved, so that its paths can be followed after a move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_in: Option<String>,
    /// Where its config was, if it was repeated in its own folder since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_saved_in: Option<String>,
    /// What anchoring did to each concept, and each pattern's examples. Empty when there are neither.
    pub anchors: Vec<ConceptAnchor>,
}

/// The gist of an audit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuditSummary {
    /// The classes with a strong candidate for a mark, if the run has regions to look in.
    pub marked_classes: Option<Vec<String>>,
    /// The training pictures whose held-out prediction is not their label.
    pub doubted_labels: usize,
    /// The groups of near-copies across splits or classes, if they were looked for.
    pub crossing_copies: Option<usize>,
    /// As [`Audit::not_checked`](crate::Audit::not_checked).
    #[serde(default)]
    pub not_checked: BTreeMap<String, String>,
}

/// What a concept's word has come to mean.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConceptAnchor {
    /// The concept.
    pub text: String,
    /// The angle by which anchoring moved it from its text.
    pub degrees: f32,
    /// The training pictures that it moved toward, best match first.
    pub images: Vec<String>,
}
