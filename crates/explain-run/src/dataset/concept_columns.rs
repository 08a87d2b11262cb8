//! Concepts that a table's columns teach.

use image_sets::Picture;
use itertools::Itertools;

use super::groups::{Columns, column, no_such_column};
use explain_base::files::some_of;
use explain_model::Lesson;
use crate::{Context, Error, Result};

/// A column with more values is no set of concepts.
const MOST_VALUES: usize = 16;

fn flag(cell: &str) -> Option<bool> {
    [(true, ["1", "1.0", "yes", "true", "y"]), (false, ["0", "0.0", "no", "false", "n"])]
        .into_iter()
        .find(|(_, words)| words.contains(&&*cell.to_lowercase()))
        .map(|(flag, _)| flag)
}

fn is_of_flags(cells: &[String]) -> bool {
    cells.iter().all(|cell| cell.is_empty() || flag(cell).is_some())
}

/// A lesson for each named column of 0 and 1, and for each value of any other.
pub(super) fn of_columns(
    titles: &[String],
    columns: &Columns,
    (pictures, labels): (&[Picture], &[usize]),
    context: &Context,
) -> Result<Vec<Lesson>> {
    let flagged = columns
        .iter()
        .filter(|(_, cells)| is_of_flags(cells) && !cells.iter().all_equal())
        .map(|(title, _)| title.clone())
        .collect_vec();
    if titles.is_empty() && !flagged.is_empty() {
        context.note(&format!("These columns could teach concepts: {}. Name them with --concept-columns, or give it all", some_of(&flagged)));
    }
    let mut lessons = Vec::new();
    for title in if titles == ["all"] && !flagged.is_empty() { &flagged } else { titles } {
        let (title, cells) = column(columns, title)
            .ok_or_else(|| no_such_column("concepts.columns", title, columns))?;
        let filled = || (0..cells.len()).filter(|&row| !cells[row].is_empty());
        let values = filled().map(|row| cells[row].to_lowercase()).unique().sorted().collect_vec();
        let refuse = |problem: &str| {
            Err(Error::Config(format!(
                "the column \"{title}\" {problem}; leave it out of concepts.columns"
            )))
        };
        let by_class = filled().into_group_map_by(|&row| labels[row]);
        let usual: usize = by_class
            .values()
            .filter_map(|rows| {
                rows.iter().counts_by(|&row| cells[row].to_lowercase()).into_values().max()
            })
            .sum();
        if values.len() > MOST_VALUES {
            return refuse(&format!(
                "has {} values, and a concept's column may have {MOST_VALUES}",
                values.len()
            ));
        } else if values.len() > 1
            && by_class.len() > 1
            && 100 * usual >= 99 * filled().count()
            && filled().count() > 2 * by_class.len()
            && !is_rare(cells)
        {
            return refuse("only restates the label, so it would explain a class by itself");
        }
        let lesson = |text: String, is_there: &dyn Fn(&str) -> bool| {
            let answers =
                filled().map(|row| (pictures[row].name().into(), is_there(&cells[row]))).collect();
            Lesson { text, answers, extra: Vec::new(), is_column: true }
        };
        if is_of_flags(cells) {
            lessons.push(lesson(title.clone(), &|cell| flag(cell) == Some(true)));
        } else {
            lessons.extend(values.iter().map(|value| {
                lesson(format!("{title}: {value}"), &|cell| cell.to_lowercase() == *value)
            }));
        }
    }
    Ok(lessons)
}

/// Such a column agrees with any label.
fn is_rare(cells: &[String]) -> bool {
    100 * cells.iter().counts().into_values().max().unwrap_or(0) >= 98 * cells.len()
}
