//! Copies a mark that differs from picture to picture, such as a ruler or a tint, from pictures
//! that have it (the donors) to others (the hosts). What it paints is only like the real mark.

use explain_numeric::{parallel, quantile, steps};
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};

/// The tuned numbers of lifting and painting a mark.
struct StencilParams {
    /// Donors are resized to a square with this many pixels on a side.
    side: u32,
    /// A picture's colours are estimated from one pixel in this many.
    pixel_step: usize,
    /// A backdrop's spread is this quantile of its pixels' distances from its median colour.
    spread_quantile: f32,
    /// A smaller spread is raised to this many levels, so that noise does not stand out.
    min_spread: f32,
    /// In a cut-out, a pixel's opacity grows by this much for each spread beyond the first.
    opacity_slope: f32,
}

const PARAMS: StencilParams = StencilParams {
    side: 256,
    pixel_step: 7,
    spread_quantile: 0.9,
    min_spread: 12.0,
    opacity_slope: 2.0,
};

const CHANNELS: [usize; 3] = [0, 1, 2];

/// A way to paint a mark on a host.
#[derive(Debug, Clone, Copy)]
pub(super) enum Way {
    /// Gives the whole host a donor's hue.
    Tint,
    /// Copies those pixels of a donor's marked cells that stand out from the rest of the donor.
    CutOut,
    /// Copies a donor's marked cells whole.
    Whole,
}

/// All the ways, from the one that copies least of a donor's class to the one that always works.
pub(super) const WAYS: [Way; 3] = [Way::Tint, Way::CutOut, Way::Whole];

/// A mark that has been lifted from its donors, and can be painted in any of the [`WAYS`].
pub(super) struct Stencil {
    donors: Vec<Donor>,
}

impl Stencil {
    /// Lifts a mark from one or more pictures. Each comes with a square grid, row by row, that says
    /// which of its cells show the mark.
    pub(super) fn new<'a>(marked: impl Iterator<Item = (&'a RgbImage, Vec<bool>)>) -> Self {
        let mut donors = parallel::map(marked, |(image, cells)| Donor::new(image, &cells));

        // A donor that is marked all over would replace its host, and so bring its class along.
        if !donors.iter().all(|donor| donor.cells.cover_all()) {
            donors.retain(|donor| !donor.cells.cover_all());
        }

        Self { donors }
    }

    /// Paints the mark on `host`. Each `turn` uses the next donor.
    pub(super) fn paint(&self, host: RgbImage, way: Way, turn: usize) -> RgbImage {
        let donor = &self.donors[turn % self.donors.len()];

        match way {
            Way::Tint => tinted(host, &donor.image),
            Way::CutOut => donor.copy_cells(host, |pixel| donor.backdrop.contrast(pixel)),
            Way::Whole => donor.copy_cells(host, |_| 1.0),
        }
    }
}

/// Gives `image` the hue of `model`. The green channel stays, which roughly keeps the brightness.
fn tinted(mut image: RgbImage, model: &RgbImage) -> RgbImage {
    let wanted = hue(model);
    let current = hue(&image);
    let gains = CHANNELS.map(|channel| wanted[channel] / current[channel]);
    let green_gain = gains[1];

    for (level, gain) in image.iter_mut().zip(gains.iter().cycle()) {
        *level = (f32::from(*level) * gain / green_gain).round() as u8;
    }
    image
}

/// Returns each channel's share of a picture's median colour. No share is zero.
///
/// A mean would make a small red stamp pass for a red tint, and ignoring that tint would leave the
/// stamp's effect whole.
fn hue(image: &RgbImage) -> [f32; 3] {
    let medians = CHANNELS.map(|channel| {
        let sample = image.pixels().step_by(PARAMS.pixel_step);
        quantile(sample.map(|pixel| f32::from(pixel[channel]) + 1.0).collect(), 0.5)
    });

    let total: f32 = medians.iter().sum();
    medians.map(|median| median / total)
}

