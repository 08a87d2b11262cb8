//! Lays out the sections and tables of a summary.

use explain_base::files::printable_lines;
use explain_base::numbers::percent;

/// What a table shows in place of a figure that could not be measured.
pub(super) const NOT_MEASURED: &str = "–";

/// Lines that belong together. An empty section is not shown.
pub(super) type Section = Vec<String>;

/// Joins sections with blank lines, and removes any character that a terminal would obey.
pub(super) fn join(sections: &[Section]) -> String {
    let filled = sections.iter().filter(|section| !section.is_empty());
    let texts: Vec<_> = filled.map(|section| printable_lines(section)).collect();
    texts.join("\n\n")
}

/// Writes a share as a percentage, or a dash if there is none.
pub(super) fn percent_or_dash(share: Option<f64>) -> String {
    share.map_or(NOT_MEASURED.into(), percent)
}

/// A table with columns of figures, and then a column of names.
///
/// The names come last, because they are the user's own and may have any length.
pub(super) struct Table {
    /// Each column of figures, with its title as the first cell.
    columns: Vec<Vec<String>>,
    /// The name of each row, after the title of that column.
    names: Vec<String>,
}

impl Table {
    /// Starts a table with a row for each name.
    pub fn new(title: &str, names: impl IntoIterator<Item = String>) -> Self {
        Self { columns: Vec::new(), names: titled(title, names) }
    }

    /// Adds a column, which must have a figure for each row.
    pub fn add_column(&mut self, title: &str, figures: impl IntoIterator<Item = String>) {
        self.columns.push(titled(title, figures));
    }

    /// Returns the line of titles, and then a line for each row.
    pub fn lines(&self) -> Section {
        let mut lines = vec![String::new(); self.names.len()];

        for column in &self.columns {
            let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            for (line, cell) in lines.iter_mut().zip(column) {
                *line += &format!("  {cell:>width$}");
            }
        }

        for (line, name) in lines.iter_mut().zip(&self.names) {
            *line += &format!("  {name}");
        }
        lines
    }
}

fn titled(title: &str, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut column = vec![title.to_owned()];
    column.extend(cells);
    column
}
