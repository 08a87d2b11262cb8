//! Says what the quick audit found in the training data, and whether the user's fixes worked.

use explain_base::files::some_of;
use explain_run::{Check, CheckResult, Metrics, Origin};
use itertools::Itertools;

use super::params::PARAMS;

/// Warns of each class that can be told by its source. These paragraphs stand above the accuracy,
/// since they decide what it is worth.
pub fn origins(metrics: &Metrics) -> Vec<String> {
    let found = metrics.audit.iter().flat_map(|audit| &audit.origins);
    let by_class = Origin::by_class(found.filter(|origin| origin.is_urgent()));

    let describe = |origins: &Vec<&Origin>| {
        let first = origins[0];
        let mut sentences = vec![first.headline(), first.evidence(), first.meaning()];
        let others = origins[1..].iter().map(|origin| origin.name.clone()).collect_vec();
        if !others.is_empty() {
            sentences.push(format!("The class can also be told by {}.", some_of(&others)));
        }
        sentences.join(" ")
    };

    let mut paragraphs = by_class.iter().take(PARAMS.max_origins).map(describe).collect_vec();
    let rest = by_class.iter().skip(PARAMS.max_origins).map(|it| format!("“{}”", it[0].class));
    let rest = rest.collect_vec();
    if !rest.is_empty() {
        paragraphs.push(format!("The audit has such findings for {} too.", some_of(&rest)));
    }
    paragraphs
}

/// Says of each fix that worked how that is known. One that did not work is a warning of the run.
pub fn fixes_that_worked(metrics: &Metrics) -> Vec<String> {
    let passed = metrics.retests.iter().filter(|retest| retest.worked == Some(true));
    passed.map(|retest| format!("The fix worked, and {}.", retest.finding)).collect()
}

/// Returns the quick audit's checks, or else a sentence that says why the run lists none.
pub fn checks(metrics: &Metrics) -> Result<&[Check], &'static str> {
    match &metrics.audit {
        Some(audit) if !audit.checks.is_empty() => Ok(&audit.checks),
        Some(_) => Err("This run did not record which checks it made for shortcuts. The command \
                        “explain audit” makes them all."),
        None => Err("Shortcuts, wrong labels and copies were not checked, because the setting \
                     report.baselines is off. The command “explain audit” checks for them."),
    }
}

/// Names the audit's checks by their result.
pub(super) fn audit(metrics: &Metrics) -> Option<String> {
    // An evaluation has no training data to audit.
    if metrics.provenance.is_evaluation {
        return None;
    }
    let checks = match checks(metrics) {
        Ok(checks) => checks,
        Err(cause) => return Some(cause.into()),
    };

    let mut sentences = vec!["A quick audit checked the training data.".to_owned()];
    for (result, start) in [
        (CheckResult::Found, "It found something to look at in"),
        (CheckResult::NotFound, "It found nothing in"),
        (CheckResult::NotChecked, "It did not check, or could not rule out"),
    ] {
        let names = checks.iter().filter(|it| it.result == result).map(|it| &it.name).join(", ");
        if !names.is_empty() {
            sentences.push(format!("{start}: {names}."));
        }
    }
    sentences.push("The command “explain audit” looks further.".into());
    Some(sentences.join(" "))
}
