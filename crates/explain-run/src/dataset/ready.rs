//! Data that comes embedded already, as `.npy` files.

use std::path::{Path, PathBuf};

use explain_base::files::{Array, read_lines, read_text};
use explain_base::{Error, Result};
use explain_model::{Examples, Signals, Truth};
use explain_numeric::{accept_row, fingerprint, select};
use image_sets::Picture;
use itertools::Itertools;
use ndarray::Array2;

use super::classes::Classes;
use super::concept_columns::of_columns;
use super::folds::{asked_folds, check_groups_are_whole, numbered_folds, rows_by_fold};
use super::groups::{Columns, Grouping, note_joined_spellings, numbered};
use super::listing::with_tones;
use super::regions::open_regions;
use super::sampling::Limiter;
use super::splits::Dataset;
use super::table::Table;
use crate::config::{Config, DataConfig};
use crate::context::Context;

/// What `data.train_folds` says of a picture that is always trained on, and never tested.
pub(super) const NO_FOLD: &str = "none";

/// The files of one split. Each has a row or a line for each embedding.
struct SplitFiles<'a> {
    embeddings: &'a Path,
    labels: &'a Path,
    regions: Option<&'a Path>,
    pictures: Option<&'a Path>,
    groups: Option<&'a Path>,
    columns: Option<&'a Path>,
    folds: Option<&'a Path>,
    limit: Option<usize>,
}

/// One split. Each list has an entry for each picture.
pub(super) struct ReadySplit {
    pub examples: Examples,
    /// Each picture's group, which is blank if it has none.
    pub group_names: Vec<String>,
    pub columns: Columns,
    fold_names: Option<Vec<String>>,
}

impl ReadySplit {
    fn keep(self, rows: &[usize]) -> Self {
        let columns = self.columns.into_iter().map(|(title, cells)| (title, select(&cells, rows)));
        Self {
            examples: self.examples.keep(rows),
            group_names: select(&self.group_names, rows),
            columns: columns.collect(),
            fold_names: self.fold_names.map(|names| select(&names, rows)),
        }
    }
}

/// Reads only the test split of a config of the kind `npy`, or all its pictures if it has folds.
pub(super) fn read_test_split(config: &Config) -> Result<ReadySplit> {
    let ids = read_classes(required(&config.data.classes))?;
    let files = split_files(&config.data);
    let last = &files[files.len() - 1..];
    read_split(&last[0], read_truths(last, &ids)?.remove(0), None, config)
}

/// Reads the dataset that a config of the kind `npy` names.
pub(super) fn read(config: &Config, context: &Context) -> Result<Dataset> {
    let data = &config.data;
    let ids = read_classes(required(&data.classes))?;
    // Prompts that come embedded need no names to be read out.
    let classes = match data.names.as_deref() {
        None if data.class_embeddings.is_some() => Classes::named(ids),
        names => Classes::read(ids, names, context)?,
    };

    let files = split_files(data);
    let truths = read_truths(&files, &classes.names)?;
    let mut splits: Vec<ReadySplit> = Vec::new();
    for (files, truth) in files.iter().zip(truths) {
        let width = splits.first().map(|train| train.examples.signals.embeddings.ncols());
        splits.push(read_split(files, truth, width, config)?);
    }
    let mut splits = apply_limits(splits, &files, config)?;
    number_groups(&mut splits, context);

    let names = splits.iter().flat_map(|split| split.examples.names.to_vec()).collect_vec();
    let columns = joined_columns(&splits);
    let lessons = match data.train_columns {
        Some(_) => {
            let kinds = joined_truth(&splits).combinations();
            of_columns(&config.concepts.columns, &columns, &names, &kinds, context)?
        }
        None => Vec::new(),
    };

    let test = splits.split_off(1).pop().map(|split| split.examples);
    let train = splits.remove(0);
    let width = train.examples.signals.embeddings.ncols();
    let test = test.unwrap_or_else(|| train.examples.subset(&[]));

    let sizes = format!("{} training and {} test images", train.examples.len(), test.len());
    let source = "data.train_groups".to_owned();
    let mut dataset = Dataset {
        description: format!("Embeddings of {sizes}"),
        class_embeddings: read_prompts(data, classes.names.len(), width)?,
        classes,
        train: train.examples,
        test,
        folds: None,
        is_drawn: false,
        is_train_chosen: data.train_is_chosen == Some(true),
        skipped: Vec::new(),
        tones: data.tones().unwrap_or_default(),
        copies: None,
        grouping: data
            .train_groups
            .is_some()
            .then_some(Grouping { source, names: train.group_names }),
        lessons: lessons.into(),
        table: Table::new(columns, &names, &config.concepts.columns).into(),
    };
    dataset.check_trained(config)?;
    dataset.drop_constant_labels(context)?;
    with_folds(dataset, train.fold_names, config)
}

