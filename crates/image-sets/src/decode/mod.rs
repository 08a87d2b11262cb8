//! From a file's bytes to the pixels that a person sees.

mod orientation;
mod profile;
mod rare_tiff;
mod tiff_tags;
mod tones;

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage,
};

pub(crate) use self::tones::{levels, may_be_deep};
use crate::Tones;

/// Above the 200 megapixels of the largest phone cameras.
const MAX_PIXELS: u64 = 250_000_000;
/// As for JPEG. Resizing takes memory by the side, however thin the picture is.
const MAX_SIDE: u32 = 65_535;
pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
const CONVERT: &str = "convert it to PNG or JPEG";

/// An error gives the cause and the fix.
pub(crate) fn decode(bytes: &[u8], tones: Tones) -> Result<RgbImage, String> {
    if tones.is_literal {
        return tones::to_rgb8(upright(bytes)?, tones);
    }
    let is_tiff = format_of(bytes) == Some(ImageFormat::Tiff);
    let image = if is_tiff { tiff_tags::decode(bytes, upright) } else { upright(bytes) };
    let mut image = tones::to_rgb8(image?, tones)?;
    if let Some(profile) = header(bytes).and_then(|mut header| header.icc_profile().ok()?) {
        profile::to_srgb(&mut image, &profile);
    }
    Ok(image)
}

/// Whether a literal reading may differ from the usual one.
pub(crate) fn has_notes(bytes: &[u8]) -> bool {
    may_be_deep(bytes)
        || header(bytes).is_some_and(|mut header| {
            header.color_type().has_alpha() || matches!(header.icc_profile(), Ok(Some(_)))
        })
}

/// Whether a file that starts so is a picture, even one that cannot be read.
pub(crate) fn is_picture(start: &[u8]) -> bool {
    format_of(start).is_some() || is_heic(start) || is_dicom(start)
}

fn is_dicom(bytes: &[u8]) -> bool {
    bytes.get(128..132) == Some(b"DICM")
}

fn header(bytes: &[u8]) -> Option<impl ImageDecoder> {
    decoder(bytes, format_of(bytes)?).ok()
}

/// The format is told by the content, never by the name.
pub(crate) fn upright(bytes: &[u8]) -> Result<DynamicImage, String> {
    if is_dicom(bytes) {
        return Err(
            "DICOM is not read; convert it with DCMTK, as in dcmj2pnm +on2 IN.dcm OUT.png".into()
        );
    }
    if is_heic(bytes) {
        return heic(bytes);
    }
    let format = format_of(bytes).ok_or_else(|| not_a_picture(bytes))?;
    // The JPEG decoder would fill the missing part with grey.
    if format == ImageFormat::Jpeg && !jpeg_has_its_end(bytes) {
        return Err("the JPEG is cut short; copy it again".into());
    }
    let mut decoder = match decoder(bytes, format) {
        Err(ImageError::Unsupported(_)) if format == ImageFormat::Tiff => {
            return rare_tiff::decode(bytes, MAX_PIXELS, check_size)
                .map_err(|cause| format!("{cause}; {CONVERT}"));
        }
        other => other.map_err(describe)?,
    };
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    let orientation = orientation::of(&mut decoder, bytes);
    let mut image = DynamicImage::from_decoder(decoder).map_err(describe)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn check_size(width: u32, height: u32) -> Result<(), String> {
    let fits = (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height)))
        && width.max(height) <= MAX_SIDE;
    let limit = format!("the limit of 1 to {MAX_PIXELS} pixels, and {MAX_SIDE} a side");
    if fits { Ok(()) } else { Err(format!("{width} × {height} is outside {limit}; resize it")) }
}

/// Whether a note other than the usual one turns the picture. Such a file has a cache key apart,
/// since caches may hold its embedding unturned.
pub(crate) fn is_turned_by_a_rare_note(bytes: &[u8]) -> bool {
    header(bytes).is_some_and(|mut decoder| {
        decoder.orientation().is_ok_and(|usual| usual != orientation::of(&mut decoder, bytes))
    })
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    let is_big_tiff = bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+");
    let known = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    known.or(is_big_tiff.then_some(ImageFormat::Tiff))
}

fn decoder(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder, ImageError> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_PIXELS * 4);
    reader.limits(limits);
    reader.into_decoder()
}

fn is_heic(bytes: &[u8]) -> bool {
    matches!(
        bytes.get(4..12),
        Some(b"ftypheic" | b"ftypheix" | b"ftyphevc" | b"ftypmif1" | b"ftypmsf1")
    )
}

/// The decoder applies the file's own rotation and crop.
fn heic(bytes: &[u8]) -> Result<DynamicImage, String> {
    let options = heifer::Options { max_threads: 1, max_pixels: MAX_PIXELS };
    let problem = |cause: &dyn std::fmt::Display| {
        format!("this HEIC is not supported or is damaged ({cause}); {CONVERT}")
    };
    let image = heifer::decode_rgba8(bytes, &options).map_err(|cause| problem(&cause))?;
    check_size(image.width, image.height)?;
    let pixels = RgbaImage::from_vec(image.width, image.height, image.data)
        .filter(|pixels| !pixels.is_empty());
    pixels.map(DynamicImage::from).ok_or_else(|| problem(&"it has no pixels"))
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
        Some(b"ftypavif" | b"ftypavis") => format!("AVIF is not supported; {CONVERT}"),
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
