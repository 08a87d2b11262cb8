//! The config as a whole, and its small sections.
//!
//! Configs are stored in runs and hashed, so the names and the order of their fields are part of
//! the run folder's format.

use std::io::{self, Write};
use std::path::PathBuf;

use explain_base::files::digest;
use explain_model::{
    ClassifierSettings, CodingSettings, EncoderConfig, Fixes, GroundingSettings, MethodName,
    SeenSettings, Settings,
};
use ip_omp::Rule;
use serde::{Deserialize, Serialize};

use super::chosen::Chosen;
use super::concepts::ConceptsConfig;
use super::data::DataConfig;
use super::saved_run::{RecordedSplit, SavedRun};

/// Everything that decides a run. Each field is a key or a section of the TOML file.
///
/// Its paths are absolute once it is loaded.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The seed of every random choice.
    pub seed: u64,
    /// The model that embeds pictures and texts.
    pub encoder: EncoderConfig,
    /// Where the pictures and their labels are, and how they are split.
    pub data: DataConfig,
    /// The concepts in which predictions are explained.
    pub concepts: ConceptsConfig,
    /// How an embedding becomes a sparse code.
    pub coding: CodingConfig,
    /// The settings of the seen method.
    pub seen: SeenSettings,
    /// The settings of the grounded method.
    pub grounding: GroundingSettings,
    /// How the linear classifier is fitted to the codes.
    pub classifier: ClassifierSettings,
    /// What is measured beyond the model's own results.
    pub report: ReportConfig,
    /// The user's corrections to the training data.
    #[serde(skip_serializing_if = "Fixes::is_empty")]
    pub fixes: Fixes,
    /// What an earlier run with this config chose by itself, so that a repeat chooses the same.
    pub chosen: Option<Chosen>,
    /// Where the config came from. This is neither saved nor hashed.
    #[serde(skip)]
    pub source: Source,
}

/// Where a config came from, which is no part of its value.
#[derive(Debug, Clone, Default)]
pub struct Source {
    /// The file that it was read from, if any.
    pub file: Option<PathBuf>,
    /// Whether it has been changed since, as by `--set`.
    pub is_overridden: bool,
    /// The run in whose folder the file lies.
    pub run: Option<SavedRun>,
    /// The data's path now and its path before, if that run was moved together with its data.
    pub followed: Option<[PathBuf; 2]>,
}

impl Config {
    /// Returns the settings that fitting a model needs. They name no data.
    pub fn settings(&self) -> Settings {
        let coding = CodingSettings {
            rule: self.coding.rule,
            sparsity: self.coding.sparsity,
            tolerance: self.coding.tolerance,
        };
        Settings {
            seed: self.seed,
            coding,
            grounding: self.grounding,
            seen: self.seen.clone(),
            classifier: self.classifier,
        }
    }

    /// Returns the encoder to open: the one that is asked for, with the revision and the precision
    /// of the earlier run where the user has named none.
    pub fn settled_encoder(&self) -> EncoderConfig {
        let asked = self.encoder.clone();
        match &self.chosen {
            Some(chosen) => chosen.settle(asked),
            None => asked,
        }
    }

    /// Returns a hash of the settings that decide a randomly drawn test split.
    pub fn split_settings(&self) -> String {
        let DataConfig { train_limit, test_limit, group, group_pattern, folds, .. } = &self.data;
        digest((self.seed, train_limit, test_limit, group, group_pattern, folds))
    }

    /// Returns which pictures the saved run that this config is from used, and for what. There is
    /// no answer if a setting that decides the split has changed since.
    pub fn recorded_split(&self) -> Option<RecordedSplit> {
        let run = self.source.run.as_ref()?;
        if run.split_settings != Some(self.split_settings()) {
            return None;
        }
        run.split(&self.fixes.leave_out)
    }

    /// Writes the config as TOML. A password in the concept list's address is left out, because a
    /// run is meant to be handed to others.
    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let mut shared = self.clone();
        shared.concepts.url = self.concepts.url.as_deref().map(without_password);

        let text = toml::to_string(&shared).map_err(io::Error::other)?;
        file.write_all(text.as_bytes())
    }

    /// Returns every file and folder that the config names, and the config's own file.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut copy = self.clone();
        let mut inputs: Vec<PathBuf> = copy.paths_mut().into_iter().map(std::mem::take).collect();
        inputs.extend(self.source.file.clone());
        inputs
    }

    /// Returns every path that is set.
    pub(super) fn paths_mut(&mut self) -> Vec<&mut PathBuf> {
        let mut paths = Vec::new();
        for (_, path) in self.data.paths() {
            paths.extend(path.as_mut());
        }
        paths.extend(self.seen.calibration.as_mut());

        let ConceptsConfig { file, embeddings, relevant, examples, copy, .. } = &mut self.concepts;
        for path in [file, embeddings, relevant, examples] {
            paths.extend(path.as_mut());
        }
        if let Some(copy) = copy {
            paths.push(&mut copy.of);
        }
        paths
    }
}

/// Removes the `user:password@` from a web address. Any other text is returned as it is.
pub(super) fn without_password(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let Some((before_at, host)) = rest.rsplit_once('@') else { return text.into() };

    // An `@` may also stand in the path. A password's colon comes before the first slash.
    let before_slash = before_at.split('/').next().unwrap_or_default();
    if before_slash.contains(':') { format!("{scheme}://{host}") } else { text.into() }
}

/// The `[coding]` section: how an embedding becomes a sparse code.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodingConfig {
    /// The method. If none is named, the seen method is used wherever the data and encoder allow.
    pub method: Option<MethodName>,
    /// The rule by which the pursuit selects each next concept.
    pub rule: Rule,
    /// The most entries in a code, or the most questions that are asked.
    pub sparsity: usize,
    /// If this is given, a code also ends once the norm of its residual is this small. Questions
    /// end once all other classes together are less likely than this, which is 0.05 by default.
    pub tolerance: Option<f64>,
}

impl Default for CodingConfig {
    fn default() -> Self {
        let CodingSettings { rule, sparsity, tolerance } = CodingSettings::default();
        Self { method: None, rule, sparsity, tolerance }
    }
}

/// The `[report]` section: what is measured beyond the model's own results.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportConfig {
    /// Whether to compare the model with other classifiers, and to run the quick audit.
    pub baselines: bool,
}

impl Default for ReportConfig {
    fn default() -> Self {
        Self { baselines: true }
    }
}
