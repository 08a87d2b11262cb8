//! A config for those who have only their pictures.

use std::path::{Path, PathBuf};

use super::{Config, DataKind};
use crate::{Context, Error};

const TRAINING_WORDS: [&str; 2] = ["train", "training"];
const TEST_WORDS: [&str; 5] = ["test", "testing", "val", "valid", "validation"];

impl Config {
    /// The defaults for `images`, with `overrides` as in [`Config::load`]. `images` is a CSV file, a
    /// folder of class folders, or a folder with such folders named `train` and `test` or `val`.
    pub fn for_images(
        images: &Path,
        overrides: &[String],
        context: &Context,
    ) -> Result<Self, Error> {
        let mut config = Self::default();
        let data = &mut config.data;
        let is_folder = images.metadata().map_err(Error::reading(images))?.is_dir();
        (data.kind, data.train) =
            (Some(if is_folder { DataKind::Folder } else { DataKind::Csv }), Some(images.into()));
        let inside = folders(images);
        // `train` can also be a class, and then it holds pictures.
        if let Some(train) =
            named(&inside, &TRAINING_WORDS).find(|train| folders(&unwrapped(train)).len() > 1)
        {
            let test =
                named(&inside, &TEST_WORDS).find(|test| !folders(&unwrapped(test)).is_empty());
            (data.train, data.test) = (Some(unwrapped(train)), test.map(|test| unwrapped(test)));
            for unused in inside.iter().filter(|&folder| folder != train && Some(folder) != test) {
                let (train, unused) = (train.display(), unused.display());
                context.warn(&format!("{train} is taken as the training split, and {unused} is not used; name other folders in data.train and data.test"));
            }
        } else if let Some(test) =
            inside.iter().find_map(|class| named(&folders(class), &TEST_WORDS).next().cloned())
        {
            let test = test.display();
            context.warn(&format!("{test} counts as part of its class, not as a split; to keep a split, lay folders out as train/CLASS and test/CLASS"));
        }
        config.finish(overrides, images)
    }
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let shown = entries.filter(|entry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "__MACOSX"
    });
    let mut folders: Vec<_> =
        shown.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// The folders that have one of `words` in their name, such as `Train` or `seg_train`, by the words' order.
fn named<'a>(folders: &'a [PathBuf], words: &'a [&str]) -> impl Iterator<Item = &'a PathBuf> {
    words.iter().flat_map(move |word| {
        folders.iter().filter(move |folder| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            name.split(['_', '-', ' ']).any(|part| part.eq_ignore_ascii_case(word))
        })
    })
}

/// Unpacking an archive often leaves `train/train`.
fn unwrapped(folder: &Path) -> PathBuf {
    match &folders(folder)[..] {
        [only] if only.file_name() == folder.file_name() => only.clone(),
        _ => folder.into(),
    }
}
