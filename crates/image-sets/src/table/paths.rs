//! Where a table's pictures are, when its cells leave out their folder or their extension.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::columns::Row;
use crate::walk::Found;
use crate::{Error, Picture};

/// The rows that are tried as they are written.
const TRIED: usize = 100;

/// The pictures of one folder, by their names with and without the extension. A name that two share leads nowhere.
#[derive(Default)]
struct Index<'a>(HashMap<&'a OsStr, Option<&'a Path>>);

impl<'a> Index<'a> {
    fn add(&mut self, path: &'a Path) {
        for name in [path.file_name(), path.file_stem()].into_iter().flatten() {
            self.0.entry(name).and_modify(|first| *first = None).or_insert(Some(path));
        }
    }

    fn find(&self, row: &Row) -> Option<&'a Path> {
        *self.0.get(Path::new(&row.file).file_name()?)?
    }
}

/// A file per row. One that is not found is reported when it is read.
pub(super) fn find(
    rows: &[Row],
    table: &Path,
    root: Option<&Path>,
    notes: &mut Vec<String>,
) -> Result<Vec<PathBuf>, Error> {
    let beside = table.with_file_name("");
    let root = root.unwrap_or(&beside);
    let written = Vec::from_iter(rows.iter().map(|row| root.join(&row.file)));
    if written.iter().step_by(rows.len().div_ceil(TRIED)).any(|file| file.is_file()) {
        return Ok(written);
    }
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
    let pictures = Found::under(root)?.pictures;
    let (mut folders, mut anywhere) = (BTreeMap::<PathBuf, Index>::new(), Index::default());
    for path in pictures.iter().filter_map(Picture::path) {
        let inside = path.parent().and_then(|folder| folder.strip_prefix(root).ok()?.iter().next());
        folders.entry(inside.map_or(root.into(), |name| root.join(name))).or_default().add(path);
        anywhere.add(path);
    }
    let stem = table.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let subject = stem.split(['_', '-', ' ']).next().unwrap_or_default();
    let hits = |index: &Index| rows.iter().filter(|row| index.find(row).is_some()).count();
    let is_namesake = |folder: &Path| {
        folder
            .file_name()
            .is_some_and(|name| name.to_string_lossy().to_lowercase().contains(subject))
    };
    let mut ranked = Vec::from_iter(
        folders
            .iter()
            .map(|(folder, index)| ((hits(index), is_namesake(folder)), folder.as_path(), index)),
    );
    ranked.sort_by_key(|(fit, ..)| std::cmp::Reverse(*fit));
    let (folder, index) = match ranked[..] {
        [((most, _), ..), ..] if hits(&anywhere) > most => (root, &anywhere),
        [(fit @ (1.., _), first, _), (next, second, _), ..] if fit == next => {
            let [first, second] = [first, second].map(Path::display);
            return Err(Error::layout(
                table,
                format!(
                    "its pictures are in both {first} and {second}; name one with --set data.root=FOLDER"
                ),
            ));
        }
        [((1.., _), folder, index), ..] => (folder, index),
        _ => {
            let first = written[0].display();
            return Err(Error::layout(
                table,
                format!(
                    "its pictures, such as {first}, are not there or in a folder beside it; name their folder with --set data.root=FOLDER"
                ),
            ));
        }
    };
    notes.push(format!(
        "The pictures of {} are found by name in {}",
        table.display(),
        folder.display()
    ));
    Ok(rows
        .iter()
        .map(|row| index.find(row).map_or_else(|| folder.join(&row.file), Path::to_owned))
        .collect())
}
