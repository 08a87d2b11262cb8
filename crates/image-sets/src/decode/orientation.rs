//! Finds which way up a picture is, in all the places where Python's Pillow would look.

use std::io::Cursor;

use image::ImageDecoder;
use image::metadata::Orientation;

/// EXIF data fits in 64 kB, so a chunk that follows a PNG's pixels lies this near the file's end.
const PNG_TAIL_BYTES: usize = 128 << 10;

/// Returns the rotation or flip that makes the picture upright. EXIF takes precedence over XMP.
pub(super) fn find(decoder: &mut impl ImageDecoder, bytes: &[u8]) -> Orientation {
    let reported = decoder.orientation().ok().filter(|turn| *turn != Orientation::NoTransforms);

    reported
        .or_else(|| from_exif(decoder, bytes))
        .or_else(|| from_xmp(decoder))
        .unwrap_or(Orientation::NoTransforms)
}

/// Reads EXIF data that the decoder misses because it has a prefix or comes after the pixels.
fn from_exif(decoder: &mut impl ImageDecoder, bytes: &[u8]) -> Option<Orientation> {
    let exif = decoder.exif_metadata().ok().flatten().or_else(|| png_exif_after_pixels(bytes))?;
    Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif))
}

/// Reads the digit of `tiff:Orientation`, which XMP may write as an attribute or as an element.
fn from_xmp(decoder: &mut impl ImageDecoder) -> Option<Orientation> {
    let xmp = decoder.xmp_metadata().ok()??;
    let text = String::from_utf8_lossy(&xmp);

    let (_, after_name) = text.split_once("tiff:Orientation")?;
    let digit = after_name.trim_start_matches(['=', '"', '\'', '>']).get(..1)?;
    Orientation::from_exif(digit.parse().ok()?)
}

fn png_exif_after_pixels(bytes: &[u8]) -> Option<Vec<u8>> {
    // Looking for the chunk's name first spares most files from being parsed a second time.
    let body = bytes.strip_prefix(b"\x89PNG")?;
    let tail = &body[bytes.len().saturating_sub(PNG_TAIL_BYTES)..];
    if !tail.windows(4).any(|window| window == b"eXIf") {
        return None;
    }

    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    reader.finish().ok()?;
    reader.info().exif_metadata.as_deref().map(<[u8]>::to_vec)
}
