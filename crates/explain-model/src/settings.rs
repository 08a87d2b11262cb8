//! What can be chosen about training.

use std::path::PathBuf;

use ip_omp::{Pursuit, Rule};
use serde::{Deserialize, Serialize};

/// Everything but the data that decides a model.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Settings {
    pub seed: u64,
    pub coding: CodingSettings,
    pub grounding: GroundingSettings,
    pub seen: SeenSettings,
    pub classifier: ClassifierSettings,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct CodingSettings {
    pub rule: Rule,
    pub sparsity: usize,
    pub tolerance: Option<f64>,
}

impl CodingSettings {
    pub fn pursuit(self) -> Pursuit {
        self.rule.pursuit(self.sparsity, self.tolerance)
    }
}

impl Default for CodingSettings {
    fn default() -> Self {
        Self { rule: Rule::IpOmp, sparsity: 10, tolerance: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SeenSettings {
    /// `auto`, `whole`, or words with commas between them.
    pub subject: String,
    /// The file of a calibration, in place of the shipped one.
    pub calibration: Option<PathBuf>,
    /// In place of the calibration's.
    pub threshold: Option<f64>,
    /// How many of a code's entries are kept for patterns.
    pub patterns: usize,
    pub patterns_per_class: usize,
    /// How far a word moves toward the pictures in which it is seen.
    pub anchor: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<PatternName>,
}

impl Default for SeenSettings {
    fn default() -> Self {
        let (calibration, threshold, names) = Default::default();
        Self {
            subject: "auto".into(),
            calibration,
            threshold,
            patterns: 3,
            patterns_per_class: 6,
            anchor: 4.0,
            names,
        }
    }
}

/// A user's name for a pattern. It goes by examples, since other settings give other numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PatternName {
    pub name: String,
    pub examples: Vec<String>,
}

/// The grounded method's steps. `false` or 0 takes one away.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroundingSettings {
    pub centre: bool,
    pub non_negative: bool,
    pub anchor: f64,
    pub gate: f64,
    pub prior: f64,
    pub tie: f64,
}

impl Default for GroundingSettings {
    fn default() -> Self {
        Self { centre: true, non_negative: true, anchor: 3.0, gate: 1.5, prior: 0.6, tie: 16.0 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Solver {
    #[default]
    Sparse,
    Linfa,
    Sgd,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierSettings {
    pub solver: Solver,
    pub l2: Option<f64>,
}
