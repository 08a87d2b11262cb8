//! Looks up pictures by the ends of their paths.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::walk::FolderContents;
use crate::{Error, Reader};

/// The pictures under a folder, indexed by every suffix of their paths.
///
/// A key lists a path's components backwards, with or without the file's extension. For example,
/// `cat/1.jpg` is found under `[1.jpg]`, `[1.jpg, cat]`, `[1]` and `[1, cat]`.
pub(crate) struct PictureIndex(HashMap<Vec<OsString>, Vec<PathBuf>>);

/// The pictures whose paths end as a table's cell does.
pub(crate) struct SuffixMatch<'a> {
    /// This many components agree. A longer suffix is stronger evidence.
    pub length: usize,
    pub files: &'a [PathBuf],
}

impl PictureIndex {
    /// Indexes the pictures under `root` that the reader does not exclude.
    pub(crate) fn build(root: &Path, reader: &Reader) -> Result<Self, Error> {
        let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
        let pictures = FolderContents::under(root)?.pictures;

        let mut index = Self(HashMap::new());
        for path in &pictures {
            if !reader.excludes(root, path) {
                index.insert(path, root);
            }
        }
        Ok(index)
    }

    fn insert(&mut self, path: &Path, root: &Path) {
        let relative = path.strip_prefix(root).unwrap_or(path);
        let folders = relative.iter().rev().skip(1).collect_vec();
        let names = [path.file_name(), path.file_stem()].into_iter().flatten().dedup();

        for name in names {
            for depth in 0..=folders.len() {
                let suffix = [&name].into_iter().chain(&folders[..depth]).map(OsString::from);
                self.0.entry(suffix.collect()).or_default().push(path.into());
            }
        }
    }

    /// Finds the pictures that share the longest suffix with a cell. The cell is tried as it is
    /// written, then as a URL, and then as the name that Label Studio gives to an upload.
    pub(crate) fn look_up(&self, cell: &str) -> Option<SuffixMatch<'_>> {
        // Label Studio serves a local file from a URL that ends in `?d=PATH`.
        let decoded = percent_encoding::percent_decode_str(cell).decode_utf8_lossy();
        let decoded = decoded.replace("?d=", "").replace('\\', "/");

        self.longest_suffix(cell)
            .or_else(|| self.longest_suffix(&decoded))
            .or_else(|| self.longest_suffix(name_before_upload(&decoded)?))
    }

    fn longest_suffix(&self, path: &str) -> Option<SuffixMatch<'_>> {
        let components = path.rsplit('/').map(OsString::from).collect_vec();
        (1..=components.len()).rev().find_map(|length| {
            let files = self.0.get(&components[..length])?;
            Some(SuffixMatch { length, files })
        })
    }
}

/// Returns a file's name without the eight hexadecimal digits that Label Studio puts before it.
fn name_before_upload(path: &str) -> Option<&str> {
    let file_name = path.rsplit('/').next()?;
    let (id, original) = file_name.split_once('-')?;

    let is_upload_id = id.len() == 8 && u32::from_str_radix(id, 16).is_ok();
    is_upload_id.then_some(original)
}
