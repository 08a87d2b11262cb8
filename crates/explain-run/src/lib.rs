#![doc = include_str!("../README.md")]

// Each module uses only those above it.
mod cache;
mod context;

mod config;
mod dataset;
mod origins;

mod evaluation;
mod marks;

mod audit;
mod run;

mod stages;
mod tables;

mod labelling;

pub use self::audit::{Audit, ClassSurroundings, DoubtedLabel, Surroundings};
pub use self::config::{Config, DataKind, TaughtConcept, parse_toml, read_toml};
pub use self::context::{CacheUsage, Context};
pub use self::dataset::{
    CachedEncoder, Dataset, EmbeddedPictures, Inputs, Listing, NameGroups, Needs, Plan, Relevance,
    SkippedImage, group_key,
};
pub use self::evaluation::{
    Answer, AuditSummary, Baselines, Check, CheckResult, ClassMetrics, ComparisonSplit,
    ConceptAnchor, Contents, Coverage, Disagreement, ExpertHelp, Measures, MethodScore, Metrics,
    Provenance, RecallCheck, Retest, Tally, Trial, Trials, Versus, Warnings, WordCheck,
};
pub use self::labelling::{
    Accuracy, Advice, Adviser, Answers, Collection, Found, LabelChange, LabelEntry, LabelTable,
    NextPicture, SplitName, write_next_pictures,
};
pub use self::marks::{FoundMark, IgnoredMarkCheck, MarkSighting};
pub use self::origins::{ClassCount, EmbeddingProbe, Origin, Reliance, TraitKind};
pub use self::run::{
    Change, ConceptAnswers, Edits, Evaluation, Hits, KeyExample, PREVIEWED_PER_CLASS, Predictor,
    PreparedRun, REPORT_FILE, Relabel, Retried, Review, Run, Scrutiny, SignValues, Targets,
    TrainingData, TrainingPicture, TriedKey, TriedLead, fit, review, run,
};
pub use self::stages::{read_texts, save_embeddings, save_regions};
pub use self::tables::{check_codes, save_codes, save_table, write_table};
