//! A part of a picture that has any shape.

use serde::{Deserialize, Serialize};

/// An area is a grid of this many cells a side, stretched over the upright picture.
pub const AREA_SIDE: usize = 112;

/// A part of a picture, as a flag for each cell of a square grid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    cells: Vec<bool>,
}

impl Area {
    /// Makes the area of the cells for which `is_inside(column, row)` holds.
    pub fn from_fn(is_inside: impl Fn(usize, usize) -> bool) -> Self {
        let cells = (0..AREA_SIDE.pow(2)).map(|cell| is_inside(cell % AREA_SIDE, cell / AREA_SIDE));
        Self { cells: cells.collect() }
    }

    /// Returns whether a cell is part of the area.
    pub fn contains(&self, column: usize, row: usize) -> bool {
        column < AREA_SIDE && self.cells.get(row * AREA_SIDE + column) == Some(&true)
    }

    /// Returns the area with every cell added that is at most `steps` away from it.
    pub fn widened(&self, steps: usize) -> Self {
        let wider =
            Self::from_fn(|column, row| near(column, steps).any(|other| self.contains(other, row)));
        Self::from_fn(|column, row| near(row, steps).any(|other| wider.contains(column, other)))
    }

    /// Returns the share of this area that lies inside `other`. It is 0 for an empty area.
    pub fn share_inside(&self, other: &Self) -> f32 {
        let own = self.cells.iter().filter(|&&cell| cell).count();
        let shared = self.cells.iter().zip(&other.cells).filter(|&(&a, &b)| a && b).count();
        shared as f32 / own.max(1) as f32
    }

    /// Returns a byte for each cell, by which a cache can tell one area from another.
    pub(crate) fn bytes(&self) -> impl Iterator<Item = u8> {
        self.cells.iter().map(|&cell| u8::from(cell))
    }
}

/// Lists the columns, or the rows, that are at most `steps` away from one.
pub(crate) fn near(index: usize, steps: usize) -> std::ops::Range<usize> {
    index.saturating_sub(steps)..AREA_SIDE.min(index + steps + 1)
}
