//! One range for all of a dataset's pictures of over 8 bits.

use image_sets::Picture;

use crate::Context;

/// The value of white that was `given`, or else the one that the training pictures suggest.
pub(crate) fn settle_white(
    given: Option<u32>,
    pictures: &[Picture],
    context: &Context,
) -> Option<u32> {
    let white = given.or_else(|| image_sets::usual_white(pictures))?;
    let bits = (u64::from(white) + 1)
        .is_power_of_two()
        .then(|| format!(" ({} bits)", white.count_ones()))
        .filter(|_| white > 1);
    context.note(&format!("Pictures of over 8 bits are read as running from 0 to {white}{}; data.white sets another range", bits.unwrap_or_default()));
    Some(white)
}

pub(crate) fn with_white(pictures: Vec<Picture>, white: Option<u32>) -> Vec<Picture> {
    if white.is_none() {
        pictures
    } else {
        pictures.into_iter().map(|picture| picture.with_white(white)).collect()
    }
}
