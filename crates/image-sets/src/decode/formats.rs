//! Recognises a picture's format from its content. A file's name is never trusted.

use image::ImageFormat;

/// DICOM's signature follows a preamble of this many bytes.
const DICOM_PREAMBLE: usize = 128;
/// This many bytes from the start of a file are enough to recognise any format.
pub(crate) const SIGNATURE_BYTES: usize = DICOM_PREAMBLE + 4;

/// Returns whether a file that starts with these bytes is a picture, even one that we cannot read.
pub(crate) fn is_picture(start: &[u8]) -> bool {
    format_of(start).is_some() || is_heic(start) || is_dicom(start)
}

/// Returns the format, if it is one that the `image` crate can decode.
pub(super) fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    let guessed = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);

    // The `image` crate can decode a BigTIFF, but does not know its signature.
    let is_big_tiff = bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+");
    guessed.or(is_big_tiff.then_some(ImageFormat::Tiff))
}

pub(crate) fn is_jpeg(bytes: &[u8]) -> bool {
    format_of(bytes) == Some(ImageFormat::Jpeg)
}

pub(super) fn is_dicom(bytes: &[u8]) -> bool {
    bytes.get(DICOM_PREAMBLE..SIGNATURE_BYTES) == Some(b"DICM")
}

pub(super) fn is_heic(bytes: &[u8]) -> bool {
    matches!(
        bytes.get(4..12),
        Some(b"ftypheic" | b"ftypheix" | b"ftyphevc" | b"ftypmif1" | b"ftypmsf1")
    )
}

pub(super) fn is_avif(bytes: &[u8]) -> bool {
    matches!(bytes.get(4..12), Some(b"ftypavif" | b"ftypavis"))
}

/// Returns whether a file that starts with these bytes can hold more than 8 bits a channel.
pub(crate) fn may_exceed_8_bits(start: &[u8]) -> bool {
    const PNG_BIT_DEPTH_OFFSET: usize = 24;

    let is_tiff = start.starts_with(b"II") || start.starts_with(b"MM");
    let is_netpbm = matches!(start, [b'P', b'2'..=b'7', ..]);
    let is_16_bit_png =
        start.starts_with(b"\x89PNG") && start.get(PNG_BIT_DEPTH_OFFSET) == Some(&16);
    is_tiff || is_netpbm || is_16_bit_png
}

/// Returns whether a JPEG has an end marker after the start of its first scan.
///
/// The segments before the scan are skipped whole, since a thumbnail in one has its own end marker.
pub(super) fn jpeg_is_complete(mut bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

    loop {
        bytes = match *bytes {
            [0xff, START_OF_SCAN, ..] => {
                return bytes.windows(2).rev().any(|pair| pair == END_OF_IMAGE);
            }
            // These markers are followed by the segment's length, which leaves out the marker.
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([high, low]));
                bytes.get(2 + length..).unwrap_or_default()
            }
            [_, ref rest @ ..] => rest,
            [] => return false,
        };
    }
}
