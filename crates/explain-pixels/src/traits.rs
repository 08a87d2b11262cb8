//! Measures what a picture tells to someone who cannot see what is in it: how it was stored, how
//! bright and how sharp it is, and a thumbnail that is too small to show any detail.

use explain_numeric::shrink;
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use image_sets::{Content, FileTraits};
use serde::{Deserialize, Serialize};

/// The thumbnail has this many pixels on each side.
pub const THUMBNAIL_SIDE: usize = 8;

/// Brightness, contrast and sharpness are measured on about this many rows of pixels.
const MEASURED_ROWS: usize = 96;

/// The traits of one picture. A change to how they are measured needs a new key in the cache.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Traits {
    /// How the picture was stored.
    pub file: FileTraits,
    /// The mean grey level, from 0 to 255.
    pub brightness: f32,
    /// The standard deviation of the grey levels.
    pub contrast: f32,
    /// The size of the second differences between neighbouring pixels, over that of the first.
    /// Blur lowers it, whereas the amount of detail and its contrast hardly change it.
    pub sharpness: f32,
    /// The mean grey level of the outermost pixels.
    pub edge_brightness: f32,
    /// The thumbnail's red, green and blue levels, pixel by pixel and row by row.
    pub thumbnail: Vec<u8>,
}

impl Traits {
    /// Measures a file, and the picture that it was decoded to.
    pub fn measure(content: &Content, image: &RgbImage) -> Self {
        let (brightness, contrast) = mean_and_deviation(image);

        let side = THUMBNAIL_SIDE as u32;
        let mut thumbnail = shrink(image, side, side);
        if thumbnail.dimensions() != (side, side) {
            thumbnail = imageops::resize(&thumbnail, side, side, FilterType::Nearest);
        }

        Self {
            file: content.file_traits(image),
            brightness,
            contrast,
            sharpness: sharpness(image),
            edge_brightness: edge_brightness(image),
            thumbnail: thumbnail.into_raw(),
        }
    }

    /// The mean red, green and blue, each as its distance from their own mean.
    pub fn colour(&self) -> [f32; 3] {
        let (pixels, _) = self.thumbnail.as_chunks::<3>();
        let mean_of = |channel: usize| {
            pixels.iter().map(|pixel| f32::from(pixel[channel])).sum::<f32>() / pixels.len() as f32
        };

        let means = [0, 1, 2].map(mean_of);
        let grey = means.iter().sum::<f32>() / 3.0;
        means.map(|mean| mean - grey)
    }

    /// The thumbnail's levels.
    pub fn thumbnail_levels(&self) -> Vec<f32> {
        self.thumbnail.iter().copied().map(f32::from).collect()
    }

    /// The levels of the thumbnail's outer ring of pixels.
    pub fn border_levels(&self) -> Vec<f32> {
        let is_outer = |line: usize| line == 0 || line == THUMBNAIL_SIDE - 1;

        let mut levels = Vec::new();
        for (index, pixel) in self.thumbnail.chunks(3).enumerate() {
            if is_outer(index / THUMBNAIL_SIDE) || is_outer(index % THUMBNAIL_SIDE) {
                levels.extend(pixel.iter().copied().map(f32::from));
            }
        }
        levels
    }

    /// Returns the traits as the cache stores them.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let traits: Self = serde_json::from_slice(bytes).ok()?;
        (traits.thumbnail.len() == 3 * THUMBNAIL_SIDE * THUMBNAIL_SIDE).then_some(traits)
    }
}

fn grey(&Rgb([red, green, blue]): &Rgb<u8>) -> f32 {
    0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue)
}

fn grey_row(image: &RgbImage, y: usize) -> Vec<f32> {
    let row_bytes = 3 * image.width() as usize;
    let (pixels, _) = image.as_raw()[y * row_bytes..][..row_bytes].as_chunks::<3>();
    pixels.iter().map(|&pixel| grey(&Rgb(pixel))).collect()
}

