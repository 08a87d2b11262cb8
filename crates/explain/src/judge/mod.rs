//! Measures, baselines, and the review of a concept list.

pub(crate) mod baselines;
pub(crate) mod cautions;
mod contents;
mod holding_back;
mod metrics;
pub(crate) mod naming;
mod outcome;
mod per_class;
mod predictions;
pub(crate) mod probe;
mod review;
mod sightings;
mod versus;

pub(crate) use self::contents::Contents;
pub use self::holding_back::HeldBack;
pub use self::metrics::{AuditSummary, ConceptAnchor, MethodScore, Metrics};
pub(crate) use self::outcome::{Outcome, accuracy, accuracy_of, mean_concepts, outcomes};
pub use self::per_class::ClassMetrics;
pub(crate) use self::predictions::Predictions;
pub use self::review::Review;
pub(crate) use self::review::{matches_search, shown_concepts};
pub use self::versus::{Disagreement, Versus};
