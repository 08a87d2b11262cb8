//! Reads Pascal VOC, which has an XML file for each picture, and its splits in `ImageSets/Main`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::xml;
use crate::entries::letters_of;
use crate::inventory::Inventory;
use crate::rows::{Row, Rows};
use crate::splits::SplitKind;
use crate::text::filled_lines;
use crate::walk::has_picture_extension;
use crate::{Error, read_text};

/// The split of each picture that some lists name, by its id.
type Splits = HashMap<String, SplitKind>;

#[derive(Deserialize)]
struct Annotation {
    #[serde(default)]
    filename: String,
    #[serde(default)]
    object: Vec<Object>,
}

#[derive(Deserialize)]
struct Object {
    name: String,
    #[serde(default)]
    difficult: String,
}

pub(super) fn read(inventory: &Inventory) -> Result<Rows, Error> {
    let root = &inventory.root;
    let pictures_by_stem = inventory.pictures.iter().into_group_map_by(|file| file.file_stem());
    let listed_splits = read_split_lists(inventory)?;

    let mut rows = Rows::of_annotations(root, Vec::new());
    let mut unlisted_count = 0;
    for file in inventory.files_with("xml") {
        let namesakes = pictures_by_stem.get(&file.file_stem());
        if namesakes.is_none()
            && xml::root_name(&read_text(&file)?).as_deref() != Some("annotation")
        {
            continue;
        }

        let id = file.file_stem().unwrap_or_default().to_string_lossy();
        let own_lists = file.ancestors().find_map(|folder| listed_splits.get(folder));
        let split = match own_lists.map(|splits| splits.get(&*id)) {
            Some(Some(&split)) => split,
            Some(None) => {
                unlisted_count += 1;
                continue;
            }
            None => SplitKind::of_folders(&file, root),
        };
        rows.rows.push(Row { split, ..row_of(&file, namesakes.map_or(&[], Vec::as_slice))? });
    }

    if unlisted_count > 0 {
        rows.notes.push(format!(
            "{unlisted_count} pictures are in no list of ImageSets, and are left out"
        ));
    }
    Ok(rows)
}

/// Reads one picture's file. `namesakes` are the pictures that have its name.
fn row_of(file: &Path, namesakes: &[&PathBuf]) -> Result<Row, Error> {
    let annotation: Annotation = xml::read(file, "Pascal VOC")?;
    let mut row = Row::written(annotation.filename.trim(), Vec::new());

    // The benchmark neither rewards nor punishes finding a thing that is marked as difficult.
    for object in annotation.object {
        let is_difficult = object.difficult.trim() == "1";
        let labels = if is_difficult { &mut row.unknown_labels } else { &mut row.labels };
        labels.push(object.name.trim().into());
    }
    if row.labels.iter().any(String::is_empty) {
        return Err(Error::layout(file, "an object has no name; name it, or remove it"));
    }

    // Files are often renamed after they were annotated, so the name inside counts for less.
    let written_extension = Path::new(&row.written_path).extension().map(OsStr::to_ascii_lowercase);
    let nearness = |picture: &Path| {
        let shared_folders = picture.iter().zip(file).take_while(|(a, b)| a == b).count();
        let is_same_split = SplitKind::of_folders(picture, Path::new(""))
            == SplitKind::of_folders(file, Path::new(""));
        let is_same_kind = picture.extension().map(OsStr::to_ascii_lowercase) == written_extension;
        let is_in_usual_folder = letters_of(&picture.with_file_name("")).ends_with("images");
        let shared_ending =
            picture.iter().rev().zip(file.iter().rev()).skip(1).take_while(|(a, b)| a == b).count();
        (shared_folders, shared_ending, is_same_split, is_same_kind, is_in_usual_folder)
    };
    match namesakes.iter().max_set_by_key(|picture| nearness(picture))[..] {
        [only] => row.file = only.to_path_buf(),
        _ if row.written_path.is_empty() => {
            return Err(Error::layout(
                file,
                "no one picture has its name; rename it, or remove it",
            ));
        }
        _ => {}
    }
    Ok(row)
}

/// Reads the lists in each `ImageSets`, by the folder that holds it. Ids may repeat between those.
fn read_split_lists(inventory: &Inventory) -> Result<HashMap<PathBuf, Splits>, Error> {
    let mut lists = inventory.files_with("txt");
    lists.retain(|file| matches!(&*letters_of(&file.with_file_name("")), "main" | "imagesets"));
    // A later list overrules an earlier one, and `trainval` holds two of the others.
    lists.sort_by_key(|file| letters_of(file) != "trainvaltxt");

    let mut splits = HashMap::<PathBuf, Splits>::new();
    for list in lists {
        let stem = list.file_stem().unwrap_or_default().to_string_lossy();
        let Some(split) = SplitKind::named(&stem) else { continue };
        let image_sets = list.ancestors().find(|folder| letters_of(folder) == "imagesets");
        let folder = image_sets.and_then(Path::parent).unwrap_or(&inventory.root);
        let own = splits.entry(folder.into()).or_default();

        for (_, line) in filled_lines(&read_text(&list)?) {
            let path = Path::new(line);
            let id = if has_picture_extension(path) { path.file_stem() } else { path.file_name() };
            own.insert(id.unwrap_or_default().to_string_lossy().into_owned(), split);
        }
    }
    Ok(splits)
}
