//! A card shows one picture of the dataset with its true labels, and no prediction.

use explain_model::{IgnoredMark, MarkLocation};
use explain_numeric::{middle_of, select};
use explain_run::Dataset;
use itertools::Itertools;
use minijinja::{Value, context};
use serde::Serialize;

/// A mark is shown in at most this many pictures.
const SHOWN_SIGHTINGS: usize = 8;

/// The values that a template or a client gets for one card.
#[derive(Serialize)]
pub(super) struct Card<'a> {
    /// The dataset numbers its training pictures first, and its test pictures after them.
    number: usize,
    is_test: bool,
    /// This is the picture's index within its own split.
    row: usize,
    image: &'a str,
    /// This is the picture's class, or its labels with commas between them.
    label: String,
    /// With several labels, this has the picture's true class in each head, such as "not dog".
    answers: Option<Vec<String>>,
}

impl<'a> Card<'a> {
    pub(super) fn new(dataset: &'a Dataset, number: usize) -> Self {
        let (split, row) = dataset.numbered(number);
        let task = dataset.task();
        let names_of = |classes: Vec<usize>| select(task.classes(), &classes);

        Self {
            number,
            is_test: number >= dataset.train.len(),
            row,
            image: &split.names[row],
            label: names_of(split.truth.named_classes(row)).join(", "),
            answers: task.is_multi_label().then(|| names_of(split.truth.classes(row))),
        }
    }
}

/// Picks some training pictures that show a mark, from the clearest to the faintest, and says where
/// the mark is in each.
pub(super) fn sightings(dataset: &Dataset, mark: &IgnoredMark) -> Vec<Value> {
    let rows = dataset.train.rows_by_name();
    let step = mark.places.len().div_ceil(SHOWN_SIGHTINGS).max(1);

    let sighting = |place: &MarkLocation| {
        let row = *rows.get(place.image.as_str())?;
        Some(context! { card => Card::new(dataset, row), location => as_concept(place)? })
    };
    mark.places.iter().step_by(step).filter_map(sighting).collect()
}

/// Describes a mark's place as a concept's is described, so that the same macro can draw both.
fn as_concept(place: &MarkLocation) -> Option<Value> {
    let covered_cells = place.cells().into_iter().positions(|is_covered| is_covered).collect_vec();
    let middle_cell = *covered_cells.get(covered_cells.len() / 2)?;
    let grid_side = place.cells.len().isqrt();

    // A negative contribution gives the mark the colour of evidence against a class.
    Some(context! {
        text => "the mark",
        point => middle_of(middle_cell, grid_side),
        map => place.cells,
        contribution => -1,
    })
}
