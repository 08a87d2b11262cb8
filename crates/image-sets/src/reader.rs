//! What a user says of a dataset, where its files leave that open.

use std::path::Path;

use glob::Pattern;

use crate::spelling::class_key;

/// Reads datasets. By default it works everything out, and refuses what is unclear.
#[derive(Debug, Clone, Default)]
pub struct Reader {
    /// The title of a table's column of pictures.
    pub image_column: Option<String>,
    /// That of its column of labels, or those of its columns of 0 and 1, one for each label.
    pub label_columns: Vec<String>,
    /// That of its column of splits, or `none`.
    pub split_column: Option<String>,
    /// What stands between a picture's labels in one cell, or `none`.
    pub label_separator: Option<String>,
    /// Files and folders to leave out. A pattern may match from any depth.
    pub exclude: Vec<String>,
    /// Whether the splits will be pooled, so that a class needs no training picture.
    pub pools: bool,
}

impl Reader {
    /// Whether a pattern matches the file, or a folder between it and `root`.
    pub(crate) fn excludes(&self, root: &Path, file: &Path) -> bool {
        let inside = file.strip_prefix(root).unwrap_or(file);
        self.exclude.iter().any(|text| {
            let text = text.replace('\\', "/");
            let text = text.trim_start_matches("./").trim_end_matches('/');
            let matches = |start: &str, path: &Path| {
                Pattern::new(&format!("{start}{text}")).is_ok_and(|glob| glob.matches_path(path))
            };
            inside
                .ancestors()
                .take_while(|path| *path != Path::new(""))
                .any(|path| matches("", path) || matches("**/", path))
                || text.contains('/')
                    && file.ancestors().any(|path| matches("", path) || matches("**/", path))
        })
    }
}

/// Those of these classes that say that a picture has none. Beside one class, or other negative numbers, `-1` is a class.
pub(crate) fn placeholders<'a>(classes: impl Iterator<Item = &'a String> + Clone) -> Vec<String> {
    let is_marker = classes.clone().count() > 2
        && classes
            .clone()
            .all(|class| class.parse::<f64>().ok().is_none_or(|number| number >= -1.0));
    let says_none = |class: &&String| {
        let word = class_key(class).replace(['_', ' ', '-'], "");
        [
            "nolabel",
            "nolabels",
            "unlabelled",
            "unlabeled",
            "notlabelled",
            "notlabeled",
            "unannotated",
        ]
        .contains(&&*word)
            || is_marker && class_key(class) == "-1"
    };
    classes.filter(says_none).cloned().collect()
}

pub(crate) fn note_unlabelled(count: usize, names: &[String]) -> Option<String> {
    (count > 0).then(|| format!("{count} pictures have no label, but \"{}\", and are left out; rename it if it is a class", names.join("\" or \"")))
}
