//! A concept's map, as a veil to lay over its picture.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::png::PngEncoder;
use image::{GrayImage, Rgba, RgbaImage, imageops};

use crate::model::Map;

/// Viewers smooth an enlarged picture badly, so each cell is drawn this many pixels wide first.
const PIXELS_PER_CELL: u32 = 3;
const DARKEST: f32 = 215.0;

/// A `data:` address of a PNG that is clear where the map is high, and dark elsewhere.
pub(super) fn veil(digits: &str) -> Option<String> {
    let map = Map::parse(digits)?;
    let (side, levels) = (map.side() as u32, map.shares().map(|share| (255.0 * share) as u8));
    let (small, side) =
        (GrayImage::from_vec(side, side, levels.collect())?, side * PIXELS_PER_CELL);
    let smooth = imageops::resize(&small, side, side, imageops::FilterType::Triangle);
    // Sixteen shades look as smooth as all, and pack into a third of the bytes.
    let shade = |level: u8| (DARKEST * f32::from((255 - level) / 16) / 15.0) as u8;
    let veil =
        RgbaImage::from_fn(side, side, |x, y| Rgba([10, 14, 30, shade(smooth[(x, y)].0[0])]));
    let mut bytes = Vec::new();
    veil.write_with_encoder(PngEncoder::new(&mut bytes)).ok()?;
    Some(format!("data:image/png;base64,{}", STANDARD.encode(bytes)))
}
