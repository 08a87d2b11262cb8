//! What an audit reports of a mark that it has found, and of a mark that the model should ignore.

use explain_model::{IgnoredMark, MarkLocation};
use serde::Serialize;

use super::params::MARKS;

/// The most example locations that a config keeps, from which an ignored mark is found again.
const MAX_SAVED_LOCATIONS: usize = 24;

/// Something that many training pictures of one class show, and few others do.
///
/// It may be a shortcut, such as a watermark, or a real feature of the class. A person must judge.
#[derive(Debug, Clone, Default, Serialize)]
pub struct FoundMark {
    /// The name that `explain fix --ignore` takes. It is valid for this run only.
    pub id: String,
    /// The class whose pictures show the mark. For a multi-label model, this is a label.
    pub class: String,
    /// How much better the mark matches that class's pictures than the others, as a difference of
    /// cosines.
    pub gap: f32,
    /// The share of that class's training pictures that show the mark.
    pub share_in_class: f64,
    /// The share of the other training pictures that show it.
    pub share_elsewhere: f64,
    /// The pictures of the class that show it, clearest first.
    pub images: Vec<String>,
    /// Where it is in each of those pictures.
    pub places: Vec<MarkSighting>,
    /// Whether it is the part of those pictures that looks most like the class's name. If so, it is
    /// probably the object itself, and no shortcut.
    pub is_the_class: bool,
    /// Words of the general vocabulary that describe that part of the pictures.
    pub words: Vec<String>,
    /// The share of other classes' test pictures that are predicted as this class once the mark is
    /// pasted on them. It measures how much the model relies on the mark.
    pub leaning: Option<f64>,
    /// Why `leaning` could not be measured, if it is absent.
    pub not_checked: Option<String>,
}

/// A mark's location in one picture.
#[derive(Debug, Clone, Serialize)]
pub struct MarkSighting {
    /// The mark's position as `[x, y]`, where the picture spans 0 to 1 in both directions.
    pub point: [f32; 2],
    /// A square grid over the picture, with a digit for each cell, row by row. The digit is 9 where
    /// the mark is, and 0 elsewhere.
    pub map: String,
}

impl FoundMark {
    /// Any pasted patch can reach this [`leaning`](Self::leaning) by chance.
    pub const HARMLESS_LEANING: f64 = MARKS.max_chance_leaning;

    /// Returns the entry of `fixes.ignore` that makes a model ignore this mark.
    pub fn to_ignore(&self) -> IgnoredMark {
        let mut places = Vec::new();
        for (image, sighting) in self.images.iter().zip(&self.places).take(MAX_SAVED_LOCATIONS) {
            places.push(MarkLocation { image: image.clone(), cells: sighting.map.clone() });
        }

        IgnoredMark {
            id: self.id.clone(),
            class: self.class.clone(),
            places,
            leaning: self.leaning,
        }
    }
}

/// A check of whether a model still relies on a mark that it was told to ignore.
#[derive(Debug, Clone, Serialize)]
pub struct IgnoredMarkCheck {
    /// The id that the mark had when it was found.
    pub id: String,
    /// The class whose pictures show the mark.
    pub class: String,
    /// The same measure as [`FoundMark::leaning`], for the model that ignores the mark.
    pub leaning: Option<f64>,
    /// That measure before the mark was ignored, if it is known.
    pub leaning_before: Option<f64>,
    /// The accuracy on the class's test pictures that lack the mark, if there are enough of them.
    pub accuracy_without: Option<f64>,
    /// Whether the model still relies on the mark. It does if `leaning` is above 15%, which any
    /// pasted patch can reach by chance, or if `accuracy_without` is below half of its accuracy.
    pub still_leans: Option<bool>,
    /// Why neither measure could be taken, if that is so.
    pub not_checked: Option<String>,
}

impl IgnoredMarkCheck {
    /// Returns a warning if the model still relies on the mark, or if that could not be checked.
    pub fn warning(&self) -> Option<String> {
        let Self { id, class, .. } = self;

        if let Some(cause) = &self.not_checked {
            return Some(format!(
                "whether the model still leans on the mark {id} was not checked: {cause}"
            ));
        }
        if self.still_leans != Some(true) {
            return None;
        }

        let mut evidence = format!(
            "when it is pasted on other pictures, {:.0}% of them are predicted as {class}",
            100.0 * self.leaning?
        );
        if let Some(accuracy) = self.accuracy_without {
            evidence.push_str(&format!(
                ", and the accuracy on that class's test pictures without it is {:.0}%",
                100.0 * accuracy
            ));
        }

        Some(format!(
            "the model still leans on the mark {id}: {evidence}; audit this run and ignore what is \
             left of the mark, or remove the mark from the pictures"
        ))
    }
}
