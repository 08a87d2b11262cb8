//! A sketch is a tiny map of a picture's edges, by which near-copies are recognised.
//!
//! It survives saving, resizing and dimming. To survive a light crop too, a sketch is resampled
//! into views of many slightly different windows, and the views are compared.

use explain_numeric::{fingerprint, shrink};
use image::RgbImage;
use image::imageops::{self, FilterType};
use ndarray::ArrayView1;

use crate::cache::Key;

/// The number of cells on each side of a sketch.
const SKETCH_SIDE: usize = 48;
/// The number of samples on each side of a view.
const VIEW_SIDE: usize = 20;

/// How sketches are made and viewed. A change to the first three needs a new [`Sketch::key`].
struct SketchParams {
    /// Edges are the difference of two Gaussian blurs. This is the finer one's deviation, in cells.
    fine_blur: f32,
    /// This is the coarser blur's deviation.
    coarse_blur: f32,
    /// The square root of an edge's strength is multiplied by this, and then stored in a byte.
    edge_scale: f32,
    /// Crops are tried in steps of this share of the picture's width or height.
    crop_step: f32,
    /// The most steps that a crop takes from one edge.
    max_steps_per_edge: u8,
    /// The most steps that it takes from two opposite edges together.
    max_steps_per_axis: u8,
    /// A view leaves out this share at each edge. There, a picture and its crop are blurred
    /// differently, because the crop lacks the pixels beyond.
    view_margin: f32,
}

const PARAMS: SketchParams = SketchParams {
    fine_blur: 1.0,
    coarse_blur: 3.0,
    edge_scale: 12.0,
    crop_step: 0.035,
    max_steps_per_edge: 3,
    max_steps_per_axis: 4,
    view_margin: 0.05,
};

/// Samples of a window of a sketch, row by row. Their mean is 0, and their norm is 1 or 0.
pub(super) type View = [f32; VIEW_SIDE * VIEW_SIDE];

/// The edges of a picture, row by row. The default sketch is empty, and matches nothing.
#[derive(Default)]
pub(super) struct Sketch {
    cells: Vec<i8>,
}

/// How many steps a crop takes from the two ends of one axis.
#[derive(Clone, Copy)]
struct Trim {
    start: u8,
    end: u8,
}

/// A position on one axis of a sketch, between two cells.
#[derive(Clone, Copy)]
struct Sample {
    /// The cell before the position.
    cell: usize,
    /// How far the position is toward the next cell, from 0 to 1.
    fraction: f32,
}

impl Trim {
    const NONE: Self = Self { start: 0, end: 0 };

    /// Returns every trim that is tried.
    fn all() -> Vec<Self> {
        let mut trims = Vec::new();
        for start in 0..=PARAMS.max_steps_per_edge {
            for end in 0..=PARAMS.max_steps_per_edge {
                let trim = Self { start, end };
                if trim.steps() <= PARAMS.max_steps_per_axis {
                    trims.push(trim);
                }
            }
        }
        trims
    }

    fn steps(self) -> u8 {
        self.start + self.end
    }

    /// Returns a view's evenly spaced positions on what is left of the axis.
    fn samples(self) -> [Sample; VIEW_SIDE] {
        let start = PARAMS.crop_step * f32::from(self.start);
        let end = 1.0 - PARAMS.crop_step * f32::from(self.end);
        let margin = PARAMS.view_margin;

        std::array::from_fn(|index| {
            let share = margin + (1.0 - 2.0 * margin) * (index as f32 + 0.5) / VIEW_SIDE as f32;
            let position = (start + (end - start) * share) * SKETCH_SIDE as f32 - 0.5;
            Sample { cell: position as usize, fraction: position.fract() }
        })
    }
}

impl Sketch {
    pub(super) fn of(image: &RgbImage) -> Self {
        // Shrinking in two steps leaves the slower filter little to do.
        let side = SKETCH_SIDE as u32;
        let grey = imageops::grayscale(&shrink(image, 4 * side, 4 * side));
        let small = imageops::resize(&grey, side, side, FilterType::Triangle);
        let levels: Vec<f32> = small.iter().map(|&level| f32::from(level)).collect();

        let fine = blur(&levels, PARAMS.fine_blur);
        let coarse = blur(&levels, PARAMS.coarse_blur);
        let edges = fine.iter().zip(&coarse).map(|(fine, coarse)| fine - coarse);

        Self { cells: edges.map(compress_edge).collect() }
    }

