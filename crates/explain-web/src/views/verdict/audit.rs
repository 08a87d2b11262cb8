//! Says what the quick audit found in the training data.

use explain_run::{AuditSummary, Metrics};

/// Gives the gist of the audit of the training data.
pub(super) fn audit(metrics: &Metrics) -> Option<String> {
    let Some(found) = &metrics.audit else {
        // An evaluation has no training data to audit.
        let skipped = "Shortcuts, wrong labels and copies were not checked, because the setting \
                       report.baselines is off. The command “explain audit” checks for \
                       them.";
        return (!metrics.provenance.is_evaluation).then(|| skipped.into());
    };

    let mut sentences = vec![
        format!("A quick audit of the training data {}.", shortcuts(found)),
        doubted_labels(found.doubted_labels),
    ];
    sentences.extend(found.crossing_copies.map(crossing_copies));
    for (kind, cause) in &found.not_checked {
        sentences.push(format!("Not checked for {kind}: {cause}."));
    }

    sentences.push("The command “explain audit” shows the findings.".into());
    Some(sentences.join(" "))
}

/// Describes the audit's search for shortcuts, as the end of a sentence.
fn shortcuts(found: &AuditSummary) -> String {
    match found.marked_classes.as_deref() {
        None => "could not look for shortcuts, such as a watermark on one class".into(),
        Some([]) => "found no clear sign of a shortcut, such as a watermark on one class".into(),
        Some(classes) => format!(
            "found a possible shortcut in “{}”: a mark, such as a watermark, that the pictures of \
             other classes lack",
            classes.join("”, “")
        ),
    }
}

fn doubted_labels(count: usize) -> String {
    if count == 0 {
        return "The audit found no training label that looks wrong.".into();
    }
    format!(
        "The audit found that {count} of the training labels may be wrong, because a classifier \
         that was trained on the other pictures disagrees with them."
    )
}

/// Describes the groups of near-copies that leak into the test set, or that have several classes.
fn crossing_copies(count: usize) -> String {
    let found = match count {
        0 => "no nearly identical pictures that are".into(),
        1 => "one set of nearly identical pictures that is".into(),
        _ => format!("{count} sets of nearly identical pictures that are"),
    };
    format!("The audit found {found} split between training and testing, or between two classes.")
}
