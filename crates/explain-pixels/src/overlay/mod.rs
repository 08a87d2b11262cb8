//! An overlay is a mark that has the same pixels wherever it appears, such as a stamp, a sticker, a
//! frame or a watermark. It can be lifted from pictures that have it, and painted on others.
//!
//! Once those pictures are aligned on the mark, their own edges cancel in the median of their
//! gradients, and the mark's edges remain (Dekel et al., "On the Effectiveness of Visible
//! Watermarks", 2017).

mod alignment;
mod gradients;
mod matte;
mod region;
#[cfg(test)]
mod tests;

use explain_numeric::{parallel, quantile};
use image::RgbImage;
use image::imageops::{self, FilterType};
use image_sets::Edges;

use self::alignment::align;
use self::gradients::Window;
use self::matte::{Matte, Sample};

struct OverlayParams {
    /// With fewer pictures than this, their own detail would stay in the median.
    min_donors: usize,
    /// A mark that moves was found in a picture if their gradients correlate this well. Aligning
    /// makes any two bottles somewhat alike, but not as alike as this.
    min_agreement: f32,
    /// It must be found in this share of the pictures.
    min_found_share: f32,
    /// The window in which it is lifted reaches this share of the picture beyond the window in
    /// which it was matched, since that may hold only a part of it.
    window_margin: f32,
}

const PARAMS: OverlayParams =
    OverlayParams { min_donors: 5, min_agreement: 0.7, min_found_share: 0.4, window_margin: 0.2 };

/// A mark that has been lifted from its pictures, with its opacity.
pub struct Overlay {
    matte: Matte,
    scaling: Scaling,
    /// Where the mark is in the pictures that it was lifted from. Each place is a share of the room
    /// that the mark has across and down, so a mark in a corner stays in the corner of any picture.
    places: Vec<[f32; 2]>,
    /// How well the median picture agrees with the mark. It is 1 for a mark that does not move.
    agreement: f32,
}

/// How a mark's size follows that of its picture. Each way gives a picture a working size, at which
/// all the marks are equally large.
#[derive(Clone, Copy)]
enum Scaling {
    /// The mark is stretched with the picture, whose working size is this.
    Stretched([u32; 2]),
    /// It grows with the picture's shorter side, whose working length is this.
    ShorterSide(u32),
    /// It has the same number of pixels in every picture.
    Constant,
}

impl Scaling {
    fn working_size(self, image: &RgbImage) -> [u32; 2] {
        let size = [image.width(), image.height()];
        match self {
            Self::Stretched(working) => working,
            Self::ShorterSide(working) => {
                // A strip is squashed, so that it cannot grow without bound.
                let shorter = size[0].min(size[1]);
                size.map(|side| (side * working / shorter).min(4 * working))
            }
            Self::Constant => size,
        }
    }

    fn apply(self, images: &[&RgbImage]) -> Vec<RgbImage> {
        parallel::map(images, |&image| {
            let [width, height] = self.working_size(image);
            imageops::resize(image, width, height, FilterType::CatmullRom)
        })
    }
}

impl Overlay {
    /// Lifts what all the `donors` have in the same place, and the `others` lack.
    pub fn in_one_place(donors: &[&RgbImage], others: &[&RgbImage]) -> Option<Self> {
        if donors.len() < PARAMS.min_donors {
            return None;
        }

        let size = median_size(donors);
        let scaling = Scaling::Stretched(size);
        let donors = scaling.apply(donors);
        let others = scaling.apply(others);

        let window = Window { corner: [0, 0], size: size.map(|side| side as usize) };
        let whole = |image| Sample { image, window };
        let others = if others.len() < PARAMS.min_donors { &[][..] } else { &others };
        let matte = Matte::lift(
            &Vec::from_iter(donors.iter().map(whole)),
            &Vec::from_iter(others.iter().map(whole)),
        )?;

        let places = vec![place_of(&matte, &whole(&donors[0]))];
        Some(Self { matte, scaling, places, agreement: 1.0 })
    }

