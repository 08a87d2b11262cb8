//! The cells of a square grid over a picture, numbered row by row.

/// How many steps, straight or slanted, two cells are apart.
pub fn steps(a: usize, b: usize, side: usize) -> usize {
    (a % side).abs_diff(b % side).max((a / side).abs_diff(b / side))
}

/// A cell's middle, as `[x, y]` from 0 to 1.
pub fn middle_of(cell: usize, side: usize) -> [f32; 2] {
    [cell % side, cell / side].map(|index| (index as f32 + 0.5) / side as f32)
}
