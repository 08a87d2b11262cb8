//! Where a prediction's pushes come from, as colours to lay over the picture.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::RgbaImage;
use image::codecs::png::PngEncoder;
use ndarray::{Array2, Axis};

use crate::Explanation;
use crate::model::Map;

/// Blue and orange stay apart under every common colour blindness.
const COLOURS: [[u8; 3]; 2] = [[0, 110, 255], [255, 120, 0]];
/// A white line lies at this share of the strongest push, so that the colours show on any ground.
const CONTOUR: f32 = 0.25;
const SHADES: f32 = 6.0;

/// A map's share of `push` at each of `side` by `side` pixels.
fn spread(digits: &str, push: f32, side: usize) -> Option<Array2<f32>> {
    let map = Map::parse(digits)?;
    let cells = Array2::from_shape_vec((map.side(), map.side()), map.shares().collect()).ok()?;
    let smooth = Array2::from_shape_fn((side, map.side()), |(pixel, cell)| {
        let gap = (pixel as f32 + 0.5) * map.side() as f32 / side as f32 - (cell as f32 + 0.5);
        (-1.5 * gap * gap).exp()
    });
    let smooth = &smooth / &smooth.sum_axis(Axis(1)).insert_axis(Axis(1));
    let scale = push * cells.len() as f32 / cells.sum().max(f32::MIN_POSITIVE);
    Some(smooth.dot(&(cells * scale)).dot(&smooth.t()))
}

/// A `data:` address of a PNG that is blue where `pushes` are positive, and orange where they are negative.
fn paint(pushes: &Array2<f32>) -> Option<String> {
    let (side, pushes) = (pushes.nrows(), pushes.as_slice()?);
    let peak = pushes.iter().fold(f32::MIN_POSITIVE, |peak, push| push.abs().max(peak));
    let is_faint = |at: usize| pushes[at].abs() < CONTOUR * peak;
    let pixel = |at: usize| {
        let ([red, green, blue], (x, y)) =
            (COLOURS[usize::from(pushes[at] < 0.0)], (at % side, at / side));
        let is_edge = x > 0 && is_faint(at - 1) != is_faint(at)
            || y > 0 && is_faint(at - side) != is_faint(at);
        // A few shades pack into far fewer bytes.
        let shade = (SHADES * (pushes[at].abs() / peak).sqrt()).floor().min(SHADES - 1.0) - 1.0;
        if is_edge { [255, 255, 255, 230] } else { [red, green, blue, (36.0 * shade) as u8] }
    };
    let (image, mut bytes) = (
        RgbaImage::from_vec(side as u32, side as u32, (0..pushes.len()).flat_map(pixel).collect())?,
        Vec::new(),
    );
    image.write_with_encoder(PngEncoder::new(&mut bytes)).ok()?;
    Some(format!("data:image/png;base64,{}", STANDARD.encode(bytes)))
}

/// One map, in the colour of its `push`.
pub(crate) fn overlay(digits: &str, push: f32, side: usize) -> Option<String> {
    paint(&spread(digits, push.signum(), side)?)
}

/// All the contributions, each spread as its map says.
pub(crate) fn overlay_of_all(why: &Explanation, side: usize) -> Option<String> {
    let each =
        why.concepts.iter().filter_map(|part| spread(part.map.as_ref()?, part.contribution, side));
    paint(&each.reduce(|sum, pushes| sum + pushes)?)
}
