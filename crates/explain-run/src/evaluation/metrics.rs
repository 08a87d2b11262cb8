//! The contents of `metrics.json`: a run's measures, its warnings, its audit and its provenance.

use std::collections::BTreeMap;

use explain_model::{Screening, SubjectChoice};
use serde::{Deserialize, Serialize};

use super::{AuditSummary, Contents, Measures, Retest, Warnings};

/// The contents of `metrics.json`.
///
/// In the file, the fields of `measures`, `warnings` and `provenance` all stand at the top level.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Metrics {
    /// How well the model does on the test pictures.
    #[serde(flatten)]
    pub measures: Measures,
    /// What a reader of those measures should be warned of.
    #[serde(flatten)]
    pub warnings: Warnings,
    /// What the quick audit found, unless it was skipped.
    pub audit: Option<AuditSummary>,
    /// Whether the model has stopped leaning on each mark and trait that it is meant to ignore.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retests: Vec<Retest>,
    /// What the run was made from.
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// What a run was made from, and how.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The version of the run folder's format. Older runs saved none, and are read as version 0.
    pub format_version: u32,
    /// The number of pictures that the model was trained on.
    pub train_images: usize,
    /// The number of pictures that it was tested on.
    pub test_images: usize,
    /// The number of folds, if the pictures were tested by cross-validation.
    pub folds: Option<usize>,
    /// Where the pictures' groups came from, such as "the column patient". Near-copies are grouped
    /// in any case.
    pub grouped_by: Option<String>,
    /// Whether the run drew its own test split, because the data has none.
    pub drew_split: bool,
    /// The time that each stage took, by the stage's name.
    pub seconds: BTreeMap<String, f64>,
    /// The model's [hash](explain_model::Model::hash).
    pub model_hash: Option<String>,
    /// If the user named no method and the best one was not possible, a message that says why.
    pub fallback: Option<String>,
    /// Whether the pictures were cropped to a subject, and why or why not.
    pub subject: Option<SubjectChoice>,
    /// Which words were set aside in training, and why. Only the seen method has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screening: Option<Screening>,
    /// Whether the words' credit was estimated from the regions, and not measured by painting.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub credit_is_estimated: bool,
    /// Whether this run only tested a model that had been trained before.
    pub is_evaluation: bool,
    /// Whether the run's fixes came from a config or a command, which can give them again.
    pub fixes_were_given: bool,
    /// Hashes of the pictures, by which a later change to them is noticed.
    pub contents: Option<Contents>,
    /// A hash of the settings that decided the split. A repeat with the same ones reuses the split.
    pub split_settings: Option<String>,
    /// The folder that the run was saved in, so that its paths can be followed after a move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_in: Option<String>,
    /// The folder that its config was saved in, if the run has been repeated in place since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_saved_in: Option<String>,
    /// The training pictures that shaped each concept and each pattern. It is empty if the method
    /// neither anchors concepts nor learns patterns.
    pub anchors: Vec<ConceptAnchor>,
}

/// How anchoring changed a concept. Anchoring moves a concept's embedding from that of its text
/// toward those of the training pictures that match it best.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConceptAnchor {
    /// The concept's text.
    pub text: String,
    /// The angle by which the embedding moved.
    pub degrees: f32,
    /// The training pictures that it moved toward, best match first.
    pub images: Vec<String>,
}
