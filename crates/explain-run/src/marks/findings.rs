//! What is reported of a mark.

use serde::Serialize;

use crate::config::{IgnoredMark, MarkLocation};

/// The locations that are kept to know a mark by.
const KEPT_LOCATIONS: usize = 24;

/// It may be a stamp, or the very thing that makes the class.
#[derive(Debug, Clone, Default, Serialize)]
pub struct FoundMark {
    /// What `explain fix --ignore` takes. It holds for this run alone.
    pub id: String,
    /// The class that has it.
    pub class: String,
    /// How much better it matches that class's pictures than the others, as a difference of cosines.
    pub gap: f32,
    /// The share of that class's training pictures that show it.
    pub share_in_class: f64,
    /// The share of the other training pictures that do.
    pub share_elsewhere: f64,
    /// The pictures of the class that show it, clearest first.
    pub images: Vec<String>,
    /// Where it is in each of those.
    pub places: Vec<MarkSighting>,
    /// Whether it is the very part of those pictures that looks most like the class's name, and so no shortcut.
    pub is_the_class: bool,
    /// Words of the general vocabulary that are seen there.
    pub words: Vec<String>,
    /// The share of other classes' test pictures that are taken for this class once it is pasted on them.
    pub leaning: Option<f64>,
    /// Why there is no `leaning`, if there is none.
    pub not_checked: Option<String>,
}

/// A mark's location in one picture.
#[derive(Debug, Clone, Serialize)]
pub struct MarkSighting {
    /// As [`ConceptContribution::point`](crate::ConceptContribution::point).
    pub point: [f32; 2],
    /// As [`ConceptContribution::map`](crate::ConceptContribution::map), with only 0 and 9.
    pub map: String,
}

impl FoundMark {
    pub fn to_ignore(&self) -> IgnoredMark {
        let location = |(image, location): (&String, &MarkSighting)| MarkLocation {
            image: image.clone(),
            cells: location.map.clone(),
        };
        let places =
            self.images.iter().zip(&self.places).take(KEPT_LOCATIONS).map(location).collect();
        IgnoredMark {
            id: self.id.clone(),
            class: self.class.clone(),
            places,
            leaning: self.leaning,
        }
    }
}

/// Whether a fix worked.
#[derive(Debug, Clone, Serialize)]
pub struct IgnoredMarkCheck {
    /// The id that the mark had.
    pub id: String,
    /// Its class.
    pub class: String,
    /// As [`FoundMark::leaning`].
    pub leaning: Option<f64>,
    /// The same before it was ignored, if that is known.
    pub leaning_before: Option<f64>,
    /// The accuracy on its class's test pictures that lack it, if there are a few.
    pub accuracy_without: Option<f64>,
    /// Whether `leaning` is over 15%, which any pasted patch can do by chance, or that accuracy under half the model's.
    pub still_leans: Option<bool>,
    /// Why neither is known, if so.
    pub not_checked: Option<String>,
}

impl IgnoredMarkCheck {
    pub fn warning(&self) -> Option<String> {
        let Self { id, class, .. } = self;
        if let Some(cause) = &self.not_checked {
            return Some(format!(
                "whether the model still leans on the mark {id} was not checked: {cause}"
            ));
        }
        let leaning = self.leaning.filter(|_| self.still_leans == Some(true))?;
        let without = String::from_iter(self.accuracy_without.map(|share| {
            format!(
                ", and {:.0}% of that class's test pictures without it are right",
                100.0 * share
            )
        }));
        Some(format!(
            "the model still leans on the mark {id}: pasted on other pictures, it turns {:.0}% of them into {class}{without}; ignore what the audit finds of it now, or mend the pictures",
            100.0 * leaning
        ))
    }
}
