//! A sketch is a tiny map of a picture's edges, by which near-copies are recognised.
//!
//! It survives saving, resizing and dimming. To survive a light crop too, a sketch is resampled
//! into views of many slightly different windows, and the views are compared.

use explain_numeric::{Scorer, shrink, top};
use image::RgbImage;
use image::imageops::{self, FilterType};
use image_sets::Edges;
use ndarray::{aview1, aview2};

/// The number of cells on each side of a sketch.
const SKETCH_SIDE: usize = 48;
/// The number of samples on each side of a view.
const VIEW_SIDE: usize = 20;

/// How sketches are made and viewed. A change to the first three needs a new key in the cache.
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
pub type View = [f32; VIEW_SIDE * VIEW_SIDE];

/// The edges of a picture, row by row. The default sketch is empty, and matches nothing.
#[derive(Default)]
pub struct Sketch {
    cells: Vec<i8>,
}

/// The window of one picture that another shows, and whether the other shows it mirrored.
#[derive(Debug, Clone, Copy)]
pub struct Alignment {
    /// The window's edges.
    pub window: Edges,
    /// Whether left and right are swapped.
    pub is_mirrored: bool,
    /// How well the two sketches correlate when they are aligned so.
    pub correlation: f32,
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

    /// Returns where what is left of the axis starts and ends, from 0 to 1.
    fn bounds(self) -> [f32; 2] {
        [PARAMS.crop_step * f32::from(self.start), 1.0 - PARAMS.crop_step * f32::from(self.end)]
    }

    /// Returns a view's evenly spaced positions on what is left of the axis.
    fn samples(self) -> [Sample; VIEW_SIDE] {
        let [start, end] = self.bounds();
        let margin = PARAMS.view_margin;

        std::array::from_fn(|index| {
            let share = margin + (1.0 - 2.0 * margin) * (index as f32 + 0.5) / VIEW_SIDE as f32;
            let position = (start + (end - start) * share) * SKETCH_SIDE as f32 - 0.5;
            Sample { cell: position as usize, fraction: position.fract() }
        })
    }
}

impl Sketch {
    /// A picture is first shrunk to this many pixels a side, so it needs no more than that.
    pub const SOURCE_SIDE: u32 = 4 * SKETCH_SIDE as u32;

    /// Draws the sketch of a picture.
    pub fn of(image: &RgbImage) -> Self {
        // Long, empty ends would make different pictures look alike.
        let image = &*image_sets::without_empty_ends(image);

        // Shrinking in two steps leaves the slower filter little to do.
        let side = SKETCH_SIDE as u32;
        let grey = imageops::grayscale(&shrink(image, Self::SOURCE_SIDE, Self::SOURCE_SIDE));
        let small = imageops::resize(&grey, side, side, FilterType::Triangle);
        let levels: Vec<f32> = small.iter().map(|&level| f32::from(level)).collect();

        let fine = blur(&levels, PARAMS.fine_blur);
        let coarse = blur(&levels, PARAMS.coarse_blur);
        let edges = fine.iter().zip(&coarse).map(|(fine, coarse)| fine - coarse);

        Self { cells: edges.map(compress_edge).collect() }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, unless the length is wrong.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.len() != SKETCH_SIDE * SKETCH_SIDE {
            return None;
        }
        Some(Self { cells: bytemuck::cast_slice(bytes).to_vec() })
    }

    /// Returns the sketch as the cache stores it.
    pub fn to_bytes(&self) -> Vec<u8> {
        bytemuck::cast_slice(&self.cells).to_vec()
    }

    /// Returns the view of the whole picture.
    pub fn whole(&self) -> View {
        self.view(Trim::NONE, Trim::NONE)
    }

