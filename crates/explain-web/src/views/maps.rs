//! Turns the maps of an explanation's concepts into overlays for its picture.

use explain_model::Map;
use explain_pixels::heat_map::{self, Layer};
use ndarray::Array2;

/// Paints one concept's map, `side` pixels square. The sign of `contribution` chooses the colour.
pub(super) fn overlay(map: &str, contribution: f32, side: usize) -> Option<String> {
    heat_map::overlay(&[layer(map, contribution.signum())?], side)
}

/// Paints the sum of all of an explanation's contributions, each spread over its own map.
#[cfg(feature = "inspector")]
pub(crate) fn overlay_of_all(why: &explain_model::Explanation, side: usize) -> Option<String> {
    let layers = why
        .concepts
        .iter()
        .filter_map(|concept| layer(concept.map.as_ref()?, concept.contribution));
    heat_map::overlay(&Vec::from_iter(layers), side)
}

fn layer(map: &str, contribution: f32) -> Option<Layer> {
    let map = Map::parse(map)?;
    let cells = Array2::from_shape_vec((map.side(), map.side()), map.shares().collect()).ok()?;
    Some(Layer { contribution, cells })
}
