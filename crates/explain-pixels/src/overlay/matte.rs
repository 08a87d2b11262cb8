//! Separates a mark from the aligned pictures that have it, as a colour and an opacity.

use explain_numeric::{parallel, quantile};
use image::imageops::{self, FilterType};
use image::{RgbImage, Rgba, Rgba32FImage};

use super::gradients::{CHANNELS, Gradients, Window, median_and_spread};
use super::region::Region;

struct MatteParams {
    /// A median gradient is an edge of the mark if it is this many standard errors from zero.
    min_standard_errors: f32,
    /// It must also be this many levels, since compression leaves fainter edges in fixed places.
    min_edge: i16,
    /// An edge has fallen to half of its strength this many pixels away.
    edge_width: usize,
    /// The edges are widened by this many pixels, which closes the gaps in them.
    dilation: usize,
    /// A part of the mark needs edges of this share of the picture's shorter side. Less is noise.
    min_edge_share: f32,
    /// What the edges enclose is part of the mark, unless it takes this share of the window.
    max_hole_share: f32,
    /// A pixel is opaque if it varies between the pictures by at most this share of what the pixels
    /// round the mark do.
    max_opaque_spread: f32,
    /// The number of sweeps in which the gradients are integrated.
    sweeps: usize,
    /// The factor by which each sweep overshoots, which makes it converge far sooner.
    relaxation: f32,
}

const PARAMS: MatteParams = MatteParams {
    min_standard_errors: 4.0,
    min_edge: 4,
    edge_width: 4,
    dilation: 2,
    min_edge_share: 0.08,
    max_hole_share: 0.3,
    max_opaque_spread: 0.3,
    sweeps: 150,
    relaxation: 1.85,
};

/// The standard error of the median of `n` normal values is this many median absolute deviations,
/// over the square root of `n`.
const MEDIAN_ERROR: f32 = 1.86;

/// A picture, and the window in which it is aligned with others.
pub(super) struct Sample<'a> {
    pub image: &'a RgbImage,
    pub window: Window,
}

/// A mark's shape, colours and opacity.
pub(super) struct Matte {
    /// The pixels of the samples' window that the mark may change.
    shape: Region,
    bounds: Window,
    /// The mark within its bounds. Its colours are multiplied by its opacity.
    layer: Rgba32FImage,
    /// The median of the samples' gradients.
    gradients: Gradients,
}

/// One pixel over all the samples.
#[derive(Clone, Copy, Default)]
struct Colour {
    median: [f32; 3],
    /// The median absolute deviation, added up over the channels.
    spread: f32,
}

impl Matte {
    /// Lifts the edges that the `donors` share and the `others` lack, if there are any.
    pub fn lift(donors: &[Sample], others: &[Sample]) -> Option<Self> {
        let [gradients, spreads] = median_gradients(donors);
        let mut edges = significant_edges(&gradients, &spreads, donors.len());
        if !others.is_empty() {
            drop_shared_edges(&mut edges, &gradients, &median_gradients(others)[0]);
        }

        let image = donors[0].image;
        let shape = shape_of(&edges, image.width().min(image.height()));
        let bounds = shape.bounds()?;

        let outline = shape.dilated(PARAMS.dilation);
        let outside = outline.pixels().filter(|&pixel| !shape.has[pixel]);
        let usual_spread = quantile(outside.map(|it| colour_at(donors, it).spread).collect(), 0.5);

        let offsets = integrate(&gradients, &shape);
        let mut layer = Rgba32FImage::new(bounds.size[0] as u32, bounds.size[1] as u32);
        for pixel in shape.pixels() {
            let x = pixel % shape.size[0] - bounds.corner[0] as usize;
            let y = pixel / shape.size[0] - bounds.corner[1] as usize;
            let paint = paint_of(colour_at(donors, pixel), offsets[pixel], usual_spread);
            layer.put_pixel(x as u32, y as u32, paint);
        }
        Some(Self { shape, bounds, layer, gradients })
    }

