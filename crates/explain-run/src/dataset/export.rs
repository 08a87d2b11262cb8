//! Saves embeddings that were made elsewhere, such as on a cluster, as files that a run can take.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use explain_base::files::{printable, write_array, write_rows};
use explain_base::output::OutputFolder;
use explain_base::{Error, Result, Unusable};
use explain_model::{Examples, Signals, Truth};
use itertools::Itertools;
use ndarray::Array2;

use super::cached_encoder::CachedEncoder;
use super::groups::Columns;
use super::listing::{Listing, content_hashes};
use super::method_choice::MethodChoice;
use super::ready::NO_FOLD;
use super::regions::{open_regions, write_regions};
use super::splits::{Dataset, Folds};
use crate::config::{Config, DataConfig, DataKind};
use crate::context::Context;

const CONFIG_FILE: &str = "embedded.toml";
const CLASSES_FILE: &str = "classes.txt";
const SKIPPED_FILE: &str = "skipped.txt";
const FOLDS_FILE: &str = "train_folds.txt";

/// What follows "train" or "test" in the name of each file of a split.
const SPLIT_FILES: [&str; 7] = [
    ".npy",
    "_labels.npy",
    "_regions.npy",
    "_pictures.txt",
    "_images.txt",
    "_groups.txt",
    "_columns.csv",
];

/// The columns that teach concepts, and each picture's row in them.
struct TeachingColumns<'a> {
    cells: Columns,
    row_by_name: HashMap<&'a str, usize>,
}

impl Listing {
    /// Whether a run on these pictures with this encoder would use their regions.
    pub fn needs_regions(&self, encoder: &CachedEncoder) -> Result<bool> {
        Ok(MethodChoice::new(&self.config, Some(encoder), true)?.name.needs_regions)
    }

    /// Fails if [`export`](Self::export) could not write into `folder`.
    pub fn check_export(&self, folder: &Path) -> Result<()> {
        let of_splits = ["train", "test"].into_iter().cartesian_product(SPLIT_FILES);
        let mut names = of_splits.map(|(split, ending)| format!("{split}{ending}")).collect_vec();
        names.extend([CONFIG_FILE, CLASSES_FILE, SKIPPED_FILE, FOLDS_FILE].map(String::from));
        OutputFolder::open(folder)?.check(&names, &self.config.inputs())
    }

    /// Writes the dataset as arrays into `folder`, with a config that runs on them, and returns
    /// that config's path.
    ///
    /// `rows` and `unreadable` are what `encoder` would give for the [`pictures`](Self::pictures).
    /// `regions` is a `.npy` file with a row for each picture, which comes from
    /// [`Regions::to_bytes`](clip_embed::Regions::to_bytes).
    pub fn export(
        &self,
        encoder: &CachedEncoder,
        embedded: (Array2<f32>, Option<&Path>),
        unreadable: &[(usize, String)],
        folder: &Path,
        context: &Context,
    ) -> Result<PathBuf> {
        let (rows, regions) = embedded;
        let count = self.pictures.len();
        let shape = (count, encoder.checkpoint().dimensions());
        if rows.dim() != shape || unreadable.iter().any(|(row, _)| *row >= count) {
            return Err(Unusable::Shape(shape).into());
        }
        if self.config.data.strict
            && let Some((_, problem)) = unreadable.first()
        {
            return Err(Unusable::UnreadablePicture(problem.clone()).into());
        }

        let regions = regions.map(|path| open_regions(path, shape)).transpose()?;
        let contents = content_hashes(&self.pictures, context)?;
        let dataset = self.assemble(Signals::new(rows, regions), contents, unreadable, context)?;

        if dataset.is_train_chosen && dataset.is_drawn {
            return Err(Error::Config(
                "these pictures were chosen for labelling, and none was drawn at random to test \
                 on; label a few more, so that the table has test rows"
                    .into(),
            ));
        }

        let columns = self.teaching_columns();
        let data = data_config(&dataset, !columns.cells.is_empty());
        let config = Config { encoder: encoder.settings().clone(), data, ..self.config.clone() };

        let mut files = OutputFolder::open(folder)?;
        files.add(CONFIG_FILE, |file| config.write(file))?;
        add_split(&mut files, "train", &dataset.train, &columns)?;
        match &dataset.folds {
            Some(folds) => files.add(FOLDS_FILE, |file| write_folds(file, folds))?,
            None => add_split(&mut files, "test", &dataset.test, &columns)?,
        }

        let ids = dataset.classes.renamed.as_ref().map_or(&dataset.classes.names, |(ids, _)| ids);
        files.add(CLASSES_FILE, |file| write_lines(file, ids))?;
        let problems = dataset.skipped.iter().map(|skipped| &skipped.problem);
        files.add(SKIPPED_FILE, |file| write_lines(file, problems))?;
        Ok(files.commit()?.join(CONFIG_FILE))
    }

