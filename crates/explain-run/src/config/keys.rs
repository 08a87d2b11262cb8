//! The config file's keys and defaults.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use image_sets::{Official, Reader, Tones};
use ip_omp::Rule;
use serde::{Deserialize, Serialize};

use super::fixes::FixesConfig;
use super::{Chosen, SavedRun, TaughtConcept};
use explain_base::files::digest;
use explain_model::{
    ClassifierSettings, CodingSettings, EncoderConfig, GroundingSettings, MethodName, SeenSettings,
    Settings,
};

/// Everything that decides a run. Its paths are absolute once it is loaded.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub seed: u64,
    pub encoder: EncoderConfig,
    pub data: DataConfig,
    pub concepts: ConceptsConfig,
    pub coding: CodingConfig,
    pub seen: SeenSettings,
    pub grounding: GroundingSettings,
    pub classifier: ClassifierSettings,
    pub report: ReportConfig,
    #[serde(skip_serializing_if = "FixesConfig::is_empty")]
    pub fixes: FixesConfig,
    pub chosen: Option<Chosen>,
    #[serde(skip)]
    pub source: Source,
}

/// Where a config was read from, which is no part of its value.
#[derive(Debug, Clone, Default)]
pub struct Source {
    pub file: Option<PathBuf>,
    pub is_overridden: bool,
    /// The run in whose folder the file lies.
    pub run: Option<SavedRun>,
    /// Where the data is now and where it was, if that run has moved.
    pub followed: Option<[PathBuf; 2]>,
}

impl Config {
    pub fn settings(&self) -> Settings {
        let Self { seed, grounding, classifier, .. } = *self;
        let CodingConfig { rule, sparsity, tolerance, .. } = self.coding;
        let coding = CodingSettings { rule, sparsity, tolerance };
        Settings { seed, coding, grounding, seen: self.seen.clone(), classifier }
    }

    /// The encoder to open.
    pub fn settled_encoder(&self) -> EncoderConfig {
        self.chosen.iter().fold(self.encoder.clone(), |asked, chosen| chosen.settle(asked))
    }

    /// A hash of all that decides a split that we draw, but the pictures.
    pub fn split_settings(&self) -> String {
        let DataConfig { train_limit, test_limit, group, group_pattern, folds, .. } = &self.data;
        digest((self.seed, train_limit, test_limit, group, group_pattern, folds))
    }

    /// The test pictures of the run that this config is from, if nothing that drew them has changed.
    pub fn recorded_split(&self, pictures: usize) -> Option<HashSet<String>> {
        let settings = Some(self.split_settings());
        let run = self.source.run.as_ref().filter(|run| run.split_settings == settings)?;
        run.test_pictures(pictures.saturating_sub(self.fixes.leave_out.len())..=pictures)
    }

    /// A sentence for each thing that a user has changed about a run.
    pub fn fixes_in_words(&self) -> Vec<String> {
        self.clone().take_fixes(|_| true)
    }

