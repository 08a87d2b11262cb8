//! A card shows one picture of the dataset with its true labels, and no prediction.

use explain_model::{IgnoredMark, MarkLocation};
use explain_numeric::select;
use explain_run::Dataset;
use image_sets::Edges;
use minijinja::{Value, context};
use serde::Serialize;

/// A mark is shown in at most this many pictures.
const SHOWN_SIGHTINGS: usize = 8;
/// A close-up shows this share of the picture on each side of the mark, whose place is rough.
const CLOSE_UP_MARGIN: f32 = 0.06;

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
/// the mark is in each. A mark that does not move has the same `fixed_box` in all of them.
pub(super) fn sightings(
    dataset: &Dataset,
    mark: &IgnoredMark,
    fixed_box: Option<Edges>,
) -> Vec<Value> {
    let rows = dataset.train.rows_by_name();
    let step = mark.places.len().div_ceil(SHOWN_SIGHTINGS).max(1);

    let sighting = |place: &MarkLocation| {
        let row = *rows.get(place.image.as_str())?;
        let close_up = CloseUp::round(fixed_box.unwrap_or_else(|| place.edges()));
        Some(context! { card => Card::new(dataset, row), close_up })
    };
    mark.places.iter().step_by(step).filter_map(sighting).collect()
}

/// The part of a picture that a tile enlarges. It takes the same share of the width and the height.
#[derive(Serialize)]
struct CloseUp {
    left: f32,
    top: f32,
    share: f32,
}

impl CloseUp {
    fn round([left, top, right, bottom]: Edges) -> Self {
        let longer_side = (right - left).max(bottom - top);
        let share = (longer_side + 2.0 * CLOSE_UP_MARGIN).min(1.0);

        let start =
            |low: f32, high: f32| (low.midpoint(high) - share / 2.0).clamp(0.0, 1.0 - share);
        Self { left: start(left, right), top: start(top, bottom), share }
    }
}
