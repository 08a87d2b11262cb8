//! Encodes pixels as a PNG file.

use image::codecs::png::PngEncoder;
use image::{ImageResult, RgbaImage};

/// Encodes a picture that has transparency, with the fast compression that is `image`'s default.
pub fn encode_png(image: &RgbaImage) -> ImageResult<Vec<u8>> {
    let mut png = Vec::new();
    image.write_with_encoder(PngEncoder::new(&mut png))?;
    Ok(png)
}