/// The step is odd, so that the rows fall on every row of a JPEG's blocks in turn.
fn row_step(image: &RgbImage) -> usize {
    (image.height() as usize / MEASURED_ROWS) | 1
}

fn mean_and_deviation(image: &RgbImage) -> (f32, f32) {
    let mut count = 0.0;
    let mut sum = 0.0;
    let mut sum_of_squares = 0.0;

    for y in (0..image.height() as usize).step_by(row_step(image)) {
        for level in grey_row(image, y).into_iter().map(f64::from) {
            count += 1.0;
            sum += level;
            sum_of_squares += level * level;
        }
    }

    let mean = sum / f64::max(count, 1.0);
    let variance = sum_of_squares / f64::max(count, 1.0) - mean * mean;
    (mean as f32, variance.max(0.0).sqrt() as f32)
}

fn sharpness(image: &RgbImage) -> f32 {
    let mut first_energy = 0.0_f64;
    let mut second_energy = 0.0_f64;
    let mut add = |before: f32, level: f32, after: f32| {
        first_energy += f64::from((after - before).powi(2));
        second_energy += f64::from((after - 2.0 * level + before).powi(2));
    };

    let last_row = (image.height() as usize).saturating_sub(1);
    for y in (1..last_row).step_by(row_step(image)) {
        let [above, row, below] = [y - 1, y, y + 1].map(|y| grey_row(image, y));
        for x in 1..row.len().saturating_sub(1) {
            add(row[x - 1], row[x], row[x + 1]);
            add(above[x], row[x], below[x]);
        }
    }

    if first_energy > 0.0 { (second_energy / first_energy).sqrt() as f32 } else { 0.0 }
}

fn edge_brightness(image: &RgbImage) -> f32 {
    let (width, height) = image.dimensions();
    let across = (0..width).flat_map(|x| [(x, 0), (x, height - 1)]);
    let down = (0..height).flat_map(|y| [(0, y), (width - 1, y)]);

    let sum: f32 = across.chain(down).map(|(x, y)| grey(image.get_pixel(x, y))).sum();
    sum / (2 * (width + height)) as f32
}

#[cfg(test)]
mod tests {
    use image::ImageFormat;
    use image_sets::Picture;

    use super::*;

    fn traits_of(image: &RgbImage) -> Traits {
        let mut file = std::io::Cursor::new(Vec::new());
        image.write_to(&mut file, ImageFormat::Png).unwrap();
        Traits::measure(&Picture::from_bytes("", file.get_ref()).read().unwrap(), image)
    }

    fn squares(dark: u8, light: u8) -> RgbImage {
        RgbImage::from_fn(64, 64, |x, y| {
            Rgb([if (x / 8 + y / 8) % 2 == 0 { dark } else { light }; 3])
        })
    }

    #[test]
    fn levels_are_those_of_the_pixels() {
        let traits = traits_of(&squares(50, 150));

        assert!((traits.brightness - 100.0).abs() < 0.01);
        assert!((traits.contrast - 50.0).abs() < 0.01);
        assert!((traits.edge_brightness - 100.0).abs() < 0.01);
        assert_eq!(traits.thumbnail[..6], [50, 50, 50, 150, 150, 150]);
        assert_eq!(traits.border_levels().len(), 3 * 28);
        assert_eq!(Traits::from_bytes(&traits.to_bytes()), Some(traits));
    }

    #[test]
    fn sharpness_falls_with_blur_but_not_with_contrast() {
        let sharp = traits_of(&squares(50, 150)).sharpness;

        assert!((traits_of(&squares(95, 105)).sharpness - sharp).abs() < 0.001);
        assert!(traits_of(&imageops::blur(&squares(50, 150), 1.5)).sharpness < sharp / 2.0);
    }

    #[test]
    fn single_pixel_has_traits_too() {
        let traits = traits_of(&RgbImage::from_pixel(1, 1, Rgb([30, 0, 0])));

        assert_eq!(traits.colour(), [20.0, -10.0, -10.0]);
        assert!(Traits::from_bytes(&traits.to_bytes()).is_some());
    }
}
