//! Sums a run up in plain sentences, for the top of its report and for the terminal.
//!
//! Each function writes about one finding. One that returns `None` has nothing to say of the run.

mod accuracy;
mod audit;
mod comparisons;
mod concepts;
mod heads;
mod leakage;
mod params;

use explain_run::Metrics;

pub use self::accuracy::balanced;
use self::accuracy::{accuracy, each_label, labels, weakest};
use self::audit::audit;
pub use self::audit::{checks, fixes_that_worked, origins};
use self::comparisons::{baselines, majority, versus};
pub use self::concepts::{class_synonyms, subject, words};
use self::concepts::{corrected, earned, signs, taught};
pub use self::leakage::near;
use self::leakage::{leaks, testing};

/// Returns a paragraph for each finding, most important first.
pub fn verdict(metrics: &Metrics) -> Vec<String> {
    let paragraphs = [
        near(metrics),
        labels(metrics),
        Some(accuracy(metrics)),
        each_label(metrics),
        majority(metrics),
        leaks(metrics),
        testing(metrics),
        baselines(metrics),
        versus(metrics),
        subject(metrics),
        Some(words(metrics)),
        earned(metrics),
        class_synonyms(metrics),
        taught(metrics),
        signs(metrics),
        corrected(metrics),
        Some(balanced(metrics)),
        weakest(metrics),
        audit(metrics),
    ];
    paragraphs.into_iter().flatten().chain(fixes_that_worked(metrics)).collect()
}

/// Returns the paragraphs that say how far the accuracy can be trusted. They are meant to follow a
/// table of the baselines, so they mention those only if the model trails the linear probe.
pub fn trust(metrics: &Metrics) -> Vec<String> {
    let trails_probe = metrics.measures.baselines.trails_probe == Some(true);
    let baselines = if trails_probe { baselines(metrics) } else { None };

    let paragraphs = [
        labels(metrics),
        Some(accuracy(metrics)),
        each_label(metrics),
        majority(metrics),
        baselines,
        leaks(metrics),
        testing(metrics),
        earned(metrics),
        taught(metrics),
        signs(metrics),
        corrected(metrics),
    ];
    paragraphs.into_iter().flatten().collect()
}
