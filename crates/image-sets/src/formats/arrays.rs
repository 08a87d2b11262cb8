//! Reads a NumPy archive of pictures and labels, as MedMNIST and Keras hand them out.
//!
//! Each split has an array of pictures, such as `train_images` or `x_train`, and one of labels,
//! such as `train_labels` or `y_train`. That has a number, or a row of 0 and 1, for each picture.

use std::io::{self, Read};
use std::path::Path;

use itertools::Itertools;
use npyz::{NpyFile, Order};

use super::class_names::with_names_nearby;
use crate::containers::arrays::{Archive, Shape, open_archive, open_array};
use crate::containers::path_inside;
use crate::rows::{Row, Rows};
use crate::splits::SplitKind;
use crate::{Error, npy};

const PICTURE_WORDS: [&str; 5] = ["images", "image", "imgs", "x", "data"];
const LABEL_WORDS: [&str; 5] = ["labels", "label", "y", "targets", "target"];
/// An array of labels must have fewer values than this.
const MAX_LABEL_VALUES: u64 = 100_000_000;

/// Returns whether an archive may be a dataset, and not, say, the mean of its pictures.
pub(super) fn may_hold_pictures(path: &Path) -> bool {
    let Ok(mut archive) = open_archive(path) else { return true };
    array_names(&archive).iter().any(|name| {
        let has_many_sides = open_array(&mut archive, name).is_ok_and(|it| it.shape().len() > 2);
        has_word(name, &LABEL_WORDS) || (has_many_sides && !has_word(name, &["mean", "std"]))
    })
}

pub(super) fn read(path: &Path) -> Result<Rows, Error> {
    let damaged = |cause: io::Error| {
        Error::layout(
            path,
            format!("it cannot be read as a NumPy archive ({cause}); fetch it again"),
        )
    };
    let mut archive = open_archive(path).map_err(damaged)?;
    let names = array_names(&archive);

    let mut rows = Rows { are_cells: true, ..Rows::new(path, Vec::new()) };
    for pictures in names.iter().filter(|name| has_word(name, &PICTURE_WORDS)) {
        let split = SplitKind::in_name(Path::new(pictures));
        let is_partner = |name: &&String| {
            has_word(name, &LABEL_WORDS) && SplitKind::in_name(Path::new(name)) == split
        };
        let Ok(labels) = names.iter().filter(is_partner).exactly_one() else {
            rows.notes
                .push(format!("The array {pictures} has no one array of labels, and is left out"));
            continue;
        };

        let refusal = |name: &str, problem: String| {
            Error::layout(path, format!("its array {name} {problem}"))
        };
        let shape = Shape::of(&open_array(&mut archive, pictures).map_err(damaged)?);
        let count = shape.map_err(|problem| refusal(pictures, problem))?.count;
        let array = open_array(&mut archive, labels).map_err(damaged)?;
        let cells = label_cells(array, count).map_err(|problem| refusal(labels, problem))?;

        for (index, of_picture) in cells.iter().enumerate() {
            let file = path_inside(path, format!("{pictures}/{index}"));
            let split = split.unwrap_or(SplitKind::Train);
            rows.rows.push(Row { split, ..row_of(file, of_picture) });
        }
    }

    if rows.rows.is_empty() {
        let problem = format!(
            "it is not clear which of its arrays ({}) are pictures and labels; save them as \
             train_images and train_labels, and likewise for val and test",
            names.iter().take(20).join(", ")
        );
        return Err(Error::layout(path, problem));
    }
    with_names_nearby(rows)
}

fn array_names(archive: &Archive) -> Vec<String> {
    let members = archive.file_names().flatten();
    members.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).sorted().collect()
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
}

/// Reads the values for each of `count` pictures. An error is a clause about the array.
fn label_cells(array: NpyFile<impl Read>, count: usize) -> Result<Vec<Vec<f64>>, String> {
    let width = match *array.shape() {
        [rows] if rows == count as u64 => 1,
        [rows, width @ (1..)] if rows == count as u64 => width,
        ref shape => {
            return Err(format!(
                "has the shape {shape:?} for {count} pictures; save a row for each"
            ));
        }
    };
    if width.saturating_mul(count as u64) >= MAX_LABEL_VALUES {
        return Err(format!("is past the limit of {MAX_LABEL_VALUES} values; save class numbers"));
    }

    let is_by_column = array.order() == Order::Fortran;
    let values = npy::numbers(array).ok_or("does not hold numbers; save each class's number")?;
    let values = values.map_err(|cause| format!("is damaged ({cause}); fetch it again"))?;
    if width > 1 && values.iter().any(|value| ![1.0, 0.0, -1.0].contains(value)) {
        return Err(
            "has several columns, but not of 0 and 1; save one class number for each picture"
                .into(),
        );
    }

    let width = width as usize;
    let cell = |row: usize, column: usize| {
        values[if is_by_column { column * count + row } else { row * width + column }]
    };
    Ok((0..count).map(|row| (0..width).map(|column| cell(row, column)).collect()).collect())
}

fn row_of(file: String, cells: &[f64]) -> Row {
    if let [class] = cells {
        return Row::located(file.into(), vec![class.to_string()]);
    }

    let columns_with = |wanted: f64| {
        cells.iter().positions(|&cell| cell == wanted).map(|column| column.to_string()).collect()
    };
    Row { unknown_labels: columns_with(-1.0), ..Row::located(file.into(), columns_with(1.0)) }
}