    /// Where the mark is in the samples' window.
    pub fn bounds(&self) -> Window {
        self.bounds
    }

    /// Returns the cosine between the mark's gradients and a sample's, within the mark's shape.
    pub fn agreement(&self, sample: &Sample) -> f32 {
        let within_shape = |mut gradients: Gradients| {
            for (values, &has) in gradients.values.chunks_exact_mut(CHANNELS).zip(&self.shape.has) {
                if !has {
                    values.fill(0);
                }
            }
            gradients.compressed()
        };

        let found = within_shape(Gradients::of(sample.image, sample.window));
        found.cosine_at(&within_shape(self.gradients.clone()), [0, 0])
    }

    /// Paints the mark so that its bounds fill this window of the `host`.
    pub fn paint(&self, host: &mut RgbImage, window: Window) {
        let [width, height] = window.size.map(|side| side as u32);
        let layer = imageops::resize(&self.layer, width, height, FilterType::Triangle);

        for (x, y, paint) in layer.enumerate_pixels() {
            let x = u32::try_from(window.corner[0] + x as isize).unwrap_or(u32::MAX);
            let y = u32::try_from(window.corner[1] + y as isize).unwrap_or(u32::MAX);
            let Some(under) = host.get_pixel_mut_checked(x, y) else { continue };

            for channel in 0..3 {
                let kept = (1.0 - paint[3]) * f32::from(under[channel]);
                under[channel] = (kept + 255.0 * paint[channel]).round() as u8;
            }
        }
    }
}

fn median_gradients(samples: &[Sample]) -> [Gradients; 2] {
    let all = parallel::map(samples, |sample| Gradients::of(sample.image, sample.window));
    Gradients::median_and_spread(&all)
}

fn significant_edges(medians: &Gradients, spreads: &Gradients, count: usize) -> Region {
    let bar = PARAMS.min_standard_errors * MEDIAN_ERROR / (count as f32).sqrt();
    let values = &medians.values;

    let is_edge = |index: usize| {
        let strength = values[index].abs();
        if strength < PARAMS.min_edge
            || f32::from(strength) < bar * f32::from(spreads.values[index])
        {
            return false;
        }

        // A slope that many pictures share, such as a sky's, goes on where an edge has ended.
        let is_across = index % CHANNELS < 3;
        let stride = PARAMS.edge_width * CHANNELS * if is_across { 1 } else { medians.size[0] };
        let beside = [index.wrapping_sub(stride), index + stride].map(|it| values.get(it));
        let has_ended =
            |other: Option<&i16>| other.is_none_or(|it| 2 * it * values[index].signum() < strength);
        beside.into_iter().all(has_ended)
    };

    let has_edge = |pixel: usize| (pixel * CHANNELS..(pixel + 1) * CHANNELS).any(is_edge);
    Region { size: medians.size, has: (0..values.len() / CHANNELS).map(has_edge).collect() }
}

/// A fixed camera gives the pictures of every class the same edges, and those are no mark.
fn drop_shared_edges(edges: &mut Region, of_donors: &Gradients, of_others: &Gradients) {
    let pixels = of_donors.values.chunks(CHANNELS).zip(of_others.values.chunks(CHANNELS));
    for (is_edge, (ours, theirs)) in edges.has.iter_mut().zip(pixels) {
        let strength: i16 = ours.iter().map(|value| value.abs()).sum();
        let difference: i16 = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).sum();
        *is_edge &= 2 * difference > strength;
    }
}

