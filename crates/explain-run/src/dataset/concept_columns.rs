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
    if titles.is_empty() {
        offer_columns(columns, progress);
        return Ok(Vec::new());
    }

    let chosen = match titles {
        [only] if only == "all" && !columns.is_empty() => yes_or_no_columns(columns, progress)?,
        _ => named_columns(titles, columns)?,
    };

    let mut lessons = Vec::new();
    for column in &chosen {
        column.check(classes)?;
        lessons.extend(column.lessons(names));
    }
    note_choices(&chosen, progress);
    Ok(lessons)
}

/// Checks the answers that a program gives about one concept, as if they were a table's column.
pub(crate) fn check_answers(
    title: &str,
    answers: &[Option<bool>],
    classes: &[usize],
) -> Result<()> {
    let as_cell = |answer: &Option<bool>| match answer {
        Some(true) => "1".to_owned(),
        Some(false) => "0".to_owned(),
        None => "?".to_owned(),
    };
    let cells = answers.iter().map(as_cell).collect_vec();
    ConceptColumn::new(title, &cells).check(classes)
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
