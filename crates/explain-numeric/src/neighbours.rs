//! Each row's nearest others, without comparing all pairs of a large set.

use ndarray::{ArrayView2, Axis, s};

use super::{best_of, k_means, map_products, rng, top};

/// Up to this many rows, all pairs are compared.
const FEW_ROWS: usize = 4000;
const ROWS_PER_CELL: usize = 400;
/// The cells in which a row looks.
const PROBES: usize = 6;

/// For each unit row, at most `count` others with a cosine above `floor`, nearest first.
pub fn neighbours(rows: ArrayView2<f32>, count: usize, floor: f32) -> Vec<Vec<usize>> {
    let mut found = vec![Vec::new(); rows.nrows()];
    for (members, visitors) in cells(rows).iter().filter(|(members, _)| !members.is_empty()) {
        let [cell, asking] = [members, visitors].map(|some| rows.select(Axis(0), some));
        let nearest = map_products(asking.view(), cell.view(), |visitor, cosines| {
            let best = top(cosines, count + 1).into_iter().map(|at| (cosines[at], members[at]));
            Vec::from_iter(best.filter(|&(cosine, row)| cosine > floor && row != visitors[visitor]))
        });
        visitors.iter().zip(nearest).for_each(|(&row, nearest)| found[row].extend(nearest));
    }
    found.into_iter().map(|candidates| best_of(candidates, count)).collect()
}

/// For each cell, the rows that lie in it and the rows that look in it.
fn cells(rows: ArrayView2<f32>) -> Vec<(Vec<usize>, Vec<usize>)> {
    let all = Vec::from_iter(0..rows.nrows());
    if all.len() <= FEW_ROWS {
        return vec![(all.clone(), all)];
    }
    let centres =
        k_means(rows.slice(s![..;10, ..]), all.len() / ROWS_PER_CELL, &mut rng(0, "cells"));
    let mut cells = vec![(Vec::new(), Vec::new()); centres.nrows()];
    if !cells.is_empty() {
        for (row, near) in
            map_products(rows, centres.view(), |_, cosines| top(cosines, PROBES)).iter().enumerate()
        {
            near.iter().take(1).for_each(|&cell| cells[cell].0.push(row));
            near.iter().for_each(|&cell| cells[cell].1.push(row));
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_atoms;
    use crate::unit;

    #[test]
    fn twins_are_found_among_few_rows_and_among_many() {
        for half in [50, FEW_ROWS] {
            let first = random_atoms((half, 32), 0);
            let twins = unit(&first + random_atoms((half, 32), 1) * 0.3);
            let found = neighbours(ndarray::concatenate![Axis(0), first, twins].view(), 1, 0.5);
            let hits = (0..half).filter(|&row| found[row] == [half + row]).count();
            assert!(100 * hits >= 99 * half, "{hits} of {half}");
        }
    }
}
