//! Antialiased resizing that gives the same bytes as Pillow, which the models were published with.

use encoder_kernels::Isa;
use encoder_kernels::resample::{FRACTION_BITS, Taps, resample};
use image::RgbImage;

/// The size of an image, in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub(crate) fn square(side: usize) -> Self {
        Self { width: side, height: side }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Filter {
    Bilinear,
    Bicubic,
}

impl Filter {
    /// Returns the distance, in pixels, from which the filter's weight is zero.
    fn radius(self) -> f64 {
        match self {
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        let x = distance.abs();
        match self {
            _ if x >= self.radius() => 0.0,
            Self::Bilinear => 1.0 - x,
            Self::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Bicubic => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        }
    }

    /// Computes the taps of one output `pixel`, on an axis that has `scale` source pixels for each
    /// output pixel.
    fn taps(self, pixel: usize, scale: f64, source_length: usize) -> Taps {
        // When an image shrinks, the filter is stretched to cover all source pixels.
        let stretch = scale.max(1.0);
        let radius = self.radius() * stretch;

        let centre = (pixel as f64 + 0.5) * scale;
        let first = (centre - radius + 0.5) as usize;
        let end = source_length.min((centre + radius + 0.5) as usize);

        let distances = (first..end).map(|source| (source as f64 + 0.5 - centre) / stretch);
        let weights = distances.map(|distance| self.weight(distance));
        let to_fixed_point = f64::from(1 << FRACTION_BITS) / weights.clone().sum::<f64>();
        let weights = weights.map(|weight| (weight * to_fixed_point).round() as i32).collect();
        Taps { first, weights }
    }
}

/// Returns the taps of the central `kept` pixels of an axis that is resized to `resized_length`.
fn central_taps(
    filter: Filter,
    source_length: usize,
    resized_length: usize,
    kept: usize,
) -> Vec<Taps> {
    let scale = source_length as f64 / resized_length as f64;
    let first_kept = (resized_length - kept) / 2;

    let pixels = first_kept..first_kept + kept;
    pixels.map(|pixel| filter.taps(pixel, scale, source_length)).collect()
}

/// Resizes the image, and returns its central `side` × `side` pixels as RGB bytes.
///
/// The pixels that the crop drops are never computed, so a long strip costs no more than a square.
pub(crate) fn resize_and_crop(
    image: &RgbImage,
    filter: Filter,
    resized: Size,
    side: usize,
) -> Vec<u8> {
    let column_taps = central_taps(filter, image.width() as usize, resized.width, side);
    let row_taps = central_taps(filter, image.height() as usize, resized.height, side);

    resample(Isa::best(), image.as_raw(), image.width() as usize, &column_taps, &row_taps)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn golden_image(name: &str) -> RgbImage {
        let path = format!("{}/tests/golden/{name}.png", env!("CARGO_MANIFEST_DIR"));
        image::open(path).unwrap().into_rgb8()
    }

    fn resized_stripes(height: u32) -> Vec<u8> {
        let stripes = RgbImage::from_fn(200, height, |x, _| [(x * x) as u8, x as u8, 9].into());
        resize_and_crop(&stripes, Filter::Bicubic, Size::square(24), 24)
    }

    #[test]
    fn shrinking_and_enlarging_equal_pillow_byte_for_byte() {
        let image = golden_image("images/wide");
        let size = Size { width: 53, height: 48 };

        for (filter, name) in [(Filter::Bicubic, "bicubic"), (Filter::Bilinear, "bilinear")] {
            let expected = golden_image(&format!("resized-{name}")).into_raw();
            assert_eq!(resize_and_crop(&image, filter, size, 48), expected);
        }
    }

    #[test]
    fn image_lower_than_a_band_is_resized_as_a_higher_one_is() {
        assert_eq!(resized_stripes(3), resized_stripes(40));
    }
}
