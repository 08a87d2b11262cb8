//! Which encoder a model's embeddings come from.

use std::path::{Path, PathBuf};

use clip_embed::{Backend, DEFAULT_MODEL, Precision};
use serde::{Deserialize, Serialize};

/// Which encoder embeds the pictures and texts, and how it is run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EncoderConfig {
    /// A Hugging Face hub id, a folder, or the short name `siglip` or `siglip2`.
    pub model: String,
    /// A commit, branch or tag on the hub.
    pub revision: Option<String>,
    /// The number format in which the encoder computes.
    pub precision: Precision,
    /// The implementation that runs the encoder.
    pub backend: Backend,
}

impl Default for EncoderConfig {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.into(),
            revision: None,
            precision: Precision::Auto,
            backend: Backend::Auto,
        }
    }
}

impl EncoderConfig {
    /// Returns the encoder's folder, with a relative path resolved against `base`. Returns `None`
    /// if the encoder is named by a hub id or a short name.
    pub fn folder(&self, base: &Path) -> Option<PathBuf> {
        let folder = base.join(&self.model);
        let is_written_as_path =
            self.model.starts_with('.') || Path::new(&self.model).is_absolute();

        (is_written_as_path || folder.is_dir()).then_some(folder)
    }
}

/// The encoder that a model was trained with, and which must embed the pictures that it classifies.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EncoderIdentity {
    /// How to find and run the encoder.
    pub config: EncoderConfig,
    /// The checkpoint's fingerprint, by which a changed checkpoint is told from the original.
    pub fingerprint: String,
}
