//! Small copies of pictures, for pages and for patterns' examples.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image_sets::Picture;

use crate::model::{Anchor, PatternExamples};
use crate::numeric::{parallel, shrink};

/// Pictures this small keep their exact pixels.
const LOSSLESS_SIDE: u32 = 48;
/// A pattern is shown by this many pictures of this side, or by fewer if all together would be too many.
const SHOWN_EXAMPLES: usize = 4;
const EXAMPLE_SIDE: u32 = 80;
const MOST_EXAMPLES: usize = 8000;

/// The media type, the bytes and the size of the picture, at most `side` pixels long, if it can be read.
pub(crate) fn encode(picture: &Picture, side: u32) -> Option<(&'static str, Vec<u8>, [u32; 2])> {
    let mut image = picture.read().and_then(|content| content.decode()).ok()?;
    let longest = image.width().max(image.height());
    if longest > side {
        let scaled =
            |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
        image = shrink(&image, scaled(image.width()), scaled(image.height()));
    }
    let mut bytes = Vec::new();
    let kind = if longest <= LOSSLESS_SIDE {
        image.write_with_encoder(PngEncoder::new(&mut bytes)).map(|()| "image/png")
    } else {
        image
            .write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80))
            .map(|()| "image/jpeg")
    };
    Some((kind.ok()?, bytes, [image.width(), image.height()]))
}

/// The same, as a `data:` address.
pub(crate) fn data_url(picture: &Picture, side: u32) -> Option<String> {
    with_size(picture, side).map(|(address, _)| address)
}

/// That address, with the width and height of what it holds.
pub(crate) fn with_size(picture: &Picture, side: u32) -> Option<(String, [u32; 2])> {
    let (kind, bytes, size) = encode(picture, side)?;
    Some((format!("data:{kind};base64,{}", STANDARD.encode(bytes)), size))
}

/// The atoms after the first `words` are patterns, whose anchors are rows of `pictures`.
pub(super) fn pattern_examples(
    anchors: &[Anchor],
    words: usize,
    pictures: &[Picture],
) -> PatternExamples {
    let count = SHOWN_EXAMPLES.min(MOST_EXAMPLES / anchors.len().saturating_sub(words).max(1));
    let draw = |&row: &usize| data_url(pictures.get(row)?, EXAMPLE_SIDE)?.try_into().ok();
    let examples = |(atom, anchor): (usize, &Anchor)| {
        (atom, anchor.images.iter().filter_map(draw).take(count).collect())
    };
    PatternExamples(
        parallel::map(anchors.iter().enumerate().skip(words), examples).into_iter().collect(),
    )
}
