//! The `[fixes]` section: what a user has changed about the training pictures, which stay as they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use explain_model::Map;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FixesConfig {
    pub leave_out: Vec<String>,
    /// From a picture to its class. With several labels, it has a line for each answer that is changed.
    pub relabel: BTreeMap<String, String>,
    pub ignore: Vec<IgnoredMark>,
}

impl FixesConfig {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let is_sound = |location: &MarkLocation| {
            Map::parse(&location.cells).is_some() && location.cells().contains(&true)
        };
        let is_damaged =
            |mark: &&IgnoredMark| mark.places.is_empty() || !mark.places.iter().all(is_sound);
        self.ignore.iter().find(is_damaged).map_or(Ok(()), |IgnoredMark { id, .. }| {
            Err(format!("the places of the mark {id} in fixes.ignore are damaged; remove it, and ignore it again with explain fix"))
        })
    }
}

/// A mark, by example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoredMark {
    pub id: String,
    pub class: String,
    pub places: Vec<MarkLocation>,
    /// The share of other pictures that it turned before it was ignored.
    pub leaning: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkLocation {
    pub image: String,
    /// A square grid over the picture, row by row, with 0 where the mark is not.
    pub cells: String,
}

impl MarkLocation {
    pub fn cells(&self) -> Vec<bool> {
        self.cells.bytes().map(|digit| digit != b'0').collect()
    }
}

/// A box round a mark, or round a concept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkBox {
    /// A training picture.
    pub image: String,
    /// Left, top, right and bottom, in percent of the upright picture.
    pub edges: [u8; 4],
}

/// A concept that is taught by training pictures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaughtConcept {
    /// Its name.
    pub text: String,
    /// Pictures that have it.
    pub yes: Vec<String>,
    /// Pictures that do not.
    pub no: Vec<String>,
    /// Pictures that have it, and where.
    pub boxes: Vec<MarkBox>,
}
