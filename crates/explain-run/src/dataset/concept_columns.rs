//! Turns a table's columns, such as "has stripes" or "colour", into lessons that teach concepts.

mod column;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use explain_base::files::some_of;
use explain_base::{Error, Progress, Result};
use explain_model::Lesson;
use itertools::Itertools;

use self::column::ConceptColumn;
use super::groups::{Columns, column, no_such_column};

/// Returns the lessons that the columns with these `titles` teach.
///
/// A column of yes-or-no values teaches one concept, and any other column is a sign with a concept
/// for each of its values. The single title `all` stands for every yes-or-no column. `names` and
/// `classes` give each row's picture and its class.
pub(crate) fn of_columns(
    titles: &[String],
    columns: &Columns,
    names: &[String],
    classes: &[usize],
    progress: &Progress,
) -> Result<Vec<Lesson>> {
    if titles.is_empty() {
        offer_columns(columns, progress);
        return Ok(Vec::new());
    }

    let chosen = match titles {
        [only] if only == "all" && !columns.is_empty() => yes_or_no_columns(columns, progress)?,
        _ => named_columns(titles, columns)?,
    };

    note_choices(&chosen, progress);
    lessons_of(&chosen, names, classes, progress)
}

/// Returns the lessons of columns that a program gives. Each has a title, and a cell for each row.
pub(crate) fn of_cells(
    columns: &[(String, Vec<String>)],
    names: &[String],
    classes: &[usize],
    progress: &Progress,
) -> Result<Vec<Lesson>> {
    let columns = columns.iter().map(|(title, cells)| ConceptColumn::new(title, cells));
    lessons_of(&columns.collect_vec(), names, classes, progress)
}

fn lessons_of(
    columns: &[ConceptColumn],
    names: &[String],
    classes: &[usize],
    progress: &Progress,
) -> Result<Vec<Lesson>> {
    let mut lessons = Vec::new();
    for column in columns {
        column.check()?;
        lessons.extend(column.lessons(names));
    }

    let decided = columns.iter().filter(|column| column.follows_the_label(classes));
    let titles = decided.map(|column| column.title.to_owned()).collect_vec();
    if !titles.is_empty() {
        progress.note(&format!(
            "The label decides the value of {}. That suits a diagnostic sign, but this data cannot \
             show whether the encoder sees such a sign or guesses it from the class. Leave out any \
             column that is only another name for the label",
            some_of(&titles)
        ));
    }
    Ok(lessons)
}

fn read_all(columns: &Columns) -> impl Iterator<Item = ConceptColumn<'_>> {
    columns.iter().map(|(title, cells)| ConceptColumn::new(title, cells))
}

/// Tells a user who named no column which ones could teach concepts.
fn offer_columns(columns: &Columns, progress: &Progress) {
    let offered = read_all(columns).filter(ConceptColumn::has_yes_and_no);
    let titles = offered.map(|column| column.title.to_owned()).collect_vec();

    if !titles.is_empty() {
        progress.note(&format!(
            "These columns could teach concepts: {}. Name them with --concept-columns, or use \
             --concept-columns all",
            some_of(&titles)
        ));
    }
}

fn named_columns<'a>(titles: &[String], columns: &'a Columns) -> Result<Vec<ConceptColumn<'a>>> {
    let mut found = Vec::new();
    for asked in titles {
        let column = column(columns, asked);
        found.push(column.ok_or_else(|| no_such_column("concepts.columns", asked, columns))?);
    }

    let distinct = found.into_iter().unique_by(|(title, _)| *title);
    Ok(distinct.map(|(title, cells)| ConceptColumn::new(title, cells)).collect())
}

/// Returns the columns that `all` stands for, and tells the user of the others.
fn yes_or_no_columns<'a>(
    columns: &'a Columns,
    progress: &Progress,
) -> Result<Vec<ConceptColumn<'a>>> {
    let mut chosen = Vec::new();
    let mut left_out = Vec::new();
    for column in read_all(columns) {
        column.check_clarity()?;
        if column.has_yes_and_no() {
            chosen.push(column);
        } else {
            left_out.push(column);
        }
    }

    // A message names only a few, so those that are likeliest to be meant as concepts come first.
    left_out.sort_by_key(ConceptColumn::value_count);
    let describe = |column: &ConceptColumn| format!("{} ({})", column.title, column.list_values());
    let left_out = left_out.iter().map(describe).collect_vec();

    if chosen.is_empty() {
        return Err(Error::Config(format!(
            "concepts.columns is \"all\", but none of the data's other columns holds just yes and \
             no: {}; name a column to teach a concept for each of its values",
            some_of(&left_out)
        )));
    }
    if !left_out.is_empty() {
        progress.note(&format!(
            "--concept-columns all leaves out the columns that do not hold just yes and no: {}. \
             Name a column to teach a concept for each of its values",
            some_of(&left_out)
        ));
    }
    Ok(chosen)
}

/// Tells the user how values such as `-1` were read. Columns that were read alike share a note.
fn note_choices(columns: &[ConceptColumn], progress: &Progress) {
    let mut titles_by_choices = BTreeMap::<String, Vec<String>>::new();
    for column in columns {
        if let Some(choices) = column.describe_choices() {
            titles_by_choices.entry(choices).or_default().push(column.title.to_owned());
        }
    }

    for (choices, titles) in titles_by_choices {
        let noun = if titles.len() == 1 { "column" } else { "columns" };
        progress.note(&format!(
            "In the {noun} {}, {choices}. If that is wrong, write 1 for yes, 0 for no and ? for \
             not known",
            some_of(&titles)
        ));
    }
}
