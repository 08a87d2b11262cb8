//! The differences between a picture's neighbouring pixels.

use explain_numeric::parallel;
use image::RgbImage;

/// Each pixel has its differences in red, green and blue to the next pixel across, and then those
/// to the next pixel down.
pub(super) const CHANNELS: usize = 6;

/// A rectangle of pixels, which may reach beyond its picture. Each pair is across, and then down.
#[derive(Debug, Clone, Copy)]
pub(super) struct Window {
    pub corner: [isize; 2],
    pub size: [usize; 2],
}

impl Window {
    pub fn grown(self, margin: usize) -> Self {
        Self {
            corner: self.corner.map(|start| start - margin as isize),
            size: self.size.map(|side| side + 2 * margin),
        }
    }

    pub fn moved(self, [across, down]: [isize; 2]) -> Self {
        Self { corner: [self.corner[0] + across, self.corner[1] + down], ..self }
    }

    /// Returns the pixel at this place in the window, unless it lies beyond the picture.
    pub fn pixel(self, image: &RgbImage, x: usize, y: usize) -> Option<[u8; 3]> {
        let x = u32::try_from(self.corner[0] + x as isize).ok()?;
        let y = u32::try_from(self.corner[1] + y as isize).ok()?;
        Some(image.get_pixel_checked(x, y)?.0)
    }
}

/// The gradients in a window, row by row. They are zero beyond the picture.
#[derive(Clone)]
pub(super) struct Gradients {
    pub size: [usize; 2],
    pub values: Vec<i16>,
}

impl Gradients {
    pub fn of(image: &RgbImage, window: Window) -> Self {
        let [width, height] = window.size;
        let mut values = vec![0; width * height * CHANNELS];

        for (index, of_pixel) in values.chunks_exact_mut(CHANNELS).enumerate() {
            let x = index % width;
            let y = index / width;
            let Some(here) = window.pixel(image, x, y) else { continue };

            let neighbours = [window.pixel(image, x + 1, y), window.pixel(image, x, y + 1)];
            for (differences, next) in of_pixel.chunks_exact_mut(3).zip(neighbours) {
                let next = next.unwrap_or(here);
                for channel in 0..3 {
                    differences[channel] = i16::from(next[channel]) - i16::from(here[channel]);
                }
            }
        }
        Self { size: window.size, values }
    }

    /// Takes square roots, so that a few strong edges do not decide a match alone.
    pub fn compressed(mut self) -> Self {
        for value in &mut self.values {
            *value = value.signum() * (16.0 * f32::from(value.abs())).sqrt() as i16;
        }
        self
    }

    /// Returns the median of each value over windows of one size, and its median absolute
    /// deviation.
    pub fn median_and_spread(all: &[Self]) -> [Self; 2] {
        let size = all[0].size;
        let row_length = size[0] * CHANNELS;

        let rows = parallel::map(0..size[1], |y| {
            let mut column = vec![0; all.len()];
            let summarise = |index: usize| {
                for (value, gradients) in column.iter_mut().zip(all) {
                    *value = gradients.values[index];
                }
                median_and_spread(&mut column)
            };
            Vec::from_iter((y * row_length..(y + 1) * row_length).map(summarise))
        });

        let (medians, spreads) = rows.into_iter().flatten().unzip();
        [medians, spreads].map(|values| Self { size, values })
    }

    /// Returns the cosine between a `template` and the part of these that starts at `corner`.
    pub fn cosine_at(&self, template: &Self, [left, top]: [usize; 2]) -> f32 {
        let row_length = template.size[0] * CHANNELS;
        let mut sums = [0_i64; 3];

        for (y, wanted) in template.values.chunks_exact(row_length).enumerate() {
            let start = ((top + y) * self.size[0] + left) * CHANNELS;
            let found = &self.values[start..start + row_length];
            sums[0] += i64::from(dot(wanted, found));
            sums[1] += i64::from(dot(wanted, wanted));
            sums[2] += i64::from(dot(found, found));
        }

        let [product, wanted_energy, found_energy] = sums.map(|sum| sum as f32);
        product / (wanted_energy * found_energy).sqrt().max(1.0)
    }
}

/// Compressed gradients are too small to overflow. Saying so lets the loop be vectorised.
fn dot(a: &[i16], b: &[i16]) -> i32 {
    let products = a.iter().zip(b).map(|(&a, &b)| i32::from(a).wrapping_mul(b.into()));
    products.fold(0, i32::wrapping_add)
}

/// Returns the median and the median absolute deviation. It overwrites the values.
pub(super) fn median_and_spread(values: &mut [i16]) -> (i16, i16) {
    let middle = values.len() / 2;
    let median = *values.select_nth_unstable(middle).1;
    for value in values.iter_mut() {
        *value = (*value - median).abs();
    }
    (median, *values.select_nth_unstable(middle).1)
}
