//! Paints over an area of a picture, so that what was there is gone.

use image::imageops::{FilterType, resize};
use image::{Rgb, RgbImage};
use serde::{Deserialize, Serialize};

use crate::area::{AREA_SIDE, Area, near};

/// A cell is filled with the mean of the known cells that are at most this many steps away.
const FILL_RADIUS: usize = 3;

/// This is the paint when nothing of the picture is left to take a colour from.
pub(crate) const MID_GREY: Rgb<u8> = Rgb([128; 3]);

/// How an area is painted over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fill {
    /// What lies round the area is continued into it, so that the picture gains no new edge.
    Smooth,
    /// The area gets one colour, which is the mean of what lies round it.
    Flat,
}

/// An area, and how it is painted over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Painting {
    pub area: Area,
    pub fill: Fill,
}

/// A colour for each cell of an area's grid, row by row, where one is known.
type Colours = Vec<Option<Rgb<u8>>>;

impl Painting {
    /// Paints the picture. The paint fades out over the width of one cell at the area's edge.
    pub fn apply(&self, image: &mut RgbImage) {
        let layer = self.layer(image);
        let width = image.width() as usize;
        let columns = Vec::from_iter((0..width).map(|x| Blend::at(x, width)));

        let height = image.height() as usize;
        for (y, pixels) in image.rows_mut().enumerate() {
            let row = Blend::at(y, height);
            let cell = |row: usize, column: usize| layer[row * AREA_SIDE + column];
            let line = (0..AREA_SIDE).map(|column| row.mix(|row| cell(row, column)));
            let line = Vec::from_iter(line);

            for (pixel, column) in pixels.zip(&columns) {
                let [red, green, blue, opacity] = column.mix(|column| line[column]);
                for (value, paint) in pixel.0.iter_mut().zip([red, green, blue]) {
                    *value = (paint + (1.0 - opacity) * f32::from(*value) + 0.5) as u8;
                }
            }
        }
    }

    /// Returns each cell's paint and its opacity. Outside the area, all four values are zero.
    fn layer(&self, image: &RgbImage) -> Vec<[f32; 4]> {
        let small = resize(image, AREA_SIDE as u32, AREA_SIDE as u32, FilterType::Triangle);
        let is_inside = |cell: usize| self.area.contains(cell % AREA_SIDE, cell / AREA_SIDE);

        let mut colours: Colours = small.pixels().map(|&pixel| Some(pixel)).collect();
        let inside = Vec::from_iter((0..colours.len()).filter(|&cell| is_inside(cell)));
        for &cell in &inside {
            colours[cell] = None;
        }
        match self.fill {
            Fill::Smooth => fill_inward(&mut colours, inside.clone()),
            Fill::Flat => fill_flat(&mut colours, &inside),
        }

        let mut layer = vec![[0.0; 4]; colours.len()];
        for cell in inside {
            let [red, green, blue] = colours[cell].unwrap_or(MID_GREY).0.map(f32::from);
            layer[cell] = [red, green, blue, 1.0];
        }
        layer
    }
}

/// Fills the `unknown` cells ring by ring, each from the known cells near it.
fn fill_inward(colours: &mut Colours, mut unknown: Vec<usize>) {
    let mut ring = outermost(colours, &unknown);

    while !ring.is_empty() {
        let paints = ring.iter().map(|&cell| mean(known_near(colours, cell, FILL_RADIUS)));
        for (&cell, paint) in ring.iter().zip(Vec::from_iter(paints)) {
            colours[cell] = paint;
        }

        unknown.retain(|&cell| colours[cell].is_none());
        ring = outermost(colours, &unknown);
    }
}

/// Gives all the `unknown` cells the mean colour of the cells that border on them.
fn fill_flat(colours: &mut Colours, unknown: &[usize]) {
    let ring = outermost(colours, unknown);
    let paint = mean(ring.iter().flat_map(|&cell| known_near(colours, cell, 1)));

    for &cell in unknown {
        colours[cell] = paint;
    }
}

