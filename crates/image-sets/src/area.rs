//! A part of a picture that has any shape, and how it is painted over.

use image::imageops::{FilterType, resize};
use image::{Rgb, RgbImage};
use serde::{Deserialize, Serialize};

/// An area is a grid of this many cells a side, stretched over the upright picture.
pub const AREA_SIDE: usize = 112;

/// A cell is filled with the mean of the known cells that are at most this many steps away.
const FILL_RADIUS: usize = 3;

/// This fills an area that leaves nothing of the picture.
pub(crate) const MID_GREY: Rgb<u8> = Rgb([128; 3]);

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

    /// Replaces the area with a smooth continuation of what lies round it. A patch of one flat
    /// colour would be a new thing in the picture, which a model might react to.
    pub(crate) fn paint_over(&self, image: &mut RgbImage) {
        let side = AREA_SIDE as u32;
        let mut fill = resize(image, side, side, FilterType::Triangle);
        self.fill_from_outside(&mut fill);

        let opacity = |x, y| Rgb([if self.contains(x as usize, y as usize) { 255 } else { 0 }; 3]);
        let cover = RgbImage::from_fn(side, side, opacity);

        let (width, height) = image.dimensions();
        let fill = resize(&fill, width, height, FilterType::Triangle);
        let cover = resize(&cover, width, height, FilterType::Triangle);
        for ((value, &paint), &opacity) in image.iter_mut().zip(&*fill).zip(&*cover) {
            let opacity = u32::from(opacity);
            let blend = u32::from(paint) * opacity + u32::from(*value) * (255 - opacity);
            *value = ((blend + 127) / 255) as u8;
        }
    }

    /// Fills the area in `grid`, which has a pixel for each cell. It works inward, ring by ring.
    fn fill_from_outside(&self, grid: &mut RgbImage) {
        let mut known = Self::from_fn(|column, row| !self.contains(column, row));
        if !known.cells.contains(&true) {
            grid.pixels_mut().for_each(|pixel| *pixel = MID_GREY);
            return;
        }

        while known.cells.contains(&false) {
            let reached = known.widened(1);
            for (column, row) in all_cells() {
                if reached.contains(column, row) && !known.contains(column, row) {
                    let colour = known.mean_colour_near(grid, column, row);
                    grid.put_pixel(column as u32, row as u32, colour);
                }
            }
            known = reached;
        }
    }

    /// Averages the pixels of `grid` that are near a cell and inside this area.
    fn mean_colour_near(&self, grid: &RgbImage, column: usize, row: usize) -> Rgb<u8> {
        let mut sums = [0_u32; 3];
        let mut count = 0;

        for y in near(row, FILL_RADIUS) {
            for x in near(column, FILL_RADIUS).filter(|&x| self.contains(x, y)) {
                for (sum, value) in sums.iter_mut().zip(grid.get_pixel(x as u32, y as u32).0) {
                    *sum += u32::from(value);
                }
                count += 1;
            }
        }
        Rgb(sums.map(|sum| ((sum + count / 2) / count.max(1)) as u8))
    }
}

/// Lists the columns, or the rows, that are at most `steps` away from one.
fn near(index: usize, steps: usize) -> std::ops::Range<usize> {
    index.saturating_sub(steps)..AREA_SIDE.min(index + steps + 1)
}

/// Lists each cell's column and row.
fn all_cells() -> impl Iterator<Item = (usize, usize)> {
    (0..AREA_SIDE.pow(2)).map(|cell| (cell % AREA_SIDE, cell / AREA_SIDE))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GREEN: Rgb<u8> = Rgb([20, 160, 40]);
    const BLUE: Rgb<u8> = Rgb([30, 60, 220]);

    #[test]
    fn painted_thing_gives_way_to_what_lies_round_it_and_the_rest_is_untouched() {
        // A red square stands across the horizon, between a blue sky and a green field.
        let background = |y: u32| if y < 100 { BLUE } else { GREEN };
        let is_square = |x: u32, y: u32| (120..180).contains(&x) && (60..140).contains(&y);
        let pixel = |x, y| if is_square(x, y) { Rgb([255, 0, 0]) } else { background(y) };
        let mut image = RgbImage::from_fn(300, 200, pixel);

        let area =
            Area::from_fn(|column, row| (40..72).contains(&column) && (28..84).contains(&row));
        area.paint_over(&mut image);

        assert!(image.pixels().all(|pixel| pixel.0[0] <= 30));
        assert_eq!(*image.get_pixel(150, 62), BLUE);
        assert_eq!(*image.get_pixel(150, 138), GREEN);
        assert!((0..200).all(|y| *image.get_pixel(100, y) == background(y)));
    }

    #[test]
    fn area_that_covers_everything_leaves_grey() {
        let mut image = RgbImage::from_pixel(5, 3, GREEN);
        Area::from_fn(|_, _| true).paint_over(&mut image);
        assert!(image.pixels().all(|pixel| *pixel == MID_GREY));
    }
}
