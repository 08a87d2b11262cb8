//! Lists what a dataset's folder holds, before anything is concluded from it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::Reader;
use crate::entries::subfolders;
use crate::walk::{extension_of, is_litter, is_picture_file};

/// A folder with one of these files is this program's own output, whose tables are not labels.
const SIGNS_OF_OUTPUT: [&str; 2] = ["explain-manifest.json", "model.safetensors"];

/// The files at any depth under a folder, in sorted order, without litter and excluded ones.
pub(crate) struct Inventory {
    pub root: PathBuf,
    pub pictures: Vec<PathBuf>,
    /// These may be tables, annotations, archives or arrays.
    pub other_files: Vec<PathBuf>,
    folders_with_pictures: HashSet<PathBuf>,
}

impl Inventory {
    /// Walks the folder once. What cannot be listed is reported later, if it is needed.
    pub(crate) fn take(root: &Path, reader: &Reader) -> Self {
        let is_wanted = |entry: &DirEntry| {
            let is_output = entry.file_type().is_dir()
                && SIGNS_OF_OUTPUT.iter().any(|name| entry.path().join(name).exists());
            !is_litter(entry.file_name()) && !is_output && !reader.excludes(root, entry.path())
        };
        let walk = WalkDir::new(root).follow_links(true).min_depth(1).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(is_wanted).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);

        let (pictures, other_files): (Vec<_>, Vec<_>) =
            files.partition(|file| is_picture_file(file));
        Self {
            root: root.into(),
            folders_with_pictures: folders_of(&pictures),
            pictures,
            other_files,
        }
    }

    /// Lists the files that are not pictures and have this extension, in any case.
    pub(crate) fn files_with(&self, extension: &str) -> Vec<PathBuf> {
        self.other_files.iter().filter(|file| extension_of(file) == extension).cloned().collect()
    }

    /// Returns whether there is a picture at any depth under a folder.
    pub(crate) fn has_pictures_in(&self, folder: &Path) -> bool {
        self.folders_with_pictures.contains(folder)
    }

    /// Lists the folders inside one that could be splits or classes. A folder of only other files,
    /// such as `annotations`, is neither.
    pub(crate) fn picture_folders(&self, folder: &Path, reader: &Reader) -> Vec<PathBuf> {
        let mut folders = subfolders(folder);
        folders.retain(|inner| {
            let is_empty = || inner.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            self.has_pictures_in(inner) || (is_empty() && !reader.excludes(&self.root, inner))
        });
        folders
    }
}

/// Returns every folder above any of the files.
fn folders_of(files: &[PathBuf]) -> HashSet<PathBuf> {
    let mut folders = HashSet::new();
    for file in files {
        for folder in file.ancestors().skip(1) {
            if folders.contains(folder) {
                break;
            }
            folders.insert(folder.to_owned());
        }
    }
    folders
}
