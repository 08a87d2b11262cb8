//! A run, read back from its folder. Browsing it needs no encoder and no embeddings.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use image_sets::Picture;
use ip_omp::Stop;
use rayon::prelude::*;
use serde::Deserialize;

use crate::coding::{Code, Entry};
use crate::config::DataKind;
use crate::inputs::open_dataset;
use crate::metrics::{Outcome, accuracy};
use crate::run_folder::{CONFIG, EXPLANATIONS, METRICS, MODEL};
use crate::store::read_text;
use crate::{ConceptAnchor, Config, Context, Error, Explanation, Model};

/// Lines that are held in memory, and parsed in parallel.
const LINES_AT_ONCE: usize = 4096;

pub(super) struct Saved {
    pub folder: PathBuf,
    pub config: Config,
    pub model: Model,
    pub accuracy: f64,
    pub train_images: usize,
    pub anchors: Vec<ConceptAnchor>,
    /// Per test image.
    pub outcomes: Vec<Outcome>,
    pub names: Vec<String>,
    pub unfamiliar: Vec<Option<bool>>,
    atoms: HashMap<String, usize>,
    records: OnceLock<HashMap<String, Picture>>,
}

#[derive(Deserialize)]
struct Measures {
    train_images: usize,
    anchors: Vec<ConceptAnchor>,
}

fn places(texts: &[String]) -> HashMap<String, usize> {
    texts.iter().cloned().zip(0..).collect()
}

fn foreign(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("it is damaged or from another run ({cause}); make the run again"))
}

impl Saved {
    pub(super) fn open(folder: &Path) -> Result<Self, Error> {
        if !folder.join(MODEL).is_file() {
            return Err(Error::file(
                folder,
                "it is not a run's folder; name one that holds a model.safetensors, such as runs/cifar10",
            ));
        }
        let (model, path) = (Model::load(folder)?, folder.join(METRICS));
        let Measures { anchors, train_images } =
            serde_json::from_str(&read_text(&path)?).map_err(|cause| foreign(&path, cause))?;
        if !(anchors.is_empty() || anchors.iter().map(|anchor| &anchor.text).eq(&model.concepts)) {
            return Err(foreign(&path, "its concepts are not the model's"));
        }
        let mut run = Self {
            folder: folder.canonicalize().map_err(Error::reading(folder))?,
            config: Config::load(&folder.join(CONFIG), &[])?,
            atoms: places(&model.concepts),
            model,
            accuracy: 0.0,
            train_images,
            anchors,
            outcomes: Vec::new(),
            names: Vec::new(),
            unfamiliar: Vec::new(),
            records: OnceLock::new(),
        };
        run.read_explanations(&folder.join(EXPLANATIONS))?;
        Ok(Self { accuracy: accuracy(&run.outcomes), ..run })
    }

    fn read_explanations(&mut self, path: &Path) -> Result<(), Error> {
        let labels = places(&self.model.classes);
        let mut lines = BufReader::new(std::fs::File::open(path).map_err(Error::reading(path))?)
            .lines()
            .peekable();
        while lines.peek().is_some() {
            let chunk: Vec<_> = lines.by_ref().take(LINES_AT_ONCE).collect();
            let read = |line: std::io::Result<String>| {
                let why: Explanation = serde_json::from_str(&line.ok()?).ok()?;
                let outcome = Outcome::new(
                    self.code_of(&why)?,
                    *labels.get(why.label.as_ref()?)?,
                    &self.model.classifier,
                );
                (self.model.classes[outcome.prediction] == why.prediction).then_some((
                    outcome,
                    why.image,
                    why.unfamiliar,
                ))
            };
            for found in chunk.into_par_iter().map(read).collect::<Vec<_>>() {
                let (outcome, name, unfamiliar) =
                    found.ok_or_else(|| foreign(path, format!("line {}", self.names.len() + 1)))?;
                self.outcomes.push(outcome);
                self.names.push(name);
                self.unfamiliar.push(unfamiliar);
            }
        }
        Ok(())
    }

    pub(super) fn code_of(&self, why: &Explanation) -> Option<Code> {
        let entries = why.concepts.iter().map(|concept| {
            Some(Entry {
                atom: *self.atoms.get(&concept.text)?,
                coefficient: concept.coefficient,
                bits: concept.bits,
            })
        });
        Some(Code {
            entries: entries.collect::<Option<_>>()?,
            unexplained: why.unexplained,
            stop: Stop::Sparsity,
        })
    }

    pub(super) fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().display().to_string()
    }

    pub(super) fn has_pictures(&self) -> bool {
        self.config.data.kind != Some(DataKind::Npy)
    }

    /// `name` must come from the run's own files, never from a request.
    pub(super) fn picture(&self, name: &str, context: &Context) -> Option<Picture> {
        if !matches!(self.config.data.kind, Some(DataKind::Cifar10 | DataKind::Cifar100)) {
            return self.has_pictures().then(|| Picture::file(Path::new(name)));
        }
        let records = self.records.get_or_init(|| {
            let dataset = open_dataset(&self.config, context)
                .inspect_err(|error| context.warn(&error.to_string()));
            let pictures = dataset.into_iter().flat_map(|dataset| {
                dataset.train.pictures.into_iter().chain(dataset.test.pictures)
            });
            pictures.map(|picture| (picture.name().to_owned(), picture)).collect()
        });
        records.get(name).cloned()
    }
}
