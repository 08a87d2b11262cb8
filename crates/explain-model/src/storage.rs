//! A [`Model`] to and from its file.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::format::{Fault, ModelFile, damaged};
use super::novelty::NoveltyDetector;
use super::{
    Abstention, Classifier, Codebook, Labels, Model, PatternExamples, Preprocessing, Projection,
    Subject, migration,
};
use explain_base::output::{OutputKind, write_file};
use crate::{Error, Result, Unusable};

/// The names of a model and of its patterns' examples in a run's folder.
pub const MODEL_FILE: &str = "model.safetensors";
pub const EXAMPLES_FILE: &str = "examples.json";
/// Twice a model of 200,000 concepts and 1,000 classes.
const MAX_BYTES: u64 = 4 << 30;

impl Model {
    /// Opens a `model.safetensors`, or the run folder that holds one.
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).map(|(model, _)| model)
    }

    /// As [`load`](Self::load), with the patterns' examples if the model lies in its run's folder.
    pub fn load_with_examples(path: &Path) -> Result<(Self, PatternExamples)> {
        let (model, stored_inside) = Self::read(path)?;
        let folder = if path.is_dir() { path } else { &path.with_file_name("") };
        let beside = folder.join(EXAMPLES_FILE);
        if !(beside.is_file() && (path.is_dir() || path.ends_with(MODEL_FILE))) {
            return Ok((model, stored_inside));
        }
        let examples =
            serde_json::from_slice(&std::fs::read(&beside).map_err(Error::reading(&beside))?);
        let damage =
            |cause| Error::file(&beside, format!("it is damaged ({cause}); make the run again"));
        Ok((model, examples.map_err(damage)?))
    }

    fn read(path: &Path) -> Result<(Self, PatternExamples)> {
        let path = if path.is_dir() { &path.join(MODEL_FILE) } else { path };
        if path.metadata().map_err(Error::reading(path))?.len() > MAX_BYTES {
            return Err(Error::file(path, damaged("it is past the limit of 4 GiB")));
        }
        Self::parse(&std::fs::read(path).map_err(Error::reading(path))?)
            .map_err(|fault| Error::file(path, fault))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::parse(bytes).map_err(|fault| Unusable::ModelBytes(fault.to_string()))?.0)
    }

    /// Writes a `model.safetensors`, whole or not at all, and over no file but another model.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_file(path, OutputKind::Model, |file| file.write_all(&self.to_bytes()))
    }

    /// A hash of its file, which tells it from any other model.
    pub fn hash(&self) -> String {
        format!("{:016x}", self.file_hash.unwrap_or_else(|| xxh3_64(&self.to_bytes())))
    }

    fn parse(bytes: &[u8]) -> Result<(Self, PatternExamples), Fault> {
        let mut file = ModelFile::parse(bytes)?;
        let examples = migration::upgrade(&mut file)?;
        let (classes, atoms): (Vec<String>, _) = (file.get("classes")?, file.shape()?.0);
        let thresholds: Vec<f32> = file.get::<Option<_>>("thresholds")?.unwrap_or_default();
        if ![0, classes.len()].contains(&(2 * thresholds.len())) {
            return Err(damaged("its labels and classes do not match"));
        }
        let labels = Labels::load(&file, thresholds.len())?;
        let model = Self {
            concepts: file.get("concepts")?,
            codebook: Codebook::load(&file)?,
            classifier: Classifier {
                weights: file.tensor("weights", (atoms, classes.len()))?,
                bias: file.tensor("bias", classes.len())?,
                thresholds,
            },
            l2: file.get("l2")?,
            preprocessing: Preprocessing {
                encoder: file.get("encoder")?,
                tones: file.get("tones")?,
                small_side: file.get("small_side")?,
                projection: Projection::load(&file)?,
                subject: Subject::load(&file)?,
                labels,
            },
            novelty: NoveltyDetector::load(&file)?,
            abstention: Abstention::load(&file)?,
            file_hash: Some(xxh3_64(bytes)),
            classes,
        };
        Ok((model, examples))
    }

    /// The contents of a `model.safetensors`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut file, Preprocessing { encoder, tones, small_side, projection, subject, labels }) =
            (ModelFile::default(), &self.preprocessing);
        file.set("dimensions", self.dimensions());
        file.set("classes", &self.classes);
        file.set("concepts", &self.concepts);
        self.codebook.store(&mut file);
        file.put("weights", self.classifier.weights.view());
        file.put("bias", self.classifier.bias.view());
        file.set("l2", self.l2);
        file.set("thresholds", &self.classifier.thresholds);
        labels.iter().for_each(|labels| labels.store(&mut file));
        file.set("encoder", encoder);
        file.set("tones", tones);
        file.set("small_side", small_side);
        projection.iter().for_each(|projection| projection.store(&mut file));
        subject.iter().for_each(|subject| subject.store(&mut file));
        self.novelty.iter().for_each(|novelty| novelty.store(&mut file));
        self.abstention.store(&mut file);
        file.into_bytes()
    }
}
