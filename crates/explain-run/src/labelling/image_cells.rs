//! How a table names the pictures of a collection.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use explain_base::{Error, Result};
use itertools::Itertools;

use super::collection::Collection;

/// Each picture's cell in the column `image`, and the way back from a cell to its picture.
pub(super) struct ImageCells {
    /// By picture. A cell is a path from the table's folder, so that the two can be moved together.
    /// If the pictures lie elsewhere, it is an absolute path.
    pub cells: Vec<String>,
    picture_by_cell: HashMap<String, usize>,
    table_folder: PathBuf,
    pictures_folder: PathBuf,
}

impl ImageCells {
    pub fn new(table: &Path, collection: &Collection) -> Result<Self> {
        let folder = collection.folder();
        let pictures_folder = folder.canonicalize().map_err(Error::reading(folder))?;

        let table_folder = std::path::absolute(table).map_err(Error::reading(table))?;
        let table_folder = table_folder.with_file_name("");
        let table_folder = table_folder.canonicalize().unwrap_or(table_folder);

        let mut found = Self {
            cells: Vec::new(),
            picture_by_cell: HashMap::new(),
            table_folder,
            pictures_folder,
        };
        for (picture, path) in collection.relative_paths().enumerate() {
            let file = found.pictures_folder.join(path);
            let Some(cell) = found.cell_of(&file) else {
                return Err(Error::file(&file, "a table cannot hold this name; rename the file"));
            };
            found.picture_by_cell.insert(cell.clone(), picture);
            found.cells.push(cell);
        }
        Ok(found)
    }

    /// Returns the cell for an absolute path, unless a run could not read the path back from it.
    fn cell_of(&self, file: &Path) -> Option<String> {
        let path = file.strip_prefix(&self.table_folder).unwrap_or(file);
        let text = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        if text.contains(|c: char| c.is_control() || c == '\\') {
            return None;
        }

        // A spreadsheet would run the first four as formulas, and a space would be trimmed.
        let needs_prefix = text.starts_with(['=', '+', '-', '@', ' ']);
        Some(if needs_prefix { format!("./{text}") } else { text })
    }

    /// Finds a cell's picture. A user may have written its path in another way than we do.
    pub fn find(&self, cell: &str) -> Option<usize> {
        if let Some(&picture) = self.picture_by_cell.get(cell) {
            return Some(picture);
        }

        let path = PathBuf::from(cell.replace('\\', "/"));
        let is_bare = path.components().all(|part| matches!(part, Component::Normal(_)));
        let from_pictures = is_bare.then(|| self.pictures_folder.join(&path));
        let files = [self.table_folder.join(&path)].into_iter().chain(from_pictures).collect_vec();

        files.iter().find_map(|file| {
            // The file itself may be a link to somewhere else.
            let file = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
            self.picture_by_cell.get(&self.cell_of(&file)?).copied()
        })
    }
}
