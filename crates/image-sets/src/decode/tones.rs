//! From any depth and transparency to 8-bit colour.

use image::{DynamicImage, RgbImage, RgbaImage};

use crate::tones::{Levels, Tones};

/// A picture whose values all lie this near each other shows nothing.
const FLAT: u8 = 6;
const SAMPLED_VALUES: usize = 100_000;

/// Whether a file that starts so can hold over 8 bits a value.
pub(crate) fn may_be_deep(start: &[u8]) -> bool {
    const PNG_DEPTH: usize = 24;
    matches!(start, [b'I', b'I', ..] | [b'M', b'M', ..] | [b'P', b'2'..=b'7', ..])
        || start.starts_with(b"\x89PNG") && start.get(PNG_DEPTH) == Some(&16)
}

/// What the picture's own type takes for white, if it has over 8 bits.
fn nominal_white(image: &DynamicImage) -> Option<f32> {
    match image.color().bytes_per_pixel() / image.color().channel_count() {
        1 => None,
        2 => Some(u16::MAX.into()),
        _ => Some(1.0),
    }
}

pub(crate) fn levels(image: &DynamicImage) -> Option<Levels> {
    let nominal = nominal_white(image)?;
    let mut values = match nominal {
        1.0 => image.to_rgb32f().into_raw(),
        _ => image.to_rgb16().iter().map(|&value| value.into()).collect(),
    };
    values.retain(|value| value.is_finite());
    let largest = values.iter().copied().reduce(f32::max)?;
    // The step is no multiple of three, so that it meets every channel.
    let mut sample =
        Vec::from_iter(values.iter().copied().step_by(values.len() / SAMPLED_VALUES * 3 + 1));
    sample.sort_by(f32::total_cmp);
    let spare = sample.len() / 2000;
    Some(Levels { low: sample[spare], high: sample[sample.len() - 1 - spare], largest, nominal })
}

fn is_flat(image: &RgbImage) -> bool {
    let is_near =
        |pixel: &image::Rgb<u8>| (0..3).all(|at| pixel[at].abs_diff(image[(0, 0)][at]) <= FLAT / 2);
    image.pixels().all(is_near)
}

/// Fails if the file varies and the result would not.
pub(super) fn to_rgb8(image: DynamicImage, tones: Tones) -> Result<RgbImage, String> {
    let Some(nominal) = nominal_white(&image) else { return Ok(opaque(image, tones)) };
    let Tones { black, white, is_literal } = tones;
    let scaled = white.or((black != 0.0).then_some(nominal)).map_or_else(
        || image.clone(),
        |white| {
            let mut deep = image.to_rgba32f();
            let (gain, floor) = (nominal / (white - black), black / (white - black));
            deep.pixels_mut()
                .flat_map(|pixel| &mut pixel.0[..3])
                .for_each(|value| *value = *value * gain - floor);
            deep.into()
        },
    );
    let (result, white) = (opaque(scaled, tones), white.unwrap_or(nominal));
    match (!is_literal && is_flat(&result)).then(|| levels(&image)).flatten() {
        Some(Levels { low, high, .. }) if low < high => Err(format!(
            "its values run from {low} to {high}, which is nearly flat when black is {black} and white is {white}; train with a range that fits, or save it in 8 bits"
        )),
        _ => Ok(result),
    }
}

/// Transparency lies on white, or on black if white would hide the picture.
fn opaque(image: DynamicImage, tones: Tones) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let rgba = image.into_rgba8();
    let on_white = on_ground(&rgba, 255);
    if tones.is_literal {
        return on_white;
    }
    // A channel that is nowhere near opaque was left unset, or is another band.
    if rgba.pixels().all(|pixel| pixel[3] < 64) {
        let colours = DynamicImage::from(rgba.clone()).into_rgb8();
        if !is_flat(&colours) {
            return colours;
        }
    }
    is_flat(&on_white)
        .then(|| on_ground(&rgba, 0))
        .filter(|on_black| !is_flat(on_black))
        .unwrap_or(on_white)
}

fn on_ground(rgba: &RgbaImage, ground: u32) -> RgbImage {
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [red, green, blue, alpha] = rgba[(x, y)].0.map(u32::from);
        [red, green, blue]
            .map(|value| ((value * alpha + ground * (255 - alpha) + 127) / 255) as u8)
            .into()
    })
}
