//! Chooses how much smaller than its full size a JPEG is decoded.
//!
//! A JPEG stores each block of 8 × 8 pixels by frequency, so a decoder can give a half, a quarter
//! or an eighth of the size for much less work than all of it.

use image::ImageDecoder;
use image::metadata::Orientation;
use zune_jpeg::JpegScale;

use super::orientation;

/// A JPEG with fewer pixels than this is always decoded whole, since that takes little time.
const MIN_PIXELS_TO_REDUCE: u64 = 2_000_000;

/// The share of its width and height at which a picture is decoded, or `None` for its full size.
pub(crate) type Reduction = Option<JpegScale>;

/// Returns the smallest scale at which a JPEG keeps this width and height once it is upright.
pub(super) fn smallest_scale(
    header: &mut impl ImageDecoder,
    bytes: &[u8],
    min_size: [f32; 2],
) -> Reduction {
    let (width, height) = header.dimensions();
    if u64::from(width) * u64::from(height) < MIN_PIXELS_TO_REDUCE {
        return None;
    }

    let [width, height] = upright_size(header, bytes);
    let [min_width, min_height] = min_size;
    let max_divisor = (width as f32 / min_width).min(height as f32 / min_height);

    let scales = [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half];
    scales.into_iter().find(|scale| scale.denominator() as f32 <= max_divisor)
}

/// Returns a picture's width and height once it is turned upright.
pub(super) fn upright_size(header: &mut impl ImageDecoder, bytes: &[u8]) -> [u32; 2] {
    let (width, height) = header.dimensions();
    if swaps_sides(orientation::find(header, bytes)) { [height, width] } else { [width, height] }
}

fn swaps_sides(orientation: Orientation) -> bool {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
}
