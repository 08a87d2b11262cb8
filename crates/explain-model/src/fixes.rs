//! A user's corrections to the training data. The files on disk stay as they are.

use std::collections::{BTreeMap, HashSet};

use explain_base::{Error, Progress, Result};
use explain_numeric::box_of_largest_cluster;
use image_sets::{Edges, WHOLE};
use serde::{Deserialize, Serialize};

use crate::examples::Examples;
use crate::truth::Truth;

/// The corrections that a fit applies. This is the `[fixes]` section of a config.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fixes {
    /// The names of the pictures that are not to be trained on.
    pub leave_out: Vec<String>,
    /// Maps a picture's name to its right class. The text has one line for each head whose answer
    /// changes, so with several labels it may be "dog" and "not cat".
    pub relabel: BTreeMap<String, String>,
    /// The marks, such as watermarks, that the model must not use.
    pub ignore: Vec<IgnoredMark>,
    /// The traits, such as a picture's size or its site, that the model must not use.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_traits: Vec<IgnoredTrait>,
}

/// A trait that a model is to ignore, described by which training pictures have it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoredTrait {
    /// The id that the audit gave it.
    pub id: String,
    /// The class that it tells.
    pub class: String,
    /// The audit's name for it.
    #[serde(rename = "trait")]
    pub name: String,
    /// The names of some pictures that have it.
    pub with: Vec<String>,
    /// The names of some pictures that do not.
    pub without: Vec<String>,
}

/// A mark that a model is to ignore, described by where it is in some training pictures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoredMark {
    /// The id that the audit gave it.
    pub id: String,
    /// The class whose pictures carry it.
    pub class: String,
    /// Some pictures that show it, clearest first.
    pub places: Vec<MarkLocation>,
    /// Before it was ignored, pasting it turned this share of other pictures into its class.
    pub leaning: Option<f64>,
}

/// Where a mark is in one picture.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkLocation {
    /// The picture's name.
    pub image: String,
    /// A square grid over the picture, with a digit for each cell, row by row. A cell that the mark
    /// does not cover has 0.
    pub cells: String,
}

impl MarkLocation {
    /// For each cell of the grid, whether the mark covers it.
    pub fn cells(&self) -> Vec<bool> {
        self.cells.bytes().map(|digit| digit != b'0').collect()
    }

    /// The box round the mark, leaving out any stray cells that lie apart from the rest.
    pub fn edges(&self) -> Edges {
        box_of_largest_cluster(&self.cells()).unwrap_or(WHOLE)
    }
}

/// A box that a user drew round a mark, or round a concept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkBox {
    /// The name of a training picture.
    pub image: String,
    /// Left, top, right and bottom, in percent of the upright picture.
    pub edges: [u8; 4],
}

impl MarkBox {
    /// Its edges, from 0 to 1.
    pub fn fractions(&self) -> [f32; 4] {
        self.edges.map(|edge| f32::from(edge) / 100.0)
    }
}

impl Fixes {
    /// Whether there is nothing to fix.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The truth of `examples` after the relabelling. No picture is left out yet.
    pub fn relabelled(&self, examples: &Examples) -> Result<Truth> {
        let mut truth = examples.truth.clone();
        let classes = examples.truth.task().classes();

        for (row, name) in examples.names.iter().enumerate() {
            for wanted in self.relabel.get(name).into_iter().flat_map(|text| text.lines()) {
                let Some(class) = classes.iter().position(|class| class == wanted) else {
                    return Err(Error::Config(format!(
                        "fixes.relabel names \"{wanted}\", which is not a class; check its spelling"
                    )));
                };
                truth.set(row, class);
            }
        }
        Ok(truth)
    }

    /// The rows of `examples` that are not left out.
    pub fn kept_rows(&self, examples: &Examples) -> Vec<usize> {
        let left_out: HashSet<_> = self.leave_out.iter().collect();
        (0..examples.len()).filter(|&row| !left_out.contains(&examples.names[row])).collect()
    }

    /// Relabels pictures and leaves pictures out. It warns of each fix whose picture is not there.
    pub(crate) fn apply(&self, examples: &Examples, progress: &Progress) -> Result<Examples> {
        if self.relabel.is_empty() && self.leave_out.is_empty() {
            return Ok(examples.clone());
        }

        let rows = examples.rows_by_name();
        for image in self.relabel.keys().chain(&self.leave_out) {
            if !rows.contains_key(image.as_str()) {
                progress.warn(&format!(
                    "the fix for {image} is not used, since that is not a training picture any more"
                ));
            }
        }

        let relabelled = Examples { truth: self.relabelled(examples)?, ..examples.clone() };
        Ok(relabelled.subset(&self.kept_rows(examples)))
    }
}
