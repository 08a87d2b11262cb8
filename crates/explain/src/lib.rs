#![doc = include_str!("../README.md")]

// Each module uses only those above it.
mod summary;

mod run;

mod evaluation;

pub use clip_embed::{Backend, Hub, Precision, Regions};
pub use explain_base::files::{printable, shell_word};
pub use explain_base::output::{Destination, OutputKind, check_output};
pub use explain_base::{Error, Event, Result, Unit, Unusable};
pub use explain_model::{
    Cautions, ClassProbability, ClassSynonym, ConceptContribution, ConceptKind, ConceptQuality,
    Consultation, EncoderConfig, Explanation, MarkBox, Model, PatternExamples, Question, Reply,
    Screening, Sign, SignQuality, SubjectChoice, Suggestion, Task, Topic, Unearned, code_arrays,
};
pub use explain_reproduce::{RecoveryConfig, reproduce_accuracy, reproduce_recovery};
pub use explain_run::{
    Audit, AuditSummary, Baselines, CacheUsage, CachedEncoder, Check, CheckResult, ClassCount,
    ClassMetrics, ClassSurroundings, ConceptAnchor, ConceptAnswers, Config, Context, Coverage,
    Disagreement, DoubtedLabel, Edits, EmbeddedPictures, EmbeddingProbe, ExpertHelp, FoundMark,
    IgnoredMarkCheck, Listing, MarkSighting, Measures, MethodScore, Metrics, NameGroups, Needs,
    Origin, Predictor, Provenance, RecallCheck, Relabel, Reliance, Retest, Review, Scrutiny,
    SignValues, SkippedImage, Surroundings, Targets, TaughtConcept, TrainingData, TraitKind,
    Versus, Warnings, WordCheck, check_codes, fit, group_key, read_texts, review, save_codes,
    save_embeddings, save_regions, save_table, write_table,
};
pub use explain_web::{Figures, IdentificationKey, Preview, to_svg};
#[cfg(feature = "inspector")]
pub use explain_web::{Inspector, Labeller, LabellerOptions, Service, ServiceOptions};
pub use ip_omp::Rule;

pub use self::evaluation::Evaluation;
pub use self::run::{Run, run};
