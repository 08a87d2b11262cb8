//! The user's choices for reading a dataset whose files can be read in more than one way.

use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::LabelValues;
use crate::error::quoted;

/// Reads datasets. By default it infers every setting, and refuses a dataset that is ambiguous.
#[derive(Debug, Clone, Default)]
pub struct Reader {
    /// The title of the table's column that names the pictures.
    pub image_column: Option<String>,
    /// The title of the column of labels, or the titles of several columns that hold 0 and 1.
    pub label_columns: Vec<String>,
    /// The title of the column of splits, or `none` to ignore any such column.
    pub split_column: Option<String>,
    /// The characters that separate a picture's labels in one cell, or `none` if nothing does.
    pub label_separator: Option<String>,
    /// What the values of labels mean, where that is not to be inferred.
    pub label_values: LabelValues,
    /// A validation split, in the same form as the others. It is trained on if there is a test
    /// split, and is tested on otherwise.
    pub validation: Option<PathBuf>,
    /// Glob patterns for files and folders to leave out. A pattern may match at any depth.
    pub exclude: Vec<String>,
    /// Whether the splits will be pooled, as for cross-validation. A class may then have pictures
    /// only in the test split.
    pub pools: bool,
}

impl Reader {
    /// Returns whether a pattern to exclude matches the file, or a folder between it and `root`.
    pub(crate) fn excludes(&self, root: &Path, file: &Path) -> bool {
        self.exclude.iter().any(|pattern| pattern_excludes(pattern, root, file))
    }
}

/// Returns the option that leaves out this file or folder, which lies under `root`.
pub(crate) fn option_to_exclude(path: &Path, root: &Path) -> String {
    let relative = path.strip_prefix(root).unwrap_or(path);
    format!("--exclude {}", quoted(Pattern::escape(&relative.to_string_lossy())))
}

fn pattern_excludes(pattern: &str, root: &Path, file: &Path) -> bool {
    let pattern = pattern.replace('\\', "/");
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');

    // An invalid pattern matches nothing.
    let globs = [Pattern::new(pattern), Pattern::new(&format!("**/{pattern}"))];
    let matches = |path: &Path| globs.iter().flatten().any(|glob| glob.matches_path(path));

    let relative = file.strip_prefix(root).unwrap_or(file);
    if relative.ancestors().take_while(|path| *path != Path::new("")).any(matches) {
        return true;
    }

    // A pattern with a slash may start above the root. A bare name may not, or it would exclude a
    // whole dataset that happens to lie in a folder of that name.
    pattern.contains('/') && file.ancestors().any(matches)
}
