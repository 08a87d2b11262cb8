//! Measures, baselines, warnings, and the review of a concept list.

mod baselines;
mod concept_review;
mod contents;
mod corrections;
mod coverage;
mod measures;
mod metrics;
pub mod naming;
mod outcome;
mod per_class;
mod probe;
mod sightings;
mod versus;
pub mod warnings;

pub use self::baselines::zero_shot;
pub use self::baselines::{Baselines, MethodScore};
pub use self::concept_review::Review;

pub use self::contents::Contents;
pub use self::corrections::corrections;
pub use self::coverage::{Coverage, RecallCheck};
pub use self::measures::Measures;
pub use self::metrics::{AuditSummary, ConceptAnchor, Metrics, Provenance};
pub use self::outcome::{Outcome, accuracy, counted, counted_rows};
pub use self::per_class::ClassMetrics;
pub use self::per_class::per_class;
pub use self::probe::linear_probe;
pub use self::versus::{Disagreement, Versus};
pub use self::warnings::Warnings;
