//! Converts a picture of any bit depth, with or without transparency, to 8-bit RGB.

use image::{DynamicImage, RgbImage, RgbaImage};

use crate::tones::{Levels, Tones};

/// The thresholds that keep a conversion from hiding what a picture shows.
struct ToneParams {
    /// A picture is flat if every pixel is within this many levels of the first, in each channel.
    /// So small a difference is invisible.
    flat_tolerance: u8,
    /// An alpha channel that stays below this everywhere was left unset or is some other band,
    /// since nobody saves a picture that is all but invisible.
    min_real_alpha: u8,
    /// A picture's range is estimated from a sample, whose stride grows by one pixel for every this
    /// many values. That keeps the sort short.
    values_per_stride: usize,
    /// One value in this many is ignored at each end of the range, as a dead or a hot pixel.
    values_per_outlier: usize,
}

const PARAMS: ToneParams = ToneParams {
    flat_tolerance: 3,
    min_real_alpha: 64,
    values_per_stride: 100_000,
    values_per_outlier: 2000,
};

const WHITE: u32 = 255;
const BLACK: u32 = 0;

/// Returns the value of white in the picture's data type, or `None` if that has only 8 bits.
fn nominal_white(image: &DynamicImage) -> Option<f32> {
    match image.color().bytes_per_pixel() / image.color().channel_count() {
        1 => None,
        2 => Some(u16::MAX.into()),
        _ => Some(1.0),
    }
}

/// Measures the range of a picture's finite values, if it has more than 8 bits a channel.
pub(crate) fn measure_levels(image: &DynamicImage) -> Option<Levels> {
    let nominal_white = nominal_white(image)?;
    let has_floats = nominal_white == 1.0;

    let mut values = if has_floats {
        image.to_rgb32f().into_raw()
    } else {
        image.to_rgb16().iter().map(|&value| value.into()).collect()
    };
    values.retain(|value| value.is_finite());
    let largest = values.iter().copied().reduce(f32::max)?;

    // The stride is never a multiple of three, so that the sample includes every channel.
    let stride = values.len() / PARAMS.values_per_stride * 3 + 1;
    let mut sample: Vec<f32> = values.iter().copied().step_by(stride).collect();
    sample.sort_by(f32::total_cmp);

    let outliers = sample.len() / PARAMS.values_per_outlier;
    let low = sample[outliers];
    let high = sample[sample.len() - 1 - outliers];
    Some(Levels { low, high, largest, nominal_white })
}

/// Converts a picture to 8-bit RGB, with the black and white that `tones` gives.
///
/// It fails if the picture has detail and the result would be flat, as the range must be wrong.
pub(super) fn to_rgb8(image: DynamicImage, tones: Tones) -> Result<RgbImage, String> {
    let Some(nominal_white) = nominal_white(&image) else { return Ok(remove_alpha(image, tones)) };
    let black = tones.black;
    let white = tones.white.unwrap_or(nominal_white);

    let has_own_range = tones.white.is_some() || black != 0.0;
    let scaled =
        if has_own_range { rescale(&image, black, white, nominal_white) } else { image.clone() };
    let result = remove_alpha(scaled, tones);

    if !tones.is_literal
        && is_flat(&result)
        && let Some(Levels { low, high, .. }) = measure_levels(&image)
        && low < high
    {
        return Err(format!(
            "its values run from {low} to {high}, which is nearly flat when black is {black} and \
             white is {white}; train with a range that fits, or save it in 8 bits"
        ));
    }
    Ok(result)
}

/// Returns a picture of floats in which the value `black` has become 0 and `white` has become 1.
fn rescale(image: &DynamicImage, black: f32, white: f32, nominal_white: f32) -> DynamicImage {
    // Converting to floats divides by the nominal white, so the gain multiplies it back.
    let mut floats = image.to_rgba32f();
    let gain = nominal_white / (white - black);
    let offset = black / (white - black);

    for pixel in floats.pixels_mut() {
        for value in &mut pixel.0[..3] {
            *value = *value * gain - offset;
        }
    }
    floats.into()
}

/// Returns whether the picture is all of nearly one colour, so that it shows nothing.
fn is_flat(image: &RgbImage) -> bool {
    image.pixels().all(|pixel| {
        let first = image[(0, 0)];
        (0..3).all(|channel| pixel[channel].abs_diff(first[channel]) <= PARAMS.flat_tolerance)
    })
}

/// Puts a transparent picture on a white background, or on black if white would hide it.
fn remove_alpha(image: DynamicImage, tones: Tones) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }

    let rgba = image.into_rgba8();
    let on_white = composite(&rgba, WHITE);
    if tones.is_literal {
        return on_white;
    }

    let alpha_is_unset = rgba.pixels().all(|pixel| pixel[3] < PARAMS.min_real_alpha);
    if alpha_is_unset {
        let colours = DynamicImage::from(rgba.clone()).into_rgb8();
        if !is_flat(&colours) {
            return colours;
        }
    }

    if is_flat(&on_white) {
        let on_black = composite(&rgba, BLACK);
        if !is_flat(&on_black) {
            return on_black;
        }
    }
    on_white
}

/// Blends the picture over a plain background of this grey level, rounding to the nearest level.
fn composite(rgba: &RgbaImage, background: u32) -> RgbImage {
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [red, green, blue, alpha] = rgba[(x, y)].0.map(u32::from);
        let blend = |value| ((value * alpha + background * (255 - alpha) + 127) / 255) as u8;
        [red, green, blue].map(blend).into()
    })
}
