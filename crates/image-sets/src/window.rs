//! Finds the stretch of a very long picture that holds its content.
//!
//! An encoder squeezes every picture into a square. A thing on a long, empty strip would become a
//! sliver, so the empty ends are cut off first. Nothing that has detail is cut.

use std::borrow::Cow;

use image::RgbImage;
use itertools::Itertools;

use crate::view::{Edges, View, WHOLE};

struct WindowParams {
    /// A picture is long if one side is at least this many times the other.
    min_aspect: u32,
    /// The background is what the line at this quantile of detail looks like.
    background_quantile: f32,
    /// A line has content if its detail is above the background's by this share of the way to the
    /// most detailed line.
    min_detail_share: f32,
    /// It must also be above the background's by this factor, which keeps noise from counting.
    min_detail_ratio: f32,
    /// The detail is averaged over this share of the short side.
    smoothing: f32,
    /// A window that keeps more than this share of the picture is not worth a second look.
    max_share: f32,
}

const PARAMS: WindowParams = WindowParams {
    min_aspect: 3,
    background_quantile: 0.2,
    min_detail_share: 0.03,
    min_detail_ratio: 1.5,
    smoothing: 0.02,
    max_share: 0.8,
};

pub(crate) fn is_long(width: u32, height: u32) -> bool {
    width.max(height) / width.min(height).max(1) >= PARAMS.min_aspect
}

/// Cuts a very long picture to the window that holds its content. Any other stays as it is.
pub fn without_empty_ends(image: &RgbImage) -> Cow<'_, RgbImage> {
    if !is_long(image.width(), image.height()) {
        return Cow::Borrowed(image);
    }
    let view = View { crop: Some(of(image)), ..View::default() };
    Cow::Owned(view.apply(image.clone()))
}

/// Returns the shortest window that holds all the content, and is at least square.
pub(crate) fn of(image: &RgbImage) -> Edges {
    let is_wide = image.width() >= image.height();
    let short_side = image.width().min(image.height()) as f32;
    let detail = detail_of_lines(image, is_wide);
    let length = detail.len() as f32;

    let span = ((PARAMS.smoothing * short_side) as usize).max(1);
    let smooth = detail.windows(span).map(|lines| lines.iter().sum::<f32>()).collect_vec();
    let sorted = smooth.iter().copied().sorted_by(f32::total_cmp).collect_vec();
    let Some(&peak) = sorted.last() else { return WHOLE };
    let background = sorted[(PARAMS.background_quantile * sorted.len() as f32) as usize];

    let above_background = background + PARAMS.min_detail_share * (peak - background);
    let threshold = above_background.max(PARAMS.min_detail_ratio * background);
    let with_content = smooth.iter().positions(|&detail| detail > threshold);
    let Some((first, last)) = with_content.minmax().into_option() else { return WHOLE };

    let size = ((last - first + 1) as f32).max(short_side);
    if size > PARAMS.max_share * length {
        return WHOLE;
    }
    let middle = (first + last + span) as f32 / 2.0;
    let start = (middle - size / 2.0).clamp(0.0, length - size);

    let from = start / length;
    let to = ((start + size) / length).min(1.0);
    if is_wide { [from, 0.0, to, 1.0] } else { [0.0, from, 1.0, to] }
}

/// For each line across the picture, sums how far its pixels differ from their neighbours.
fn detail_of_lines(image: &RgbImage, is_wide: bool) -> Vec<f32> {
    let mut detail = vec![0.0; image.width().max(image.height()) as usize];

    for (x, y, pixel) in image.enumerate_pixels() {
        let left = image.get_pixel(x.saturating_sub(1), y);
        let above = image.get_pixel(x, y.saturating_sub(1));

        let line = &mut detail[if is_wide { x } else { y } as usize];
        for channel in 0..3 {
            *line += f32::from(pixel[channel].abs_diff(left[channel]));
            *line += f32::from(pixel[channel].abs_diff(above[channel]));
        }
    }
    detail
}

#[cfg(test)]
mod tests {
    use image::imageops::rotate90;

    use super::*;

    /// Makes a strip of 900 by 100 with faint noise, and with strong stripes in these ranges.
    fn strip(things: &[[u32; 2]]) -> RgbImage {
        RgbImage::from_fn(900, 100, |x, y| {
            let is_thing = things.iter().any(|&[start, end]| (start..end).contains(&x));
            let noise = ((x * 7 + y * 13) % 3) as u8;
            [if is_thing { (y % 2 * 90) as u8 } else { 200 + noise }; 3].into()
        })
    }

    fn assert_near(found: Edges, expected: Edges) {
        let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.004);
        assert!(is_near, "{found:?} is not {expected:?}");
    }

    #[test]
    fn window_is_the_square_round_a_thing_in_either_direction() {
        let wide = strip(&[[330, 390]]);

        assert_near(of(&wide), [310.0 / 900.0, 0.0, 410.0 / 900.0, 1.0]);
        assert_near(of(&rotate90(&wide)), [0.0, 310.0 / 900.0, 1.0, 410.0 / 900.0]);
    }

    #[test]
    fn no_content_is_cut_off() {
        assert_near(of(&strip(&[[0, 50], [400, 450]])), [0.0, 0.0, 0.5, 1.0]);
        assert_eq!(of(&strip(&[[0, 50], [850, 900]])), WHOLE);
        assert_eq!(of(&strip(&[[0, 900]])), WHOLE);
        assert_eq!(of(&strip(&[])), WHOLE);
    }
}
