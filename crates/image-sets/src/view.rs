//! Crops a decoded picture, or paints over parts of it.

use image::{RgbImage, imageops};
use serde::{Deserialize, Serialize};

use crate::painting::{MID_GREY, Painting};

/// A box's left, top, right and bottom, as fractions of the upright picture's width and height.
pub type Edges = [f32; 4];

/// The box that covers a whole picture.
pub const WHOLE: Edges = [0.0, 0.0, 1.0, 1.0];

/// The changes that are made to a picture's pixels once they are decoded.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct View {
    /// These boxes are painted grey. Their edges refer to the picture before it is cropped.
    pub covers: Vec<Edges>,
    /// Its area too refers to the uncropped picture.
    #[serde(default)]
    pub painting: Option<Painting>,
    pub crop: Option<Edges>,
}

impl View {
    /// Paints over the boxes and the area, and then crops the picture.
    pub(crate) fn apply(&self, mut image: RgbImage) -> RgbImage {
        for &edges in &self.covers {
            let area = PixelBox::new(edges, &image);
            let paint = RgbImage::from_pixel(area.width, area.height, MID_GREY);
            imageops::replace(&mut image, &paint, area.left.into(), area.top.into());
        }
        if let Some(painting) = &self.painting {
            painting.apply(&mut image);
        }

        match self.crop {
            Some(edges) => PixelBox::new(edges, &image).cut_from(&image),
            None => image,
        }
    }
}

/// A box in whole pixels, which lies inside its picture and holds at least one pixel.
struct PixelBox {
    left: u32,
    top: u32,
    width: u32,
    height: u32,
}

impl PixelBox {
    fn new([left, top, right, bottom]: Edges, image: &RgbImage) -> Self {
        let to_pixels = |fraction: f32, length: u32| (fraction * length as f32).round() as u32;

        let left = to_pixels(left, image.width()).min(image.width() - 1);
        let right = to_pixels(right, image.width()).clamp(left + 1, image.width());

        let top = to_pixels(top, image.height()).min(image.height() - 1);
        let bottom = to_pixels(bottom, image.height()).clamp(top + 1, image.height());

        Self { left, top, width: right - left, height: bottom - top }
    }

    /// Copies the box out of the picture, a row at a time.
    fn cut_from(&self, image: &RgbImage) -> RgbImage {
        let first_byte = 3 * self.left as usize;
        let byte_count = 3 * self.width as usize;

        let rows: Vec<&[u8]> = image
            .chunks(3 * image.width() as usize)
            .skip(self.top as usize)
            .take(self.height as usize)
            .map(|row| &row[first_byte..][..byte_count])
            .collect();
        RgbImage::from_vec(self.width, self.height, rows.concat()).unwrap_or_default()
    }
}
