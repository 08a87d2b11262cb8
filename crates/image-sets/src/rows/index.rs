//! Looks up pictures by the ends of their paths.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::walk::FolderContents;
use crate::{Error, Reader};

/// The pictures under a folder, indexed by every suffix of their paths.
///
/// A key is a hash of a path's last components, with or without the file's extension. For example,
/// `cat/1.jpg` is found under `1.jpg`, `cat/1.jpg`, `1` and `cat/1`.
pub(crate) struct PictureIndex(HashMap<u128, Vec<PathBuf>>);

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
            for key in suffix_keys([name].into_iter().chain(folders.iter().copied())) {
                self.0.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(path.into());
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
        let keys = suffix_keys(path.rsplit('/').map(OsStr::new)).collect_vec();
        (1..=keys.len()).rev().find_map(|length| {
            let files = self.0.get(&keys[length - 1])?;
            Some(SuffixMatch { length, files })
        })
    }
}

/// Returns the key of each suffix of a path, shortest first, given its components backwards.
fn suffix_keys<'a>(backwards: impl Iterator<Item = &'a OsStr>) -> impl Iterator<Item = u128> {
    backwards.scan(0_u128, |key, component| {
        *key = xxh3_128_with_seed(component.as_encoded_bytes(), *key as u64);
        Some(*key)
    })
}

/// Returns a file's name without the eight hexadecimal digits that Label Studio puts before it.
fn name_before_upload(path: &str) -> Option<&str> {
    let file_name = path.rsplit('/').next()?;
    let (id, original) = file_name.split_once('-')?;

    let is_upload_id = id.len() == 8 && u32::from_str_radix(id, 16).is_ok();
    is_upload_id.then_some(original)
}
