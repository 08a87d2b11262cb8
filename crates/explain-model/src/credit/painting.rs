//! Measures a word's fall, by painting over its place and repeating the whole prediction.

use explain_base::{Progress, Result};
use image_sets::{Fill, Picture};
use itertools::Itertools;

use super::claim::Claim;
use super::params::PARAMS;
use crate::embedder::Embedder;
use crate::model::Model;

/// The pictures that some explanations are of, and the encoder that embedded them.
#[derive(Clone, Copy)]
pub struct Originals<'a> {
    /// A picture for each explanation, as it was given to the model.
    pub pictures: &'a [Picture],
    /// The encoder.
    pub encoder: &'a dyn Embedder,
    /// Whether the model chose each picture's crop. It then chooses the painted picture's too,
    /// since a word may matter by where it makes the model look. Otherwise the pictures come
    /// cropped.
    pub crops_again: bool,
}

impl<'a> Originals<'a> {
    /// Takes pictures that the model cropped by itself, if it crops at all.
    pub fn new(pictures: &'a [Picture], encoder: &'a dyn Embedder) -> Self {
        Self { pictures, encoder, crops_again: true }
    }
}

/// Returns a fall for each claim. Each takes a pass of the encoder, and one more for a new crop.
pub(super) fn measured_falls(
    model: &Model,
    claims: &[Claim],
    originals: Originals,
    fill: Fill,
    progress: &Progress,
) -> Result<Vec<f32>> {
    let mut falls = Vec::new();
    if claims.is_empty() {
        return Ok(falls);
    }

    let encoder = originals.encoder.silent();
    let stage = progress.stage("painting over words", claims.len());
    let paint =
        |claim: &Claim| originals.pictures[claim.row].painted_over(claim.area.clone(), fill);

    for claims in claims.chunks(PARAMS.words_at_once) {
        let painted = claims.iter().map(paint).collect_vec();
        let mut signals = encoder.embed_pictures(&painted, true)?;
        signals = if originals.crops_again {
            model.preprocessing.crop(&painted, signals, Some(&*encoder))?
        } else {
            model.preprocessing.as_crops(signals)
        };

        falls.extend(Claim::falls(claims, signals, model, progress)?);
        stage.advance(claims.len())?;
    }
    Ok(falls)
}
