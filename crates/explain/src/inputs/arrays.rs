//! Data that comes embedded, as `.npy` files.

use std::collections::HashSet;
use std::path::Path;

use ndarray::Array2;

use super::Classes;
use super::data::{Data, Examples, Origin, given, limited};
use crate::sampling::pick;
use crate::store::npy::Array;
use crate::store::read_lines;
use crate::{Config, Context, Error, rows};

pub(super) fn read(config: &Config, context: &Context) -> Result<Data, Error> {
    let data = &config.data;
    let classes = read_classes(given(&data.classes))?;
    let split = |path: &Path, labels_path: &Path, limit, width| {
        let (embeddings, labels) =
            (unit_rows(path, width)?, Array::open(labels_path)?.labels(classes.len())?);
        if labels.len() != embeddings.nrows() {
            let (labels, rows, path) = (labels.len(), embeddings.nrows(), path.display());
            return Err(Error::file(
                labels_path,
                format!("it has {labels} labels for the {rows} rows of {path}; save one per row"),
            ));
        }
        let kept = limited(&labels, limit, config.seed);
        let name = path.file_name().unwrap_or_default().display().to_string();
        Ok(Examples {
            embeddings: rows::keep(embeddings, &kept),
            labels: pick(&labels, &kept),
            origin: Origin::Rows(name, kept),
        })
    };
    let train = split(given(&data.train), given(&data.train_labels), data.train_limit, None)?;
    let width = Some(train.embeddings.ncols());
    let test = split(given(&data.test), given(&data.test_labels), data.test_limit, width)?;
    let class_rows = |path| match unit_rows(path, width)? {
        rows if rows.nrows() == classes.len() => Ok(rows),
        rows => Err(Error::file(
            path,
            format!(
                "it has {} rows for {} classes; save one per class",
                rows.nrows(),
                classes.len()
            ),
        )),
    };
    let class_embeddings = data.class_embeddings.as_deref().map(class_rows).transpose()?;
    let classes = if class_embeddings.is_some() && data.names.is_none() {
        Classes::named(classes)
    } else {
        Classes::read(classes, data.names.as_deref(), context)?
    };
    classes.check_trained(&train.labels, config)?;
    Ok(Data {
        description: format!(
            "Embeddings of {} training and {} test images",
            train.labels.len(),
            test.labels.len()
        ),
        classes,
        train,
        test,
        class_embeddings,
        skipped: Vec::new(),
    })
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
    for (index, row) in rows.outer_iter_mut().enumerate() {
        if !rows::normalise(row).is_some_and(f32::is_normal) {
            return Err(Error::file(
                path,
                format!("row {index} is zero or too large to normalise; remove or recompute it"),
            ));
        }
    }
    Ok(rows)
}
