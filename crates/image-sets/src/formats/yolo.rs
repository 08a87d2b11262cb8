//! Reads YOLO's labels: a text file for each picture, with a class's number and a shape on each
//! line. The file lies beside its picture, or under `labels` where that lies under `images`.

use std::path::{Path, PathBuf};

use super::class_names::ClassNames;
use super::yolo_config::{YoloConfig, resolve};
use crate::inventory::Inventory;
use crate::rows::{Row, Rows};
use crate::splits::SplitKind;
use crate::text::filled_lines;
use crate::walk::FolderContents;
use crate::{Error, read_text};

/// A box has four numbers. A polygon or a pose has more.
const MIN_COORDINATES: usize = 4;

/// Returns the class's number in one line, if the line is as the format specifies.
fn class_in(line: &str) -> Option<String> {
    let fields = line.split([' ', '\t', ',', ';']).filter(|field| !field.is_empty());
    let numbers: Vec<f64> = fields.map(|field| field.parse().ok()).collect::<Option<_>>()?;

    let (&class, coordinates) = numbers.split_first()?;
    let is_valid = class >= 0.0 && class.fract() == 0.0 && coordinates.len() >= MIN_COORDINATES;
    is_valid.then(|| class.to_string())
}

pub(super) fn is_file_of_boxes(start: &str) -> bool {
    filled_lines(start).next().is_some_and(|(_, line)| class_in(line).is_some())
}

/// Reads the dataset that a `data.yaml` describes.
pub(super) fn read(path: &Path) -> Result<Rows, Error> {
    let config = YoloConfig::read(path)?;
    let mut rows = Rows { notes: config.notes, ..Rows::of_annotations(path, Vec::new()) };

    for (split, source) in &config.sources {
        let pictures = if source.is_dir() {
            FolderContents::under(source)?.pictures
        } else {
            listed_in(source)?
        };
        add_split(&mut rows, *split, pictures)?;
    }
    config.names.apply(&mut rows)?;
    Ok(rows)
}

/// Reads every picture of a folder, as Darknet and LabelImg leave it.
pub(super) fn read_without_config(inventory: &Inventory) -> Result<Rows, Error> {
    let mut rows = Rows::of_annotations(&inventory.root, Vec::new());
    for split in [SplitKind::Train, SplitKind::Validation, SplitKind::Test] {
        let is_in_split = |file: &&PathBuf| SplitKind::of_folders(file, &inventory.root) == split;
        add_split(
            &mut rows,
            split,
            inventory.pictures.iter().filter(is_in_split).cloned().collect(),
        )?;
    }

    if let Some(names) = ClassNames::among(&inventory.other_files)? {
        names.apply(&mut rows)?;
    }
    Ok(rows)
}

fn listed_in(list: &Path) -> Result<Vec<PathBuf>, Error> {
    let located = |line: &str| resolve(line, "", list).unwrap_or_else(|| list.with_file_name(line));
    Ok(filled_lines(&read_text(list)?).map(|(_, line)| located(line)).collect())
}

/// A picture without a file shows nothing. But a split without any file has not been labelled.
fn add_split(rows: &mut Rows, split: SplitKind, pictures: Vec<PathBuf>) -> Result<(), Error> {
    let files = Vec::from_iter(pictures.iter().map(|picture| file_of_boxes(picture)));
    if let Some(example) = pictures.first().filter(|_| files.iter().all(Option::is_none)) {
        let folder = example.with_file_name("");
        if split == SplitKind::Train {
            let problem = "its pictures have no text files of labels; put those beside them, or \
                           under labels/ as the pictures are under images/";
            return Err(Error::layout(&folder, problem));
        }
        rows.notes.push(format!("{} has no files of labels, and is left out", folder.display()));
        return Ok(());
    }

    for (picture, file) in pictures.into_iter().zip(files) {
        let labels = file.map(|file| classes_in(&file)).transpose()?.unwrap_or_default();
        rows.rows.push(Row { split, ..Row::located(picture, labels) });
    }
    Ok(())
}

fn file_of_boxes(picture: &Path) -> Option<PathBuf> {
    let is_images =
        |folder: &&Path| folder.file_name().is_some_and(|it| it.eq_ignore_ascii_case("images"));
    let mut places = Vec::new();
    if let Some(images) = picture.ancestors().find(is_images) {
        let inner = picture.strip_prefix(images).ok()?;
        places.extend(
            ["labels", "Labels", "LABELS"].map(|name| images.with_file_name(name).join(inner)),
        );
    }
    places.push(picture.into());

    let mut files =
        places.iter().flat_map(|place| ["txt", "TXT"].map(|it| place.with_extension(it)));
    files.find(|file| file.is_file())
}

fn classes_in(file: &Path) -> Result<Vec<String>, Error> {
    let class = |(number, line)| {
        class_in(line).ok_or_else(|| {
            let problem =
                format!("line {number} is not a class's number and a box; correct or remove it");
            Error::layout(file, problem)
        })
    };
    filled_lines(&read_text(file)?).map(class).collect()
}
