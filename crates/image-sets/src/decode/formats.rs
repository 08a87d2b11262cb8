//! Recognises a picture's format from its content. A file's name is never trusted.

use image::ImageFormat;

const START_OF_SCAN: u8 = 0xda;

/// DICOM's signature follows a preamble of this many bytes.
const DICOM_PREAMBLE: usize = 128;
/// This many bytes from the start of a file are enough to recognise any format.
pub(crate) const SIGNATURE_BYTES: usize = DICOM_PREAMBLE + 4;

/// Returns whether a file that starts with these bytes is a picture, even one that we cannot read.
pub fn is_picture(start: &[u8]) -> bool {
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
pub(super) fn jpeg_is_complete(bytes: &[u8]) -> bool {
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

    let scan = jpeg_segments(bytes).find(|segment| segment.marker == START_OF_SCAN);
    scan.is_some_and(|scan| scan.data.windows(2).rev().any(|pair| pair == END_OF_IMAGE))
}

/// A part of a JPEG file.
pub(super) struct Segment<'a> {
    pub marker: u8,
    pub data: &'a [u8],
}

/// Lists a JPEG's segments up to its first scan, whose data is all the rest of the file.
///
/// Each segment is skipped whole, since a thumbnail in one has segments of its own.
pub(super) fn jpeg_segments(mut bytes: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        loop {
            match *bytes {
                [0xff, START_OF_SCAN, ref data @ ..] => {
                    bytes = &[];
                    return Some(Segment { marker: START_OF_SCAN, data });
                }
                // These markers are followed by the segment's length, which leaves out the marker.
                [0xff, marker @ (0xc0..=0xcf | 0xdb..=0xfe), high, low, ..] => {
                    let end = 2 + usize::from(u16::from_be_bytes([high, low]));
                    let data = bytes.get(4..end).unwrap_or_default();
                    bytes = bytes.get(end..).unwrap_or_default();
                    return Some(Segment { marker, data });
                }
                [_, ref rest @ ..] => bytes = rest,
                [] => return None,
            }
        }
    })
}
