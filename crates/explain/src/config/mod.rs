//! The config file's keys and defaults.

mod builtin;
mod check;
mod images;
mod load;

use std::path::PathBuf;

use clip_embed::{Backend, DEFAULT_MODEL, Precision};
use image_sets::Official;
use serde::{Deserialize, Serialize};

pub(crate) use self::builtin::VOCABULARY;
pub(crate) use self::load::{parse_toml, read_toml};

/// Everything that decides a run. Its paths are absolute once it is loaded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) seed: u64,
    pub(crate) encoder: EncoderConfig,
    pub(crate) data: DataConfig,
    pub(crate) concepts: ConceptsConfig,
    pub(crate) coding: CodingConfig,
    pub(crate) grounding: GroundingConfig,
    pub(crate) classifier: ClassifierConfig,
    pub(crate) report: ReportConfig,
}

/// Which model embeds, and how.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EncoderConfig {
    /// A hub id, or a folder.
    pub model: String,
    /// A commit, branch or tag on the hub.
    pub revision: Option<String>,
    /// The arithmetic.
    pub precision: Precision,
    /// The implementation.
    pub backend: Backend,
}

impl Default for EncoderConfig {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.into(),
            revision: None,
            precision: Precision::Auto,
            backend: Backend::Auto,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DataKind {
    Cifar10,
    Cifar100,
    Cub,
    Places365,
    Imagenet,
    Folder,
    Csv,
    Npy,
}

impl DataKind {
    pub(crate) fn official(self) -> Option<Official> {
        match self {
            Self::Cifar10 => Some(Official::Cifar10),
            Self::Cifar100 => Some(Official::Cifar100),
            Self::Cub => Some(Official::Cub),
            Self::Places365 => Some(Official::Places365),
            Self::Imagenet => Some(Official::ImageNet),
            Self::Folder | Self::Csv | Self::Npy => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DataConfig {
    pub kind: Option<DataKind>,
    pub root: Option<PathBuf>,
    pub train: Option<PathBuf>,
    pub train_labels: Option<PathBuf>,
    pub test: Option<PathBuf>,
    pub test_labels: Option<PathBuf>,
    pub classes: Option<PathBuf>,
    pub class_embeddings: Option<PathBuf>,
    pub names: Option<PathBuf>,
    pub strict: bool,
    pub train_limit: Option<usize>,
    pub test_limit: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ConceptsConfig {
    pub file: Option<PathBuf>,
    pub url: Option<String>,
    pub sha256: Option<String>,
    pub embeddings: Option<PathBuf>,
    pub relevant: Option<PathBuf>,
    pub exclude: Vec<String>,
    pub add: Vec<String>,
}

impl ConceptsConfig {
    /// Whether the concepts are to be picked from the general vocabulary.
    pub(crate) fn is_general(&self) -> bool {
        self.file.is_none() && self.url.is_none()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    Grounded,
    Paper,
}

impl Method {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Grounded => "grounded",
            Self::Paper => "paper",
        }
    }

    pub(crate) fn other(self) -> Self {
        if self == Self::Grounded { Self::Paper } else { Self::Grounded }
    }
}

/// How a pursuit chooses the next atom.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// The atom that gives the most information.
    IpOmp,
    /// Orthogonal matching pursuit.
    Omp,
    /// Matching pursuit, with no refit.
    Mp,
}

impl Rule {
    /// The solver's settings for this rule.
    pub fn pursuit(self, sparsity: usize, tolerance: Option<f64>) -> ip_omp::Pursuit {
        let rule = match self {
            Self::IpOmp => ip_omp::Rule::IpOmp,
            Self::Omp => ip_omp::Rule::Omp,
            Self::Mp => ip_omp::Rule::Mp,
        };
        ip_omp::Pursuit::new(rule, sparsity).tolerance(tolerance.unwrap_or(0.0))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CodingConfig {
    pub method: Method,
    pub rule: Rule,
    pub sparsity: usize,
    pub tolerance: Option<f64>,
}

impl Default for CodingConfig {
    fn default() -> Self {
        Self { method: Method::Grounded, rule: Rule::IpOmp, sparsity: 10, tolerance: None }
    }
}

/// The grounded method's steps. `false` or 0 takes one away.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GroundingConfig {
    pub centre: bool,
    pub non_negative: bool,
    pub anchor: f64,
    pub gate: f64,
    pub prior: f64,
    pub tie: f64,
}

impl Default for GroundingConfig {
    fn default() -> Self {
        Self { centre: true, non_negative: true, anchor: 3.0, gate: 1.5, prior: 0.6, tie: 16.0 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Solver {
    #[default]
    Sparse,
    Linfa,
    Sgd,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ClassifierConfig {
    pub solver: Solver,
    pub l2: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ReportConfig {
    pub baselines: bool,
}

impl Default for ReportConfig {
    fn default() -> Self {
        Self { baselines: true }
    }
}
