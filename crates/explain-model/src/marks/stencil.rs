//! Lifts a mark from the pictures that have it, and paints it on others.

use image::imageops::{self, FilterType};
use image::{Rgb, Rgb32FImage, RgbImage};

use explain_numeric::{parallel, quantile, steps};

/// Marks are lifted at this size.
const SIDE: u32 = 256;

/// From the way that brings along least of the class, to the one that always works.
#[derive(Debug, Clone, Copy)]
pub(super) enum Way {
    /// The median of the pictures' sharp detail, which is a mark that never moves, and nothing else.
    Overlay,
    /// The pictures' hue, over all of the host.
    Tint,
    /// The pixels of its cells that stand out from the rest of their picture.
    CutOut,
    /// All of its cells.
    Whole,
}

pub(super) const WAYS: [Way; 4] = [Way::Overlay, Way::Tint, Way::CutOut, Way::Whole];
/// With fewer pictures, their own detail stays in the median.
const FEWEST_FOR_OVERLAY: usize = 5;

struct Donor {
    image: RgbImage,
    cells: Cells,
    /// The usual colour outside the cells, and how far most pixels there are from it.
    backdrop: ([f32; 3], f32),
}

pub(super) struct Stencil {
    donors: Vec<Donor>,
    /// Lifted by a half, since resizing clips at zero.
    overlay: Rgb32FImage,
}

/// A square grid, row by row.
struct Cells(Vec<bool>);

impl Cells {
    /// A mark's edge lies in the cells around those that match it.
    fn grown(cells: &[bool]) -> Self {
        let side = cells.len().isqrt();
        let is_near = |a, b| steps(a, b, side) <= 1;
        let is_in = |cell| (0..cells.len()).any(|other| cells[other] && is_near(cell, other));
        Self((0..cells.len()).map(is_in).collect())
    }

    fn hold(&self, [x, y]: [u32; 2], (width, height): (u32, u32)) -> bool {
        let side = self.0.len().isqrt();
        self.0[y as usize * side / height as usize * side + x as usize * side / width as usize]
    }
}

fn distance(pixel: &Rgb<u8>, colour: [f32; 3]) -> f32 {
    (0..3).map(|channel| (f32::from(pixel[channel]) - colour[channel]).abs()).fold(0.0, f32::max)
}

/// Each channel's share of the picture's light.
fn hue(image: &RgbImage) -> [f32; 3] {
    let sums = [0, 1, 2].map(|channel| {
        image.pixels().step_by(7).map(|pixel| f32::from(pixel[channel]) + 1.0).sum::<f32>()
    });
    sums.map(|sum| sum / sums.iter().sum::<f32>())
}

/// With the hue of `model`.
fn tinted(mut image: RgbImage, model: &RgbImage) -> RgbImage {
    let (to, from) = (hue(model), hue(&image));
    let gains = [0, 1, 2].map(|channel| to[channel] / from[channel]);

    image
        .iter_mut()
        .zip(gains.iter().cycle())
        .for_each(|(level, gain)| *level = (f32::from(*level) * gain / gains[1]).round() as u8);
    image
}

impl Donor {
    fn new(image: &RgbImage, cells: &[bool]) -> Self {
        let (image, cells) =
            (imageops::resize(image, SIDE, SIDE, FilterType::Triangle), Cells::grown(cells));
        let sample = image.enumerate_pixels().step_by(7);
        let outside = sample.filter(|&(x, y, _)| !cells.hold([x, y], (SIDE, SIDE)));
        let outside = Vec::from_iter(outside.map(|(.., pixel)| pixel));
        let usual = [0, 1, 2].map(|channel| {
            quantile(outside.iter().map(|pixel| pixel[channel].into()).collect(), 0.5)
        });
        let spread =
            quantile(outside.iter().map(|pixel| distance(pixel, usual)).collect(), 0.9).max(12.0);
        Self { image, cells, backdrop: (usual, spread) }
    }
}

impl Stencil {
    /// From one or more pictures, each with the cells in which it has the mark.
    pub(super) fn new(marked: &[(RgbImage, Vec<bool>)]) -> Self {
        let donors = Vec::from_iter(marked.iter().map(|(image, cells)| Donor::new(image, cells)));
        let smooth =
            parallel::map(&donors, |donor| imageops::fast_blur(&donor.image, SIDE as f32 / 28.0));
        let shared = |at: usize| {
            let detail = |(donor, smooth): (&Donor, &RgbImage)| {
                i16::from(donor.image.as_raw()[at]) - i16::from(smooth.as_raw()[at])
            };
            let mut details = Vec::from_iter(donors.iter().zip(&smooth).map(detail));
            0.5 + f32::from(donors.len() >= FEWEST_FOR_OVERLAY)
                * f32::from(*details.select_nth_unstable(donors.len() / 2).1)
                / 255.0
        };
        let mut overlay = Rgb32FImage::new(SIDE, SIDE);
        parallel::map(overlay.iter_mut().enumerate(), |(at, level)| *level = shared(at));
        Self { donors, overlay }
    }

    /// Each `turn` takes another donor, or another strength.
    pub(super) fn paint(&self, mut host: RgbImage, way: Way, turn: usize) -> RgbImage {
        let (size @ (width, height), donor) =
            (host.dimensions(), &self.donors[turn % self.donors.len()]);
        if let Way::Overlay = way {
            let overlay = imageops::resize(&self.overlay, width, height, FilterType::Triangle);
            let strength = 255.0 * [1.0, 1.5][turn % 2];
            host.iter_mut().zip(overlay.iter()).for_each(|(level, shift)| {
                *level = (f32::from(*level) + strength * (shift - 0.5)).round() as u8
            });
            return host;
        }
        if let Way::Tint = way {
            return tinted(host, &donor.image);
        }
        let (mark, (usual, spread)) =
            (imageops::resize(&donor.image, width, height, FilterType::CatmullRom), donor.backdrop);
        for (x, y, pixel) in
            host.enumerate_pixels_mut().filter(|(x, y, _)| donor.cells.hold([*x, *y], size))
        {
            let stands_out =
                (2.0 * (distance(&mark[(x, y)], usual) / spread - 1.0)).clamp(0.0, 1.0);
            let cover = if let Way::Whole = way { 1.0 } else { stands_out };
            let blend = |under: u8, over: u8| {
                (f32::from(under) * (1.0 - cover) + f32::from(over) * cover).round() as u8
            };
            pixel.0 = [0, 1, 2].map(|channel| blend(pixel[channel], mark[(x, y)][channel]));
        }
        host
    }
}
