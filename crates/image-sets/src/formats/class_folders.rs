//! Reads datasets that have one folder of pictures for each class.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::parts::{Part, find_parts};
use crate::entries::{name_of, subfolders};
use crate::masks::find_masks;
use crate::reader::option_to_exclude;
use crate::rows::{Row, Rows};
use crate::walk::{FolderContents, is_litter};
use crate::{Error, Reader, class_key};

impl Reader {
    /// Reads the class folders under `root` as one split. They may be spread over folds or parts.
    pub(crate) fn class_folder_rows(&self, root: &Path) -> Result<Rows, Error> {
        let mut rows = Rows::new(root, Vec::new());
        for part in find_parts(root, &mut rows.notes) {
            self.add_part(&part, &mut rows)?;
        }
        rows.left_out.retain(|path| !self.excludes(root, path));

        rows.remove_excluded(root, self);
        remove_masks(&mut rows);
        rows.settle_labels(self);
        note_joined_spellings(&mut rows);
        Ok(rows)
    }

    /// Adds the pictures of a part's class folders. Everything else in it, apart from litter, is
    /// listed as left out.
    fn add_part(&self, part: &Part, rows: &mut Rows) -> Result<(), Error> {
        let entries = part.folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = entries.map_err(Error::io(&part.folder))?;
        entries.retain(|entry| !is_litter(&entry.file_name()));
        entries.sort_by_key(|entry| entry.file_name().display().to_string());
        let class_names = names_in(&part.folder);

        for path in entries.iter().map(|entry| entry.path()) {
            let contents = if path.is_dir() {
                FolderContents::under(&path)?
            } else {
                FolderContents::default()
            };
            if contents.pictures.is_empty() {
                rows.left_out.push(path);
                continue;
            }

            if !self.excludes(&rows.source, &path) {
                check_name(&path)?;
                if is_set_itself(&path, &class_names) {
                    rows.notes.push(note_on_copy(&path, &contents.pictures, &rows.source)?);
                    continue;
                }
            }
            rows.left_out.extend(contents.other_files);
            rows.rows.extend(contents.pictures.into_iter().map(|file| row_of(file, &path, part)));
        }
        Ok(())
    }
}

/// Labels a picture by its class's folder, and records its subfolder and its part as metadata.
fn row_of(file: PathBuf, class_folder: &Path, part: &Part) -> Row {
    let class = name_of(class_folder);
    let below_class = file.parent().and_then(|folder| folder.strip_prefix(class_folder).ok());

    let mut other_cells = Vec::from_iter(part.cell.clone());
    // A subfolder may hold one patient's pictures, for example.
    if let Some(subfolder) = below_class.and_then(|path| path.iter().next()) {
        let cell = format!("{}/{}", class_key(&class), subfolder.display());
        other_cells.push(("subfolder".into(), cell));
    }
    Row { other_cells, ..Row::located(file, vec![class]) }
}

fn check_name(folder: &Path) -> Result<(), Error> {
    if folder.file_name().is_some_and(|name| name.to_str().is_none()) {
        let problem = "its name is in a local code page and not in UTF-8, so it cannot name a \
                       class; rename it, or unpack its archive with that encoding named";
        return Err(Error::layout(folder, problem));
    }
    Ok(())
}

fn names_in(folder: &Path) -> BTreeSet<String> {
    subfolders(folder).iter().map(|path| name_of(path)).collect()
}

/// Returns whether a folder holds the classes again, and so is not one of them.
fn is_set_itself(folder: &Path, class_names: &BTreeSet<String>) -> bool {
    let mut inner_names = names_in(folder);
    inner_names.remove(&name_of(folder));
    let repeated = inner_names.intersection(class_names).count();
    repeated > 1 && 2 * repeated > inner_names.len().max(class_names.len() - 1)
}

/// Says that a set inside the set is left out. It fails if that would lose a picture.
fn note_on_copy(folder: &Path, pictures: &[PathBuf], root: &Path) -> Result<String, Error> {
    let size = |file: &Path| file.metadata().ok().map(|metadata| metadata.len());
    let has_original = |file: &&PathBuf| {
        let original = file.strip_prefix(folder).map(|inner| folder.with_file_name(inner));
        original.is_ok_and(|original| size(&original) == size(file))
    };

    if let Some(extra) = pictures.iter().find(|file| !has_original(file)) {
        let problem = format!(
            "it holds the dataset's classes again, so it is not a class, but it has pictures of \
             its own, such as {}; move those into the classes, or leave it out",
            extra.display()
        );
        return Err(Error::unclear(folder, problem, option_to_exclude(folder, root)));
    }
    Ok(format!("{} is a second copy of the dataset, and is left out", folder.display()))
}

/// Removes the segmentation masks, with a note if there were any.
fn remove_masks(rows: &mut Rows) {
    let masks = find_masks(rows.rows.iter().map(|row| row.file.as_path()));
    let Some(example) = masks.iter().min() else { return };

    rows.remove(|row| masks.contains(&row.file));
    rows.notes.push(format!(
        "{} files, such as {}, are masks that outline other pictures, and are left out",
        masks.len(),
        example.display()
    ));
}

fn note_joined_spellings(rows: &mut Rows) {
    let mut first_by_key = HashMap::new();
    let mut notes = Vec::new();

    for name in rows.labels().dedup().unique().sorted() {
        let first = *first_by_key.entry(class_key(name)).or_insert(name);
        if first != name {
            notes.push(format!("The folders \"{first}\" and \"{name}\" are read as one class"));
        }
    }
    rows.notes.extend(notes);
}
