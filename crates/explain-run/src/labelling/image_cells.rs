//! How a table names the pictures of a collection.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use explain_base::{Error, Result};

/// Each picture's cell in the column `image`, and the way back from a cell to its picture.
pub(super) struct ImageCells {
    /// By picture. A cell is a path from the table's folder, so that the two can be moved together.
    /// If the pictures lie elsewhere, it is an absolute path.
    pub cells: Vec<String>,
    picture_by_cell: HashMap<String, usize>,
    table_folder: PathBuf,
}

impl ImageCells {
    /// The `pictures` are paths below `folder`.
    pub fn new<'a>(
        table: &Path,
        folder: &Path,
        pictures: impl Iterator<Item = &'a Path>,
    ) -> Result<Self> {
        let pictures_folder = folder.canonicalize().map_err(Error::reading(folder))?;

        let table_folder = std::path::absolute(table).map_err(Error::reading(table))?;
        let table_folder = table_folder.with_file_name("");
        let table_folder = table_folder.canonicalize().unwrap_or(table_folder);

        let mut found = Self { cells: Vec::new(), picture_by_cell: HashMap::new(), table_folder };
        for (picture, path) in pictures.enumerate() {
            let file = pictures_folder.join(path);
            let Some(cell) = found.cell_of(&file) else {
                return Err(Error::file(&file, "a table cannot hold this path; rename its folder"));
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
        if !fits_a_cell(path) {
            return None;
        }

        // A spreadsheet would run such a cell as a formula, and a space would be trimmed.
        let needs_prefix = text.starts_with(|c: char| "=+-@\"".contains(c) || c.is_whitespace());
        Some(if needs_prefix { format!("./{text}") } else { text })
    }

    /// Finds a cell's picture. A user may have written its path in another way than we do.
    pub fn find(&self, cell: &str) -> Option<usize> {
        if let Some(&picture) = self.picture_by_cell.get(cell) {
            return Some(picture);
        }

        // The file itself may be a link to somewhere else.
        let file = self.table_folder.join(cell.replace('\\', "/"));
        let file = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
        self.picture_by_cell.get(&self.cell_of(&file)?).copied()
    }
}

/// Whether a table can hold a path. A run would read a backslash as the end of a folder's name.
pub(super) fn fits_a_cell(path: &Path) -> bool {
    let fits = |name: &str| !name.contains(|c: char| c.is_control() || c == '\\');
    let mut names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.all(|name| name.as_os_str().to_str().is_some_and(fits))
}
