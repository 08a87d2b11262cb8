//! Finds the folders whose names could be the classes, as `CLASS/` or as `train/CLASS/`.

use std::path::{Path, PathBuf};

use super::layout::Layout;
use crate::entries::{held_out_folder, is_container, name_of, named_for, series_word, subfolders};
use crate::inventory::Inventory;
use crate::splits::SplitKind;
use crate::{Reader, class_key};

/// Numbered folders whose names end in one of these only divide up the files for storage.
const STORAGE_WORDS: [&str; 5] = ["batch", "split", "chunk", "shard", "images"];
/// So do these, as a rule. But parts of a machine, or days of growth, may also be classes.
const LIKELY_STORAGE_WORDS: [&str; 8] =
    ["part", "day", "set", "session", "upload", "patient", "subject", "study"];
/// The names of the files in which ImageNet and its offshoots name their classes.
const NAMES_FILES: [&str; 3] = ["words.txt", "LOC_synset_mapping.txt", "synset_words.txt"];

/// How far the names of some folders can be trusted to be classes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    Classes,
    /// They are classes only if no file holds labels.
    Doubtful,
    /// They only say where or how the files are stored.
    Storage,
}

/// A reading of the dataset in which folders name the classes.
pub(super) struct ClassFolders {
    pub layout: Layout,
    pub classes: Vec<PathBuf>,
    pub naming: Naming,
}

impl ClassFolders {
    /// Looks for class folders in `folder`, or in its splits.
    pub(super) fn find(folder: &Path, inventory: &Inventory, reader: &Reader) -> Option<Self> {
        let search = Search { inventory, reader };
        let folders = inventory.picture_folders(folder, reader);

        let mut layout = match search.split_layout(&folders) {
            Some(layout) => layout,
            None if folders.len() < 2 || held_out_folder(&folders).is_some() => return None,
            None => plain_layout(folder, &folders),
        };

        let classes = inventory.picture_folders(&layout.train, reader);
        if classes.iter().all(|class| is_wordnet_id(&name_of(class))) {
            let is_names_file = |file: &&PathBuf| {
                NAMES_FILES.iter().any(|name| name_of(file).eq_ignore_ascii_case(name))
            };
            layout.names = inventory.other_files.iter().find(is_names_file).cloned();
        }
        // Splits that share no folder's name are divided by something else, such as people.
        let tested = layout.test.as_ref().map(|test| inventory.picture_folders(test, reader));
        let is_trained = |folder: &PathBuf| {
            classes.iter().any(|it| class_key(&name_of(it)) == class_key(&name_of(folder)))
        };
        let are_disjoint = tested.is_some_and(|tested| !tested.iter().any(is_trained));

        let naming = if are_disjoint { Naming::Doubtful } else { search.naming(&classes) };
        Some(Self { naming, layout, classes })
    }
}

fn plain_layout(folder: &Path, classes: &[PathBuf]) -> Layout {
    let test_folder_in = |class: &PathBuf| {
        let is_held_out =
            |path: &PathBuf| SplitKind::in_name(path).is_some_and(|it| it != SplitKind::Train);
        subfolders(class).into_iter().find(is_held_out)
    };

    let mut layout = Layout::of_folders(folder);
    let has_folds = series_word(classes).as_deref() == Some("fold");
    if let Some(test) = classes.iter().find_map(test_folder_in).filter(|_| !has_folds) {
        layout.warnings.push(format!(
            "{} counts as part of its class, not as a split; \
             to keep a split, lay folders out as train/CLASS and test/CLASS",
            test.display()
        ));
    }
    layout
}

fn is_wordnet_id(name: &str) -> bool {
    name.strip_prefix('n').is_some_and(|digits| digits.len() == 8 && digits.parse::<u32>().is_ok())
}

struct Search<'a> {
    inventory: &'a Inventory,
    reader: &'a Reader,
}

impl Search<'_> {
    /// Accepts a training folder that holds class folders. The other splits are optional.
    fn split_layout(&self, folders: &[PathBuf]) -> Option<Layout> {
        // A competition's test folder has no class folders, so it cannot be used for testing.
        let mut labelled = folders.to_vec();
        labelled.retain(|split| self.classes_in(split).iter().any(|class| !is_container(class)));

        let test = held_out_folder(&labelled);
        let mut trains =
            labelled.iter().filter(|it| SplitKind::in_name(it) == Some(SplitKind::Train));
        let train = trains.find(|train| self.is_split(train, test))?;

        let layout = Layout::of_folders(&self.inner(train));
        let layout =
            layout.with_splits(|split| named_for(&labelled, split).map(|it| self.inner(it)));
        let is_used = |folder: &PathBuf| layout.sources().any(|source| source.starts_with(folder));
        let unused = Vec::from_iter(folders.iter().filter(|folder| !is_used(folder)));
        Some(layout.with_notes(unused))
    }

    /// Returns a split's own folder. It looks inside `train/train`, which unpacking often leaves.
    fn inner(&self, split: &Path) -> PathBuf {
        match &self.inventory.picture_folders(split, self.reader)[..] {
            [only] if only.file_name() == split.file_name() => only.clone(),
            _ => split.into(),
        }
    }

    fn classes_in(&self, split: &Path) -> Vec<PathBuf> {
        self.inventory.picture_folders(&self.inner(split), self.reader)
    }

    /// Returns whether a folder named like "train" is a split with class folders, and not itself a
    /// class of pictures of trains.
    fn is_split(&self, train: &Path, test: Option<&PathBuf>) -> bool {
        let [only] = &self.classes_in(train)[..] else { return true };

        // A lone folder is a class only if the test split has it among others, as in anomaly
        // detection.
        let test_classes = test.map(|test| self.classes_in(test)).unwrap_or_default();
        test_classes.len() > 1 && test_classes.iter().any(|it| it.file_name() == only.file_name())
    }

    fn naming(&self, classes: &[PathBuf]) -> Naming {
        let word = series_word(classes).unwrap_or_default();
        let ends_with_any = |words: &[&str]| words.iter().any(|ending| word.ends_with(ending));
        let is_flat =
            classes.iter().all(|it| self.inventory.picture_folders(it, self.reader).is_empty());

        if ends_with_any(&STORAGE_WORDS) && is_flat {
            Naming::Storage
        } else if ends_with_any(&STORAGE_WORDS)
            || ends_with_any(&LIKELY_STORAGE_WORDS)
            || classes.iter().any(|class| is_container(class))
        {
            Naming::Doubtful
        } else {
            Naming::Classes
        }
    }
}
