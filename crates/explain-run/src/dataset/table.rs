//! The columns of a dataset's table that are neither its pictures nor its labels.

use std::collections::HashMap;

use super::groups::{Columns, column};

/// Cells by their column's title and their picture's name, so that they follow any split or fix.
#[derive(Default)]
pub(crate) struct Table {
    columns: Columns,
    rows: HashMap<String, usize>,
}

impl Table {
    /// Each column has a cell for each of the `names`. Those that teach concepts or give the folds
    /// are left out.
    pub fn new(mut columns: Columns, names: &[String], taught: &[String]) -> Self {
        for title in taught.iter().map(String::as_str).chain(["fold", "kfold"]) {
            if let Some(found) = column(&columns, title).map(|(found, _)| found.clone()) {
                columns.remove(&found);
            }
        }
        if columns.is_empty() {
            return Self::default();
        }
        Self { columns, rows: names.iter().cloned().zip(0..).collect() }
    }

    pub fn titles(&self) -> impl Iterator<Item = &String> {
        self.columns.keys()
    }

    pub fn cell(&self, title: &str, picture: &str) -> Option<&str> {
        Some(self.columns.get(title)?.get(*self.rows.get(picture)?)?)
    }
}
