#![doc = include_str!("../README.md")]

mod arrays;
mod baselines;
mod classifier;
mod coding;
mod config;
mod context;
mod embedder;
mod error;
mod explanation;
mod inputs;
mod metrics;
mod model;
mod pipeline;
mod predict;
mod reproduce;
mod run_folder;
mod sampling;
mod store;
mod study;
mod views;

pub use arrays::{code_arrays, read_texts, save_embeddings};
pub use clip_embed::{Backend, Hub, Precision};
pub use config::{Config, EncoderConfig, Rule};
pub use context::{Context, Event, Unit};
pub use embedder::Embedder;
pub use error::Error;
pub use explanation::{ConceptContribution, Explanation};
pub use metrics::{ConceptAnchor, MethodScore, Metrics};
pub use model::Model;
pub use pipeline::{Run, run};
pub use predict::Predictor;
pub use reproduce::{RecoveryConfig, reproduce_accuracy, reproduce_recovery};
pub use store::check_writable;
pub use views::{Figures, printable};