/// A picture that has the mark.
struct Donor {
    image: RgbImage,
    cells: MarkedCells,
    backdrop: Backdrop,
}

impl Donor {
    fn new(image: &RgbImage, cells: &[bool]) -> Self {
        let image = imageops::resize(image, PARAMS.side, PARAMS.side, FilterType::Triangle);
        let cells = MarkedCells::grown(cells);
        let backdrop = Backdrop::outside(&cells, &image);

        Self { image, cells, backdrop }
    }

    /// Blends the marked cells into `host`. `opacity` says how much each of their pixels covers.
    fn copy_cells(&self, mut host: RgbImage, opacity: impl Fn(&Rgb<u8>) -> f32) -> RgbImage {
        let (width, height) = host.dimensions();
        let resized = imageops::resize(&self.image, width, height, FilterType::CatmullRom);

        for (x, y, under) in host.enumerate_pixels_mut() {
            if !self.cells.contain(x, y, width, height) {
                continue;
            }

            let over = resized.get_pixel(x, y);
            let cover = opacity(over);
            for channel in CHANNELS {
                let kept = f32::from(under[channel]) * (1.0 - cover);
                let added = f32::from(over[channel]) * cover;
                under[channel] = (kept + added).round() as u8;
            }
        }
        host
    }
}

/// Which cells of a square grid over a picture hold the mark, row by row.
struct MarkedCells(Vec<bool>);

impl MarkedCells {
    /// Takes the cells that match the mark, and their neighbours, in which its edge lies.
    fn grown(cells: &[bool]) -> Self {
        let side = cells.len().isqrt();
        let touches_mark = |cell: usize| {
            (0..cells.len()).any(|other| cells[other] && steps(cell, other, side) <= 1)
        };

        Self((0..cells.len()).map(touches_mark).collect())
    }

    fn cover_all(&self) -> bool {
        self.0.iter().all(|&is_marked| is_marked)
    }

    /// Returns whether a pixel of a picture of this size lies in a marked cell.
    fn contain(&self, x: u32, y: u32, width: u32, height: u32) -> bool {
        let side = self.0.len().isqrt();
        let row = y as usize * side / height as usize;
        let column = x as usize * side / width as usize;

        self.0[row * side + column]
    }
}

/// What a donor looks like outside its marked cells.
struct Backdrop {
    /// The median of each channel.
    colour: [f32; 3],
    /// Most pixels lie within this distance of that colour.
    spread: f32,
}

impl Backdrop {
    fn outside(cells: &MarkedCells, image: &RgbImage) -> Self {
        let (width, height) = image.dimensions();
        let pixels: Vec<&Rgb<u8>> = image
            .enumerate_pixels()
            .step_by(PARAMS.pixel_step)
            .filter(|&(x, y, _)| !cells.contain(x, y, width, height))
            .map(|(_, _, pixel)| pixel)
            .collect();

        let colour = CHANNELS.map(|channel| {
            let levels = pixels.iter().map(|pixel| f32::from(pixel[channel])).collect();
            quantile(levels, 0.5)
        });

        let distances = pixels.iter().map(|pixel| distance(pixel, colour)).collect();
        let spread = quantile(distances, PARAMS.spread_quantile).max(PARAMS.min_spread);

        Self { colour, spread }
    }

    /// Returns how clearly a pixel stands out from this backdrop, from 0 to 1.
    fn contrast(&self, pixel: &Rgb<u8>) -> f32 {
        let spreads_away = distance(pixel, self.colour) / self.spread;
        (PARAMS.opacity_slope * (spreads_away - 1.0)).clamp(0.0, 1.0)
    }
}

/// Returns the largest difference between a pixel and a colour in any channel.
fn distance(pixel: &Rgb<u8>, colour: [f32; 3]) -> f32 {
    let differences = CHANNELS.map(|channel| (f32::from(pixel[channel]) - colour[channel]).abs());
    differences.into_iter().fold(0.0, f32::max)
}
