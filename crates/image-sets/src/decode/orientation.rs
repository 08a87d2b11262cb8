//! Which way up a picture is, from wherever Pillow would take it.

use std::io::Cursor;

use image::ImageDecoder;
use image::metadata::Orientation;

/// EXIF wins over XMP.
pub(super) fn of(decoder: &mut impl ImageDecoder, bytes: &[u8]) -> Orientation {
    let usual = decoder.orientation().ok().filter(|turn| *turn != Orientation::NoTransforms);
    usual
        .or_else(|| {
            let exif =
                decoder.exif_metadata().ok().flatten().or_else(|| exif_after_pixels(bytes))?;
            Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif))
        })
        .or_else(|| {
            let xmp = decoder.xmp_metadata().ok()??;
            let text = String::from_utf8_lossy(&xmp);
            let value =
                text.split_once("tiff:Orientation")?.1.trim_start_matches(['=', '"', '\'', '>']);
            Orientation::from_exif(value.get(..1)?.parse().ok()?)
        })
        .unwrap_or(Orientation::NoTransforms)
}

fn exif_after_pixels(bytes: &[u8]) -> Option<Vec<u8>> {
    // An EXIF block fits in 64 kB, and most files are spared a second reading.
    let tail = &bytes.strip_prefix(b"\x89PNG")?[bytes.len().saturating_sub(1 << 17)..];
    tail.windows(4).find(|&window| window == b"eXIf")?;
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    reader.finish().ok()?;
    reader.info().exif_metadata.as_deref().map(<[u8]>::to_vec)
}
