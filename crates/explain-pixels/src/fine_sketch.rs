//! A fine sketch confirms that two pictures are copies, once their sketches have suggested it.
//!
//! Two patients' chest X-rays have the same outlines, and so their sketches match. Their fine
//! detail does not, however carefully one is laid over the other.

use explain_numeric::shrink;
use image::RgbImage;
use image::imageops::{self, FilterType};
use image_sets::Edges;

use crate::sketch::{Alignment, blur, standardise};

/// The number of cells on each side of a fine sketch.
const SIDE: usize = 96;
/// The number of samples on each side of a window that is compared.
const VIEW_SIDE: usize = 48;

struct FineSketchParams {
    /// Detail is the difference of two Gaussian blurs. This is the finer one's deviation, in cells.
    blur: f32,
    /// For a tiny picture it is raised to this many of the picture's own pixels.
    min_blur_in_pixels: f32,
    /// Detail that is fainter than this many levels is mostly rounding and compression. The blur is
    /// then widened by each of the next factors in turn, until both pictures have detail to
    /// compare.
    min_detail: f32,
    widenings: [f32; 3],
    /// A window's edges are moved by each of these shares of the picture in turn, while that helps.
    steps: [f32; 3],
    /// Each step is taken at most this many times.
    max_moves: usize,
    /// A view leaves out this share at each edge, where a picture and its crop are blurred
    /// differently.
    view_margin: f32,
}

const PARAMS: FineSketchParams = FineSketchParams {
    blur: 1.0,
    min_blur_in_pixels: 0.8,
    min_detail: 1.0,
    widenings: [1.5, 2.25, 3.4],
    steps: [0.012, 0.006, 0.003],
    max_moves: 3,
    view_margin: 0.05,
};

/// A picture's grey levels on a square grid.
pub struct FineSketch {
    levels: Vec<u8>,
    /// The picture's shorter side in pixels, or the grid's if that is less.
    resolution: u8,
}

impl FineSketch {
    /// A picture is first shrunk to this many pixels a side, so it needs no more than that.
    pub const SOURCE_SIDE: u32 = 4 * SIDE as u32;

    /// Draws the fine sketch of a picture.
    pub fn of(image: &RgbImage) -> Self {
        // Long, empty ends would make different pictures look alike.
        let image = &*image_sets::without_empty_ends(image);

        let side = SIDE as u32;
        let grey = imageops::grayscale(&shrink(image, Self::SOURCE_SIDE, Self::SOURCE_SIDE));
        let levels = imageops::resize(&grey, side, side, FilterType::Triangle).into_raw();
        Self { levels, resolution: image.width().min(image.height()).min(side) as u8 }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, unless the length is wrong.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&resolution, levels) = bytes.split_first()?;
        (levels.len() == SIDE * SIDE).then(|| Self { levels: levels.to_vec(), resolution })
    }

    /// Returns the sketch as the cache stores it.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&[self.resolution], &self.levels[..]].concat()
    }

    /// Returns how well a window of this picture correlates with all of the `other`, in the finest
    /// detail that both have. The window starts from `rough`, and is moved to where it fits best.
    pub fn correlation(&self, other: &Self, rough: Alignment) -> f32 {
        let [detail, of_other] = self.finest_shared_detail(other);
        let whole = if rough.is_mirrored { [1.0, 0.0, 0.0, 1.0] } else { image_sets::WHOLE };
        let target = view(&of_other, whole);
        let correlation_at = |window: Edges| -> f32 {
            view(&detail, window).iter().zip(&target).map(|(a, b)| a * b).sum()
        };

        let mut window = rough.window;
        let mut best = correlation_at(window);
        for step in PARAMS.steps {
            for _ in 0..PARAMS.max_moves {
                let start = window;
                for (edge, shift) in (0..4).flat_map(|edge| [(edge, -step), (edge, step)]) {
                    let mut moved = window;
                    moved[edge] += shift;
                    let correlation = correlation_at(moved);
                    if correlation > best {
                        best = correlation;
                        window = moved;
                    }
                }
                if window == start {
                    break;
                }
            }
        }
        best
    }

    fn finest_shared_detail(&self, other: &Self) -> [Vec<f32>; 2] {
        let resolution = f32::from(self.resolution.min(other.resolution).max(1));
        let finest = PARAMS.blur.max(PARAMS.min_blur_in_pixels * SIDE as f32 / resolution);
        let is_clear = |detail: &Vec<f32>| {
            let energy: f32 = detail.iter().map(|value| value * value).sum();
            (energy / detail.len() as f32).sqrt() >= PARAMS.min_detail
        };

        let mut details = [self, other].map(|sketch| sketch.detail(finest));
        for widening in PARAMS.widenings {
            if details.iter().all(is_clear) {
                break;
            }
            details = [self, other].map(|it| it.detail(finest.max(widening * PARAMS.blur)));
        }

        // The square root makes strong and faint detail more alike, so that no outline dominates.
        for value in details.iter_mut().flatten() {
            *value = value.abs().sqrt().copysign(*value);
        }
        details
    }

    fn detail(&self, deviation: f32) -> Vec<f32> {
        let levels = Vec::from_iter(self.levels.iter().copied().map(f32::from));
        let fine = blur(&levels, deviation);
        let coarse = blur(&levels, 2.0 * deviation);
        fine.iter().zip(coarse).map(|(fine, coarse)| fine - coarse).collect()
    }
}

