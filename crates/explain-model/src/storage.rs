//! Writes a [`Model`] to its file, and reads it back.

use std::path::Path;

use explain_base::output::{OutputKind, write_file};
use explain_base::{Error, Result, Unusable};
use ndarray::{Array1, Array2, s};
use xxhash_rust::xxh3::xxh3_64;

use crate::abstention::Abstention;
use crate::classifier::Classifier;
use crate::focus::Focus;
use crate::format::{Fault, ModelFile, damaged};
use crate::grounding::Subject;
use crate::head::Head;
use crate::inquiry::Joint;
use crate::methods::Codebook;
use crate::migration;
use crate::model::Model;
use crate::novelty::NoveltyDetector;
use crate::pattern_examples::PatternExamples;
use crate::preprocessing::Preprocessing;
use crate::projection::Projection;
use crate::task::Task;

/// The name of the model's file in a run's folder.
pub const MODEL_FILE: &str = "model.safetensors";
/// The name of the file beside it that holds the example pictures of its patterns.
pub const EXAMPLES_FILE: &str = "examples.json";

/// A larger file is refused. This is twice the size of a model with 200,000 concepts and 1,000
/// classes.
const MAX_BYTES: u64 = 4 << 30;

impl Model {
    /// Opens a `model.safetensors`, or the run folder that holds one.
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).map(|(model, _)| model)
    }

    /// Opens a model as [`load`](Self::load) does. If the model lies in its run's folder, this also
    /// returns the example pictures of its patterns.
    pub fn load_with_examples(path: &Path) -> Result<(Self, PatternExamples)> {
        let (model, examples_within) = Self::read(path)?;

        let folder = if path.is_dir() { path } else { &path.with_file_name("") };
        let examples_file = folder.join(EXAMPLES_FILE);
        // A model that was renamed may lie beside another model's examples.
        let is_runs_own = path.is_dir() || path.ends_with(MODEL_FILE);
        if !is_runs_own || !examples_file.is_file() {
            return Ok((model, examples_within));
        }

        let bytes = std::fs::read(&examples_file).map_err(Error::reading(&examples_file))?;
        let examples = serde_json::from_slice(&bytes).map_err(|cause| {
            Error::file(&examples_file, format!("it is damaged ({cause}); make the run again"))
        })?;
        Ok((model, examples))
    }

    /// Reads the bytes that [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parsed = Self::parse(bytes).map_err(|fault| Unusable::ModelBytes(fault.to_string()))?;
        Ok(parsed.0)
    }

    /// Writes a `model.safetensors`, whole or not at all. It replaces no file but another model.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_file(path, OutputKind::Model, |file| file.write_all(&self.to_bytes()))
    }

    /// A hash of its file, which tells it from any other model.
    pub fn hash(&self) -> String {
        let hash = self.file_hash.unwrap_or_else(|| xxh3_64(&self.to_bytes()));
        format!("{hash:016x}")
    }

    /// The contents of a `model.safetensors`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = ModelFile::default();
        file.set("dimensions", self.dimensions());
        file.set("classes", self.classes());
        file.set("concepts", &self.concepts);
        file.set("l2", self.l2);

        store_preprocessing(&self.preprocessing, &mut file);
        self.codebook.store(&mut file);
        self.store_heads(&mut file);
        if let Some(novelty) = &self.novelty {
            novelty.store(&mut file);
        }
        self.abstention.store(&mut file);
        file.into_bytes()
    }

    /// Stores the heads side by side, as one matrix with a column for each class.
    fn store_heads(&self, file: &mut ModelFile) {
        let mut weights = Array2::zeros((self.concepts.len(), self.classes().len()));
        let mut bias = Array1::zeros(self.classes().len());
        let mut handicaps = bias.clone();
        for (index, head) in self.heads.iter().enumerate() {
            if let Some(joint) = &head.joint {
                joint.store(file, index);
            }
            handicaps.slice_mut(s![head.classes()]).assign(&head.handicaps);
            weights.slice_mut(s![.., head.classes()]).assign(&head.classifier.weights);
            bias.slice_mut(s![head.classes()]).assign(&head.classifier.bias);
        }

        file.put("weights", weights.view());
        file.put("bias", bias.view());
        file.put("handicaps", handicaps.view());
        file.set("multi_label", self.task.is_multi_label());
    }

    fn read(path: &Path) -> Result<(Self, PatternExamples)> {
        let path = if path.is_dir() { &path.join(MODEL_FILE) } else { path };
        if path.metadata().map_err(Error::reading(path))?.len() > MAX_BYTES {
            return Err(Error::file(path, damaged("it is past the limit of 4 GiB")));
        }

        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        Self::parse(&bytes).map_err(|fault| Error::file(path, fault))
    }

    fn parse(bytes: &[u8]) -> Result<(Self, PatternExamples), Fault> {
        let mut file = ModelFile::parse(bytes)?;
        let examples = migration::upgrade(&mut file)?;

        let task = load_task(&file)?;
        let codebook = Codebook::load(&file)?;
        let model = Self {
            concepts: file.get("concepts")?,
            heads: load_heads(&file, &task, &codebook)?,
            codebook,
            l2: file.get("l2")?,
            preprocessing: load_preprocessing(&file, &task)?,
            novelty: NoveltyDetector::load(&file)?,
            abstention: Abstention::load(&file)?,
            file_hash: Some(xxh3_64(bytes)),
            task: task.into(),
        };
        Ok((model, examples))
    }
}

