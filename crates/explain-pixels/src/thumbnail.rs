//! Small copies of pictures, for web pages and for the examples that show a pattern.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use explain_numeric::shrink;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{Rgb, RgbImage};
use image_sets::{Edges, Picture, WHOLE};

/// How thumbnails are drawn.
struct ThumbnailParams {
    /// A picture with no side longer than this is stored as PNG, because it is shown enlarged, and
    /// JPEG's artefacts would be too.
    max_lossless_side: u32,
    /// The quality of any other thumbnail, from 1 to 100.
    jpeg_quality: u8,
    /// A box's outline is one pixel wide for every so many pixels of the thumbnail's longer side.
    pixels_per_outline_pixel: f32,
    /// The least width of an outline, in pixels.
    min_outline_width: f32,
}

const PARAMS: ThumbnailParams = ThumbnailParams {
    max_lossless_side: 48,
    jpeg_quality: 80,
    pixels_per_outline_pixel: 160.0,
    min_outline_width: 1.5,
};

const BLACK: Rgb<u8> = Rgb([0, 0, 0]);
const YELLOW: Rgb<u8> = Rgb([255, 212, 0]);

/// Makes a thumbnail whose longer side is at most `side` pixels, unless the picture is unreadable.
///
/// The box with these `edges` is outlined, unless it is the whole picture. The result is the
/// thumbnail's media type, its bytes, and its width and height.
pub fn encode(
    picture: &Picture,
    edges: Edges,
    side: u32,
) -> Option<(&'static str, Vec<u8>, [u32; 2])> {
    let original = picture.read().and_then(|content| content.decode_reduced(side)).ok()?;
    let is_tiny = original.width().max(original.height()) <= PARAMS.max_lossless_side;

    let mut image = shrunk_to_fit(original, side);
    if edges != WHOLE {
        draw_outline(&mut image, edges);
    }

    let mut bytes = Vec::new();
    let media_type = if is_tiny {
        image.write_with_encoder(PngEncoder::new(&mut bytes)).ok()?;
        "image/png"
    } else {
        let encoder = JpegEncoder::new_with_quality(&mut bytes, PARAMS.jpeg_quality);
        image.write_with_encoder(encoder).ok()?;
        "image/jpeg"
    };
    Some((media_type, bytes, [image.width(), image.height()]))
}

/// Returns the thumbnail that [`encode`] makes, as a `data:` URL.
pub fn data_url(picture: &Picture, edges: Edges, side: u32) -> Option<String> {
    let (url, _) = with_size(picture, edges, side)?;
    Some(url)
}

/// Returns the same URL as [`data_url`], with the thumbnail's width and height.
pub fn with_size(picture: &Picture, edges: Edges, side: u32) -> Option<(String, [u32; 2])> {
    let (media_type, bytes, size) = encode(picture, edges, side)?;
    let url = format!("data:{media_type};base64,{}", STANDARD.encode(bytes));
    Some((url, size))
}

/// Shrinks an image so that no side is longer than `side`, keeping its shape. It never enlarges.
pub fn shrunk_to_fit(image: RgbImage, side: u32) -> RgbImage {
    let longest = image.width().max(image.height());
    if longest <= side {
        return image;
    }

    let scaled =
        |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
    shrink(&image, scaled(image.width()), scaled(image.height()))
}

/// Outlines a box in yellow with black around it, so that it shows on any background.
fn draw_outline(image: &mut RgbImage, edges: Edges) {
    let [left, top, right, bottom] = edges;
    let width = image.width() as f32;
    let height = image.height() as f32;
    let line_width =
        (width.max(height) / PARAMS.pixels_per_outline_pixel).max(PARAMS.min_outline_width);

    for (column, row, pixel) in image.enumerate_pixels_mut() {
        let x = column as f32 + 0.5;
        let y = row as f32 + 0.5;

        // The depth is how far the pixel's centre lies inside the box. Outside, it is negative.
        let depth_across = (x - left * width).min(right * width - x);
        let depth_down = (y - top * height).min(bottom * height - y);
        let depth = depth_across.min(depth_down);

        if (-line_width / 2.0..line_width).contains(&depth) {
            *pixel = if depth < 0.0 { BLACK } else { YELLOW };
        }
    }
}
