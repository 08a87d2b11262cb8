//! A part of a picture, or a picture with parts painted over.

use image::{Rgb, RgbImage, imageops};
use serde::{Deserialize, Serialize};

/// A box's left, top, right and bottom, as shares of the upright picture.
pub type Edges = [f32; 4];

/// The box that is all of a picture.
pub const WHOLE: Edges = [0.0, 0.0, 1.0, 1.0];

const PAINT: Rgb<u8> = Rgb([128; 3]);

/// What is done to a picture's pixels once they are decoded.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct View {
    pub covers: Vec<Edges>,
    pub crop: Option<Edges>,
}

/// The left, top, width and height in pixels, with at least one.
fn pixels([left, top, right, bottom]: Edges, (width, height): (u32, u32)) -> [u32; 4] {
    let span = |start: f32, end: f32, length: u32| {
        let first = ((start * length as f32).round() as u32).min(length - 1);
        (first, ((end * length as f32).round() as u32).clamp(first + 1, length) - first)
    };
    let ((x, across), (y, down)) = (span(left, right, width), span(top, bottom, height));
    [x, y, across, down]
}

impl View {
    pub(crate) fn apply(&self, mut image: RgbImage) -> RgbImage {
        for &cover in &self.covers {
            let [x, y, width, height] = pixels(cover, image.dimensions());
            imageops::replace(
                &mut image,
                &RgbImage::from_pixel(width, height, PAINT),
                x.into(),
                y.into(),
            );
        }
        let Some([x, y, width, height]) = self.crop.map(|crop| pixels(crop, image.dimensions()))
        else {
            return image;
        };
        let rows = image.chunks(3 * image.width() as usize).skip(y as usize).take(height as usize);
        let rows = Vec::from_iter(rows.map(|row| &row[3 * x as usize..][..3 * width as usize]));
        RgbImage::from_vec(width, height, rows.concat()).unwrap_or_default()
    }
}