fn load_task(file: &ModelFile) -> Result<Task, Fault> {
    let classes: Vec<String> = file.get("classes")?;
    let is_multi_label: bool = file.get("multi_label")?;
    if !is_multi_label {
        return Ok(Task::multi_class(classes));
    }

    // The names of the absences follow from the labels.
    if !classes.len().is_multiple_of(2) {
        return Err(damaged("its labels and classes do not match"));
    }
    Ok(Task::multi_label(&Vec::from_iter(classes.into_iter().skip(1).step_by(2))))
}

fn load_heads(file: &ModelFile, task: &Task, codebook: &Codebook) -> Result<Vec<Head>, Fault> {
    let (atom_count, _) = file.shape()?;
    let weights = file.tensor("weights", (atom_count, task.classes().len()))?;
    let bias = file.tensor("bias", task.classes().len())?;
    let handicaps = file.tensor("handicaps", task.classes().len())?;

    let head = |index: usize| {
        let classes = task.classes_of(index);
        let classifier = Classifier {
            weights: weights.slice(s![.., classes.clone()]).to_owned(),
            bias: bias.slice(s![classes.clone()]).to_owned(),
        };
        let mut joint = None;
        if let Some(inquiry) = &codebook.inquiry {
            joint = Some(Joint::load(file, index, classes.len(), &inquiry.questions)?.into());
        }
        let handicaps = handicaps.slice(s![classes.clone()]).to_owned();
        Ok(Head { classes, classifier, joint, handicaps })
    };
    task.heads().map(head).collect()
}

fn load_preprocessing(file: &ModelFile, task: &Task) -> Result<Preprocessing, Fault> {
    Ok(Preprocessing {
        encoder: file.get("encoder")?,
        tones: file.get("tones")?,
        small_side: file.get("small_side")?,
        has_windows: file.get::<Option<bool>>("windows")?.unwrap_or(false),
        subject: Subject::load(file)?,
        projection: Projection::load(file)?,
        focus: Focus::load(file, task.heads().len())?,
    })
}

fn store_preprocessing(preprocessing: &Preprocessing, file: &mut ModelFile) {
    file.set("encoder", &preprocessing.encoder);
    file.set("tones", preprocessing.tones);
    file.set("small_side", preprocessing.small_side);

    if preprocessing.has_windows {
        file.set("windows", true);
    }
    if let Some(subject) = &preprocessing.subject {
        subject.store(file);
    }
    if let Some(projection) = &preprocessing.projection {
        projection.store(file);
    }
    if let Some(focus) = &preprocessing.focus {
        focus.store(file);
    }
}
