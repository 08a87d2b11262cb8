//! Joins the rows of a dataset's splits into a dataset.

use std::collections::HashMap;

use itertools::Itertools;

use super::row::{Row, Rows};
use crate::dataset::{classes_of, labels_by_key};
use crate::splits::SplitKind;
use crate::{Dataset, Error, Picture, Reader, class_key};

impl Rows {
    /// Returns the classes that these rows name, in sorted order.
    pub(crate) fn classes(&self) -> Result<Vec<String>, Error> {
        classes_of(self.labels(), &self.source)
    }

    /// Adds the rows of another file or folder, all to one split. Classes that only those have go
    /// at the end of `classes`.
    pub(crate) fn append(
        &mut self,
        mut other: Self,
        split: SplitKind,
        classes: &mut Vec<String>,
    ) -> Result<(), Error> {
        let known = labels_by_key(classes);
        let others = other.classes()?.into_iter();
        classes.extend(others.filter(|class| !known.contains_key(&class_key(class))));

        other.add_missing_columns(self);
        self.add_missing_columns(&other);
        self.rows.extend(other.rows.into_iter().map(|row| Row { split, ..row }));
        self.notes = self.notes.drain(..).chain(other.notes).unique().collect();
        self.left_out.extend(other.left_out);
        Ok(())
    }

    /// Gives each row an `NA` in each column that only the `other` rows have. A blank would not do,
    /// since it means no in a column of `x` and blanks.
    fn add_missing_columns(&mut self, other: &Self) {
        for title in &other.titles {
            if !self.titles.contains(title) {
                self.titles.push(title.clone());
                for row in &mut self.rows {
                    row.other_cells.push((title.clone(), "NA".into()));
                }
            }
        }
    }

    /// Makes the dataset. Every label of the rows must be among the `classes`, in some spelling.
    pub(crate) fn into_dataset(mut self, classes: Vec<String>, reader: &Reader) -> Dataset {
        self.settle_unannotated(classes.len(), reader);
        let held_out = self.choose_test_split();
        let has_several = self.rows.iter().any(|row| row.labels.len() != 1);

        let label_by_key = labels_by_key(&classes);
        let spellings =
            self.rows.iter().flat_map(|row| row.labels.iter().chain(&row.unknown_labels));
        let label_by_spelling: HashMap<&String, Option<&usize>> =
            spellings.unique().map(|name| (name, label_by_key.get(&class_key(name)))).collect();
        let numbered = |names: &[String]| {
            let labels = names.iter().filter_map(|name| label_by_spelling[name]);
            labels.copied().sorted().dedup().collect_vec()
        };

        let mut dataset = Dataset { has_several, ..Dataset::empty(classes) };
        for row in &self.rows {
            let split = if row.split == held_out { &mut dataset.test } else { &mut dataset.train };
            let labels = numbered(&row.labels);

            if has_several {
                let mut unknown = numbered(&row.unknown_labels);
                unknown.retain(|label| !labels.contains(label));
                split.push(Picture::file(&row.file), 0);
                split.label_sets.push(labels);
                split.unknown_labels.push(unknown);
            } else {
                split.push(Picture::file(&row.file), labels[0]);
            }

            for (title, cell) in &row.other_cells {
                split.set_last_cell(title, cell);
            }
        }
        Dataset { notes: self.notes, left_out: self.left_out, ..dataset }
    }

    /// Decides what becomes of the pictures in which nothing is annotated. Where each of the others
    /// has one class of several, those few would otherwise turn the task into another.
    fn settle_unannotated(&mut self, class_count: usize, reader: &Reader) {
        let count = self.rows.iter().filter(|row| row.labels.is_empty()).count();
        if !self.are_annotations || count == 0 {
            return;
        }

        // A test split in which nothing is annotated has not been labelled.
        let is_test = |row: &Row| row.split == SplitKind::Test;
        if self.rows.iter().any(is_test)
            && self.rows.iter().all(|row| !is_test(row) || row.labels.is_empty())
        {
            let removed = self.remove(is_test);
            self.notes
                .push(format!("The {removed} test pictures have no annotations, and are left out"));
            return self.settle_unannotated(class_count, reader);
        }

        let asks_for_several = reader.label_separator.as_ref().is_some_and(|it| it != "none");
        let has_several = self.rows.iter().any(|row| row.labels.len() > 1);
        let fate = if has_several || asks_for_several || class_count == 1 {
            "count as having none of the labels"
        } else {
            self.remove(|row| row.labels.is_empty());
            "are left out, since every other picture has one class; with --label-separator ';' \
             they count as having none of the labels"
        };
        self.notes.push(format!("Pictures with no annotation ({count}) {fate}"));
    }

    /// Returns which rows form the test split, and notes what becomes of any validation rows.
    fn choose_test_split(&mut self) -> SplitKind {
        let has_test_rows = self.rows.iter().any(|row| row.split == SplitKind::Test);
        let count = self.rows.iter().filter(|row| row.split == SplitKind::Validation).count();

        if count > 0 {
            let role = if has_test_rows {
                "trained on, since there are test pictures too"
            } else {
                "the test split"
            };
            self.notes.push(format!("The {count} validation pictures are {role}"));
        }

        if has_test_rows { SplitKind::Test } else { SplitKind::Validation }
    }
}
