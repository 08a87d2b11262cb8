//! A picture's layout in a few grey cells, which survives saving, resizing, dimming and a light crop.

use image::{RgbImage, imageops};
use ndarray::ArrayView1;

use crate::cache::Key;
use explain_numeric::{fingerprint, shrink};

const SIDE: usize = 48;
/// A view has this many samples a side.
const VIEW: usize = 20;
/// A crop takes up to three such shares from each edge, and up to four from two opposite edges.
const CUT: f32 = 0.035;
/// A view leaves out this share at each edge, where the blurs differ.
const MARGIN: f32 = 0.05;

/// Centred, and of unit norm or zero.
pub(super) type View = [f32; VIEW * VIEW];

/// The edges of a picture, with strong and faint ones made more alike.
#[derive(Default)]
pub(super) struct Sketch(Vec<i8>);

impl Sketch {
    pub(super) fn of(image: &RgbImage) -> Self {
        let grey = imageops::grayscale(&shrink(image, 4 * SIDE as u32, 4 * SIDE as u32));
        let small =
            imageops::resize(&grey, SIDE as u32, SIDE as u32, imageops::FilterType::Triangle);
        let cells = Vec::from_iter(small.iter().map(|&level| f32::from(level)));
        let [fine, coarse] =
            [1.0, 3.0].map(|deviation| blur_across(&blur_across(&cells, deviation), deviation));
        let edge = |(fine, coarse): (&f32, f32)| {
            (12.0 * (fine - coarse).abs().sqrt()).copysign(fine - coarse) as i8
        };
        Self(fine.iter().zip(coarse).map(edge).collect())
    }

    /// Where the cache keeps the sketch of the picture with this embedding.
    pub(super) fn key(embedding: ArrayView1<f32>) -> Key {
        Key::of_sketch(&[b"sketch 1", &fingerprint(embedding).to_le_bytes()])
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() == SIDE * SIDE).then(|| Self(bytemuck::cast_slice(bytes).to_vec()))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        bytemuck::cast_slice(&self.0).to_vec()
    }

    pub(super) fn whole(&self) -> View {
        self.view([0.0, 1.0], [0.0, 1.0])
    }

    /// Every light crop that keeps about the picture's shape.
    pub(super) fn crops(&self) -> Vec<View> {
        let cuts =
            || (0..4_u8).flat_map(|first| (0..4.min(5 - first)).map(move |last| [first, last]));
        let span = |[first, last]: [u8; 2]| [CUT * f32::from(first), 1.0 - CUT * f32::from(last)];
        let pairs = cuts().flat_map(|across| cuts().map(move |down| (across, down)));
        let alike =
            pairs.filter(|(across, down)| (across[0] + across[1]).abs_diff(down[0] + down[1]) <= 1);
        alike.map(|(across, down)| self.view(span(across), span(down))).collect()
    }

    fn view(&self, across: [f32; 2], down: [f32; 2]) -> View {
        if self.0.is_empty() {
            return [0.0; VIEW * VIEW];
        }
        let samples = |[start, end]: [f32; 2]| -> [(usize, f32); VIEW] {
            std::array::from_fn(|index| {
                let share = MARGIN + (1.0 - 2.0 * MARGIN) * (index as f32 + 0.5) / VIEW as f32;
                let position = (start + (end - start) * share) * SIDE as f32 - 0.5;
                (position as usize, position.fract())
            })
        };
        let (columns, rows) = (samples(across), samples(down));
        let view: View = std::array::from_fn(|index| {
            let ((column, right), (row, below)) = (columns[index % VIEW], rows[index / VIEW]);
            let along = |row: usize| {
                let [left, next] = [0, 1].map(|step| f32::from(self.0[row * SIDE + column + step]));
                left + right * (next - left)
            };
            along(row) * (1.0 - below) + along(row + 1) * below
        });
        let mean = view.iter().sum::<f32>() / view.len() as f32;
        let view = view.map(|value| value - mean);
        let norm = correlation(&view, &view).sqrt();
        view.map(|value| if norm > 1.0 { value / norm } else { 0.0 })
    }
}

pub(super) fn mirrored(mut view: View) -> View {
    view.chunks_mut(VIEW).for_each(<[f32]>::reverse);
    view
}

pub(super) fn correlation(a: &View, b: &View) -> f32 {
    let mut sums = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}

/// Blurs each row, and makes it a column.
fn blur_across(cells: &[f32], deviation: f32) -> Vec<f32> {
    let reach = (3.0 * deviation) as usize;
    let weights =
        Vec::from_iter((0..=reach).map(|gap| (-0.5 * (gap as f32 / deviation).powi(2)).exp()));
    let blurred = |index: usize| {
        let (column, row) = (index / SIDE, &cells[index % SIDE * SIDE..][..SIDE]);
        let near = (column.saturating_sub(reach)..SIDE.min(column + reach + 1))
            .map(|other| (weights[other.abs_diff(column)], row[other]));
        let (sum, total) = near.fold((0.0, 0.0), |(sum, total), (weight, value)| {
            (sum + weight * value, total + weight)
        });
        sum / total
    };
    (0..SIDE * SIDE).map(blurred).collect()
}
