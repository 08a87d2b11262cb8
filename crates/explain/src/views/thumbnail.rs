use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops;
use image_sets::Picture;

/// Pictures this small keep their exact pixels.
const LOSSLESS_SIDE: u32 = 48;

/// A `data:` address of the picture, at most `side` pixels long, if it can still be read.
pub(super) fn data_url(picture: &Picture, side: u32) -> Option<String> {
    let mut image = picture.read().and_then(|content| content.decode()).ok()?;
    let longest = image.width().max(image.height());
    if longest > side {
        let shrink =
            |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
        image = imageops::thumbnail(&image, shrink(image.width()), shrink(image.height()));
    }
    let mut bytes = Vec::new();
    let format = if longest <= LOSSLESS_SIDE {
        image.write_with_encoder(PngEncoder::new(&mut bytes)).map(|()| "png")
    } else {
        image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80)).map(|()| "jpeg")
    };
    Some(format!(
        "data:image/{};base64,{}",
        format.ok()?,
        base64::engine::general_purpose::STANDARD.encode(bytes)
    ))
}
