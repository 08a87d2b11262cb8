//! Nearest-neighbour search by cosine similarity.
//!
//! A small set is searched exactly. A large one is clustered into cells, and each row is compared
//! only with the rows of its nearest cells, as in an inverted file index.

use ndarray::{ArrayView2, Axis, s};

use crate::{best_of, k_means, map_products, rng, top};

/// The settings that trade the search's accuracy against its speed.
struct NeighbourParams {
    /// In a set of up to this many rows, every pair is compared.
    max_exact_rows: usize,
    /// A cell holds this many rows on average.
    rows_per_cell: usize,
    /// A row is compared with this many cells, because its neighbour may lie across a border.
    probed_cells: usize,
    /// The cells' centres are fitted on one row in this many, to save time.
    sampling_step: isize,
}

const PARAMS: NeighbourParams = NeighbourParams {
    max_exact_rows: 4000,
    rows_per_cell: 400,
    probed_cells: 6,
    sampling_step: 10,
};

/// One cluster of rows.
#[derive(Clone, Default)]
struct Cell {
    /// The rows whose nearest centre is this cell's.
    members: Vec<usize>,
    /// The rows that look for their neighbours among the members.
    queries: Vec<usize>,
}

/// Returns, for each row, at most `count` other rows whose cosine with it is above `floor`, nearest
/// first. The rows must have unit norm.
pub fn neighbours(rows: ArrayView2<f32>, count: usize, floor: f32) -> Vec<Vec<usize>> {
    let mut candidates = vec![Vec::new(); rows.nrows()];

    for Cell { members, queries } in cells(rows) {
        if members.is_empty() {
            continue;
        }
        let member_rows = rows.select(Axis(0), &members);
        let query_rows = rows.select(Axis(0), &queries);

        let nearest = map_products(query_rows.view(), member_rows.view(), |query, cosines| {
            // One more is taken than is wanted, because a row may find itself.
            top(cosines, count + 1)
                .into_iter()
                .map(|member| (cosines[member], members[member]))
                .filter(|&(cosine, row)| cosine > floor && row != queries[query])
                .collect::<Vec<_>>()
        });
        for (&row, nearest) in queries.iter().zip(nearest) {
            candidates[row].extend(nearest);
        }
    }

    candidates.into_iter().map(|scored| best_of(scored, count)).collect()
}

/// Clusters the rows into cells. A small set is a single cell.
fn cells(rows: ArrayView2<f32>) -> Vec<Cell> {
    if rows.nrows() <= PARAMS.max_exact_rows {
        let all = Vec::from_iter(0..rows.nrows());
        return vec![Cell { members: all.clone(), queries: all }];
    }

    let sample = rows.slice(s![..;PARAMS.sampling_step, ..]);
    let centres = k_means(sample, rows.nrows() / PARAMS.rows_per_cell, &mut rng(0, "cells"));
    if centres.nrows() == 0 {
        return Vec::new();
    }

    let probed = map_products(rows, centres.view(), |_, cosines| top(cosines, PARAMS.probed_cells));
    let mut cells = vec![Cell::default(); centres.nrows()];
    for (row, nearest_cells) in probed.iter().enumerate() {
        if let Some(&home) = nearest_cells.first() {
            cells[home].members.push(row);
        }
        for &cell in nearest_cells {
            cells[cell].queries.push(row);
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{random_atoms, unit};

    #[test]
    fn twins_are_found_among_few_rows_and_among_many() {
        for half in [50, PARAMS.max_exact_rows] {
            let first = random_atoms((half, 32), 0);
            let twins = unit(&first + random_atoms((half, 32), 1) * 0.3);

            let found = neighbours(ndarray::concatenate![Axis(0), first, twins].view(), 1, 0.5);

            let hits = (0..half).filter(|&row| found[row] == [half + row]).count();
            assert!(100 * hits >= 99 * half, "{hits} of {half}");
        }
    }
}
