use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};

/// Above the 200 megapixels of the largest phone cameras.
const MAX_PIXELS: u64 = 250_000_000;
pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
const CONVERT: &str = "convert it to PNG or JPEG";

/// The format is told by the content, never by the name. An error gives the cause and the fix.
pub(crate) fn decode(bytes: &[u8]) -> Result<RgbImage, String> {
    let format = image::guess_format(bytes).map_err(|_| not_a_picture(bytes))?;
    // The JPEG decoder would fill the missing part with grey.
    if format == ImageFormat::Jpeg && !jpeg_has_its_end(bytes) {
        return Err("the JPEG is cut short; copy it again".into());
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_PIXELS * 4);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(describe)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(format!(
            "{width} × {height} is outside the limit of 1 to {MAX_PIXELS} pixels; resize it"
        ));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(describe)?;
    image.apply_orientation(orientation);
    Ok(on_white(image))
}

fn describe(error: ImageError) -> String {
    match error {
        ImageError::Unsupported(cause) => format!("{cause}; {CONVERT}"),
        ImageError::Limits(_) => format!("it is past the limit of {MAX_PIXELS} pixels; resize it"),
        cause => format!("it is damaged ({}); copy it again", cause.to_string().trim()),
    }
}

fn not_a_picture(bytes: &[u8]) -> String {
    match bytes.get(4..12) {
        _ if bytes.is_empty() => "the file is empty; copy it again".into(),
        Some(b"ftypheic" | b"ftypheix" | b"ftypmif1" | b"ftypmsf1") => {
            format!("HEIC is not supported; {CONVERT}")
        }
        _ if bytes.trim_ascii_start().starts_with(b"<") => {
            "it holds a web page or other markup; download the picture itself".into()
        }
        _ => format!("its format is not known; {CONVERT}"),
    }
}

/// Whether an end marker follows the first scan. Segments are skipped, as a thumbnail has its own end.
fn jpeg_has_its_end(mut bytes: &[u8]) -> bool {
    loop {
        bytes = match *bytes {
            [0xff, 0xda, ..] => return bytes.windows(2).any(|pair| pair == [0xff, 0xd9]),
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                bytes.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ref rest @ ..] => rest,
            [] => return false,
        };
    }
}

fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let rgba = image.into_rgba8();
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [red, green, blue, alpha] = rgba[(x, y)].0.map(u32::from);
        [red, green, blue]
            .map(|value| ((value * alpha + 255 * (255 - alpha) + 127) / 255) as u8)
            .into()
    })
}
