//! Applies the user's choices to the rows that a format's reader gave, and finds their pictures.

use std::path::Path;

use itertools::Itertools;

use super::merging::merge_repeated;
use super::paths::locate_pictures;
use super::row::Rows;
use super::unlabelled::{UNLABELLED, placeholder_classes, unlabelled_note};
use crate::{Error, Reader};

impl Rows {
    /// Makes the rows of a file of labels ready to be a dataset. Its paths start from `root`.
    pub(crate) fn settled(mut self, root: &Path, reader: &Reader) -> Result<Self, Error> {
        if self.rows.is_empty() {
            return Err(Error::layout(&self.source, "it lists no pictures; add a row for each"));
        }
        self.settle_labels(reader);
        if self.rows.is_empty() {
            let problem = "none of its pictures has a label; fill some in, by hand or with the \
                           command explain label";
            return Err(Error::layout(&self.source, problem));
        }

        locate_pictures(&mut self.rows, &self.source, root, reader, &mut self.notes)?;
        self.remove_excluded(root, reader);

        self.rows = merge_repeated(self.rows, self.has_boxes, &self.source, &mut self.notes);
        Ok(self)
    }

    /// Renames the labels as the user asks, and removes the rows whose label, such as "unlabelled",
    /// only says that they have none.
    pub(crate) fn settle_labels(&mut self, reader: &Reader) {
        let values = &reader.label_values;
        let mut placeholders = placeholder_classes(self.labels());
        placeholders.retain(|name| values.meaning(name).is_none());

        let mut renamed = Vec::new();
        for label in self.rows.iter_mut().flat_map(|row| &mut row.labels) {
            let Some(meaning) = values.meaning(label) else { continue };
            let name = meaning.unwrap_or(UNLABELLED);
            if meaning.is_none() && !placeholders.iter().any(|known| known == name) {
                placeholders.push(name.into());
            }
            renamed.push((std::mem::replace(label, name.into()), name));
        }
        if !renamed.is_empty() {
            let pairs = renamed.iter().unique().sorted();
            let pairs = pairs.map(|(value, name)| format!("\"{value}\" as \"{name}\"")).join(", ");
            self.notes
                .push(format!("The labels of {} are read with {pairs}", self.source.display()));
        }

        let removed = self.remove(|row| row.labels.iter().any(|name| placeholders.contains(name)));
        self.notes.extend(unlabelled_note(removed, &placeholders));
    }

    /// Removes the rows whose pictures match one of the user's patterns to exclude.
    pub(crate) fn remove_excluded(&mut self, root: &Path, reader: &Reader) {
        let excluded = self.remove(|row| reader.excludes(root, &row.file));
        if excluded > 0 {
            self.notes
                .push(format!("{excluded} pictures of {} are excluded", self.source.display()));
        }
    }
}
