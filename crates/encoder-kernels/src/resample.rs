//! The loops that resample an RGB image, in the fixed-point arithmetic of Pillow.
//!
//! As in Pillow, the image is resized horizontally, rounded to bytes, and then resized vertically.

use crate::Isa;

/// A filter's weights are fixed-point numbers with this many fractional bits.
pub const FRACTION_BITS: u32 = 22;

/// The horizontal pass works on a band of this many rows at once, with one vector lane per row.
const BAND_ROWS: usize = 16;

/// The source pixels that are averaged into one output pixel, along one axis.
#[derive(Debug)]
pub struct Taps {
    /// The index of the first source pixel.
    pub first: usize,
    /// The fixed-point weight of each source pixel from `first` on.
    pub weights: Vec<i32>,
}

/// Resamples RGB bytes, `width` pixels to a row, to a pixel for each pair of a row's and a column's
/// taps. The taps must not be empty, and must lie inside the image, in order.
pub fn resample(
    isa: Isa,
    pixels: &[u8],
    width: usize,
    column_taps: &[Taps],
    row_taps: &[Taps],
) -> Vec<u8> {
    // Only the source rows that reach the output are resized horizontally.
    let last_taps = &row_taps[row_taps.len() - 1];
    let top = row_taps[0].first;
    let bottom = last_taps.first + last_taps.weights.len();
    let row_bytes = 3 * width;
    let rows = &pixels[top * row_bytes..bottom * row_bytes];

    let output_row_bytes = 3 * column_taps.len();
    let mut resized_rows = vec![0; (bottom - top) * output_row_bytes];
    let mut output = vec![0; row_taps.len() * output_row_bytes];
    isa.vectorise(
        #[inline(always)]
        || {
            // For a very low and wide image, a whole band would take more memory than the image.
            if bottom - top < BAND_ROWS {
                resize_horizontally::<1>(rows, row_bytes, column_taps, &mut resized_rows);
            } else {
                resize_horizontally::<BAND_ROWS>(rows, row_bytes, column_taps, &mut resized_rows);
            }
            resize_vertically(&resized_rows, top, output_row_bytes, row_taps, &mut output);
        },
    );
    output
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