    /// Finds which window of this picture each of the `others` is most like, as it is or mirrored.
    /// The windows are the whole picture, and every light crop that about keeps its shape.
    pub fn align(&self, others: &[&View]) -> Vec<Alignment> {
        let trims = Trim::all();
        let mut crops = Vec::new();
        for &across in &trims {
            let keeps_shape = |down: &&Trim| across.steps().abs_diff(down.steps()) <= 1;
            crops.extend(trims.iter().filter(keeps_shape).map(|&down| (across, down)));
        }

        // Views are standardised, so their correlation is their dot product.
        let views = Vec::from_iter(crops.iter().map(|&(across, down)| self.view(across, down)));
        let both_ways = Vec::from_iter(others.iter().flat_map(|&&view| [view, mirrored(view)]));
        let correlations = Scorer::new(aview2(&views), &[]).scores(aview2(&both_ways));

        let best_alignment = |of_other: &[f32]| {
            let best = top(of_other, 1)[0];
            let (across, down) = crops[best % crops.len()];
            let [left, right] = across.bounds();
            let [top, bottom] = down.bounds();
            Alignment {
                window: [left, top, right, bottom],
                is_mirrored: best >= crops.len(),
                correlation: of_other[best],
            }
        };
        correlations.chunks(2 * crops.len()).map(best_alignment).collect()
    }

    /// Returns the view of the window that is left by a horizontal and a vertical trim.
    fn view(&self, across: Trim, down: Trim) -> View {
        if self.cells.is_empty() {
            return [0.0; VIEW_SIDE * VIEW_SIDE];
        }

        let columns = across.samples();
        let rows = down.samples();

        // The interpolation is bilinear: first between two rows of cells, then along the result.
        let mut view = [0.0; VIEW_SIDE * VIEW_SIDE];
        for (samples, y) in view.chunks_exact_mut(VIEW_SIDE).zip(rows) {
            let line = self.line_at(y);
            for (sample, x) in samples.iter_mut().zip(&columns) {
                *sample = line[x.cell] + x.fraction * (line[x.cell + 1] - line[x.cell]);
            }
        }
        standardise(&mut view);
        view
    }

    /// Interpolates between the two rows of cells around a vertical position.
    fn line_at(&self, y: Sample) -> [f32; SKETCH_SIDE] {
        let above = &self.cells[y.cell * SKETCH_SIDE..][..SKETCH_SIDE];
        let below = &self.cells[(y.cell + 1) * SKETCH_SIDE..][..SKETCH_SIDE];

        let mut line = [0.0; SKETCH_SIDE];
        for ((value, &above), &below) in line.iter_mut().zip(above).zip(below) {
            *value = f32::from(above) * (1.0 - y.fraction) + f32::from(below) * y.fraction;
        }
        line
    }
}

/// Stores an edge's strength in a byte. The square root makes strong and faint edges more alike.
fn compress_edge(edge: f32) -> i8 {
    (PARAMS.edge_scale * edge.abs().sqrt()).copysign(edge) as i8
}

/// Gives samples a mean of 0 and a norm of 1. Nearly flat ones become zero, and so match nothing.
pub(crate) fn standardise(samples: &mut [f32]) {
    let mean = aview1(samples).sum() / samples.len() as f32;
    for sample in samples.iter_mut() {
        *sample -= mean;
    }

    let norm = aview1(samples).dot(&aview1(samples)).sqrt();
    let inverse_norm = if norm > 1.0 { norm.recip() } else { 0.0 };
    for sample in samples {
        *sample *= inverse_norm;
    }
}

/// Flips a view from left to right.
fn mirrored(mut view: View) -> View {
    for row in view.chunks_mut(VIEW_SIDE) {
        row.reverse();
    }
    view
}

/// Applies a Gaussian blur to a square of cells: first along its rows, then along its columns.
pub(crate) fn blur(cells: &[f32], deviation: f32) -> Vec<f32> {
    let transposed = blur_rows_and_transpose(cells, deviation);
    blur_rows_and_transpose(&transposed, deviation)
}

fn blur_rows_and_transpose(cells: &[f32], deviation: f32) -> Vec<f32> {
    let radius = (3.0 * deviation) as usize;
    let weights: Vec<f32> =
        (0..=radius).map(|distance| (-0.5 * (distance as f32 / deviation).powi(2)).exp()).collect();

    let side = cells.len().isqrt();
    let mut blurred = Vec::with_capacity(cells.len());
    for column in 0..side {
        let window = column.saturating_sub(radius)..side.min(column + radius + 1);

        for row in cells.chunks(side) {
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
