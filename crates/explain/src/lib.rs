#![doc = include_str!("../README.md")]
// Some of the lower layers serve only the inspector.
#![cfg_attr(not(feature = "inspector"), allow(dead_code, unused_imports))]

// Each group of modules uses only those above it.
mod error;

mod cache;
mod files;
mod numeric;

mod context;
mod output;

mod model;

mod config;

mod gather;

mod judge;

mod audit;
mod views;

mod run;

#[cfg(feature = "inspector")]
mod inspector;
mod reproduce;
#[cfg(feature = "inspector")]
mod service;
mod stages;
#[cfg(feature = "inspector")]
mod web;

pub use audit::{Audit, DoubtedLabel, FoundMark, IgnoredMarkCheck, MarkSighting};
pub use clip_embed::{Backend, Hub, Precision};
pub use config::Config;
pub use context::{CacheUsage, Context, Event, Unit};
pub use error::{Error, Unusable};
pub use files::text::{printable, shell_word};
pub use gather::{
    CachedEncoder, CachedEncoder as Embedder, EmbeddedPictures, Listing, SkippedImage,
};
#[cfg(feature = "inspector")]
pub use inspector::Inspector;
pub use ip_omp::Rule;
pub use judge::{
    AuditSummary, ClassMetrics, ConceptAnchor, Disagreement, HeldBack, MethodScore, Metrics,
    Review, Versus,
};
pub use model::{
    ClassProbability, ConceptContribution, ConceptKind, EncoderConfig, Explanation, Model,
};
pub use output::{OutputKind, check_output, check_writable};
pub use reproduce::{RecoveryConfig, reproduce_accuracy, reproduce_recovery};
pub use run::{Edits, Evaluation, MarkBox, Predictor, Relabel, Run, run};
#[cfg(feature = "inspector")]
pub use service::{Service, ServiceOptions};
pub use stages::{code_arrays, read_texts, save_embeddings, save_regions};
pub use views::{Figures, save_table, write_table};