    /// Lifts a mark that lies somewhere else in each of the `donors`. `boxes` say roughly where.
    pub fn in_many_places(donors: &[&RgbImage], boxes: &[Edges]) -> Option<Self> {
        if donors.len() < PARAMS.min_donors {
            return None;
        }

        let size = median_size(donors);
        let mut scalings = vec![Scaling::Stretched(size)];
        if donors.iter().any(|image| image.dimensions() != size.into()) {
            scalings.extend([Scaling::ShorterSide(size[0].min(size[1])), Scaling::Constant]);
        }

        let lifted = scalings.into_iter().filter_map(|it| Self::aligned(donors, boxes, it));
        lifted.max_by(|a, b| a.agreement.total_cmp(&b.agreement))
    }

    fn aligned(donors: &[&RgbImage], boxes: &[Edges], scaling: Scaling) -> Option<Self> {
        let donors = scaling.apply(donors);
        let longer_side = median_size(&Vec::from_iter(&donors)).into_iter().max()?;
        let margin = (PARAMS.window_margin * longer_side as f32) as usize;

        let windows = donors.iter().zip(align(&donors, boxes));
        let samples = windows.map(|(image, window)| Sample { image, window: window.grown(margin) });
        let mut samples = Vec::from_iter(samples);

        // The first matte only serves to sift out the pictures in which the mark was not found.
        let draft = Matte::lift(&samples, &[])?;
        let agreements = parallel::map(&samples, |sample| draft.agreement(sample));
        let mut is_found = agreements.iter().map(|&it| it >= PARAMS.min_agreement);
        samples.retain(|_| is_found.next() == Some(true));

        let needed = (PARAMS.min_found_share * donors.len() as f32) as usize;
        if samples.len() < needed.max(PARAMS.min_donors) {
            return None;
        }
        let matte = Matte::lift(&samples, &[])?;
        let places = samples.iter().map(|sample| place_of(&matte, sample)).collect();
        Some(Self { matte, scaling, places, agreement: quantile(agreements, 0.5) })
    }

    /// Paints the mark on `host` at its own size. Each `turn` takes the next of its places.
    pub fn paint(&self, mut host: RgbImage, turn: usize) -> RgbImage {
        let working_size = self.scaling.working_size(&host);
        let host_size = [host.width(), host.height()];
        let place = self.places[turn % self.places.len()];

        let size = [0, 1].map(|axis| {
            let scale = host_size[axis] as f32 / working_size[axis] as f32;
            (scale * self.matte.bounds().size[axis] as f32).round().max(1.0)
        });
        let corner =
            [0, 1].map(|axis| (place[axis] * (host_size[axis] as f32 - size[axis])).round());

        let window =
            Window { corner: corner.map(|it| it as isize), size: size.map(|it| it as usize) };
        self.matte.paint(&mut host, window);
        host
    }

    /// For a mark that does not move, returns the box that holds all of it.
    pub fn fixed_box(&self) -> Option<Edges> {
        let (Scaling::Stretched(size), 1) = (self.scaling, self.places.len()) else { return None };

        let bounds = self.matte.bounds();
        let [left, top] = [0, 1].map(|axis| bounds.corner[axis] as f32 / size[axis] as f32);
        let [width, height] = [0, 1].map(|axis| bounds.size[axis] as f32 / size[axis] as f32);
        Some([left, top, left + width, top + height])
    }
}

/// The size of the picture whose area is the median.
fn median_size(images: &[&RgbImage]) -> [u32; 2] {
    let mut sizes = Vec::from_iter(images.iter().map(|image| [image.width(), image.height()]));
    sizes.sort_by_key(|&[width, height]| (u64::from(width) * u64::from(height), width));
    sizes[sizes.len() / 2]
}

fn place_of(matte: &Matte, sample: &Sample) -> [f32; 2] {
    let bounds = matte.bounds();
    let picture_size = [sample.image.width(), sample.image.height()];

    [0, 1].map(|axis| {
        let room = picture_size[axis] as f32 - bounds.size[axis] as f32;
        let start = sample.window.corner[axis] + bounds.corner[axis];
        if room > 0.0 { (start as f32 / room).clamp(0.0, 1.0) } else { 0.0 }
    })
}
