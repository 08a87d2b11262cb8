//! A finished run, whether it was just made or was read from its folder.

use std::collections::HashMap;
use std::sync::Arc;

use explain_model::{Explanation, Model, PatternExamples};
use image_sets::{Edges, Picture, WHOLE};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::folds::FoldModel;
use super::prepared::PreparedRun;
use crate::config::Config;
use crate::evaluation::{Metrics, Trials};
use crate::marks::MarkAudit;

/// What follows the sentence about a pattern's name, when no pattern has that name any more.
pub(super) const LOST: &str = " (lost: no pattern has its examples any more)";

/// A model, what it made of the test pictures, and the config that repeats it.
#[derive(Clone)]
pub struct Run {
    /// What the data is, in a sentence.
    pub description: String,
    /// The config, with what the run chose for itself.
    pub config: Config,
    /// The model that was trained on all the training pictures.
    pub model: Arc<Model>,
    /// The example pictures of that model's patterns.
    pub examples: PatternExamples,
    /// What was measured.
    pub metrics: Metrics,
    /// What was made of each test picture.
    pub trials: Trials,
    /// The training pictures. Runs of the first two releases did not record them.
    pub training: Option<Vec<TrainingPicture>>,
    /// The test pictures, and those training pictures that the report shows, by name.
    pub pictures: HashMap<String, Picture>,
    /// In a cross-validation, the models that explained the test pictures.
    pub(super) folds: Vec<FoldModel>,
}

/// What a run records of a picture that it trained on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "StoredPicture", into = "StoredPicture")]
pub struct TrainingPicture {
    /// The picture's name.
    pub name: String,
    /// Its class in each head.
    pub classes: Vec<usize>,
    /// The box that the model saw of it.
    pub edges: Edges,
}

/// An entry of `training.json`.
#[derive(Serialize, Deserialize)]
struct StoredPicture(String, StoredClasses, Edges);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredClasses {
    OneHead(usize),
    SeveralHeads(Vec<usize>),
}

impl From<StoredPicture> for TrainingPicture {
    fn from(stored: StoredPicture) -> Self {
        let StoredPicture(name, classes, edges) = stored;
        let classes = match classes {
            StoredClasses::OneHead(class) => vec![class],
            StoredClasses::SeveralHeads(classes) => classes,
        };
        Self { name, classes, edges }
    }
}

impl From<TrainingPicture> for StoredPicture {
    fn from(picture: TrainingPicture) -> Self {
        let classes = match picture.classes[..] {
            [class] => StoredClasses::OneHead(class),
            _ => StoredClasses::SeveralHeads(picture.classes),
        };
        Self(picture.name, classes, picture.edges)
    }
}

pub(super) fn by_name(pictures: impl IntoIterator<Item = Picture>) -> HashMap<String, Picture> {
    pictures.into_iter().map(|picture| (picture.name().to_owned(), picture)).collect()
}

impl Run {
    /// What was measured.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The trained model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The explanation of the test picture at `index`.
    pub fn explanation(&self, index: usize) -> Option<Explanation> {
        Some(self.trials.all().get(index)?.why.clone())
    }

    /// A sentence for each thing that a user has changed about this run.
    pub fn fixes(&self) -> Vec<String> {
        let atoms = 0..self.model.concepts().len();
        let in_use = atoms.filter_map(|atom| self.model.users_name(atom)).collect_vec();
        let is_in_use = |name: &str| in_use.contains(&name.split_whitespace().join(" ").as_str());

        let unused = self.config.seen.names.iter().filter(|pattern| !is_in_use(&pattern.name));
        let lost =
            unused.map(|pattern| format!("Names a pattern “{}”", pattern.name)).collect_vec();

        let sentences = self.config.fixes_in_words().into_iter();
        sentences.map(|fix| if lost.contains(&fix) { fix + LOST } else { fix }).collect()
    }

    /// The model that gave one of this run's explanations, and the examples of its patterns.
    pub fn source_of(&self, why: &Explanation) -> (&Model, &PatternExamples) {
        match why.fold.and_then(|fold| self.folds.get(fold)) {
            Some(fold) => (&fold.model, &fold.examples),
            None => (&self.model, &self.examples),
        }
    }

    /// Returns a function from a training picture's name to the box that the model saw of it.
    pub fn training_boxes(&self) -> impl Fn(&str) -> Edges + Sync {
        let pictures = self.training.iter().flatten();
        let boxes: HashMap<_, _> = pictures.map(|it| (it.name.as_str(), it.edges)).collect();
        move |name| boxes.get(name).copied().unwrap_or(WHOLE)
    }

    /// For each of the model's concepts, the number of test pictures whose explanation holds it.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.model.concepts().len()];
        for trial in self.trials.all() {
            let concepts = trial.answers().flat_map(|answer| answer.shared_concepts());
            for atom in concepts.map(|(atom, _)| atom).sorted().dedup() {
                uses[atom] += 1;
            }
        }
        uses
    }

    pub(super) fn mark_audit<'a>(&'a self, run: &'a PreparedRun) -> MarkAudit<'a> {
        MarkAudit {
            inputs: &run.inputs,
            prepared: &run.prepared,
            model: &self.model,
            trials: self.trials.all(),
            counted: self.trials.counted_rows(),
        }
    }
}
