//! Heat maps, which show where in a picture something is.

use clip_embed::Regions;
use explain_numeric::{middle_of, top};
use image_sets::{AREA_SIDE, Area, Edges, WHOLE};
use ndarray::{Array1, Array2};

/// The tuned numbers of a heat map.
struct MapParams {
    /// A region's weight is its size times `exp(score / temperature)`.
    temperature: f32,
    /// The blur's standard deviation, as a share of the picture's side. Blurring moves a peak to
    /// the middle of the thing that it lies on.
    blur: f32,
    /// In a map that is made without traces, a region is dark if it scores this far below the best.
    score_range: f32,
    /// When a concept is located within a label's regions, lower cosines are raised to this.
    min_cosine: f32,
    /// A concept's place is widened by this many cells of an [`Area`], to take in its outline.
    outline_cells: usize,
}

const PARAMS: MapParams = MapParams {
    temperature: 0.04,
    blur: 0.06,
    score_range: 0.3,
    min_cosine: 0.1,
    outline_cells: 2,
};

/// A heat map: a square grid over a picture, row by row, with a digit from 0 to 9 for each cell.
#[derive(Debug, Clone, PartialEq)]
pub struct Map(String);

impl Map {
    /// Reads a map, or returns `None` unless the text is a square number of digits.
    pub fn parse(digits: &str) -> Option<Self> {
        let is_square = !digits.is_empty() && digits.len().isqrt().pow(2) == digits.len();
        let is_digits = digits.bytes().all(|byte| byte.is_ascii_digit());

        (is_square && is_digits).then(|| Self(digits.into()))
    }

    /// Returns the number of cells along one side.
    pub fn side(&self) -> usize {
        self.0.len().isqrt()
    }

    /// Returns each cell's heat from 0 to 1, row by row.
    pub fn shares(&self) -> impl Iterator<Item = f32> {
        self.0.bytes().map(|digit| f32::from(digit - b'0') / 9.0)
    }

    /// Returns the concept's place: all that the map shows with a digit of at least 1, once it is
    /// enlarged smoothly.
    pub fn area(&self) -> Area {
        let side = self.side();
        let digit =
            |row: usize, column: usize| f32::from(self.0.as_bytes()[row * side + column] - b'0');
        let digits = Array2::from_shape_fn((side, side), |(row, column)| digit(row, column));

        let enlarge = linear_interpolation(side, AREA_SIDE);
        let enlarged = enlarge.dot(&digits).dot(&enlarge.t());

        // Rounding must not drop a cell that lies between two digits of exactly 1.
        Area::from_fn(|column, row| enlarged[[row, column]] > 0.999).widened(PARAMS.outline_cells)
    }
}

/// Returns the matrix that stretches `old` values along one axis to `new` ones.
fn linear_interpolation(old: usize, new: usize) -> Array2<f32> {
    Array2::from_shape_fn((new, old), |(new_index, old_index)| {
        let position = (new_index as f32 + 0.5) * old as f32 / new as f32 - 0.5;
        let distance = (position.clamp(0.0, (old - 1) as f32) - old_index as f32).abs();
        (1.0 - distance).max(0.0)
    })
}

/// Where a concept is in a picture.
#[derive(Debug, Clone, PartialEq)]
pub struct Location {
    /// How clearly the concept is seen. A pattern has no evidence.
    pub evidence: Option<f32>,
    /// The map's peak, as `[x, y]` from 0 to 1.
    pub point: [f32; 2],
    /// The digits of a [`Map`].
    pub map: String,
}

impl Location {
    /// Locates something from its score in each region. The regions are those of a crop with these
    /// `edges`, and the location is in the frame of the whole picture.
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
        let point = middle_of(peak, cells.len().isqrt());
        let map = cells.iter().map(|cell| digit(cell / cells[peak])).collect();

        Self { evidence: None, point, map }
    }
}

/// Writes a share of the peak as a digit. The share is squared, so that the eye finds the peak.
fn digit(share: f32) -> char {
    char::from(b'0' + (9.0 * share.powi(2)).round() as u8)
}

/// Turns the regions' scores into weights, which favour the best regions and the large ones.
pub fn region_weights(regions: &Regions, scores: &[f32]) -> Array1<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);

    let sized = scores.iter().zip(regions.sizes());
    sized.map(|(score, size)| size as f32 * ((score - best) / PARAMS.temperature).exp()).collect()
}

/// Returns scores that locate a concept within the regions that look like a label.
///
/// `label` holds each region's score for the label, and `cosines` its cosine to the concept. Under
/// the new scores, a region's weight is its weight for the label times its cosine. A label's code
/// is made from the label's regions, so a concept's contribution can only come from there.
pub fn within(label: &Array1<f32>, cosines: &Array1<f32>) -> Array1<f32> {
    label + cosines.mapv(|cosine| PARAMS.temperature * cosine.max(PARAMS.min_cosine).ln())
}