/// Samples a window of the cells bilinearly, and standardises the samples.
fn view(cells: &[f32], [left, top, right, bottom]: Edges) -> Vec<f32> {
    let columns = positions(left, right);
    let mut samples = Vec::with_capacity(VIEW_SIDE * VIEW_SIDE);

    for (row, down) in positions(top, bottom) {
        for &(column, across) in &columns {
            let along = |row: usize| {
                let pair = &cells[row * SIDE + column..][..2];
                pair[0] + across * (pair[1] - pair[0])
            };
            samples.push(along(row) + down * (along(row + 1) - along(row)));
        }
    }
    standardise(&mut samples);
    samples
}

/// For each sample on one axis, the cell before it and how far it is toward the next cell.
fn positions(start: f32, end: f32) -> [(usize, f32); VIEW_SIDE] {
    let margin = PARAMS.view_margin;
    std::array::from_fn(|index| {
        let share = margin + (1.0 - 2.0 * margin) * (index as f32 + 0.5) / VIEW_SIDE as f32;
        let position = (start + (end - start) * share) * SIDE as f32 - 0.5;
        let position = position.clamp(0.0, SIDE as f32 - 1.001);
        (position as usize, position.fract())
    })
}

#[cfg(test)]
mod tests {
    use explain_numeric::random_atoms;
    use image::Rgb;
    use image::codecs::jpeg::JpegEncoder;

    use super::*;

    #[test]
    fn copy_of_a_picture_with_no_fine_detail_is_confirmed_by_its_coarser_detail() {
        let noise = random_atoms((25, 3), 0);
        let level = |x: u32, y: u32| (120.0 + 15.0 * noise[[(5 * y + x) as usize, 0]]) as u8;
        let blotches = RgbImage::from_fn(5, 5, |x, y| Rgb([level(x, y); 3]));
        let smooth = imageops::resize(&blotches, 96, 96, FilterType::CatmullRom);

        let mut jpeg = Vec::new();
        smooth.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, 75)).unwrap();
        let copy = image::load_from_memory(&jpeg).unwrap().into_rgb8();

        let whole = Alignment { window: image_sets::WHOLE, is_mirrored: false, correlation: 1.0 };
        assert!(FineSketch::of(&smooth).correlation(&FineSketch::of(&copy), whole) > 0.9);
    }
}
