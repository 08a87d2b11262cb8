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

/// Returns the left, top, right and bottom of the largest cluster of marked cells, from 0 to 1. The
/// cells of a cluster touch by a side or a corner.
pub fn box_of_largest_cluster(is_marked: &[bool]) -> Option<[f32; 4]> {
    let side = is_marked.len().isqrt();
    let mut open = Vec::from_iter((0..side * side).filter(|&cell| is_marked[cell]));
    let mut largest = Vec::new();

    while let Some(start) = open.pop() {
        let mut cluster = vec![start];
        let mut visited = 0;
        while let Some(&cell) = cluster.get(visited) {
            cluster.extend(open.extract_if(.., |&mut other| steps(cell, other, side) <= 1));
            visited += 1;
        }
        if cluster.len() > largest.len() {
            largest = cluster;
        }
    }

    let columns = largest.iter().map(|cell| cell % side);
    let rows = largest.iter().map(|cell| cell / side);
    let edges = [columns.clone().min()?, rows.clone().min()?, columns.max()? + 1, rows.max()? + 1];
    Some(edges.map(|edge| edge as f32 / side as f32))
}
