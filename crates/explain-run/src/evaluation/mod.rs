//! Testing a model gives a list of trials. Every measure here is a function of that list.

mod audit_summary;
mod baselines;
mod comparison;
mod contents;
mod corrections;
mod coverage;
mod measures;
mod metrics;
pub(crate) mod naming;
mod per_class;
mod probe;
mod tally;
mod trial;
mod trials;
mod versus;
pub(crate) mod warnings;
mod word_check;

pub use self::audit_summary::{AuditSummary, Check, CheckResult, Retest};
pub use self::baselines::{Baselines, MethodScore};
pub use self::comparison::ComparisonSplit;
pub use self::contents::Contents;
pub use self::corrections::ExpertHelp;
pub use self::coverage::{Coverage, RecallCheck};
pub use self::measures::Measures;
pub use self::metrics::{ConceptAnchor, Metrics, Provenance};
pub use self::per_class::ClassMetrics;
pub(crate) use self::per_class::per_class;
pub use self::tally::Tally;
pub use self::trial::{Answer, Trial};
pub(crate) use self::trial::{accuracy, test};
pub use self::trials::Trials;
pub use self::versus::{Disagreement, Versus};
pub use self::warnings::Warnings;
pub use self::word_check::WordCheck;
pub(crate) use self::word_check::check_sample;