    /// Returns the key under which the cache keeps the sketch of the picture with this embedding.
    pub(super) fn key(embedding: ArrayView1<f32>) -> Key {
        Key::of_sketch(&[b"sketch 1", &fingerprint(embedding).to_le_bytes()])
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, unless the length is wrong.
    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.len() != SKETCH_SIDE * SKETCH_SIDE {
            return None;
        }
        Some(Self { cells: bytemuck::cast_slice(bytes).to_vec() })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        bytemuck::cast_slice(&self.cells).to_vec()
    }

    /// Returns the view of the whole picture.
    pub(super) fn whole(&self) -> View {
        self.view(Trim::NONE, Trim::NONE)
    }

    /// Returns the views of the whole picture, and of every light crop that about keeps its shape.
    pub(super) fn crops(&self) -> Vec<View> {
        let trims = Trim::all();

        let mut views = Vec::new();
        for &across in &trims {
            for &down in &trims {
                if across.steps().abs_diff(down.steps()) <= 1 {
                    views.push(self.view(across, down));
                }
            }
        }
        views
    }

    /// Returns the view of the window that is left by a horizontal and a vertical trim.
    fn view(&self, across: Trim, down: Trim) -> View {
        if self.cells.is_empty() {
            return [0.0; VIEW_SIDE * VIEW_SIDE];
        }

        let columns = across.samples();
        let rows = down.samples();
        standardised(std::array::from_fn(|index| {
            self.interpolate(columns[index % VIEW_SIDE], rows[index / VIEW_SIDE])
        }))
    }

    /// Interpolates bilinearly between the four cells around a position.
    fn interpolate(&self, x: Sample, y: Sample) -> f32 {
        let in_row = |row: usize| {
            let left = f32::from(self.cells[row * SKETCH_SIDE + x.cell]);
            let right = f32::from(self.cells[row * SKETCH_SIDE + x.cell + 1]);
            left + x.fraction * (right - left)
        };
        in_row(y.cell) * (1.0 - y.fraction) + in_row(y.cell + 1) * y.fraction
    }
}

/// Stores an edge's strength in a byte. The square root makes strong and faint edges more alike.
fn compress_edge(edge: f32) -> i8 {
    (PARAMS.edge_scale * edge.abs().sqrt()).copysign(edge) as i8
}

/// Gives samples a mean of 0 and a norm of 1. Nearly flat ones become zero, and so match nothing.
fn standardised(samples: View) -> View {
    let mean = samples.iter().sum::<f32>() / samples.len() as f32;
    let centred = samples.map(|value| value - mean);

    let norm = correlation(&centred, &centred).sqrt();
    centred.map(|value| if norm > 1.0 { value / norm } else { 0.0 })
}

/// Flips a view from left to right.
pub(super) fn mirrored(mut view: View) -> View {
    for row in view.chunks_mut(VIEW_SIDE) {
        row.reverse();
    }
    view
}

/// Returns the dot product of two views, which is their correlation because they are standardised.
pub(super) fn correlation(a: &View, b: &View) -> f32 {
    // Separate sums let the compiler use vector instructions. A view is a whole number of chunks.
    const LANES: usize = 16;
    let (a_chunks, _) = a.as_chunks::<LANES>();
    let (b_chunks, _) = b.as_chunks::<LANES>();

    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}

/// Applies a Gaussian blur to a square of cells: first along its rows, then along its columns.
fn blur(cells: &[f32], deviation: f32) -> Vec<f32> {
    let transposed = blur_rows_and_transpose(cells, deviation);
    blur_rows_and_transpose(&transposed, deviation)
}

fn blur_rows_and_transpose(cells: &[f32], deviation: f32) -> Vec<f32> {
    let radius = (3.0 * deviation) as usize;
    let weights: Vec<f32> =
        (0..=radius).map(|distance| (-0.5 * (distance as f32 / deviation).powi(2)).exp()).collect();

    let mut blurred = Vec::with_capacity(cells.len());
    for column in 0..SKETCH_SIDE {
        let window = column.saturating_sub(radius)..SKETCH_SIDE.min(column + radius + 1);

        for row in cells.chunks(SKETCH_SIDE) {
            // The window is cut short at the border, so its weights are summed each time.
            let mut sum = 0.0;
            let mut total_weight = 0.0;
            for other in window.clone() {
                let weight = weights[other.abs_diff(column)];
                sum += weight * row[other];
                total_weight += weight;
            }
            blurred.push(sum / total_weight);
        }
    }
    blurred
}