/// Joins the edges up, drops those that are stray, and fills in what the rest enclose.
fn shape_of(edges: &Region, shorter_side: u32) -> Region {
    let mut shape = edges.dilated(PARAMS.dilation);

    let min_edges = (PARAMS.min_edge_share * shorter_side as f32) as usize;
    for part in shape.components(true) {
        if part.iter().filter(|&&pixel| edges.has[pixel]).count() < min_edges {
            shape.set(&part, false);
        }
    }

    let mut gaps = shape.components(false);
    gaps.sort_by_key(Vec::len);
    // The largest gap is the picture itself, even inside a wide frame.
    gaps.pop();
    for gap in gaps {
        if (gap.len() as f32) < PARAMS.max_hole_share * shape.has.len() as f32 {
            shape.set(&gap, true);
        }
    }
    shape
}

/// Finds what the mark adds to each pixel of the median picture. That is nothing outside its shape,
/// and has these gradients inside, so it solves a Poisson equation.
fn integrate(gradients: &Gradients, shape: &Region) -> Vec<[f32; 3]> {
    let width = shape.size[0];
    let pixels = Vec::from_iter(shape.pixels());
    let mut offsets = vec![[0.0_f32; 3]; shape.has.len()];

    // This is the rise from a pixel to one of its neighbours.
    let rise = |from: usize, to: usize, channel: usize| {
        let first_channel = if from.abs_diff(to) == width { 3 } else { 0 };
        let value = gradients.values[from.min(to) * CHANNELS + first_channel + channel];
        f32::from(if to > from { value } else { -value })
    };
    let divergence = |&pixel: &usize| -> [f32; 3] {
        [0, 1, 2].map(|channel| shape.neighbours(pixel).map(|it| rise(pixel, it, channel)).sum())
    };
    let divergences = Vec::from_iter(pixels.iter().map(divergence));

    for _ in 0..PARAMS.sweeps {
        for (&pixel, divergence) in pixels.iter().zip(&divergences) {
            let mut sums = divergence.map(|value| -value);
            let mut count = 0.0_f32;
            for neighbour in shape.neighbours(pixel) {
                count += 1.0;
                sums = [0, 1, 2].map(|channel| sums[channel] + offsets[neighbour][channel]);
            }
            for (offset, sum) in offsets[pixel].iter_mut().zip(sums) {
                *offset += PARAMS.relaxation * (sum / count.max(1.0) - *offset);
            }
        }
    }
    offsets
}

fn colour_at(samples: &[Sample], pixel: usize) -> Colour {
    let width = samples[0].window.size[0];
    let of_sample = |it: &Sample| it.window.pixel(it.image, pixel % width, pixel / width);
    let colours = Vec::from_iter(samples.iter().filter_map(of_sample));

    let mut summary = Colour::default();
    if colours.is_empty() {
        return summary;
    }
    for channel in 0..3 {
        let mut levels = Vec::from_iter(colours.iter().map(|colour| i16::from(colour[channel])));
        let (median, spread) = median_and_spread(&mut levels);
        summary.median[channel] = f32::from(median);
        summary.spread += f32::from(spread);
    }
    summary
}

/// Finds the paint that turns the usual background into this `colour`, by adding `offset` to it.
///
/// Where the pictures do not show through, it is opaque. Elsewhere it is the most transparent paint
/// that would do, which is right for white or black lettering.
fn paint_of(colour: Colour, offset: [f32; 3], usual_spread: f32) -> Rgba<f32> {
    let background = [0, 1, 2].map(|it| (colour.median[it] - offset[it]).clamp(0.0, 255.0));
    let least_opacity = |channel: usize| {
        let under = background[channel];
        let room = if offset[channel] > 0.0 { 255.0 - under } else { under };
        (colour.median[channel] - under).abs() / room.max(1.0)
    };

    let is_opaque = colour.spread < PARAMS.max_opaque_spread * usual_spread;
    let opacity = if is_opaque { 1.0 } else { (0..3).map(least_opacity).fold(0.0, f32::max) };

    let level = |it: usize| (colour.median[it] - (1.0 - opacity) * background[it]) / 255.0;
    Rgba([level(0), level(1), level(2), opacity])
}
