//! Data that comes embedded, as `.npy` files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use image_sets::Picture;
use ndarray::Array2;

use super::classes::Classes;
use super::folds::dealt;
use super::groups::{Grouping, numbered};
use super::listing::limited;
use super::regions::open_regions;
use super::{Dataset, Examples, with_tones};
use explain_base::files::{Array, read_lines};
use explain_model::Signals;
use explain_numeric::{accept_row, fingerprint, select};
use crate::{Config, Context, Error, Result};

/// A path that `Config::check` has required.
fn given(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new(""))
}

/// Fails unless the file has as many things as there are others.
fn check_count(
    path: &Path,
    (count, things): (usize, &str),
    (wanted, others): (usize, &str),
) -> Result<()> {
    let problem =
        || format!("it has {count} {things} for the {wanted} {others}; save one for each");
    if count == wanted { Ok(()) } else { Err(Error::file(path, problem())) }
}

pub(super) fn read(config: &Config, context: &Context) -> Result<Dataset> {
    let (data, tones) = (&config.data, config.data.tones().unwrap_or_default());
    let classes = read_classes(given(&data.classes))?;
    let split = |[path, labels_path, regions, pictures, groups]: [&Option<PathBuf>; 5],
                 limit,
                 width| {
        let (path, labels_path) = (given(path), given(labels_path));
        let (embeddings, labels) =
            (unit_rows(path, width)?, Array::open(labels_path)?.labels(classes.len())?);
        let (shape, file) = (embeddings.dim(), path.file_name().unwrap_or_default().display());
        let each_row = (shape.0, &*format!("rows of {}", path.display()));
        check_count(labels_path, (labels.len(), "labels"), each_row)?;
        let kept = limited(&labels, limit, config.seed);
        let regions = regions.as_ref().map(|path| open_regions(path, shape));
        let contents = embeddings.outer_iter().map(fingerprint).collect();
        let signals = Signals::new(embeddings, regions.transpose()?);
        let listed = pictures.as_deref().map(listed_pictures).transpose()?.unwrap_or_default();
        let mut all = Examples::of_pictures(signals, labels, &with_tones(&listed, tones), contents);
        match pictures {
            Some(list) => check_count(list, (listed.len(), "pictures"), each_row)?,
            None => all.names = (0..shape.0).map(|row| format!("{file}#{row}")).collect(),
        }
        let names = groups.as_deref().map_or(Ok(vec![String::new(); shape.0]), read_lines)?;
        check_count(given(groups), (names.len(), "groups"), each_row)?;
        Ok::<_, Error>((all.keep(&kept), select(&names, &kept)))
    };
    let files = [
        &data.train,
        &data.train_labels,
        &data.train_regions,
        &data.train_pictures,
        &data.train_groups,
    ];
    let (mut train, names) = split(files, data.train_limit, None)?;
    let width = Some(train.signals.embeddings.ncols());
    let files =
        [&data.test, &data.test_labels, &data.test_regions, &data.test_pictures, &data.test_groups];
    let (mut test, tested) = split(files, data.test_limit, width)?;
    train.groups = numbered(
        &[&*names, &tested].concat(),
        &[],
        [&*train.contents, &test.contents].concat(),
        &[&*train.labels, &test.labels].concat(),
    );
    test.groups = train.groups.split_off(train.len());
    let class_rows = |path| {
        let rows = unit_rows(path, width)?;
        check_count(path, (rows.nrows(), "rows"), (classes.len(), "classes")).map(|()| rows)
    };
    let class_embeddings = data.class_embeddings.as_deref().map(class_rows).transpose()?;
    let classes = match data.names.as_deref() {
        None if class_embeddings.is_some() => Classes::named(classes),
        names => Classes::read(classes, names, context)?,
    };
    classes.check_trained(&train.labels, config)?;
    let description =
        format!("Embeddings of {} training and {} test images", train.len(), test.len());
    let (skipped, copies) = (Vec::new(), None);
    let grouping =
        data.train_groups.as_ref().map(|_| Grouping { source: "data.train_groups".into(), names });
    let dataset = Dataset {
        description,
        classes,
        train,
        test,
        class_embeddings,
        skipped,
        tones,
        copies,
        grouping,
        folds: None,
        is_drawn: false,
        lessons: Default::default(),
        labels: None,
    };
    let Some(count) = data.folds else { return Ok(dataset) };
    let all = dataset.pooled();
    dataset.folded(all.clone(), &dealt(&all, count, config.seed))
}

/// A line per picture, as [`Picture::to_line`] writes it.
pub fn listed_pictures(path: &Path) -> Result<Vec<Picture>> {
    let picture = |(line, number): (&String, usize)| {
        let problem = || format!("entry {number} does not name a picture; write a path a line");
        Picture::from_line(line, &path.with_file_name(""))
            .ok_or_else(|| Error::file(path, problem()))
    };
    read_lines(path)?.iter().zip(1..).map(picture).collect()
}

fn read_classes(path: &Path) -> Result<Vec<String>> {
    let (classes, mut seen) = (read_lines(path)?, HashSet::new());
    let problem = match classes.iter().find(|class| !seen.insert(*class)) {
        Some(class) => format!("\"{class}\" is named twice; give each class a name of its own"),
        None if classes.len() < 2 => "it names fewer than two classes; write one a line".into(),
        None => return Ok(classes),
    };
    Err(Error::file(path, problem))
}

fn unit_rows(path: &Path, width: Option<usize>) -> Result<Array2<f32>> {
    let mut rows = Array::open(path)?.rows::<f32>()?;
    let (found, wanted) = (rows.ncols(), width.unwrap_or(rows.ncols()));
    let unusable =
        rows.outer_iter_mut().position(|row| !accept_row(row).is_some_and(f32::is_normal));
    let problem = match unusable {
        _ if found != wanted => format!(
            "its rows have {found} dimensions, but the training rows have {wanted}; embed both with one encoder"
        ),
        Some(row) => format!("row {row} is zero or too large to normalise; remove or recompute it"),
        None => return Ok(rows),
    };
    Err(Error::file(path, problem))
}
