//! What an audit reports of a mark that it has found.

use explain_model::{IgnoredMark, MarkLocation};
use image_sets::Edges;
use serde::Serialize;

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
    /// The number of pictures that it was pasted on.
    pub pasted_images: usize,
    /// Whether it has the same pixels in each of its pictures. It is then pasted at its own size
    /// and places. Any other mark is copied with some of its surroundings, and `leaning` is rough.
    pub is_identical: bool,
    /// The box round all of it, if it is in the same place in each of its pictures.
    pub edges: Option<Edges>,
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
    /// Says what pasting the mark does to the predictions, or why that is not known.
    pub fn effect(&self) -> String {
        let Some(leaning) = self.leaning else {
            let cause = self.not_checked.as_deref().unwrap_or_default();
            return format!("Its effect was not checked: {cause}.");
        };

        let pasted = if self.is_identical {
            "It has the same pixels in each picture, as a stamp has. Pasted as it is"
        } else {
            "It differs from picture to picture, so its effect is only estimated. Copied roughly"
        };
        format!(
            "{pasted} on {} other pictures, it turns {:.0}% of them into {}.",
            self.pasted_images,
            100.0 * leaning,
            self.class
        )
    }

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
