//! A row of cells that have no meaning yet.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Deref;

use csv::StringRecord;
use itertools::Itertools;

/// If a file holds its pictures itself, its reader puts each one's path under this title.
pub(crate) const PLACE_TITLE: &str = "(picture)";
/// If the names of several files give their splits, their reader puts those under this title.
pub(crate) const SPLIT_TITLE: &str = "(split)";
/// Titles beyond this many get no column, which bounds the memory that an odd file can take.
const MAX_COLUMNS: usize = 1000;

/// The value of one cell, in a format that can tell a list from a text.
pub(crate) enum Field {
    Text(String),
    List(Vec<String>),
}

/// A row of such a format, by title.
pub(crate) type Fields = BTreeMap<String, Field>;

/// A row of cells. It dereferences to their texts.
#[derive(Clone)]
pub(super) struct Record {
    texts: StringRecord,
    /// These are the cells that are lists, by column. Their texts serve only to describe them.
    lists: BTreeMap<usize, Vec<String>>,
    /// This is the row's number in messages.
    pub number: u64,
}

impl Record {
    pub(super) fn of_texts(texts: StringRecord) -> Self {
        let number = texts.position().map_or(0, csv::Position::record) + 1;
        Self { texts, lists: BTreeMap::new(), number }
    }

    /// Returns a record of titles, followed by a record for each of the rows.
    pub(super) fn titled(rows: Vec<Fields>) -> Vec<Self> {
        // The commonest titles come first, so that the order of the rows does not matter.
        let counts = rows.iter().flat_map(Fields::keys).counts();
        let titles = counts.keys().sorted_by_key(|&title| (Reverse(counts[title]), title));
        let titles = Self::of_texts(titles.take(MAX_COLUMNS).collect());

        let mut records = vec![titles.clone()];
        for (number, mut fields) in (1..).zip(rows) {
            let mut record = Self { number, ..Self::of_texts(StringRecord::new()) };
            for (column, title) in titles.iter().enumerate() {
                match fields.remove(title) {
                    Some(Field::List(items)) => {
                        record.texts.push_field(&items.iter().unique().join("|"));
                        record.lists.insert(column, items);
                    }
                    Some(Field::Text(text)) => record.texts.push_field(&text),
                    None => record.texts.push_field(""),
                }
            }
            records.push(record);
        }
        records
    }

    /// Returns a cell's items, if it is a list.
    pub(super) fn list(&self, column: usize) -> Option<&[String]> {
        self.lists.get(&column).map(Vec::as_slice)
    }

    /// Turns each cell into a list for whose text `items_in` finds one.
    pub(super) fn with_lists(mut self, items_in: impl Fn(&str) -> Option<Vec<String>>) -> Self {
        let cells = self.texts.iter().enumerate();
        self.lists = cells.filter_map(|(column, text)| Some((column, items_in(text)?))).collect();
        self
    }
}

impl Deref for Record {
    type Target = StringRecord;

    fn deref(&self) -> &StringRecord {
        &self.texts
    }
}
