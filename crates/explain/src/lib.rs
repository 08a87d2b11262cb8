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

mod dataset;

mod evaluation;
mod marks;

mod audit;

mod run;

mod views;

#[cfg(feature = "inspector")]
mod inspector;
mod reproduce;
#[cfg(feature = "inspector")]
mod service;
mod stages;
#[cfg(feature = "inspector")]
mod web;

pub use audit::{Audit, ClassSurroundings, DoubtedLabel, Surroundings};
pub use clip_embed::{Backend, Hub, Precision, Regions};
pub use config::{Config, MarkBox, TaughtConcept};
pub use context::{CacheUsage, Context, Event, Unit};
pub use dataset::{CachedEncoder, EmbeddedPictures, Listing, Needs, SkippedImage, SubjectChoice};
pub use error::{Error, Result, Unusable};
pub use evaluation::{
    AuditSummary, Baselines, ClassMetrics, ConceptAnchor, Coverage, Disagreement, Measures,
    MethodScore, Metrics, Provenance, RecallCheck, Review, Versus, Warnings,
};
pub use files::{printable, shell_word};
#[cfg(feature = "inspector")]
pub use inspector::Inspector;
pub use ip_omp::Rule;
pub use marks::{FoundMark, IgnoredMarkCheck, MarkSighting};
pub use model::{
    Cautions, ClassProbability, ConceptContribution, ConceptKind, ConceptQuality, EncoderConfig,
    Explanation, Model, PatternExamples,
};
pub use output::{Destination, OutputKind, check_output};
pub use reproduce::{RecoveryConfig, reproduce_accuracy, reproduce_recovery};
pub use run::{Edits, Evaluation, Predictor, Relabel, Run, Targets, TrainingData, review, run};
#[cfg(feature = "inspector")]
pub use service::{Service, ServiceOptions};
pub use stages::{code_arrays, read_texts, save_embeddings, save_regions};
pub use views::{Figures, Preview, check_codes, save_codes, save_table, write_table};
