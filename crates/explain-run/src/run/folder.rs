//! The files of a run's folder.

use std::path::Path;

use explain_base::files::read_text;
use explain_base::{Error, Result};
use explain_model::{EXAMPLES_FILE, MODEL_FILE, Model};
use serde::de::DeserializeOwned;

use crate::config::{EXPLANATIONS_FILE, METRICS_FILE, TRAINING_FILE};
use crate::evaluation::Metrics;

/// The version of the folder's format, which `metrics.json` records. Earlier formats record none.
pub(super) const FORMAT_VERSION: u32 = 2;

/// The name of the report in a run's folder.
pub const REPORT_FILE: &str = "report.html";
/// With several labels, this has a line for each test picture and label.
pub(super) const DECISIONS_FILE: &str = "decisions.jsonl";
/// In a cross-validation, this has each fold's model.
pub(super) const FOLDS_FILE: &str = "folds.json";

/// The files that must be as the run wrote them. The config is not among them, since a user may
/// edit it. Nor is the report, which only people read.
pub(super) const RESULT_FILES: [&str; 7] = [
    MODEL_FILE,
    DECISIONS_FILE,
    METRICS_FILE,
    EXPLANATIONS_FILE,
    EXAMPLES_FILE,
    TRAINING_FILE,
    FOLDS_FILE,
];

/// The file that has a line for each head's answer about each test picture.
pub(super) fn answers_file(model: &Model) -> &'static str {
    if model.task().is_multi_label() { DECISIONS_FILE } else { EXPLANATIONS_FILE }
}

pub(super) fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("it is damaged or from another run ({cause}); make the run again"))
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| damaged(path, cause))
}

pub(super) fn read_metrics(folder: &Path) -> Result<Metrics> {
    let path = folder.join(METRICS_FILE);
    let metrics: Metrics = read_json(&path)?;

    let version = metrics.provenance.format_version;
    if version > FORMAT_VERSION {
        let problem = format!(
            "it has format version {version}, newer than this program's {FORMAT_VERSION}; upgrade \
             explain"
        );
        return Err(Error::file(&path, problem));
    }
    if metrics.provenance.test_images == 0 {
        return Err(damaged(&path, "it counts no picture"));
    }
    Ok(metrics)
}
