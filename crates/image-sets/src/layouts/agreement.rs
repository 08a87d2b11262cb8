//! Checks the files of labels that lie among class folders against those folders.
//!
//! The folders are trusted only if no such file says otherwise.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::layout::{Layout, LayoutKind};
use crate::error::quoted;
use crate::formats::{Format, LabelFile, picture_root};
use crate::inventory::Inventory;
use crate::reader::option_to_exclude;
use crate::rows::why_not_classes;
use crate::splits::SplitKind;
use crate::walk::extension_of;
use crate::{Dataset, Error, Reader, class_key};

/// Pairs of a picture and what a file says of it.
type Statements = Vec<(PathBuf, String)>;

/// Compares files with the class that each picture has by its folder.
pub(super) struct Comparison<'a> {
    class_by_picture: HashMap<PathBuf, usize>,
    inventory: &'a Inventory,
    reader: &'a Reader,
}

impl<'a> Comparison<'a> {
    /// `by_folders` is the dataset that the folders give.
    pub(super) fn new(by_folders: &Dataset, inventory: &'a Inventory, reader: &'a Reader) -> Self {
        let splits = [&by_folders.train, &by_folders.test];
        let pictures =
            splits.into_iter().flat_map(|split| split.pictures.iter().zip(&split.labels));
        let class_by_picture =
            pictures.map(|(picture, &class)| (picture.name().into(), class)).collect();
        Self { class_by_picture, inventory, reader }
    }

    /// Returns the layout of the folders, with any test split that only a file labels.
    ///
    /// It fails on a file that gives their pictures other labels, or that cannot be read. It is
    /// `None` if a file labels other pictures for training, since that is then the dataset.
    pub(super) fn confirm(
        &self,
        mut layout: Layout,
        files: &[LabelFile],
    ) -> Result<Option<Layout>, Error> {
        // Files that are read together are checked once.
        let set_of = |file: &&LabelFile| {
            (file.format, (!file.format.is_collective()).then(|| file.path.clone()))
        };

        for file in files.iter().unique_by(set_of) {
            let readings =
                self.readings_of(file).map_err(|cause| self.unreadable_error(file, cause))?;
            let mut verdicts =
                readings.iter().filter_map(|reading| self.agrees(reading)).peekable();

            if verdicts.peek().is_some() {
                if !verdicts.any(|agrees| agrees) {
                    return Err(self.disagreement_error(file));
                }
            } else if file.format < Format::UnclearTable && !readings.concat().is_empty() {
                let split = SplitKind::in_path(&file.path, &self.inventory.root);
                match split.filter(|_| !file.format.is_collective()) {
                    None | Some(SplitKind::Train) => return Ok(None),
                    Some(split) => add_split(&mut layout, &file.path, split),
                }
            }
        }
        Ok(Some(layout))
    }

    /// Returns each way to read labels from a file. Pictures that are not here are passed over.
    fn readings_of(&self, file: &LabelFile) -> Result<Vec<Statements>, Error> {
        let root = &self.inventory.root;
        let source = if file.format.is_collective() { root } else { &file.path };
        let own_root = picture_root(&file.path);
        let has_own_root =
            !file.format.is_collective() && self.inventory.has_pictures_in(&own_root);
        let root = if has_own_root { &own_root } else { root };

        let rows = match (self.reader.rows_at(source, Some(root)), file.format) {
            (Ok(rows), _) => rows.rows,
            (Err(_), Format::Table | Format::UnclearTable) => {
                return self.reader.possible_labels(&file.path, root);
            }
            (Err(cause), _) => return Err(cause),
        };

        let labelled = rows.into_iter().filter(|row| !row.labels.is_empty() && row.file.is_file());
        let key = |labels: &[String]| {
            format!("{:?}", labels.iter().map(|it| class_key(it)).sorted().collect_vec())
        };
        Ok(vec![labelled.map(|row| (row.file, key(&row.labels))).collect()])
    }

    /// Returns whether each value goes with one folder, and each folder with one value. It is
    /// `None` if the statements are not about pictures in class folders.
    fn agrees(&self, statements: &Statements) -> Option<bool> {
        let pair = |(file, value): &'_ (PathBuf, String)| {
            Some((*self.class_by_picture.get(file)?, value.clone()))
        };
        let pairs = statements.iter().filter_map(pair).collect_vec();
        if pairs.is_empty() {
            return None;
        }

        // Captions and the like say nothing against the folders.
        let values = pairs.iter().map(|(_, value)| value.as_str()).collect_vec();
        let distinct = pairs.iter().unique().collect_vec();
        let is_one_to_one = distinct.iter().map(|(class, _)| class).all_unique()
            && distinct.iter().map(|(_, value)| value).all_unique();
        Some(is_one_to_one || why_not_classes(&values).is_some())
    }

    fn unreadable_error(&self, file: &LabelFile, cause: Error) -> Error {
        let cause = match cause {
            Error::Layout { problem, .. } | Error::Unclear { problem, .. } => problem,
            other => other.to_string(),
        };
        let problem = format!("{cause}. If the folders are the classes, leave it out");
        Error::unclear(&file.path, problem, self.option_to_leave_out(file))
    }

    fn disagreement_error(&self, file: &LabelFile) -> Error {
        let to_use_it = if file.format.is_collective() {
            "move the pictures and these files into one folder".into()
        } else {
            format!("pass --images {}", quoted(file.path.display()))
        };
        let problem = format!(
            "it gives the pictures other labels than their folders do. To use its labels, \
             {to_use_it}. If the folders are the classes, leave it out"
        );
        Error::unclear(&file.path, problem, self.option_to_leave_out(file))
    }

    /// Where many files are alike, the option leaves out all of them.
    fn option_to_leave_out(&self, file: &LabelFile) -> String {
        let extension = extension_of(&file.path);
        let is_alike = |other: &&PathBuf| extension_of(other) == extension;
        if self.inventory.other_files.iter().filter(is_alike).nth(1).is_some() {
            let own: &Path = file.path.extension().unwrap_or_default().as_ref();
            return format!("--exclude {}", quoted(format!("*.{}", own.display())));
        }
        option_to_exclude(&file.path, &self.inventory.root)
    }
}

/// Adds a split whose pictures lie outside the class folders, as Tiny ImageNet's validation does.
fn add_split(layout: &mut Layout, file: &Path, split: SplitKind) {
    let own_folder = file.parent().unwrap_or(file).display();
    let says_unused = format!("and {own_folder} is not used");
    layout.warnings.retain(|warning| !warning.contains(&says_unused));
    layout.kind = LayoutKind::Annotated;

    // With two splits to hold out, the one for validation is trained on.
    if split == SplitKind::Validation && layout.test.is_some() {
        layout.validation = Some(file.into());
        return;
    }
    if let Some(earlier) = layout.test.replace(file.into()) {
        layout.validation.get_or_insert(earlier);
    }
    layout.notes.retain(|note| !note.ends_with("the test split"));
    layout.notes.push(format!("{} is the test split", file.display()));
}