    /// The columns that teach concepts. The others are not exported, since they may be private.
    fn teaching_columns(&self) -> TeachingColumns<'_> {
        let teaches = |title: &String| {
            let prefix = format!("{title}: ");
            self.lessons.iter().any(|it| it.text == *title || it.text.starts_with(&prefix))
        };
        let mut cells = self.columns.clone();
        cells.retain(|title, _| teaches(title));

        let row_by_name = self.pictures.iter().map(|picture| picture.name()).zip(0..).collect();
        TeachingColumns { cells, row_by_name }
    }
}

/// The `[data]` section that reads the exported files. A cross-validation has no test split.
fn data_config(dataset: &Dataset, has_columns: bool) -> DataConfig {
    let is_folded = dataset.folds.is_some();
    let has_regions = dataset.train.signals.regions.is_some();
    // Near-copies form groups too, and embeddings alone would not find them again.
    let has_groups = dataset.grouping.is_some() || !dataset.pooled().groups.iter().all_unique();

    let train = |ending: &str, exists: bool| exists.then(|| format!("train{ending}").into());
    let test =
        |ending: &str, exists: bool| (exists && !is_folded).then(|| format!("test{ending}").into());
    DataConfig {
        kind: Some(DataKind::Npy),
        train: train(".npy", true),
        test: test(".npy", true),
        train_labels: train("_labels.npy", true),
        test_labels: test("_labels.npy", true),
        train_regions: train("_regions.npy", has_regions),
        test_regions: test("_regions.npy", has_regions),
        train_pictures: train("_pictures.txt", true),
        test_pictures: test("_pictures.txt", true),
        train_groups: train("_groups.txt", has_groups),
        test_groups: test("_groups.txt", has_groups),
        train_columns: train("_columns.csv", has_columns),
        test_columns: test("_columns.csv", has_columns),
        train_folds: is_folded.then(|| FOLDS_FILE.into()),
        classes: Some(CLASSES_FILE.into()),
        names: dataset.classes.renamed.as_ref().map(|(_, file)| file.clone()),
        black: Some(dataset.tones.black).filter(|&black| black != 0.0),
        white: dataset.tones.white,
        train_is_chosen: dataset.is_train_chosen.then_some(true),
        ..DataConfig::default()
    }
}

fn add_split(
    files: &mut OutputFolder,
    name: &str,
    split: &Examples,
    columns: &TeachingColumns,
) -> Result<()> {
    let embeddings = &split.signals.embeddings;
    files.add(&format!("{name}.npy"), |file| write_rows(file, embeddings.view()))?;
    files.add(&format!("{name}_labels.npy"), |file| write_labels(file, &split.truth))?;

    if let Some(regions) = &split.signals.regions {
        let write = |file: &mut dyn Write| write_regions(file, regions, split.len());
        files.add(&format!("{name}_regions.npy"), write)?;
    }
    if !columns.cells.is_empty() {
        files.add(&format!("{name}_columns.csv"), |file| write_columns(file, columns, split))?;
    }

    let mut lines = split.pictures.iter().filter_map(|picture| picture.to_line());
    files.add(&format!("{name}_pictures.txt"), |file| {
        lines.try_for_each(|line| writeln!(file, "{line}"))
    })?;
    files.add(&format!("{name}_groups.txt"), |file| {
        split.groups.iter().try_for_each(|group| writeln!(file, "{group}"))
    })?;
    files.add(&format!("{name}_images.txt"), |file| write_lines(file, &*split.names))
}

/// Writes a class number for each picture, or a row of 1, 0 and -1 if it may have several labels.
fn write_labels(file: &mut dyn Write, truth: &Truth) -> io::Result<()> {
    let heads = truth.task().heads();
    let mut shape = vec![truth.len()];
    if truth.task().is_multi_label() {
        shape.push(heads.len());
    }

    let cells = (0..truth.len()).cartesian_product(heads);
    let value = |(row, head): (usize, usize)| {
        if truth.is_known(row, head) { truth.answers(head)[row] as i64 } else { -1 }
    };
    write_array(file, &shape, cells.map(value))
}

fn write_columns(
    file: &mut dyn Write,
    columns: &TeachingColumns,
    split: &Examples,
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(columns.cells.keys())?;
    for name in split.names.iter() {
        let row = columns.row_by_name[name.as_str()];
        table.write_record(columns.cells.values().map(|cells| &cells[row]))?;
    }
    table.flush()
}

fn write_folds(file: &mut dyn Write, folds: &Folds) -> io::Result<()> {
    for fold in &folds.of_train {
        match fold {
            Some(fold) => writeln!(file, "{fold}")?,
            None => writeln!(file, "{NO_FOLD}")?,
        }
    }
    Ok(())
}

fn write_lines<'a>(
    file: &mut dyn Write,
    lines: impl IntoIterator<Item = &'a String>,
) -> io::Result<()> {
    lines.into_iter().try_for_each(|line| writeln!(file, "{}", printable(line)))
}
