//! The `[chosen]` section: what a run decided by itself, so that a repeat decides the same.

use std::ffi::OsStr;
use std::path::Path;

use clip_embed::{Backend, Precision, full_name};
use explain_model::EncoderConfig;
use serde::{Deserialize, Serialize};

/// The `[chosen]` section, which runs write. It never overrules a key that the user has set.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chosen {
    /// The encoder that the revision and the precision were chosen for.
    pub model: String,
    /// The encoder's commit on the hub.
    pub revision: Option<String>,
    /// The precision in which the encoder ran.
    pub precision: Option<Precision>,
    /// The strength of the classifier's regularisation, as chosen by validation.
    pub l2: Option<f64>,
    /// A hash of the data and the settings that `l2` was chosen for.
    pub settings: String,
}

impl Chosen {
    /// Fills in the revision and the precision that `asked` leaves open, if it is the same encoder.
    pub(super) fn settle(&self, mut asked: EncoderConfig) -> EncoderConfig {
        if base_name(&self.model) != base_name(&asked.model) {
            return asked;
        }

        if asked.revision.is_none() {
            asked.revision = self.revision.clone();
        }

        // Another backend may lack the precision that the default one chose.
        if asked.precision == Precision::Auto && asked.backend == Backend::default() {
            asked.precision = self.precision.unwrap_or(Precision::Auto);
        }
        asked
    }
}

/// Returns the last part of an encoder's hub id or path, which stays when its folder is moved.
fn base_name(model: &str) -> Option<&OsStr> {
    Path::new(full_name(model)).file_name()
}
