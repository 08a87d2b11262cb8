//! Which encoder a model's embeddings come from.

use std::path::{Path, PathBuf};

use clip_embed::{Backend, DEFAULT_MODEL, Precision};
use serde::{Deserialize, Serialize};

/// Which model embeds, and how.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EncoderConfig {
    /// A hub id, a folder, or the short name `siglip` or `siglip2`.
    pub model: String,
    /// A commit, branch or tag on the hub.
    pub revision: Option<String>,
    /// The arithmetic.
    pub precision: Precision,
    /// The implementation.
    pub backend: Backend,
}

impl Default for EncoderConfig {
    fn default() -> Self {
        let (revision, precision, backend) = (None, Precision::Auto, Backend::Auto);
        Self { model: DEFAULT_MODEL.into(), revision, precision, backend }
    }
}

impl EncoderConfig {
    /// The model's folder, unless it is named by a hub id.
    pub fn folder(&self, base: &Path) -> Option<PathBuf> {
        let folder = base.join(&self.model);
        let is_path = self.model.starts_with('.') || Path::new(&self.model).is_absolute();
        (is_path || folder.is_dir()).then_some(folder)
    }
}

/// The encoder that a model was trained with.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EncoderIdentity {
    pub config: EncoderConfig,
    pub fingerprint: String,
}
