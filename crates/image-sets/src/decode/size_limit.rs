//! The limit on the size of a picture, which is checked before its pixels are decoded.

/// This is above the 200 megapixels of the largest phone cameras.
pub(super) const MAX_PIXELS: u64 = 250_000_000;
/// This is JPEG's own limit. Resizing needs memory for a whole side, however thin the picture is.
const MAX_SIDE: u32 = 65_535;

/// Fails unless a picture of this size is within the limit.
pub(super) fn check_size(width: u32, height: u32) -> Result<(), String> {
    let pixels = u64::from(width) * u64::from(height);
    if (1..=MAX_PIXELS).contains(&pixels) && width.max(height) <= MAX_SIDE {
        return Ok(());
    }

    Err(format!(
        "{width} × {height} is outside the limit of 1 to {MAX_PIXELS} pixels, \
         and {MAX_SIDE} a side; resize it"
    ))
}
