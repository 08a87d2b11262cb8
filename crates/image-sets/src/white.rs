//! Which value is white in a set of pictures of over 8 bits.

use crate::Picture;

/// The one value for [`Picture::with_white`] that suits these pictures, unless their types' own does.
/// It is 1, or the top of 8, 10, 12, 14 or 16 bits. A few hundred of the pictures are looked at.
pub fn usual_white(pictures: &[Picture]) -> Option<u32> {
    const LOOKED_AT: usize = 200;
    let peaks = pictures
        .iter()
        .step_by(pictures.len().div_ceil(LOOKED_AT).max(1))
        .filter_map(Picture::peak);
    let (largest, nominal) = peaks.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
    // Floats overshoot a little after resizing.
    let fits = |&white: &u32| largest <= white as f32 + 0.25;
    let white =
        [1, 255, 1023, 4095, 16_383, 65_535].into_iter().find(fits).unwrap_or(largest as u32);
    (white as f32 != nominal).then_some(white)
}