    /// Removes the fixes whose sentences are picked, and returns those.
    pub fn take_fixes(&mut self, is_picked: impl Fn(&String) -> bool) -> Vec<String> {
        let (Self { concepts, seen, fixes, .. }, mut taken) = (self, Vec::new());
        let mut stays = |sentence: String| {
            !is_picked(&sentence) || {
                taken.push(sentence);
                false
            }
        };
        fixes
            .ignore
            .retain(|mark| stays(format!("Ignores the mark {} of {}", mark.id, mark.class)));
        concepts.exclude.retain(|text| stays(format!("Bans “{text}”")));
        concepts.add.retain(|text| stays(format!("Adds “{text}”")));
        concepts.taught.retain(|it| {
            stays(format!(
                "Teaches “{}” from {} pictures",
                it.text,
                it.yes.len() + it.no.len() + it.boxes.len()
            ))
        });
        seen.names.retain(|pattern| stays(format!("Names a pattern “{}”", pattern.name)));
        fixes.relabel.retain(|image, class| {
            stays(format!("Labels {image} as {}", class.replace('\n', " and ")))
        });
        fixes.leave_out.retain(|image| stays(format!("Leaves out {image}")));
        taken
    }

    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        // A run is made to be handed over.
        let mut shared = self.clone();
        shared.concepts.url = self.concepts.url.as_deref().map(without_password);
        file.write_all(toml::to_string(&shared).map_err(io::Error::other)?.as_bytes())
    }

    /// The config's own file, and every file or folder that it names.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut copy = self.clone();
        copy.paths_mut().map(std::mem::take).chain(self.source.file.clone()).collect()
    }

    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let ConceptsConfig { file, embeddings, relevant, examples, copy, .. } = &mut self.concepts;
        let others = [&mut self.seen.calibration, file, embeddings, relevant, examples];
        let paths = self.data.paths().map(|(_, path)| path).into_iter().chain(others);
        paths.flatten().chain(copy.as_mut().map(|copy| &mut copy.of))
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
pub enum DataKind {
    Cifar10,
    Cifar100,
    Cub,
    Places365,
    Imagenet,
    Folder,
    Csv,
    Npy,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataConfig {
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
    pub train_groups: Option<PathBuf>,
    pub test_groups: Option<PathBuf>,
    pub names: Option<PathBuf>,
    /// A table's column, or `none`.
    pub group: Option<String>,
    pub group_pattern: Option<String>,
    pub folds: Option<usize>,
    pub strict: bool,
    pub image_column: Option<String>,
    pub label_column: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub label_columns: Vec<String>,
    pub split_column: Option<String>,
    pub label_separator: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// The values of black and white in pictures of over 8 bits.
    pub black: Option<f32>,
    pub white: Option<f32>,
    pub train_limit: Option<usize>,
    pub test_limit: Option<usize>,
}

impl DataConfig {
    /// Each key that holds a path.
    pub(super) fn paths(&mut self) -> [(&'static str, &mut Option<PathBuf>); 14] {
        [
            ("root", &mut self.root),
            ("train", &mut self.train),
            ("train_labels", &mut self.train_labels),
            ("test", &mut self.test),
            ("test_labels", &mut self.test_labels),
            ("train_regions", &mut self.train_regions),
            ("test_regions", &mut self.test_regions),
            ("train_pictures", &mut self.train_pictures),
            ("test_pictures", &mut self.test_pictures),
            ("train_groups", &mut self.train_groups),
            ("test_groups", &mut self.test_groups),
            ("classes", &mut self.classes),
            ("names", &mut self.names),
            ("class_embeddings", &mut self.class_embeddings),
        ]
    }

    pub fn reader(&self) -> Reader {
        let Self {
            image_column,
            label_column,
            label_columns,
            split_column,
            label_separator,
            exclude,
            folds,
            ..
        } = self.clone();
        let label_columns = label_column.into_iter().chain(label_columns).collect();
        Reader {
            image_column,
            label_columns,
            split_column,
            label_separator,
            exclude,
            pools: folds.is_some(),
        }
    }

    /// The range that is given, if one is.
    pub fn tones(&self) -> Option<Tones> {
        self.black.or(self.white).map(|_| Tones {
            black: self.black.unwrap_or(0.0),
            white: self.white,
            is_literal: false,
        })
    }

    pub fn official(&self) -> Option<Official> {
        match self.kind? {
            DataKind::Cifar10 => Some(Official::Cifar10),
            DataKind::Cifar100 => Some(Official::Cifar100),
            DataKind::Cub => Some(Official::Cub),
            DataKind::Places365 => Some(Official::Places365),
            DataKind::Imagenet => Some(Official::ImageNet),
            DataKind::Folder | DataKind::Csv | DataKind::Npy => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConceptsConfig {
    pub file: Option<PathBuf>,
    pub url: Option<String>,
    pub sha256: Option<String>,
    pub embeddings: Option<PathBuf>,
    pub relevant: Option<PathBuf>,
    pub exclude: Vec<String>,
    pub add: Vec<String>,
    pub copy: Option<ListCopy>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    pub examples: Option<PathBuf>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_taught: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taught: Vec<TaughtConcept>,
}

/// A concept list as a run read it, so that the run repeats whatever becomes of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListCopy {
    pub of: PathBuf,
    pub text: String,
}

impl ConceptsConfig {
    pub fn copy_of(&self, file: &Path) -> Option<&ListCopy> {
        self.copy.as_ref().filter(|copy| copy.of == file)
    }

    /// Whether the concepts are to be picked from the general vocabulary.
    pub fn is_general(&self) -> bool {
        self.file.is_none() && self.url.is_none()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportConfig {
    pub baselines: bool,
}

impl Default for ReportConfig {
    fn default() -> Self {
        Self { baselines: true }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodingConfig {
    /// Unless it is named, the seen method wherever that can be used.
    pub method: Option<MethodName>,
    pub rule: Rule,
    pub sparsity: usize,
    pub tolerance: Option<f64>,
}

impl Default for CodingConfig {
    fn default() -> Self {
        let CodingSettings { rule, sparsity, tolerance } = CodingSettings::default();
        Self { method: None, rule, sparsity, tolerance }
    }
}
