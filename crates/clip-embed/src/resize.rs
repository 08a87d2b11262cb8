//! Antialiased resampling that equals Pillow's, which the models were trained and published with.

use std::ops::Range;

use image::RgbImage;

/// Fractional bits of a filter weight.
const BITS: u32 = 22;

#[derive(Debug, Clone, Copy)]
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

    let mut narrowed = Vec::with_capacity((bottom - top) * side * 3);
    for row in image.chunks(image.width() as usize * 3).take(bottom).skip(top) {
        let pixels = row.as_chunks::<3>().0;
        for taps in &across {
            let mut sums = [0; 3];
            for (pixel, weight) in pixels[taps.first..].iter().zip(&taps.weights) {
                (0..3).for_each(|channel| sums[channel] += i32::from(pixel[channel]) * weight);
            }
            narrowed.extend(sums.map(to_byte));
        }
    }

    let mut square = Vec::with_capacity(side * side * 3);
    let mut sums = vec![0; side * 3];
    for taps in &down {
        sums.fill(0);
        for (row, weight) in narrowed.chunks(side * 3).skip(taps.first - top).zip(&taps.weights) {
            sums.iter_mut().zip(row).for_each(|(sum, &byte)| *sum += i32::from(byte) * weight);
        }
        square.extend(sums.iter().copied().map(to_byte));
    }
    square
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
}