/// Cross-validates if the config asks for that. A number of folds overrules a file of folds.
fn with_folds(dataset: Dataset, names: Option<Vec<String>>, config: &Config) -> Result<Dataset> {
    if let Some(count) = config.data.folds {
        let all = dataset.pooled();
        let folds = asked_folds(&all, count, config);
        return dataset.folded(all, &folds);
    }
    let Some(names) = names else { return Ok(dataset) };

    let tested_rows = names.iter().positions(|name| name != NO_FOLD).collect_vec();
    let Some(folds) = numbered_folds(&select(&names, &tested_rows)) else {
        let problem = "it must name from 2 to 100 folds; write each embedding's fold on a line";
        return Err(Error::file(required(&config.data.train_folds), problem));
    };

    let mut fold_of_each = vec![None; names.len()];
    for (row, fold) in tested_rows.into_iter().zip(folds) {
        fold_of_each[row] = Some(fold);
    }
    if let Some(grouping) = &dataset.grouping {
        check_groups_are_whole(&fold_of_each, grouping)?;
    }

    let all = dataset.train.clone();
    dataset.folded(all, &rows_by_fold(fold_of_each))
}

fn apply_limits(
    splits: Vec<ReadySplit>,
    files: &[SplitFiles],
    config: &Config,
) -> Result<Vec<ReadySplit>> {
    let names = splits.iter().flat_map(|split| split.examples.names.iter());
    let limiter = Limiter::new(config, names.map(String::as_str));

    let mut limited = Vec::new();
    for (split, files) in splits.into_iter().zip(files) {
        let examples = &split.examples;
        let contents = || Ok(examples.contents.clone());
        let rows = limiter.kept_rows(&examples.truth, &examples.names, files.limit, contents)?;
        limited.push(split.keep(&rows));
    }
    Ok(limited)
}

/// The files of the training split, and then those of the test split if there is one.
fn split_files(data: &DataConfig) -> Vec<SplitFiles<'_>> {
    let mut files = vec![SplitFiles {
        embeddings: required(&data.train),
        labels: required(&data.train_labels),
        regions: data.train_regions.as_deref(),
        pictures: data.train_pictures.as_deref(),
        groups: data.train_groups.as_deref(),
        columns: data.train_columns.as_deref(),
        folds: data.train_folds.as_deref(),
        limit: data.train_limit,
    }];

    if let Some(embeddings) = &data.test {
        files.push(SplitFiles {
            embeddings,
            labels: required(&data.test_labels),
            regions: data.test_regions.as_deref(),
            pictures: data.test_pictures.as_deref(),
            groups: data.test_groups.as_deref(),
            columns: data.test_columns.as_deref(),
            folds: None,
            limit: data.test_limit,
        });
    }
    files
}

/// A path that `Config::check` has made sure of.
fn required(path: &Option<PathBuf>) -> &Path {
    path.as_deref().unwrap_or(Path::new(""))
}

/// Reads each split's labels, which are class numbers or a table of 0 and 1. The task is
/// multi-label unless every picture has exactly one class.
fn read_truths(files: &[SplitFiles], names: &[String]) -> Result<Vec<Truth>> {
    let mut sets_by_split: Vec<[Vec<Vec<usize>>; 2]> = Vec::new();
    for split in files {
        let array = Array::open(split.labels)?;
        sets_by_split.push(if array.has_several_columns() {
            array.label_sets(names.len())?
        } else {
            [array.labels(names.len())?.into_iter().map(|label| vec![label]).collect(), Vec::new()]
        });
    }

    let has_one_each = sets_by_split.iter().flat_map(|[sets, _]| sets).all(|set| set.len() == 1);
    let truth = |[sets, unknown]: [Vec<Vec<usize>>; 2]| {
        if has_one_each {
            Truth::multi_class(names.to_vec(), sets.concat())
        } else {
            Truth::multi_label(names, &sets).with_unknown(&unknown)
        }
    };
    Ok(sets_by_split.into_iter().map(truth).collect())
}

/// Reads one split. Its embeddings must have this `width`, if one is given.
fn read_split(
    files: &SplitFiles,
    truth: Truth,
    width: Option<usize>,
    config: &Config,
) -> Result<ReadySplit> {
    let embeddings = unit_rows(files.embeddings, width)?;
    let count = embeddings.nrows();
    let rows = format!("rows of {}", files.embeddings.display());
    let check =
        |path: &Path, found: usize, things: &str| check_count(path, found, things, count, &rows);
    let lines_of = |path: &Path, things: &str| -> Result<Vec<String>> {
        let lines = read_lines(path)?;
        check(path, lines.len(), things)?;
        Ok(lines)
    };
    check(files.labels, truth.len(), "labels")?;

    let regions = files.regions.map(|path| open_regions(path, embeddings.dim())).transpose()?;
    let contents = embeddings.outer_iter().map(fingerprint).collect();
    let mut examples =
        Examples::of_pictures(Signals::new(embeddings, regions), truth, &[], contents);

    if let Some(path) = files.pictures {
        let pictures = with_tones(&listed_pictures(path)?, config.data.tones().unwrap_or_default());
        check(path, pictures.len(), "pictures")?;
        examples.names = pictures.iter().map(|picture| picture.name().to_owned()).collect();
        examples.pictures = pictures.into();
    } else {
        let file = files.embeddings.file_name().unwrap_or_default().display();
        examples.names = (0..count).map(|row| format!("{file}#{row}")).collect();
    }

    let mut columns = Columns::new();
    if let Some(path) = files.columns {
        for (title, cells) in read_columns(path)? {
            check(path, cells.len(), "rows")?;
            columns.insert(title, cells);
        }
    }

    let group_names = files.groups.map(|path| lines_of(path, "groups")).transpose()?;
    let fold_names = files.folds.map(|path| lines_of(path, "folds")).transpose()?;
    Ok(ReadySplit {
        examples,
        group_names: group_names.unwrap_or(vec![String::new(); count]),
        columns,
        fold_names,
    })
}

