//! Geometry of a square grid over a picture, with `side` cells a side, numbered row by row.

/// Returns the Chebyshev distance between two cells, in which a diagonal move counts as one step.
pub fn steps(a: usize, b: usize, side: usize) -> usize {
    let columns_apart = (a % side).abs_diff(b % side);
    let rows_apart = (a / side).abs_diff(b / side);
    columns_apart.max(rows_apart)
}

/// Returns a cell's centre as `[x, y]`, where the picture spans 0 to 1 in both directions.
pub fn middle_of(cell: usize, side: usize) -> [f32; 2] {
    let column = cell % side;
    let row = cell / side;
    [column, row].map(|index| (index as f32 + 0.5) / side as f32)
}
