//! Works out how a user's dataset is laid out.
//!
//! It takes an inventory first, and recognises every file that looks like labels. The names of
//! folders become the classes only if none of those files says otherwise (`agreement`). Else one
//! set of files is chosen (`candidates`), or they are named as the reason to stop.

mod agreement;
mod candidates;
mod class_folders;
mod layout;
mod packed;

use std::path::{Path, PathBuf};

use self::agreement::Comparison;
use self::class_folders::{ClassFolders, Naming};
pub use self::layout::{Layout, LayoutKind};
use crate::entries::{held_out_folder, letters_of, list_names};
use crate::formats::{Format, LabelFile, label_files};
use crate::inventory::Inventory;
use crate::splits::SplitKind;
use crate::walk::extension_of;
use crate::{Error, Reader, Watcher};

/// Finds the labelled pictures in a folder, a file of labels or an archive, which is unpacked under
/// `cache`.
pub fn find_layout(path: &Path, cache: &Path, watcher: &dyn Watcher) -> Result<Layout, Error> {
    Reader::default().find_layout(path, cache, watcher)
}

impl Reader {
    /// Works like [`find_layout`], but respects this reader's columns and exclusions.
    pub fn find_layout(
        &self,
        path: &Path,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<Layout, Error> {
        if path.metadata().map_err(Error::io(path))?.is_dir() {
            return self.search_folder(path);
        }

        let Some(folder) = packed::unpack_if_archive(path, cache, watcher)? else {
            return Ok(Layout::of_labels(path));
        };
        let mut layout = self.search_folder(&folder)?;
        layout.notes.insert(0, format!("{} is unpacked in {}", path.display(), folder.display()));
        Ok(layout)
    }

    fn search_folder(&self, root: &Path) -> Result<Layout, Error> {
        let inventory = Inventory::take(root, self);
        let mut files = label_files(&inventory, self);
        if !inventory.pictures.is_empty() {
            files.retain(
                |it| !matches!(it.format, Format::Unreadable(kind) if kind.holds_pictures()),
            );
        }

        let folder = packed::enter_wrappers(&inventory, self);
        let class_folders = ClassFolders::find(&folder, &inventory, self);

        let mut layout = if files.is_empty() {
            self.layout_without_files(class_folders, &folder, &inventory)?
        } else {
            match self.confirmed_folders(class_folders, &files, &inventory)? {
                Some(layout) => layout,
                None => return candidates::choose(&files, &inventory, self),
            }
        };

        if layout.test.is_none() {
            layout.warnings.extend(unused_split_warning(&files, &inventory, self));
        }
        if folder != root {
            layout.notes.insert(0, format!("The dataset is read from {}", folder.display()));
        }
        Ok(layout)
    }

    /// Returns the layout of the class folders if those come first, and the `files` bear them out.
    fn confirmed_folders(
        &self,
        class_folders: Option<ClassFolders>,
        files: &[LabelFile],
        inventory: &Inventory,
    ) -> Result<Option<Layout>, Error> {
        let names_columns = self.image_column.is_some() || !self.label_columns.is_empty();
        let trusted = class_folders.filter(|it| it.naming == Naming::Classes && !names_columns);
        let Some(ClassFolders { layout, .. }) = trusted else { return Ok(None) };

        let reader = Self { validation: layout.validation.clone(), pools: true, ..self.clone() };
        let Ok(dataset) = reader.folders(&layout.train, layout.test.as_deref()) else {
            return Ok(None);
        };
        Comparison::new(&dataset, inventory, self).confirm(layout, files)
    }

    fn layout_without_files(
        &self,
        class_folders: Option<ClassFolders>,
        folder: &Path,
        inventory: &Inventory,
    ) -> Result<Layout, Error> {
        let folders = inventory.picture_folders(folder, self);
        let found = match class_folders {
            Some(found) if found.naming != Naming::Storage => return Ok(found.layout),
            Some(found) => {
                format!(
                    "its folders ({}) only divide up the files",
                    list_names(&found.classes, folder)
                )
            }
            None if held_out_folder(&folders).is_some() => format!(
                "it holds the splits {}, with no class folders in them",
                list_names(&folders, folder)
            ),
            // Reading it as class folders gives an error that says what became of its files.
            None => return Ok(Layout::of_folders(folder)),
        };

        let problem = format!(
            "{found}, and no file holds labels; put each class in a folder that has its name, or \
             list the labels in a CSV file there, with the columns path and label"
        );
        Err(Error::layout(folder, problem))
    }
}

/// Warns that class folders are split at random, although a file seems to give their split.
fn unused_split_warning(
    files: &[LabelFile],
    inventory: &Inventory,
    reader: &Reader,
) -> Option<String> {
    let has_split = |file: &&LabelFile| {
        let rows = reader.rows_at(&file.path, None).map(|rows| rows.rows).unwrap_or_default();
        rows.iter().any(|row| row.split != SplitKind::Train)
    };
    if let Some(file) = files.iter().filter(|it| it.format == Format::Table).find(has_split) {
        let file = file.path.display();
        return Some(format!(
            "the split in {file} is not used; name that file with --images to use it"
        ));
    }

    let is_about_split = |file: &&PathBuf| {
        let names_split =
            SplitKind::in_name(file) == Some(SplitKind::Test) || letters_of(file).contains("split");
        names_split && matches!(&*extension_of(file), "txt" | "csv" | "json")
    };
    Some(format!(
        "{} seems to give a split, and is not used; to keep it, list the pictures in a CSV file \
         with the columns path, label and split",
        inventory.other_files.iter().find(is_about_split)?.display()
    ))
}
