//! From any depth and transparency to 8-bit colour.

use image::{DynamicImage, RgbImage};

/// Whether a file that starts so can hold over 8 bits a value.
pub(crate) fn may_be_deep(start: &[u8]) -> bool {
    const PNG_DEPTH: usize = 24;
    start.starts_with(b"II")
        || start.starts_with(b"MM")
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

/// The largest value of a picture of over 8 bits, and what its type takes for white.
pub(crate) fn peak(image: DynamicImage) -> Option<(f32, f32)> {
    let nominal = nominal_white(&image)?;
    let largest = match image {
        DynamicImage::ImageRgb32F(_) | DynamicImage::ImageRgba32F(_) => image
            .into_rgb32f()
            .iter()
            .copied()
            .filter(|value| value.is_finite())
            .fold(0.0, f32::max),
        _ => image.into_rgb16().iter().max().map_or(0.0, |&value| value.into()),
    };
    Some((largest, nominal))
}

/// Transparency lies on white.
pub(super) fn to_rgb8(mut image: DynamicImage, white: Option<u32>) -> RgbImage {
    if let Some((nominal, white)) = nominal_white(&image).zip(white) {
        let mut deep = image.into_rgba32f();
        for pixel in deep.pixels_mut() {
            pixel.0[..3].iter_mut().for_each(|value| *value *= nominal / white as f32);
        }
        image = deep.into();
    }
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let rgba = image.into_rgba8();
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [red, green, blue, alpha] = rgba[(x, y)].0.map(u32::from);
        [red, green, blue]
            .map(|value| ((value * alpha + 255 * (255 - alpha) + 127) / 255) as u8)
            .into()
    })
}
