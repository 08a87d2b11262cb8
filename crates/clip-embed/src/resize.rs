//! Antialiased resizing that gives the same bytes as Pillow, which the models were published with.
//!
//! As in Pillow, the image is resized horizontally, rounded to bytes, and then resized vertically.

use encoder_kernels::Isa;
use image::RgbImage;

/// A filter's weights are fixed-point numbers with this many fractional bits, as in Pillow.
const FRACTION_BITS: u32 = 22;

/// The horizontal pass works on a band of this many rows at once, with one vector lane per row.
const BAND_ROWS: usize = 16;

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
}

/// The source pixels that are averaged into one output pixel, along one axis.
struct Taps {
    /// The index of the first source pixel.
    first: usize,
    /// The fixed-point weight of each source pixel from `first` on.
    weights: Vec<i32>,
}

impl Taps {
    /// Computes the taps of one output `pixel`, on an axis that has `scale` source pixels for each
    /// output pixel.
    fn new(filter: Filter, pixel: usize, scale: f64, source_length: usize) -> Self {
        // When an image shrinks, the filter is stretched to cover all source pixels.
        let stretch = scale.max(1.0);
        let radius = filter.radius() * stretch;

        let centre = (pixel as f64 + 0.5) * scale;
        let first = (centre - radius + 0.5) as usize;
        let end = source_length.min((centre + radius + 0.5) as usize);

        let distances = (first..end).map(|source| (source as f64 + 0.5 - centre) / stretch);
        let weights = distances.map(|distance| filter.weight(distance));
        let to_fixed_point = f64::from(1 << FRACTION_BITS) / weights.clone().sum::<f64>();
        let weights = weights.map(|weight| (weight * to_fixed_point).round() as i32).collect();
        Self { first, weights }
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
    pixels.map(|pixel| Taps::new(filter, pixel, scale, source_length)).collect()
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

    // Only the source rows that reach the crop are resized horizontally.
    let top = row_taps[0].first;
    let bottom = row_taps[side - 1].first + row_taps[side - 1].weights.len();
    let row_bytes = image.width() as usize * 3;
    let rows = &image.as_raw()[top * row_bytes..bottom * row_bytes];

    let mut resized_rows = vec![0; (bottom - top) * side * 3];
    let mut square = vec![0; side * side * 3];
    Isa::best().vectorise(
        #[inline(always)]
        || {
            // For a very low and wide image, a whole band would take more memory than the image.
            if bottom - top < BAND_ROWS {
                resize_horizontally::<1>(rows, row_bytes, &column_taps, &mut resized_rows);
            } else {
                resize_horizontally::<BAND_ROWS>(rows, row_bytes, &column_taps, &mut resized_rows);
            }
            resize_vertically(&resized_rows, top, side * 3, &row_taps, &mut square);
        },
    );
    square
}

/// Resizes rows of `row_bytes` bytes to one pixel per item of `column_taps`, `ROWS` rows at a time.
#[inline(always)]
fn resize_horizontally<const ROWS: usize>(
    rows: &[u8],
    row_bytes: usize,
    column_taps: &[Taps],
    output: &mut [u8],
) {
    let mut transposed = vec![[0; ROWS]; row_bytes];

    let bands = rows.chunks(ROWS * row_bytes);
    let output_bands = output.chunks_mut(ROWS * column_taps.len() * 3);
    for (band, output_band) in bands.zip(output_bands) {
        resize_band(band, column_taps, &mut transposed, output_band);
    }
}

/// Resizes up to `ROWS` rows horizontally.
///
/// The band is first copied to `transposed`, so that one vector holds the same byte of every row.
#[inline(always)]
fn resize_band<const ROWS: usize>(
    band: &[u8],
    column_taps: &[Taps],
    transposed: &mut [[u8; ROWS]],
    output: &mut [u8],
) {
    for (lane, row) in band.chunks(transposed.len()).enumerate().take(ROWS) {
        for (column, &byte) in transposed.iter_mut().zip(row) {
            column[lane] = byte;
        }
    }
    let pixel_columns = transposed.as_chunks::<3>().0;

    for (pixel, taps) in column_taps.iter().enumerate() {
        let mut sums = [[0; ROWS]; 3];
        for (source, weight) in pixel_columns[taps.first..].iter().zip(&taps.weights) {
            for (sum, &byte) in sums.as_flattened_mut().iter_mut().zip(source.as_flattened()) {
                *sum += i32::from(byte) * weight;
            }
            // Without this barrier the compiler vectorises across the taps, with slow gathers.
            std::hint::black_box(());
        }

        for (lane, row) in output.chunks_mut(column_taps.len() * 3).enumerate().take(ROWS) {
            let colour = [0, 1, 2].map(|channel| round_to_byte(sums[channel][lane]));
            row[3 * pixel..][..3].copy_from_slice(&colour);
        }
    }
}

/// Writes one output row per item of `row_taps`. `rows` starts at the source's row number `top`.
#[inline(always)]
fn resize_vertically(
    rows: &[u8],
    top: usize,
    row_bytes: usize,
    row_taps: &[Taps],
    output: &mut [u8],
) {
    let mut sums = vec![0; row_bytes];

    for (taps, output_row) in row_taps.iter().zip(output.chunks_mut(row_bytes)) {
        sums.fill(0);
        let source_rows = rows.chunks(row_bytes).skip(taps.first - top);
        for (row, weight) in source_rows.zip(&taps.weights) {
            for (sum, &byte) in sums.iter_mut().zip(row) {
                *sum += i32::from(byte) * weight;
            }
        }

        for (byte, &sum) in output_row.iter_mut().zip(&sums) {
            *byte = round_to_byte(sum);
        }
    }
}

/// Rounds a fixed-point sum to the nearest byte.
#[inline(always)]
fn round_to_byte(sum: i32) -> u8 {
    let one_half = 1 << (FRACTION_BITS - 1);
    ((sum + one_half) >> FRACTION_BITS).clamp(0, 255) as u8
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