/// Returns each patch's heat as a share of the peak, from a score for each region.
///
/// `traces` say how much of each region's content comes from each patch. With them, the heat goes
/// to the patches that the best regions draw on. Without them, it goes to those regions' own.
pub(crate) fn heat(regions: &Regions, traces: Option<&Array2<f32>>, scores: &[f32]) -> Vec<f32> {
    // A patch counts by its detail, since the transformer keeps its summary in empty patches.
    let cells: Vec<f32> = match traces {
        Some(traces) => {
            let shares = region_weights(regions, scores).dot(traces);
            let patches = regions.patches().enumerate();
            patches.map(|(patch, (_, detail))| shares[patch].max(0.0) * detail).collect()
        }
        None => {
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            let brightness = |score: f32| (1.0 - (best - score) / PARAMS.score_range).max(0.0);
            let patches = regions.patches();
            patches.map(|(region, detail)| brightness(scores[region]) * detail * detail).collect()
        }
    };

    let half_blurred = blur_rows_and_transpose(&cells, regions.side());
    let blurred = blur_rows_and_transpose(&half_blurred, regions.side());

    let peak = blurred.iter().copied().fold(0.0, f32::max);
    blurred.iter().map(|cell| if peak > 0.0 { cell / peak } else { 1.0 }).collect()
}

/// Applies a Gaussian blur along the rows, and transposes the grid. Two calls blur both ways.
fn blur_rows_and_transpose(cells: &[f32], side: usize) -> Vec<f32> {
    let deviation = PARAMS.blur * side as f32;
    let weight_at_gap: Vec<f32> =
        (0..side).map(|gap| (-0.5 * (gap as f32 / deviation).powi(2)).exp()).collect();

    let mut blurred = Vec::with_capacity(side * side);
    for column in 0..side {
        for row in 0..side {
            let values = cells[row * side..][..side].iter().enumerate();
            let terms = values.map(|(other, value)| weight_at_gap[column.abs_diff(other)] * value);
            blurred.push(terms.sum::<f32>());
        }
    }
    blurred
}

/// Moves a crop's cells onto a grid over the whole picture. That grid is twice as fine, because a
/// crop's cells are small. Each new cell is the mean of what lies under it.
fn uncropped(cells: &[f32], edges: Edges) -> Vec<f32> {
    let [left, top, right, bottom] = edges;
    let side = cells.len().isqrt();
    let grid = Array2::from_shape_fn((side, side), |(row, column)| cells[row * side + column]);

    let down = overlaps(top, bottom, side);
    let across = overlaps(left, right, side);
    down.dot(&grid).dot(&across.t()).iter().copied().collect()
}

/// Along one axis, returns how much of each new cell is covered by each of a crop's `side` cells.
/// The crop reaches from `start` to `end`, as shares of the picture.
fn overlaps(start: f32, end: f32, side: usize) -> Array2<f32> {
    let new_side = 2 * side;
    let edge = |cell: usize| (start + (end - start) * cell as f32 / side as f32) * new_side as f32;

    Array2::from_shape_fn((new_side, side), |(new, old)| {
        let shared_start = edge(old).max(new as f32);
        let shared_end = edge(old + 1).min(new as f32 + 1.0);
        (shared_end - shared_start).max(0.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Locates something in a picture of 14 by 14 patches. Region 0 is the ground, and region 1 is
    /// a square of 3 by 3 patches round column 10 and row 3.
    fn locate_square(ground_detail: f32, scores: [f32; 2]) -> Location {
        let inside = |cell: usize| (9..12).contains(&(cell % 14)) && (2..5).contains(&(cell / 14));
        let owners: Vec<u8> = (0..196).map(|cell| inside(cell).into()).collect();
        let detail: Vec<f32> =
            owners.iter().map(|&owner| if owner == 1 { 1.0 } else { ground_detail }).collect();

        let regions = Regions::new(&Array2::eye(2), &owners, &detail).unwrap();
        Location::new(&regions, None, &scores, WHOLE)
    }

    #[test]
    fn peak_lies_in_the_middle_of_the_best_region_unless_that_is_empty_ground() {
        let middle = [10.5 / 14.0, 3.5 / 14.0];

        let clear = locate_square(1.0, [0.1, 0.4]);
        assert_eq!(clear.point, middle);
        assert_eq!(&clear.map[3 * 14 + 10..][..1], "9");
        assert_eq!(&clear.map[195..], "0");

        assert_eq!(locate_square(0.2, [0.45, 0.4]).point, middle);
        assert_ne!(locate_square(1.0, [0.45, 0.4]).point, middle);
    }

    #[test]
    fn map_of_a_crop_lies_in_its_box_where_the_trace_leads() {
        // The best region is the left half, and has its content from the last patch.
        let owners: Vec<u8> = (0..196).map(|cell| u8::from(cell % 14 < 7)).collect();
        let regions = Regions::new(&Array2::eye(2), &owners, &[1.0; 196]).unwrap();
        let traces = Array2::from_shape_fn((2, 196), |at| f32::from(at == (1, 195)));

        let top_right = [0.5, 0.0, 1.0, 0.5];
        let found = Location::new(&regions, Some(&traces), &[0.0, 0.4], top_right);

        assert_eq!(found.point, [27.5 / 28.0, 13.5 / 28.0]);
        for (cell, digit) in found.map.char_indices() {
            let is_in_crop = cell % 28 >= 14 && cell / 28 < 14;
            assert!(digit == '0' || is_in_crop);
        }
    }
}