/// Numbers the groups over all splits together, since a group may span them.
fn number_groups(splits: &mut [ReadySplit], context: &Context) {
    let names = splits.iter().flat_map(|split| split.group_names.clone()).collect_vec();
    note_joined_spellings(&names, context);

    let contents = splits.iter().flat_map(|split| split.examples.contents.clone()).collect();
    let mut groups = numbered(&names, &[], contents, &joined_truth(splits).strata()).into_iter();

    for split in splits {
        split.examples.groups = groups.by_ref().take(split.examples.len()).collect();
    }
}

fn joined_truth(splits: &[ReadySplit]) -> Truth {
    let first = splits[0].examples.truth.clone();
    splits[1..].iter().fold(first, |all, split| all.joined(&split.examples.truth))
}

fn joined_columns(splits: &[ReadySplit]) -> Columns {
    let mut columns = Columns::new();
    for title in splits.iter().flat_map(|split| split.columns.keys()).unique() {
        let cells_in = |split: &ReadySplit| match split.columns.get(title) {
            Some(cells) => cells.clone(),
            // A blank would mean no in a column of "x" and blanks.
            None => vec!["NA".to_owned(); split.examples.len()],
        };
        columns.insert(title.clone(), splits.iter().flat_map(cells_in).collect());
    }
    columns
}

/// Reads a CSV file whose first row has the columns' titles.
fn read_columns(path: &Path) -> Result<Columns> {
    let unreadable = |cause: csv::Error| {
        Error::file(path, format!("{cause}; save it as CSV, with the titles in its first row"))
    };
    let text = read_text(path)?;
    let mut table = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
    let titles = table.headers().map_err(unreadable)?.clone();
    let rows: Vec<_> = table.records().collect::<Result<_, _>>().map_err(unreadable)?;

    let column = |(index, title): (usize, &str)| {
        (title.to_owned(), rows.iter().map(|row| row[index].to_owned()).collect())
    };
    Ok(titles.iter().enumerate().map(column).collect())
}

fn read_prompts(
    data: &DataConfig,
    class_count: usize,
    width: usize,
) -> Result<Option<Array2<f32>>> {
    let Some(path) = &data.class_embeddings else { return Ok(None) };
    let rows = unit_rows(path, Some(width))?;
    check_count(path, rows.nrows(), "rows", class_count, "classes")?;
    Ok(Some(rows))
}

/// Fails unless the file has as many `things` as there are `others`.
fn check_count(path: &Path, found: usize, things: &str, wanted: usize, others: &str) -> Result<()> {
    if found == wanted {
        return Ok(());
    }
    let problem = format!("it has {found} {things} for the {wanted} {others}; save one for each");
    Err(Error::file(path, problem))
}

/// Reads a file with a line for each picture, as [`Picture::to_line`] writes it.
pub(crate) fn listed_pictures(path: &Path) -> Result<Vec<Picture>> {
    let folder = path.with_file_name("");
    let mut pictures = Vec::new();

    for (line, number) in read_lines(path)?.iter().zip(1..) {
        let Some(picture) = Picture::from_line(line, &folder) else {
            let problem = format!("entry {number} does not name a picture; write a path a line");
            return Err(Error::file(path, problem));
        };
        pictures.push(picture);
    }
    Ok(pictures)
}

fn read_classes(path: &Path) -> Result<Vec<String>> {
    let classes = read_lines(path)?;
    if let Some(class) = classes.iter().duplicates().next() {
        let problem = format!("\"{class}\" is named twice; give each class a name of its own");
        return Err(Error::file(path, problem));
    }
    if classes.len() < 2 {
        return Err(Error::file(path, "it names fewer than two classes; write one a line"));
    }
    Ok(classes)
}

/// Reads embeddings, and scales each to unit length.
fn unit_rows(path: &Path, width: Option<usize>) -> Result<Array2<f32>> {
    let mut rows = Array::open(path)?.embeddings()?;
    let found = rows.ncols();
    if let Some(wanted) = width.filter(|&wanted| wanted != found) {
        let problem = format!(
            "its rows have {found} dimensions, but the training rows have {wanted}; embed both \
             with one encoder"
        );
        return Err(Error::file(path, problem));
    }

    for (index, row) in rows.outer_iter_mut().enumerate() {
        if !accept_row(row).is_some_and(f32::is_normal) {
            let problem =
                format!("row {index} is zero or too large to normalise; remove or recompute it");
            return Err(Error::file(path, problem));
        }
    }
    Ok(rows)
}
