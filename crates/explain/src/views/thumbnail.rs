use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops;
use image_sets::Picture;

/// Pictures this small keep their exact pixels.
const LOSSLESS_SIDE: u32 = 48;

/// The media type and the bytes of the picture, at most `side` pixels long, if it can still be read.
pub(crate) fn encode(picture: &Picture, side: u32) -> Option<(&'static str, Vec<u8>)> {
    let mut image = picture.read().and_then(|content| content.decode()).ok()?;
    let longest = image.width().max(image.height());
    if longest > side {
        let shrink =
            |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
        image = imageops::thumbnail(&image, shrink(image.width()), shrink(image.height()));
    }
    let mut bytes = Vec::new();
    let kind = if longest <= LOSSLESS_SIDE {
        image.write_with_encoder(PngEncoder::new(&mut bytes)).map(|()| "image/png")
    } else {
        image
            .write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80))
            .map(|()| "image/jpeg")
    };
    Some((kind.ok()?, bytes))
}

/// The same, as a `data:` address.
pub(super) fn data_url(picture: &Picture, side: u32) -> Option<String> {
    let (kind, bytes) = encode(picture, side)?;
    Some(format!("data:{kind};base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes)))
}