/// Lists those of the `unknown` cells that touch a known one.
fn outermost(colours: &Colours, unknown: &[usize]) -> Vec<usize> {
    let touches_known = |&cell: &usize| known_near(colours, cell, 1).next().is_some();
    unknown.iter().copied().filter(touches_known).collect()
}

/// Lists the known colours that are at most `steps` away from a cell.
fn known_near(colours: &Colours, cell: usize, steps: usize) -> impl Iterator<Item = Rgb<u8>> {
    let columns = near(cell % AREA_SIDE, steps);
    let rows = near(cell / AREA_SIDE, steps);
    rows.flat_map(move |row| colours[row * AREA_SIDE..][columns.clone()].iter().flatten().copied())
}

fn mean(colours: impl Iterator<Item = Rgb<u8>>) -> Option<Rgb<u8>> {
    let mut sums = [0_u32; 3];
    let mut count = 0;

    colours.for_each(|colour| {
        for (sum, value) in sums.iter_mut().zip(colour.0) {
            *sum += u32::from(value);
        }
        count += 1;
    });
    (count > 0).then(|| Rgb(sums.map(|sum| ((sum + count / 2) / count) as u8)))
}

/// Along one axis, the two cells between whose centres a pixel lies.
struct Blend {
    before: usize,
    after: usize,
    share_after: f32,
}

impl Blend {
    fn at(pixel: usize, pixel_count: usize) -> Self {
        let last = AREA_SIDE - 1;
        let position = (pixel as f32 + 0.5) * AREA_SIDE as f32 / pixel_count as f32 - 0.5;
        let position = position.clamp(0.0, last as f32);

        let before = position as usize;
        Self { before, after: last.min(before + 1), share_after: position.fract() }
    }

    /// Interpolates between the values that the two cells have.
    fn mix(&self, values_of: impl Fn(usize) -> [f32; 4]) -> [f32; 4] {
        let before = values_of(self.before);
        let after = values_of(self.after);
        std::array::from_fn(|index| {
            before[index] + self.share_after * (after[index] - before[index])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GREEN: Rgb<u8> = Rgb([20, 160, 40]);
    const BLUE: Rgb<u8> = Rgb([30, 60, 220]);

    fn background(y: u32) -> Rgb<u8> {
        if y < 100 { BLUE } else { GREEN }
    }

    /// Paints over a red square that stands across the horizon, between a sky and a field.
    fn painted_square(fill: Fill) -> RgbImage {
        let is_square = |x: u32, y: u32| (120..180).contains(&x) && (60..140).contains(&y);
        let pixel = |x, y| if is_square(x, y) { Rgb([255, 0, 0]) } else { background(y) };
        let mut image = RgbImage::from_fn(300, 200, pixel);

        let area =
            Area::from_fn(|column, row| (40..72).contains(&column) && (28..84).contains(&row));
        Painting { area, fill }.apply(&mut image);

        assert!(image.pixels().all(|pixel| pixel.0[0] <= 30), "some red is left");
        assert!((0..200).all(|y| *image.get_pixel(100, y) == background(y)));
        image
    }

    #[test]
    fn smooth_fill_continues_the_sky_and_the_field_and_touches_nothing_else() {
        let image = painted_square(Fill::Smooth);
        assert_eq!(*image.get_pixel(150, 62), BLUE);
        assert_eq!(*image.get_pixel(150, 138), GREEN);
    }

    #[test]
    fn flat_fill_is_the_mean_of_the_sky_and_the_field() {
        let image = painted_square(Fill::Flat);
        assert_eq!(*image.get_pixel(150, 62), Rgb([25, 110, 130]));
        assert_eq!(*image.get_pixel(125, 138), Rgb([25, 110, 130]));
    }

    #[test]
    fn area_that_covers_everything_leaves_grey_and_an_empty_one_changes_nothing() {
        for fill in [Fill::Smooth, Fill::Flat] {
            for (is_inside, expected) in [(true, MID_GREY), (false, GREEN)] {
                let mut image = RgbImage::from_pixel(5, 1, GREEN);
                Painting { area: Area::from_fn(|_, _| is_inside), fill }.apply(&mut image);
                assert!(image.pixels().all(|pixel| *pixel == expected));
            }
        }
    }
}
