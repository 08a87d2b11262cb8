//! The `[chosen]` section: what a run settled for itself, so that it repeats. It never overrules a key.

use clip_embed::{Precision, full_name};
use serde::{Deserialize, Serialize};

use crate::EncoderConfig;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chosen {
    /// The encoder that the revision and the precision belong to.
    pub model: String,
    pub revision: Option<String>,
    pub precision: Option<Precision>,
    pub l2: Option<f64>,
    /// A hash of the data and the settings that `l2` was chosen for.
    pub settings: String,
}

impl Chosen {
    /// `asked`, with what it leaves open settled as before. Two folders may hold one model, as after a move.
    pub(super) fn settle(&self, asked: EncoderConfig) -> EncoderConfig {
        let name =
            |model| std::path::Path::new(full_name(model)).file_name().map(ToOwned::to_owned);
        if name(&self.model) != name(&asked.model) {
            return asked;
        }
        let precision = self
            .precision
            .filter(|_| asked.precision == Precision::Auto && asked.backend == Default::default());
        let revision = asked.revision.or(self.revision.clone());
        EncoderConfig { revision, precision: precision.unwrap_or(asked.precision), ..asked }
    }
}
