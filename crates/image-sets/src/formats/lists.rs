//! Reads lines of a path and a label, as Caffe, ImageNet's tools and Tiny ImageNet write them.
//!
//! A path may hold spaces, so it ends at its extension. After it comes a label, a label and the
//! four numbers of a box, a 0 or 1 for each class, or boxes of the form `x1,y1,x2,y2,class`.

use std::path::Path;

use itertools::Itertools;

use super::class_names::with_names_nearby;
use crate::rows::{Row, Rows};
use crate::splits::SplitKind;
use crate::text::filled_lines;
use crate::walk::has_picture_extension;
use crate::{Error, read_text};

const SEPARATORS: [char; 4] = [' ', '\t', ',', ';'];
const BOX_NUMBERS: usize = 4;
/// A file is recognised by this many lines.
const SAMPLED_LINES: usize = 20;

/// One line, taken apart.
struct Line<'a> {
    path: &'a str,
    /// This is all that follows the path, with the separator before it.
    rest: &'a str,
    fields: Vec<&'a str>,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut ends = line.match_indices(SEPARATORS).map(|(index, _)| index).chain([line.len()]);
        let unquoted = |end: usize| line[..end].trim_matches('"');
        let end = ends.find(|&end| has_picture_extension(Path::new(unquoted(end))))?;

        let rest = &line[end..];
        let fields = rest.split(SEPARATORS).filter(|field| !field.is_empty()).collect_vec();
        Some(Self { path: unquoted(end), rest, fields })
    }

    fn is_numbers_from(&self, first: usize) -> bool {
        self.fields[first..].iter().all(|field| field.parse::<f64>().is_ok())
    }

    fn is_flags(&self) -> bool {
        self.fields.len() > 1 && self.fields.iter().all(|field| matches!(*field, "0" | "1"))
    }

    fn is_label_and_box(&self) -> bool {
        self.fields.len() == 1 + BOX_NUMBERS && self.is_numbers_from(1)
    }

    /// Returns the classes of boxes that follow a space each, and end in their class.
    fn classes_of_boxes(&self) -> Option<Vec<String>> {
        let class_of = |word: &str| {
            let (edges, class) = word.rsplit_once(',')?;
            (edges.split(',').count() == BOX_NUMBERS).then(|| class.to_owned())
        };
        self.rest.strip_prefix(' ')?.split_whitespace().map(class_of).collect()
    }

    /// Returns whether it has several numbers that are no label, such as a width and a height.
    fn is_measurements(&self) -> bool {
        let is_labels =
            self.is_flags() || self.is_label_and_box() || self.classes_of_boxes().is_some();
        self.fields.len() > 1 && self.is_numbers_from(0) && !is_labels
    }

    /// Returns whether it is a row of a table without titles, which may hold several labels.
    fn is_table_row(&self) -> bool {
        !self.rest.starts_with(' ') && !self.is_numbers_from(0) && !self.is_label_and_box()
    }
}

/// Iterates over the lines that are neither blank nor comments.
fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    filled_lines(text)
        .filter(|(_, line)| !line.starts_with("# ") && line.contains(char::is_alphanumeric))
}

fn first_lines(start: &str) -> Vec<Line<'_>> {
    entries(start).take(SAMPLED_LINES).map_while(|(_, line)| Line::parse(line)).collect()
}

/// Returns whether a text starts as such a list does.
pub(super) fn is_list(start: &str) -> bool {
    let lines = first_lines(start);
    let has_labels = lines.iter().any(|line| !line.fields.is_empty());
    has_labels && !lines.iter().any(Line::is_table_row) && !has_measurements(start)
}

/// Returns whether a text lists pictures with their sizes or boxes, and no label.
pub(super) fn has_measurements(start: &str) -> bool {
    first_lines(start).iter().any(Line::is_measurements)
}

pub(super) fn read(path: &Path) -> Result<Rows, Error> {
    let text = read_text(path)?;
    let line_error = |number: usize| {
        let problem = format!(
            "line {number} is not a picture's path and one label; correct it, or write the labels \
             as CSV with the columns path and label"
        );
        Error::layout(path, problem)
    };

    let parse =
        |(number, line)| Line::parse(line).map(|it| (number, it)).ok_or_else(|| line_error(number));
    let lines: Vec<(usize, Line)> = entries(&text).map(parse).try_collect()?;
    let has_flags = lines.iter().all(|(_, line)| line.is_flags())
        && lines.iter().map(|(_, line)| line.fields.len()).all_equal();

    let mut rows = Rows { are_cells: !has_flags, ..Rows::new(path, Vec::new()) };
    rows.are_annotations = lines.iter().any(|(_, line)| line.classes_of_boxes().is_some());
    for (number, line) in lines {
        if rows.are_annotations {
            let labels =
                if line.fields.is_empty() { Some(Vec::new()) } else { line.classes_of_boxes() };
            rows.rows.push(Row::written(line.path, labels.ok_or_else(|| line_error(number))?));
            continue;
        }
        if line.fields.is_empty() || line.is_measurements() {
            return Err(line_error(number));
        }

        let mut row = Row::written(line.path, Vec::new());
        let given_split = line.fields[1..].last().and_then(|field| SplitKind::named(field));
        let fields = &line.fields[..line.fields.len() - usize::from(given_split.is_some())];
        row.split = given_split.unwrap_or(row.split);

        if has_flags {
            row.labels.extend(fields.iter().positions(|&it| it == "1").map(|it| it.to_string()));
        } else if line.is_label_and_box() {
            rows.has_boxes = true;
            row.labels.push(fields[0].into());
        } else {
            row.labels.push(fields.join(" "));
        }
        rows.rows.push(row);
    }
    with_names_nearby(rows)
}
