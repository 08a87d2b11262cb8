//! Reads how a picture was stored, which a viewer does not show but which can betray its source.

use std::io::Cursor;

use exif::{Exif, In, Tag, Value};
use image::{ExtendedColorType, ImageDecoder, RgbImage};
use serde::{Deserialize, Serialize};

use super::formats::{format_of, is_heic, jpeg_segments};
use super::read_header;
use super::reduction::upright_size;

/// The luminance quantisation table of the JPEG standard's Annex K, which is that of quality 50.
#[rustfmt::skip]
const STANDARD_TABLE: [u32; 64] = [
    16, 11, 10, 16,  24,  40,  51,  61,
    12, 12, 14, 19,  26,  58,  60,  55,
    14, 13, 16, 24,  40,  57,  69,  56,
    14, 17, 22, 29,  51,  87,  80,  62,
    18, 22, 37, 56,  68, 109, 103,  77,
    24, 35, 55, 64,  81, 104, 113,  92,
    49, 64, 78, 87, 103, 121, 120, 101,
    72, 92, 95, 98, 112, 100, 103,  99,
];

/// How a picture was stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileTraits {
    /// The width and the height of the upright picture, in pixels.
    pub size: [u32; 2],
    /// The file's length in bytes.
    pub length: u64,
    /// The format, such as `PNG`.
    pub format: String,
    /// The channels and their depth, such as `8-bit grey`.
    pub colour_mode: String,
    /// For a JPEG, the quality from 1 to 100 at which libjpeg would compress about as much.
    pub jpeg_quality: Option<u8>,
    /// The camera's make and model, if the file has them in its EXIF data.
    pub camera: Option<String>,
    /// The year, month and day on which the picture was taken, if the EXIF data has those.
    pub date: Option<[u16; 3]>,
}

impl FileTraits {
    /// Reads a file's header. The `decoded` picture gives the size if the header does not.
    pub(crate) fn read(bytes: &[u8], decoded: &RgbImage) -> Self {
        let mut traits = Self::of_raw_pixels(bytes, decoded);

        if is_heic(bytes) {
            traits.format = "HEIC".into();
        } else if let Some(format) = format_of(bytes) {
            traits.format = format!("{format:?}").to_uppercase();
        }
        if let Some(mut header) = read_header(bytes) {
            traits.size = upright_size(&mut header, bytes);
            traits.colour_mode = colour_mode(header.original_color_type());
        }
        if let Ok(exif) = exif::Reader::new().read_from_container(&mut Cursor::new(bytes)) {
            traits.camera = camera(&exif);
            traits.date = date(&exif);
        }
        traits.jpeg_quality = super::is_jpeg(bytes).then(|| jpeg_quality(bytes)).flatten();
        traits
    }

    /// Describes pixels that have no header, as those of a CIFAR record.
    pub(crate) fn of_raw_pixels(bytes: &[u8], decoded: &RgbImage) -> Self {
        Self {
            size: [decoded.width(), decoded.height()],
            length: bytes.len() as u64,
            format: "raw".into(),
            colour_mode: colour_mode(ExtendedColorType::Rgb8),
            jpeg_quality: None,
            camera: None,
            date: None,
        }
    }
}

fn colour_mode(colour: ExtendedColorType) -> String {
    let channels = match colour.channel_count() {
        _ if colour == ExtendedColorType::Cmyk8 => "CMYK",
        1 => "grey",
        2 => "grey with alpha",
        3 => "RGB",
        _ => "RGBA",
    };
    let bits = colour.bits_per_pixel() / u16::from(colour.channel_count());
    format!("{bits}-bit {channels}")
}

fn first_text(exif: &Exif, tag: Tag) -> Option<&[u8]> {
    let Value::Ascii(texts) = &exif.get_field(tag, In::PRIMARY)?.value else { return None };
    Some(texts.first()?.trim_ascii()).filter(|text| !text.is_empty())
}

fn camera(exif: &Exif) -> Option<String> {
    let mut parts = Vec::from_iter([Tag::Make, Tag::Model].map(|tag| first_text(exif, tag)));
    // Many models start with their make, as "Canon EOS 5D" does.
    if let [Some(make), Some(model)] = parts[..]
        && model.starts_with(make)
    {
        parts.remove(0);
    }

    let name = Vec::from_iter(parts.into_iter().flatten()).join(&b' ');
    (!name.is_empty()).then(|| String::from_utf8_lossy(&name).into_owned())
}

fn date(exif: &Exif) -> Option<[u16; 3]> {
    let text = first_text(exif, Tag::DateTimeOriginal).or(first_text(exif, Tag::DateTime))?;
    let time = exif::DateTime::from_ascii(text).ok()?;
    // A camera whose clock was never set writes zeros.
    (time.year > 0).then_some([time.year, time.month.into(), time.day.into()])
}

/// Finds the quality whose standard table adds up to the sum of the file's first table.
fn jpeg_quality(bytes: &[u8]) -> Option<u8> {
    const DEFINE_TABLES: u8 = 0xdb;

    let segment = jpeg_segments(bytes).find(|segment| segment.marker == DEFINE_TABLES)?;
    let (kind, entries) = segment.data.split_first()?;
    let entry_bytes = if kind >> 4 == 0 { 1 } else { 2 };

    let entries = entries.get(..STANDARD_TABLE.len() * entry_bytes)?.chunks(entry_bytes);
    let value_of = |entry: &[u8]| entry.iter().fold(0, |high, &low| high << 8 | u32::from(low));
    let sum: u32 = entries.map(value_of).sum();

    (1..=100).min_by_key(|&quality| table_sum(quality.into()).abs_diff(sum))
}

fn table_sum(quality: u32) -> u32 {
    let percent = if quality < 50 { 5000 / quality } else { 200 - 2 * quality };
    STANDARD_TABLE.iter().map(|entry| ((entry * percent + 50) / 100).clamp(1, 255)).sum()
}
