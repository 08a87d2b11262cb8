use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image_sets::Picture;

use crate::numeric::shrink::shrink;

/// Pictures this small keep their exact pixels.
const LOSSLESS_SIDE: u32 = 48;

/// The media type and the bytes of the picture, at most `side` pixels long, if it can still be read.
pub(crate) fn encode(picture: &Picture, side: u32) -> Option<(&'static str, Vec<u8>)> {
    encode_with_size(picture, side).map(|(kind, bytes, _)| (kind, bytes))
}

fn encode_with_size(picture: &Picture, side: u32) -> Option<(&'static str, Vec<u8>, [u32; 2])> {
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
pub(super) fn with_size(picture: &Picture, side: u32) -> Option<(String, [u32; 2])> {
    let (kind, bytes, size) = encode_with_size(picture, side)?;
    Some((
        format!("data:{kind};base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes)),
        size,
    ))
}
