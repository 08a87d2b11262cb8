//! The `[concepts]` section: the concepts in which predictions are explained.

use std::path::{Path, PathBuf};

use explain_model::MarkBox;
use serde::{Deserialize, Serialize};

/// The `[concepts]` section. Without `file` or `url`, concepts come from the general vocabulary.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConceptsConfig {
    /// A concept list, with a concept on each line or as JSON of the form `{class: [concepts]}`.
    pub file: Option<PathBuf>,
    /// The address from which to download such a list.
    pub url: Option<String>,
    /// The hash that the downloaded list must have.
    pub sha256: Option<String>,
    /// An array with an embedding of each concept, which spares running the text encoder.
    pub embeddings: Option<PathBuf>,
    /// JSON that lists the concepts which are relevant to each class. It only scores explanations.
    pub relevant: Option<PathBuf>,
    /// Concepts to leave out.
    pub exclude: Vec<String>,
    /// Concepts to add.
    pub add: Vec<String>,
    /// The list as a run read it. Runs write this key.
    pub copy: Option<ListCopy>,
    /// The data's columns that teach concepts, or `all` for every column of yes-or-no values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// A folder of example pictures that teach concepts, with a subfolder for each concept.
    pub examples: Option<PathBuf>,
    /// Whether explanations may use the taught concepts only.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_taught: bool,
    /// The concepts that are taught by training pictures, as in the inspector.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taught: Vec<TaughtConcept>,
}

impl ConceptsConfig {
    /// Returns the saved copy of the concept list, if it is a copy of `file`.
    pub fn copy_of(&self, file: &Path) -> Option<&ListCopy> {
        self.copy.as_ref().filter(|copy| copy.of == file)
    }

    /// Returns whether the concepts are to be picked from the general vocabulary.
    pub fn is_general(&self) -> bool {
        self.file.is_none() && self.url.is_none()
    }
}

/// A concept list as a run read it, so that the run can be repeated even if the file changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListCopy {
    /// The file that this is a copy of.
    pub of: PathBuf,
    /// The file's contents.
    pub text: String,
}

/// A concept that a user teaches by pointing at training pictures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaughtConcept {
    /// The concept's name.
    pub text: String,
    /// The pictures that show the concept.
    pub yes: Vec<String>,
    /// The pictures that do not show it.
    pub no: Vec<String>,
    /// Further pictures that show it, each with a box around it.
    pub boxes: Vec<MarkBox>,
}
