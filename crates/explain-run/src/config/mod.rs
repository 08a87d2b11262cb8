//! What the user asked for: the config file's keys, and how they are read and checked.

mod builtin;
mod check;
mod chosen;
mod concepts;
mod data;
mod data_check;
mod fixes;
mod keys;
mod load;
mod migration;
mod overrides;
mod parsing;
mod saved_run;

pub use self::builtin::VOCABULARY;
pub use self::chosen::Chosen;
pub use self::concepts::{ConceptsConfig, ListCopy, TaughtConcept};
pub use self::data::{DataConfig, DataKind};
pub use self::keys::Config;
pub use self::parsing::{parse_toml, read_toml};
pub use self::saved_run::{
    CONFIG_FILE, EXPLANATIONS_FILE, LIST_COPY_FILE, METRICS_FILE, SavedRun, TRAINING_FILE,
};
