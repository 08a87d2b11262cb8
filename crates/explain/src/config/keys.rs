//! The config file's keys and defaults.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use image_sets::Official;
use ip_omp::Rule;
use serde::{Deserialize, Serialize};

use super::chosen::Chosen;
use super::fixes::FixesConfig;
use crate::model::{
    ClassifierSettings, CodingSettings, EncoderConfig, GroundingSettings, MethodName, SeenSettings,
    Settings,
};

/// Everything that decides a run. Its paths are absolute once it is loaded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) seed: u64,
    pub(crate) encoder: EncoderConfig,
    pub(crate) data: DataConfig,
    pub(crate) concepts: ConceptsConfig,
    pub(crate) coding: CodingConfig,
    pub(crate) seen: SeenConfig,
    pub(crate) grounding: GroundingSettings,
    pub(crate) classifier: ClassifierSettings,
    pub(crate) report: ReportConfig,
    #[serde(skip_serializing_if = "FixesConfig::is_empty")]
    pub(crate) fixes: FixesConfig,
    pub(crate) chosen: Option<Chosen>,
    #[serde(skip)]
    pub(crate) source: Source,
}

/// Where a config was read from, which is no part of its value.
#[derive(Debug, Clone, Default)]
pub(crate) struct Source {
    pub file: Option<PathBuf>,
    pub is_overridden: bool,
    pub names_encoder: bool,
    /// Where the data is now and where it was, if its run has moved.
    pub followed: Option<[PathBuf; 2]>,
    /// The keys that a saved run had chosen, and that are chosen anew.
    pub unpinned: Vec<&'static str>,
}

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Config {
    /// With the grounded method, if none is named or settled yet.
    pub(crate) fn settings(&self) -> Settings {
        let Self { seed, grounding, classifier, .. } = *self;
        let CodingConfig { method, rule, sparsity, tolerance } = self.coding;
        let SeenConfig { threshold, patterns, patterns_per_class, anchor, .. } = self.seen;
        let coding = CodingSettings {
            method: method.unwrap_or(MethodName::Grounded),
            rule,
            sparsity,
            tolerance,
        };
        let seen = SeenSettings { threshold, patterns, patterns_per_class, anchor };
        Settings { seed, coding, grounding, seen, classifier }
    }

    pub(crate) fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        // A run is made to be handed over.
        let mut shared = self.clone();
        shared.concepts.url = self.concepts.url.as_deref().map(without_password);
        file.write_all(toml::to_string(&shared).map_err(io::Error::other)?.as_bytes())
    }

    /// The config's own file, and every file or folder that it names.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let mut copy = self.clone();
        copy.paths_mut().map(std::mem::take).chain(self.source.file.clone()).collect()
    }

    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { data, concepts, seen, .. } = self;
        let paths = [
            &mut data.root,
            &mut data.train,
            &mut data.train_labels,
            &mut data.test,
            &mut data.test_labels,
            &mut data.train_regions,
            &mut data.test_regions,
            &mut data.train_pictures,
            &mut data.test_pictures,
            &mut seen.calibration,
            &mut data.classes,
            &mut data.names,
            &mut data.class_embeddings,
            &mut concepts.file,
            &mut concepts.embeddings,
            &mut concepts.relevant,
        ];
        paths.into_iter().flatten().chain(concepts.copy.as_mut().map(|copy| &mut copy.of))
    }
}

/// `text` without the `user:password@` of an address in it.
pub(super) fn without_password(text: &str) -> String {
    let parts = text.split_once("://").and_then(|(scheme, rest)| {
        let (user, host) = rest.rsplit_once('@')?;
        user.split('/').next()?.contains(':').then(|| format!("{scheme}://{host}"))
    });
    parts.unwrap_or_else(|| text.into())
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
    pub train_regions: Option<PathBuf>,
    pub test_regions: Option<PathBuf>,
    pub train_pictures: Option<PathBuf>,
    pub test_pictures: Option<PathBuf>,
    pub classes: Option<PathBuf>,
    pub class_embeddings: Option<PathBuf>,
    pub names: Option<PathBuf>,
    pub strict: bool,
    /// The value of white in pictures of over 8 bits.
    pub white: Option<u32>,
    pub train_limit: Option<usize>,
    pub test_limit: Option<usize>,
    /// Whether near-copies may fall on both sides of a split that we draw.
    pub split_copies: bool,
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
    pub copy: Option<ListCopy>,
}

/// A concept list as a run read it, so that the run repeats whatever becomes of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListCopy {
    pub of: PathBuf,
    pub text: String,
}

impl ConceptsConfig {
    pub(crate) fn copy_of(&self, file: &Path) -> Option<&ListCopy> {
        self.copy.as_ref().filter(|copy| copy.of == file)
    }

    /// Whether the concepts are to be picked from the general vocabulary.
    pub(crate) fn is_general(&self) -> bool {
        self.file.is_none() && self.url.is_none()
    }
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

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CodingConfig {
    /// Unless it is named, the seen method wherever that can be used.
    pub method: Option<MethodName>,
    pub rule: Rule,
    pub sparsity: usize,
    pub tolerance: Option<f64>,
}

impl Default for CodingConfig {
    fn default() -> Self {
        let CodingSettings { rule, sparsity, tolerance, .. } = CodingSettings::default();
        Self { method: None, rule, sparsity, tolerance }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SeenConfig {
    pub calibration: Option<PathBuf>,
    pub threshold: Option<f64>,
    pub patterns: usize,
    pub patterns_per_class: usize,
    pub anchor: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<PatternName>,
}

impl Default for SeenConfig {
    fn default() -> Self {
        let SeenSettings { threshold, patterns, patterns_per_class, anchor } =
            SeenSettings::default();
        Self {
            calibration: None,
            threshold,
            patterns,
            patterns_per_class,
            anchor,
            names: Vec::new(),
        }
    }
}

/// A user's name for a pattern. It goes by examples, since any change to a run renumbers its patterns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PatternName {
    pub name: String,
    pub examples: Vec<String>,
}
