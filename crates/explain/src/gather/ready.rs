//! Data that comes embedded, as `.npy` files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image_sets::Picture;
use ndarray::Array2;

use super::classes::Classes;
use super::data::{Data, Examples, Origin, given, limited};
use super::regions::{RegionFile, SelectedRegions};
use super::white::with_white;
use crate::files::npy::Array;
use crate::files::text::read_lines;
use crate::numeric::rows;
use crate::numeric::sampling::select;
use crate::{Config, Context, Error};

pub(super) fn read(config: &Config, context: &Context) -> Result<Data, Error> {
    let data = &config.data;
    let classes = read_classes(given(&data.classes))?;
    let split = |[path, labels_path]: [&Path; 2],
                 [regions, pictures]: [&Option<PathBuf>; 2],
                 limit,
                 width| {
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
        let regions =
            regions.as_ref().map(|path| RegionFile::open(path, embeddings.dim())).transpose()?;
        let pictures =
            pictures.as_ref().map(|path| read_pictures(path, labels.len())).transpose()?;
        Ok(Examples {
            regions: regions
                .map(|file| Arc::new(SelectedRegions(Arc::new(file), kept.clone())) as _),
            contents: kept.iter().map(|&row| rows::fingerprint(embeddings.row(row))).collect(),
            embeddings: rows::keep(embeddings, &kept),
            labels: select(&labels, &kept),
            origin: pictures.map_or_else(
                || Origin::Rows(name, kept.clone()),
                |all| Origin::Pictures(with_white(select(&all, &kept), data.white)),
            ),
        })
    };
    let train = split(
        [&data.train, &data.train_labels].map(given),
        [&data.train_regions, &data.train_pictures],
        data.train_limit,
        None,
    )?;
    let width = Some(train.embeddings.ncols());
    let test = split(
        [&data.test, &data.test_labels].map(given),
        [&data.test_regions, &data.test_pictures],
        data.test_limit,
        width,
    )?;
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
        white: data.white,
        blind: None,
        copies: None,
    })
}

/// A line per picture, as [`Picture::to_line`] writes it.
pub(crate) fn listed_pictures(path: &Path) -> Result<Vec<Picture>, Error> {
    let picture = |(line, number): (&String, usize)| {
        Picture::from_line(line, &path.with_file_name("")).ok_or_else(|| {
            Error::file(
                path,
                format!("entry {number} is not a picture's place; write a path a line"),
            )
        })
    };
    read_lines(path)?.iter().zip(1..).map(picture).collect()
}

fn read_pictures(path: &Path, rows: usize) -> Result<Vec<Picture>, Error> {
    match listed_pictures(path)? {
        pictures if pictures.len() == rows => Ok(pictures),
        pictures => Err(Error::file(
            path,
            format!(
                "it lists {} pictures for {rows} embeddings; give a line per row",
                pictures.len()
            ),
        )),
    }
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
        if !rows::accept(row).is_some_and(f32::is_normal) {
            return Err(Error::file(
                path,
                format!("row {index} is zero or too large to normalise; remove or recompute it"),
            ));
        }
    }
    Ok(rows)
}
