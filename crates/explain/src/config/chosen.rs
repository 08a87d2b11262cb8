//! The `[chosen]` section: what a run chose for itself, and for which settings.

use clip_embed::{Precision, full_name};
use serde::{Deserialize, Serialize};

/// A key that still has the value given here is a choice, and not a user's wish.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Chosen {
    /// The encoder that the revision and the precision belong to.
    pub model: String,
    pub revision: Option<String>,
    pub precision: Option<Precision>,
    pub l2: Option<f64>,
    /// A hash of the settings that `l2` suits.
    pub settings: String,
}

impl Chosen {
    /// Two folders may hold one model, as after a move.
    pub(super) fn is_for(&self, model: &str) -> bool {
        let name =
            |model| std::path::Path::new(full_name(model)).file_name().map(ToOwned::to_owned);
        name(&self.model) == name(model)
    }
}
