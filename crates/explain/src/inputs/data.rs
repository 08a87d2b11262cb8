//! The `[data]` section: labelled pictures, or labelled embeddings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use image_sets::{Dataset, Official, Picture, Split};
use ndarray::{Array2, Axis};

use super::{Examples, Origin};
use crate::config::DataKind;
use crate::sampling::{pick, rng, stratified};
use crate::store::npy::Array;
use crate::store::read_lines;
use crate::{Config, Context, Embedder, Error};

pub(super) struct Data {
    pub description: String,
    pub classes: Vec<String>,
    pub classes_are_named: bool,
    pub splits: Splits,
    pub class_embeddings: Option<Array2<f32>>,
}

/// Training, then test.
pub(super) enum Splits {
    Pictures([(Vec<Picture>, Vec<usize>); 2]),
    Embedded([Examples; 2]),
}

impl Splits {
    pub(super) fn width(&self) -> Option<usize> {
        match self {
            Self::Pictures(_) => None,
            Self::Embedded([train, _]) => Some(train.embeddings.ncols()),
        }
    }

    pub(super) fn embed(self, embedder: &Embedder) -> Result<[Examples; 2], Error> {
        let embed = |(pictures, labels): (Vec<Picture>, _), what| {
            let embeddings = embedder.all_pictures(&pictures, what)?;
            Ok::<_, Error>(Examples { embeddings, labels, origin: Origin::Pictures(pictures) })
        };
        match self {
            Self::Pictures([train, test]) => {
                Ok([embed(train, "training images")?, embed(test, "test images")?])
            }
            Self::Embedded(splits) => Ok(splits),
        }
    }

    fn labels(&self) -> [&[usize]; 2] {
        match self {
            Self::Pictures([train, test]) => [&train.1, &test.1],
            Self::Embedded([train, test]) => [&train.labels, &test.labels],
        }
    }
}

impl Data {
    pub(super) fn read(config: &Config, context: &Context) -> Result<Self, Error> {
        config.check().map_err(Error::Config)?;
        let data = match config.data.kind.and_then(DataKind::official) {
            Some(official) => Self::official(official, config, context)?,
            None => Self::arrays(config)?,
        };
        let trained: HashSet<_> = data.splits.labels()[0].iter().collect();
        if data.classes.len() < 2 {
            return Err(Error::Data(
                "the data has fewer than two classes; a classifier needs at least two".into(),
            ));
        }
        match (0..data.classes.len()).find(|label| !trained.contains(label)) {
            Some(label) => Err(Error::Data(format!(
                "the class \"{}\" of {} has no training images; add some, raise data.train_limit, or remove the class",
                data.classes[label],
                config.data.classes.as_deref().map_or("the dataset".into(), Path::to_string_lossy)
            ))),
            None => Ok(data),
        }
    }

    fn official(official: Official, config: &Config, context: &Context) -> Result<Self, Error> {
        let dataset =
            official.open(config.data.root.as_deref(), &context.cache.join("datasets"), context)?;
        if dataset.test.labels.is_empty() {
            return Err(Error::Data(format!(
                "this copy of {} has no test images; fetch it again",
                official.name()
            )));
        }
        if !dataset.classes_are_named {
            context.warn("the classes are only ids, so zero-shot is left out; put LOC_synset_mapping.txt in data.root to name them");
        }
        let subset = |split: &Split, limit| {
            let rows = limited(&split.labels, limit, config.seed);
            (pick(&split.pictures, &rows), pick(&split.labels, &rows))
        };
        let splits = Splits::Pictures([
            subset(&dataset.train, config.data.train_limit),
            subset(&dataset.test, config.data.test_limit),
        ]);
        let (name, [all_train, all_test]) = (official.name(), official.sizes());
        let description = match splits.labels().map(<[_]>::len) {
            sizes if sizes == official.sizes() => {
                format!("{name}: {all_train} training and {all_test} test images")
            }
            [train, test] => format!(
                "A sample of {name}: {train} of its {all_train} training images and {test} of its {all_test} test images"
            ),
        };
        let Dataset { classes, classes_are_named, .. } = dataset;
        Ok(Self { description, classes, classes_are_named, splits, class_embeddings: None })
    }

    fn arrays(config: &Config) -> Result<Self, Error> {
        let data = &config.data;
        let classes = read_classes(given(&data.classes))?;
        let split = |path: &Path, labels_path: &Path, limit, width| {
            let (mut embeddings, labels) =
                (unit_rows(path, width)?, Array::open(labels_path)?.labels(classes.len())?);
            if labels.len() != embeddings.nrows() {
                let problem = format!(
                    "it has {} labels for the {} rows of {}; save one per row",
                    labels.len(),
                    embeddings.nrows(),
                    path.display()
                );
                return Err(Error::file(labels_path, problem));
            }
            let rows = limited(&labels, limit, config.seed);
            if rows.len() < labels.len() {
                embeddings = embeddings.select(Axis(0), &rows);
            }
            let name = path.file_name().unwrap_or_default().display().to_string();
            Ok(Examples {
                embeddings,
                labels: pick(&labels, &rows),
                origin: Origin::Rows(name, rows),
            })
        };
        let train = split(given(&data.train), given(&data.train_labels), data.train_limit, None)?;
        let width = Some(train.embeddings.ncols());
        let test = split(given(&data.test), given(&data.test_labels), data.test_limit, width)?;
        let class_embeddings =
            data.class_embeddings.as_ref().map(|path| match unit_rows(path, width)? {
                rows if rows.nrows() == classes.len() => Ok(rows),
                rows => Err(Error::file(
                    path,
                    format!(
                        "it has {} rows for {} classes; save one per class",
                        rows.nrows(),
                        classes.len()
                    ),
                )),
            });
        let class_embeddings = class_embeddings.transpose()?;
        let description = format!(
            "Embeddings of {} training and {} test images",
            train.labels.len(),
            test.labels.len()
        );
        Ok(Self {
            description,
            classes,
            classes_are_named: true,
            splits: Splits::Embedded([train, test]),
            class_embeddings,
        })
    }
}

/// A path that `Config::check` has required.
fn given(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new(""))
}

fn limited(labels: &[usize], limit: Option<usize>, seed: u64) -> Vec<usize> {
    stratified(labels, limit.unwrap_or(usize::MAX), &mut rng(seed, "limit"))
}

fn read_classes(path: &Path) -> Result<Vec<String>, Error> {
    let classes = read_lines(path)?;
    if classes.len() < 2 {
        return Err(Error::file(path, "it names fewer than two classes; write one name a line"));
    }
    let mut seen = HashSet::new();
    match classes.iter().find(|class| !seen.insert(*class)) {
        Some(class) => Err(Error::file(
            path,
            format!("\"{class}\" is named twice; give each class a name of its own"),
        )),
        None => Ok(classes),
    }
}

fn unit_rows(path: &Path, width: Option<usize>) -> Result<Array2<f32>, Error> {
    let mut rows = Array::open(path)?.rows::<f32>()?;
    if let Some(width) = width.filter(|&width| width != rows.ncols()) {
        let problem = format!(
            "its rows have {} dimensions, but the training rows have {width}; embed both with one encoder",
            rows.ncols()
        );
        return Err(Error::file(path, problem));
    }
    for (index, mut row) in rows.outer_iter_mut().enumerate() {
        let norm = row.dot(&row).sqrt();
        if !norm.is_normal() {
            return Err(Error::file(
                path,
                format!("row {index} is zero or too large to normalise; remove or recompute it"),
            ));
        }
        row /= norm;
    }
    Ok(rows)
}
