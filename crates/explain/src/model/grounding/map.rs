//! Where in a picture something is.

use clip_embed::Regions;

use crate::numeric::middle_of;

/// A region whose score is this far under the best one's is dark.
const RANGE: f32 = 0.3;
/// The blur's deviation, as a share of the picture's side. It moves a peak to the middle of its thing.
const BLUR: f32 = 0.06;

/// A square grid over the picture, row by row, with a digit from 0 to 9 per cell.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Map(String);

impl Map {
    pub(crate) fn parse(digits: &str) -> Option<Self> {
        let is_square = !digits.is_empty() && digits.len().isqrt().pow(2) == digits.len();
        (is_square && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| Self(digits.into()))
    }

    pub(crate) fn side(&self) -> usize {
        self.0.len().isqrt()
    }

    /// Each cell from 0 to 1.
    pub(crate) fn shares(&self) -> impl Iterator<Item = f32> {
        self.0.bytes().map(|digit| f32::from(digit - b'0') / 9.0)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Location {
    /// How clearly a word is seen. A pattern has none.
    pub evidence: Option<f32>,
    /// The map's peak, as `[x, y]` from 0 to 1.
    pub point: [f32; 2],
    /// The digits of a [`Map`].
    pub map: String,
}

impl Location {
    /// From a score per region. A patch counts by its detail, since the transformer keeps its summary
    /// of a picture in empty patches.
    pub(crate) fn new(regions: &Regions, scores: &[f32], evidence: Option<f32>) -> Self {
        let (side, best) = (regions.side(), scores.iter().copied().fold(f32::MIN, f32::max));
        let cell = |(region, detail): (usize, f32)| {
            (1.0 - (best - scores[region]) / RANGE).max(0.0) * detail * detail
        };
        let cells: Vec<f32> = regions.patches().map(cell).collect();
        let cells = blur_and_transpose(&blur_and_transpose(&cells, side), side);
        let peak = (0..cells.len())
            .fold(0, |peak, cell| if cells[cell] > cells[peak] { cell } else { peak });
        // Squared, so that the eye finds the peak.
        let digit =
            |value: &f32| char::from(b'0' + (9.0 * (value / cells[peak]).powi(2)).round() as u8);
        let point = middle_of(peak, side);
        Self { evidence, point, map: cells.iter().map(digit).collect() }
    }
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
                &scores,
                None,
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
}
