//! Where in a picture something is.

use clip_embed::Regions;
use image_sets::{Edges, WHOLE};
use ndarray::{Array1, Array2};

use explain_numeric::{middle_of, top};

/// A region weighs its size times `exp(score / TEMPERATURE)`.
const TEMPERATURE: f32 = 0.04;
/// The blur's deviation, as a share of the picture's side. It moves a peak to the middle of its thing.
const BLUR: f32 = 0.06;
/// Without traces, a region whose score is this far under the best one's is dark.
const RANGE: f32 = 0.3;

/// A square grid over the picture, row by row, with a digit from 0 to 9 per cell.
#[derive(Debug, Clone, PartialEq)]
pub struct Map(String);

impl Map {
    pub fn parse(digits: &str) -> Option<Self> {
        let is_square = !digits.is_empty() && digits.len().isqrt().pow(2) == digits.len();
        (is_square && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| Self(digits.into()))
    }

    pub fn side(&self) -> usize {
        self.0.len().isqrt()
    }

    /// Each cell from 0 to 1.
    pub fn shares(&self) -> impl Iterator<Item = f32> {
        self.0.bytes().map(|digit| f32::from(digit - b'0') / 9.0)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Location {
    /// How clearly a word is seen. A pattern has none.
    pub evidence: Option<f32>,
    /// The map's peak, as `[x, y]` from 0 to 1.
    pub point: [f32; 2],
    /// The digits of a [`Map`].
    pub map: String,
}

/// Each region's weight for something, from its score for it.
pub fn region_weights(regions: &Regions, scores: &[f32]) -> Array1<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let weight = |(score, size): (&f32, usize)| size as f32 * ((score - best) / TEMPERATURE).exp();
    scores.iter().zip(regions.sizes()).map(weight).collect()
}

/// Scores that weigh a region by its weight for a label times its `cosines`, or a floor under those. A label's code is of those regions, so that is where a push came from.
pub fn within(label: &Array1<f32>, cosines: &Array1<f32>) -> Array1<f32> {
    label + cosines.mapv(|cosine| TEMPERATURE * cosine.max(0.1).ln())
}

/// For each patch, how much the regions with the best `scores` have from it, as a share of the peak. A
/// patch counts by its detail, since the transformer keeps its summary of a picture in empty patches.
pub(super) fn heat(regions: &Regions, traces: Option<&Array2<f32>>, scores: &[f32]) -> Vec<f32> {
    let (side, best) = (regions.side(), scores.iter().copied().fold(f32::MIN, f32::max));
    let traced = traces.map(|traces| region_weights(regions, scores).dot(traces));
    let cell = |(patch, (region, detail)): (usize, (usize, f32))| match &traced {
        Some(shares) => shares[patch].max(0.0) * detail,
        None => (1.0 - (best - scores[region]) / RANGE).max(0.0) * detail * detail,
    };
    let cells = Vec::from_iter(regions.patches().enumerate().map(cell));
    let cells = blur_and_transpose(&blur_and_transpose(&cells, side), side);
    let peak = cells.iter().copied().fold(0.0, f32::max);
    cells.iter().map(|cell| if peak > 0.0 { cell / peak } else { 1.0 }).collect()
}

impl Location {
    /// From a score per region of the crop with these `edges`. The map is in the whole picture's frame.
    pub fn new(
        regions: &Regions,
        traces: Option<&Array2<f32>>,
        scores: &[f32],
        edges: Edges,
    ) -> Self {
        let mut cells = heat(regions, traces, scores);
        if edges != WHOLE {
            cells = uncropped(&cells, edges);
        }
        let peak = top(&cells, 1).pop().unwrap_or(0);
        // Squared, so that the eye finds the peak.
        let digit =
            |value: &f32| char::from(b'0' + (9.0 * (value / cells[peak]).powi(2)).round() as u8);
        Self {
            evidence: None,
            point: middle_of(peak, cells.len().isqrt()),
            map: cells.iter().map(digit).collect(),
        }
    }
}

/// On a grid that is twice as fine, since a crop's cells are small. Each new cell is the mean of those under it.
fn uncropped(cells: &[f32], [left, top, right, bottom]: Edges) -> Vec<f32> {
    let (side, fine) = (cells.len().isqrt(), 2 * cells.len().isqrt());
    let overlaps = |start: f32, end: f32| {
        let edge = |cell: usize| (start + (end - start) * cell as f32 / side as f32) * fine as f32;
        Array2::from_shape_fn((fine, side), |(to, from)| {
            (edge(from + 1).min(to as f32 + 1.0) - edge(from).max(to as f32)).max(0.0)
        })
    };
    let cells = Array2::from_shape_fn((side, side), |(row, column)| cells[row * side + column]);
    overlaps(top, bottom).dot(&cells).dot(&overlaps(left, right).t()).iter().copied().collect()
}

fn blur_and_transpose(cells: &[f32], side: usize) -> Vec<f32> {
    let weights: Vec<f32> =
        (0..side).map(|gap| (-0.5 * (gap as f32 / (BLUR * side as f32)).powi(2)).exp()).collect();
    let blurred = |(column, row): (usize, usize)| {
        let values = cells[row * side..][..side].iter().enumerate();
        values.map(|(other, value)| weights[column.abs_diff(other)] * value).sum::<f32>()
    };
    (0..side).flat_map(|column| (0..side).map(move |row| (column, row))).map(blurred).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peak_lies_in_the_middle_of_the_best_region_unless_that_is_empty_ground() {
        let inside = |cell: usize| (9..12).contains(&(cell % 14)) && (2..5).contains(&(cell / 14));
        let owners: Vec<u8> = (0..196).map(|cell| inside(cell).into()).collect();
        let locate = |ground_detail: f32, scores: [f32; 2]| {
            let detail: Vec<f32> =
                owners.iter().map(|&owner| if owner == 1 { 1.0 } else { ground_detail }).collect();
            Location::new(
                &Regions::new(&ndarray::Array2::eye(2), &owners, &detail).unwrap(),
                None,
                &scores,
                WHOLE,
            )
        };
        let middle = [10.5 / 14.0, 3.5 / 14.0];
        let clear = locate(1.0, [0.1, 0.4]);
        assert_eq!(
            (clear.point, &clear.map[3 * 14 + 10..][..1], &clear.map[195..]),
            (middle, "9", "0")
        );
        assert_eq!(locate(0.2, [0.45, 0.4]).point, middle);
        assert_ne!(locate(1.0, [0.45, 0.4]).point, middle);
    }

    #[test]
    fn map_of_a_crop_lies_in_its_box_where_the_trace_leads() {
        // The best region is the left half, and has its content from the last patch.
        let owners = Vec::from_iter((0..196).map(|cell| u8::from(cell % 14 < 7)));
        let regions = Regions::new(&Array2::eye(2), &owners, &[1.0; 196]).unwrap();
        let traces = Array2::from_shape_fn((2, 196), |at| f32::from(at == (1, 195)));
        let found = Location::new(&regions, Some(&traces), &[0.0, 0.4], [0.5, 0.0, 1.0, 0.5]);
        assert_eq!(found.point, [27.5 / 28.0, 13.5 / 28.0]);
        assert!(
            found
                .map
                .char_indices()
                .all(|(at, digit)| digit == '0' || at % 28 >= 14 && at / 28 < 14)
        );
    }
}
