//! A config for those who have only their pictures.

use std::path::{Path, PathBuf};

use super::{Config, DataKind};
use crate::Error;

const TRAINING_FOLDERS: [&str; 2] = ["train", "training"];
const TEST_FOLDERS: [&str; 5] = ["test", "testing", "val", "valid", "validation"];

impl Config {
    /// The defaults for `images`, with `overrides` as in [`Config::load`]. `images` is a CSV file, a
    /// folder of class folders, or a folder with such folders named `train` and `test` or `val`.
    pub fn for_images(images: &Path, overrides: &[String]) -> Result<Self, Error> {
        let mut config = Self::default();
        let data = &mut config.data;
        let is_folder = images.metadata().map_err(Error::reading(images))?.is_dir();
        data.kind = Some(if is_folder { DataKind::Folder } else { DataKind::Csv });
        let train = split_folder(images, &TRAINING_FOLDERS);
        data.test = train.as_ref().and_then(|_| split_folder(images, &TEST_FOLDERS));
        data.train = Some(train.unwrap_or(images.to_owned()));
        config.finish(overrides, images)
    }
}

/// The first folder with one of these names, in any case, that holds folders. So `train` can also be a class.
fn split_folder(parent: &Path, names: &[&str]) -> Option<PathBuf> {
    let folders = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        shown.map(|entry| entry.path()).filter(|path| path.is_dir())
    };
    names.iter().find_map(|name| {
        folders(parent).find(|folder| {
            folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
                && folders(folder).count() > 1
        })
    })
}
