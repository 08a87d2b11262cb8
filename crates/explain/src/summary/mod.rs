//! Sums a run up as text for a terminal.
//!
//! The sentences that judge the run come from [`explain_web::verdict`], so that the terminal and
//! the report always agree. This module orders them, and adds the tables.

mod classes;
mod evaluation;
mod layout;
mod training;

use explain_run::Run;

/// Returns the summary of a run that trained a model, or of one that only tested a model.
pub(crate) fn summary(run: &Run) -> String {
    if run.metrics.provenance.is_evaluation {
        evaluation::summary(run)
    } else {
        training::summary(run)
    }
}
