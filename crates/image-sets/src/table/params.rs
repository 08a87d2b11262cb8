//! The thresholds by which a table's layout is guessed.

/// The thresholds for finding a table's titles, its labels and its pictures.
pub(super) struct TableParams {
    /// The titles are looked for in this many rows, since people write remarks above them.
    pub title_search_rows: usize,
    /// A column with no known title can hold labels only if each value has this many rows on
    /// average. Classes repeat, whereas captions and measurements hardly ever do.
    pub min_rows_per_class: usize,
    /// An error suggests columns from this many rows, which bounds the time that it takes.
    pub suggestion_rows: usize,
}

pub(super) const PARAMS: TableParams =
    TableParams { title_search_rows: 10, min_rows_per_class: 2, suggestion_rows: 2000 };
