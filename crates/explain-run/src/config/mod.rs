//! What the user asked for, checked once.

mod builtin;
mod check;
mod chosen;
mod fixes;
mod keys;
mod load;
mod migration;
mod saved_run;

pub use self::builtin::VOCABULARY;
pub use self::chosen::Chosen;
pub use self::fixes::{IgnoredMark, MarkLocation};
pub use self::fixes::{MarkBox, TaughtConcept};
pub use self::keys::Config;
pub use self::keys::{ConceptsConfig, DataConfig, DataKind, ListCopy};
pub use self::load::{parse_toml, read_toml};
pub use self::saved_run::{
    CONFIG_FILE, EXPLANATIONS_FILE, LIST_COPY_FILE, METRICS_FILE, SavedRun,
};
