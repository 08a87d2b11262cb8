//! Antialiased resampling that equals Pillow's, which the models were trained and published with.

use std::ops::Range;

use encoder_kernels::Isa;
use image::RgbImage;

/// Fractional bits of a filter weight.
const BITS: u32 = 22;

/// Rows that are resampled at once.
const BAND: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Filter {
    Bilinear,
    Bicubic,
}

impl Filter {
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

/// The source pixels behind one output pixel, along one axis.
struct Taps {
    first: usize,
    weights: Vec<i32>,
}

/// Taps for the central `kept` of `resized` pixels, which stand for `source` pixels.
fn central_taps(filter: Filter, source: usize, resized: usize, kept: usize) -> Vec<Taps> {
    let scale = source as f64 / resized as f64;
    let stretch = scale.max(1.0);
    let reach = filter.radius() * stretch;
    let taps = |pixel: usize| {
        let centre = (pixel as f64 + 0.5) * scale;
        let span: Range<usize> =
            (centre - reach + 0.5) as usize..source.min((centre + reach + 0.5) as usize);
        let weights = span.clone().map(|at| filter.weight((at as f64 + 0.5 - centre) / stretch));
        let unit = f64::from(1 << BITS) / weights.clone().sum::<f64>();
        Taps { first: span.start, weights: weights.map(|w| (w * unit).round() as i32).collect() }
    };
    ((resized - kept) / 2..).take(kept).map(taps).collect()
}

#[inline(always)]
fn to_byte(sum: i32) -> u8 {
    ((sum + (1 << (BITS - 1))) >> BITS).clamp(0, 255) as u8
}

/// The central `side` × `side` square of the image resized to `width` × `height`, as RGB bytes.
/// What the crop would drop is never computed, so a long strip costs no more than a square.
pub(crate) fn resize_and_crop(
    image: &RgbImage,
    filter: Filter,
    (width, height): (usize, usize),
    side: usize,
) -> Vec<u8> {
    let across = central_taps(filter, image.width() as usize, width, side);
    let down = central_taps(filter, image.height() as usize, height, side);
    let (top, bottom) = (down[0].first, down[side - 1].first + down[side - 1].weights.len());

    let (length, mut square) = (image.width() as usize * 3, vec![0; side * side * 3]);
    let mut narrowed = vec![0; (bottom - top) * side * 3];
    Isa::best().vectorise(
        #[inline(always)]
        || {
            let rows = &image.as_raw()[top * length..bottom * length];
            // A band must not take more memory than a low, wide picture does.
            if bottom - top < BAND {
                narrow::<1>(rows, length, &across, &mut narrowed)
            } else {
                narrow::<BAND>(rows, length, &across, &mut narrowed)
            }
            let mut sums = vec![0; side * 3];
            for (taps, output) in down.iter().zip(square.chunks_mut(side * 3)) {
                sums.fill(0);
                for (row, weight) in
                    narrowed.chunks(side * 3).skip(taps.first - top).zip(&taps.weights)
                {
                    for (sum, &byte) in sums.iter_mut().zip(row) {
                        *sum += i32::from(byte) * weight;
                    }
                }
                for (byte, &sum) in output.iter_mut().zip(&sums) {
                    *byte = to_byte(sum);
                }
            }
        },
    );
    square
}

#[inline(always)]
fn narrow<const ROWS: usize>(rows: &[u8], length: usize, across: &[Taps], output: &mut [u8]) {
    let mut columns = vec![[0; ROWS]; length];
    for (band, output) in rows.chunks(ROWS * length).zip(output.chunks_mut(ROWS * across.len() * 3))
    {
        narrow_band(band, across, &mut columns, output);
    }
}

/// Resamples each row of a band. They are turned into `columns` first, so that one vector serves them all.
#[inline(always)]
fn narrow_band<const ROWS: usize>(
    band: &[u8],
    across: &[Taps],
    columns: &mut [[u8; ROWS]],
    output: &mut [u8],
) {
    for (lane, row) in band.chunks(columns.len()).enumerate().take(ROWS) {
        for (column, &byte) in columns.iter_mut().zip(row) {
            column[lane] = byte;
        }
    }
    for (pixel, taps) in across.iter().enumerate() {
        let mut sums = [[0; ROWS]; 3];
        for (source, weight) in columns.as_chunks::<3>().0[taps.first..].iter().zip(&taps.weights) {
            for (sum, &byte) in sums.as_flattened_mut().iter_mut().zip(source.as_flattened()) {
                *sum += i32::from(byte) * weight;
            }
            // Without this the compiler vectorises across the taps, with slow gathers.
            std::hint::black_box(());
        }
        for (lane, row) in output.chunks_mut(across.len() * 3).enumerate().take(ROWS) {
            row[3 * pixel..][..3]
                .copy_from_slice(&[0, 1, 2].map(|channel| to_byte(sums[channel][lane])));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_and_enlarging_equal_pillow_byte_for_byte() {
        let open = |name: &str| {
            image::open(format!("{}/tests/golden/{name}.png", env!("CARGO_MANIFEST_DIR")))
                .unwrap()
                .into_rgb8()
        };
        for (filter, name) in [(Filter::Bicubic, "bicubic"), (Filter::Bilinear, "bilinear")] {
            let ours = resize_and_crop(&open("images/wide"), filter, (53, 48), 48);
            assert_eq!(ours, open(&format!("resized-{name}")).into_raw());
        }
    }

    #[test]
    fn low_picture_is_narrowed_as_a_high_one_is() {
        let stripes =
            |height| RgbImage::from_fn(200, height, |x, _| [(x * x) as u8, x as u8, 9].into());
        let [low, high] =
            [3, 40].map(|height| resize_and_crop(&stripes(height), Filter::Bicubic, (24, 24), 24));
        assert_eq!(low, high);
    }
}
