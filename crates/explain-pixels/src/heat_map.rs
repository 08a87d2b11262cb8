//! Paints the overlays that show where in a picture a prediction's contributions come from.
//!
//! A concept's map is a coarse grid over the picture. An overlay is that grid, smoothed and
//! coloured, as a transparent PNG in a `data:` address.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{Rgba, RgbaImage};
use ndarray::{Array2, Axis};

use crate::encode_png;

/// The choices that decide how an overlay looks.
struct OverlayParams {
    /// A contribution for the class is blue.
    colour_for: [u8; 3],
    /// A contribution against the class is orange, which colour-blind readers can tell from blue.
    colour_against: [u8; 3],
    /// A cell's weight in a pixel is `exp(-sharpness * distance²)`, with the distance in cells.
    sharpness: f32,
    /// A contour runs where the contribution is this share of its peak. Without it, an overlay
    /// would vanish on a picture of the same colour.
    contour_level: f32,
    /// The contour is white, and nearly opaque.
    contour_colour: Rgba<u8>,
    /// The opacity has only this many levels, which makes the PNG far smaller. The lowest two
    /// levels are fully transparent.
    shades: f32,
    /// Each further level adds this much opacity, out of 255.
    opacity_per_shade: f32,
}

const PARAMS: OverlayParams = OverlayParams {
    colour_for: [0, 110, 255],
    colour_against: [255, 120, 0],
    sharpness: 1.5,
    contour_level: 0.25,
    contour_colour: Rgba([255, 255, 255, 230]),
    shades: 6.0,
    opacity_per_shade: 36.0,
};

/// One concept's contribution, with its map.
pub struct Layer {
    /// The contribution, whose sign chooses the colour.
    pub contribution: f32,
    /// The map: each cell's share of the contribution, in a square grid.
    pub cells: Array2<f32>,
}

/// Paints the sum of the layers, `side` pixels square. It returns `None` if there are none.
pub fn overlay(layers: &[Layer], side: usize) -> Option<String> {
    let spread_out = layers.iter().map(|layer| spread(layer, side));
    paint(&spread_out.reduce(|sum, layer| sum + layer)?)
}

/// Spreads a contribution over `side` by `side` pixels, in proportion to the cells of its map.
fn spread(layer: &Layer, side: usize) -> Array2<f32> {
    let Layer { contribution, cells } = layer;

    // The mean cell is scaled to the contribution, so that maps of different concepts can be added.
    let scale = contribution * cells.len() as f32 / cells.sum().max(f32::MIN_POSITIVE);
    let cells = cells * scale;

    let smoothing = smoothing_matrix(side, cells.nrows());
    smoothing.dot(&cells).dot(&smoothing.t())
}

/// Returns the Gaussian weight of each cell in each pixel, along one axis. Each row sums to 1.
fn smoothing_matrix(pixels: usize, cells: usize) -> Array2<f32> {
    let weights = Array2::from_shape_fn((pixels, cells), |(pixel, cell)| {
        let pixel_centre = (pixel as f32 + 0.5) * cells as f32 / pixels as f32;
        let distance = pixel_centre - (cell as f32 + 0.5);
        (-PARAMS.sharpness * distance * distance).exp()
    });

    let row_sums = weights.sum_axis(Axis(1)).insert_axis(Axis(1));
    weights / &row_sums
}

/// Colours a square of contributions, and returns the PNG as a `data:` address.
fn paint(contributions: &Array2<f32>) -> Option<String> {
    let peak = contributions.fold(f32::MIN_POSITIVE, |peak, value| value.abs().max(peak));
    let is_faint = contributions.mapv(|value| value.abs() < PARAMS.contour_level * peak);

    let side = contributions.nrows() as u32;
    let image = RgbaImage::from_fn(side, side, |x, y| {
        let row = y as usize;
        let column = x as usize;

        if is_on_contour(&is_faint, row, column) {
            PARAMS.contour_colour
        } else {
            colour_of(contributions[[row, column]], peak)
        }
    });

    let png = encode_png(&image).ok()?;
    Some(format!("data:image/png;base64,{}", STANDARD.encode(png)))
}

/// A pixel is on the contour if it differs from its neighbour to the left or above.
fn is_on_contour(is_faint: &Array2<bool>, row: usize, column: usize) -> bool {
    let here = is_faint[[row, column]];
    let differs_from_left = column > 0 && is_faint[[row, column - 1]] != here;
    let differs_from_above = row > 0 && is_faint[[row - 1, column]] != here;

    differs_from_left || differs_from_above
}

fn colour_of(contribution: f32, peak: f32) -> Rgba<u8> {
    let colour = if contribution < 0.0 { PARAMS.colour_against } else { PARAMS.colour_for };
    let [red, green, blue] = colour;

    // The square root keeps weak contributions visible beside the peak.
    let strength = (contribution.abs() / peak).sqrt();
    let shade = (PARAMS.shades * strength).floor().min(PARAMS.shades - 1.0);
    let opacity = PARAMS.opacity_per_shade * (shade - 1.0).max(0.0);

    Rgba([red, green, blue, opacity as u8])
}
