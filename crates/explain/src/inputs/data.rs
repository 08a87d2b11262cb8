//! The `[data]` section: labelled pictures, or labelled embeddings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use image_sets::{Picture, Split};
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
    pub(super) fn read(config: &Config, _context: &Context) -> Result<Self, Error> {
        config.check().map_err(Error::Config)?;
        let data = match config.data.kind {
            Some(DataKind::Cifar10) => Self::cifar10(config)?,
            Some(DataKind::Npy) | None => Self::arrays(config)?,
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

    fn cifar10(config: &Config) -> Result<Self, Error> {
        let dataset = image_sets::cifar10(given(&config.data.root))?;
        let subset = |split: Split, limit| {
            let rows = limited(&split.labels, limit, config.seed);
            (pick(&split.pictures, &rows), pick(&split.labels, &rows))
        };
        let splits = Splits::Pictures([
            subset(dataset.train, config.data.train_limit),
            subset(dataset.test, config.data.test_limit),
        ]);
        let description = match splits.labels().map(<[_]>::len) {
            [50_000, 10_000] => "CIFAR-10: 50000 training and 10000 test images".into(),
            [train, test] => format!(
                "A sample of CIFAR-10: {train} of its 50000 training images and {test} of its 10000 test images"
            ),
        };
        Ok(Self { description, classes: dataset.classes, splits, class_embeddings: None })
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
        Ok(Self { description, classes, splits: Splits::Embedded([train, test]), class_embeddings })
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
