//! Turns a table's columns, such as "has stripes" or "colour", into lessons that teach concepts.

use explain_base::files::some_of;
use explain_base::{Error, Progress, Result};
use explain_model::Lesson;
use itertools::Itertools;

use super::groups::{Columns, column, no_such_column};

/// The thresholds by which a column is refused.
struct ConceptColumnParams {
    /// Each value becomes a concept. A column with more values holds something else, such as ids.
    max_values: usize,
    /// A column restates the label if this percentage of its cells have their class's usual value.
    restating_percent: usize,
    /// That is only judged with more cells per class than this, since fewer agree by chance.
    few_cells_per_class: usize,
    /// Nor is it judged if this percentage of all cells are equal, since a nearly constant column
    /// agrees with any label.
    constant_percent: usize,
}

const PARAMS: ConceptColumnParams = ConceptColumnParams {
    max_values: 16,
    restating_percent: 99,
    few_cells_per_class: 2,
    constant_percent: 98,
};

/// Returns the lessons that the columns with these `titles` teach.
///
/// A column of yes-or-no values teaches one concept, and any other column teaches a concept for
/// each of its values. The single title `all` stands for every yes-or-no column. `names` and
/// `classes` give each row's picture and its class.
pub(crate) fn of_columns(
    titles: &[String],
    columns: &Columns,
    names: &[String],
    classes: &[usize],
    progress: &Progress,
) -> Result<Vec<Lesson>> {
    let yes_or_no_titles = yes_or_no_columns(columns);
    if titles.is_empty() && !yes_or_no_titles.is_empty() {
        progress.note(&format!(
            "These columns could teach concepts: {}. Name them with --concept-columns, or use \
             --concept-columns all",
            some_of(&yes_or_no_titles)
        ));
    }

    let wants_all = titles == ["all"] && !yes_or_no_titles.is_empty();
    let titles = if wants_all { &yes_or_no_titles[..] } else { titles };

    let mut lessons = Vec::new();
    for asked in titles {
        let Some((title, cells)) = column(columns, asked) else {
            return Err(no_such_column("concepts.columns", asked, columns));
        };

        let column = ConceptColumn::new(title, cells);
        column.check(classes)?;
        lessons.extend(column.lessons(names));
    }
    Ok(lessons)
}

/// Returns the titles of the columns that hold only yes-or-no values, and are not constant.
fn yes_or_no_columns(columns: &Columns) -> Vec<String> {
    let mut titles = Vec::new();
    for (title, cells) in columns {
        if is_yes_or_no(cells) && !cells.iter().all_equal() {
            titles.push(title.clone());
        }
    }
    titles
}

fn is_yes_or_no(cells: &[String]) -> bool {
    cells.iter().all(|cell| cell.is_empty() || parse_yes_or_no(cell).is_some())
}

fn parse_yes_or_no(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "1" | "1.0" | "yes" | "true" | "y" => Some(true),
        "0" | "0.0" | "no" | "false" | "n" => Some(false),
        _ => None,
    }
}

/// A column that the user has named to teach concepts.
struct ConceptColumn<'a> {
    title: &'a str,
    cells: &'a [String],
    /// The rows whose cells are not empty. An empty cell means that nobody judged the picture.
    filled_rows: Vec<usize>,
    /// The distinct values, in lower case and sorted.
    values: Vec<String>,
}

impl<'a> ConceptColumn<'a> {
    fn new(title: &'a str, cells: &'a [String]) -> Self {
        let filled_rows: Vec<usize> = cells.iter().positions(|cell| !cell.is_empty()).collect();
        let values = filled_rows.iter().map(|&row| cells[row].to_lowercase());
        let values = values.unique().sorted().collect();

        Self { title, cells, filled_rows, values }
    }

    /// Fails if the column cannot teach useful concepts.
    fn check(&self, classes: &[usize]) -> Result<()> {
        if self.values.len() > PARAMS.max_values {
            return Err(self.refusal(&format!(
                "has {} values, and a concept's column may have {}",
                self.values.len(),
                PARAMS.max_values
            )));
        }
        if self.restates_the_label(classes) {
            return Err(
                self.refusal("only restates the label, so it would explain a class by itself")
            );
        }
        Ok(())
    }

    fn refusal(&self, problem: &str) -> Error {
        let title = self.title;
        Error::Config(format!("the column \"{title}\" {problem}; leave it out of concepts.columns"))
    }

    /// Returns whether a picture's class nearly always decides its cell.
    fn restates_the_label(&self, classes: &[usize]) -> bool {
        let rows_by_class = self.filled_rows.iter().copied().into_group_map_by(|&row| classes[row]);
        let class_count = rows_by_class.len();
        let filled = self.filled_rows.len();

        let can_be_judged = self.values.len() > 1
            && class_count > 1
            && filled > PARAMS.few_cells_per_class * class_count
            && !self.is_nearly_constant();
        if !can_be_judged {
            return false;
        }

        let mut with_usual_value = 0;
        for rows in rows_by_class.values() {
            let counts = rows.iter().counts_by(|&row| self.cells[row].to_lowercase());
            with_usual_value += counts.into_values().max().unwrap_or(0);
        }
        100 * with_usual_value >= PARAMS.restating_percent * filled
    }

    fn is_nearly_constant(&self) -> bool {
        let commonest = self.cells.iter().counts().into_values().max().unwrap_or(0);
        100 * commonest >= PARAMS.constant_percent * self.cells.len()
    }

    /// Returns the column's lessons. `names` are the pictures of its rows.
    fn lessons(&self, names: &[String]) -> Vec<Lesson> {
        if is_yes_or_no(self.cells) {
            let is_yes = |cell: &str| parse_yes_or_no(cell) == Some(true);
            return vec![self.lesson(self.title.to_owned(), names, is_yes)];
        }

        let mut lessons = Vec::new();
        for value in &self.values {
            let text = format!("{}: {value}", self.title);
            lessons.push(self.lesson(text, names, |cell| cell.to_lowercase() == *value));
        }
        lessons
    }

    /// Makes the lesson of the concept `text`. A picture shows it if `is_there` accepts its cell.
    fn lesson(&self, text: String, names: &[String], is_there: impl Fn(&str) -> bool) -> Lesson {
        let rows = self.filled_rows.iter();
        let answers = rows.map(|&row| (names[row].clone(), is_there(&self.cells[row]))).collect();

        Lesson { text, answers, is_column: true, ..Lesson::default() }
    }
}
