//! Small copies of pictures, for pages and for patterns' examples.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{Rgb, RgbImage};
use image_sets::{Edges, Picture, WHOLE};

use explain_model::{Anchor, PatternExamples};
use explain_numeric::{parallel, shrink};

/// Pictures this small keep their exact pixels.
const LOSSLESS_SIDE: u32 = 48;
/// A pattern is shown by this many pictures of this side, or by fewer if all together would be too many.
const SHOWN_EXAMPLES: usize = 4;
const EXAMPLE_SIDE: u32 = 80;
const MOST_EXAMPLES: usize = 8000;

/// The media type, the bytes and the size of the picture, at most `side` pixels long, if it can be read.
/// The box with these `edges` is outlined, unless it is the whole.
pub fn encode(
    picture: &Picture,
    edges: Edges,
    side: u32,
) -> Option<(&'static str, Vec<u8>, [u32; 2])> {
    let mut image = picture.read().and_then(|content| content.decode()).ok()?;
    let longest = image.width().max(image.height());
    if longest > side {
        let scaled =
            |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
        image = shrink(&image, scaled(image.width()), scaled(image.height()));
    }
    if edges != WHOLE {
        outline(&mut image, edges);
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

/// Yellow within black, so that it shows on any ground.
fn outline(image: &mut RgbImage, [left, top, right, bottom]: Edges) {
    let (width, height) = (image.width() as f32, image.height() as f32);
    let line = (width.max(height) / 160.0).max(1.5);
    for (x, y, pixel) in image.enumerate_pixels_mut() {
        let (x, y) = (x as f32 + 0.5, y as f32 + 0.5);
        let depth = (x - left * width)
            .min(right * width - x)
            .min(y - top * height)
            .min(bottom * height - y);
        if (-line / 2.0..line).contains(&depth) {
            *pixel = Rgb(if depth < 0.0 { [0; 3] } else { [255, 212, 0] });
        }
    }
}

/// The same, as a `data:` address.
pub fn data_url(picture: &Picture, edges: Edges, side: u32) -> Option<String> {
    with_size(picture, edges, side).map(|(address, _)| address)
}

/// That address, with the width and height of what it holds.
pub fn with_size(picture: &Picture, edges: Edges, side: u32) -> Option<(String, [u32; 2])> {
    let (kind, bytes, size) = encode(picture, edges, side)?;
    Some((format!("data:{kind};base64,{}", STANDARD.encode(bytes)), size))
}

/// The atoms after the first `words` are patterns, whose anchors are rows of `pictures`.
pub(super) fn pattern_examples(
    anchors: &[Anchor],
    words: usize,
    pictures: &[Picture],
) -> PatternExamples {
    let count = SHOWN_EXAMPLES.min(MOST_EXAMPLES / anchors.len().saturating_sub(words).max(1));
    let draw = |&row: &usize| data_url(pictures.get(row)?, WHOLE, EXAMPLE_SIDE)?.try_into().ok();
    let examples = |(atom, anchor): (usize, &Anchor)| {
        (atom, anchor.images.iter().filter_map(draw).take(count).collect())
    };
    PatternExamples(
        parallel::map(anchors.iter().enumerate().skip(words), examples).into_iter().collect(),
    )
}
