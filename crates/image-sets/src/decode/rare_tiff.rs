//! Decodes the kinds of TIFF that the `image` crate refuses: those with a palette, grey with alpha,
//! YCbCr, and grey in floats or in wide or signed integers.

use std::borrow::Cow;
use std::error::Error;
use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, GrayImage, ImageBuffer, Rgb32FImage, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};

use super::size_limit::{MAX_PIXELS, check_size};

// These are values of the tag `PhotometricInterpretation`.
const GREY: u16 = 1;
const PALETTE: u16 = 3;

/// A BigTIFF has this version number in its header, where a classic TIFF has 42.
const BIG_TIFF_VERSION: u16 = 43;

/// The sizes, in bytes, within the directory that lists a page's tags.
struct DirectoryLayout {
    /// The first entry starts here, after the count of entries.
    first_entry: usize,
    entry_size: usize,
    /// An entry's value starts this far into the entry.
    value_offset: usize,
}

const CLASSIC_DIRECTORY: DirectoryLayout =
    DirectoryLayout { first_entry: 2, entry_size: 12, value_offset: 8 };
const BIG_DIRECTORY: DirectoryLayout =
    DirectoryLayout { first_entry: 8, entry_size: 20, value_offset: 12 };

/// The samples of a page, as the `tiff` crate decodes them.
struct Samples {
    width: u32,
    height: u32,
    colour_type: ColorType,
    values: DecodingResult,
}

/// Decodes the first page, and turns it upright.
pub(super) fn decode(bytes: &[u8]) -> Result<DynamicImage, Box<dyn Error>> {
    let mut header = Decoder::new(Cursor::new(bytes))?;
    let (width, height) = header.dimensions()?;
    check_size(width, height)?;

    let has_palette = header.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(PALETTE);
    let palette = has_palette.then(|| header.get_tag_u16_vec(Tag::ColorMap)).transpose()?;
    let bytes: Cow<[u8]> =
        if has_palette { relabel_as_grey(bytes, &mut header).into() } else { bytes.into() };

    let mut limits = Limits::default();
    limits.decoding_buffer_size = 4 * MAX_PIXELS as usize;
    let mut decoder = Decoder::new(Cursor::new(&*bytes))?.with_limits(limits);
    let colour_type = decoder.colortype()?;
    let samples = Samples { width, height, colour_type, values: decoder.read_image()? };

    let image = match palette {
        Some(palette) => samples.look_up_in(&palette),
        None => samples.into_image(),
    };
    let mut image = image.ok_or("its channels are not grey, colour or a palette of up to 256")?;

    let orientation = header.find_tag_unsigned(Tag::Orientation).ok().flatten();
    let orientation = orientation.and_then(Orientation::from_exif);
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(image)
}

impl Samples {
    /// Treats the samples as indices into a palette, which lists all its 16-bit reds, then its
    /// greens, then its blues.
    fn look_up_in(self, palette: &[u16]) -> Option<DynamicImage> {
        let ColorType::Gray(bits @ (1 | 2 | 4 | 8)) = self.colour_type else { return None };
        let DecodingResult::U8(packed) = self.values else { return None };

        let pixels = unpack(&packed, bits.into(), self.width as usize).flat_map(|index| {
            [0, 1, 2].map(|channel| {
                let value = palette.get(channel * palette.len() / 3 + usize::from(index));
                value.map_or(0, |value| (value >> 8) as u8)
            })
        });
        RgbImage::from_vec(self.width, self.height, pixels.collect()).map(Into::into)
    }

    /// Builds a picture from samples that need no palette, or returns `None` for other channels.
    fn into_image(self) -> Option<DynamicImage> {
        let Self { width, height, colour_type, values } = self;

        match (colour_type, values) {
            (ColorType::Gray(bits @ (1 | 2 | 4 | 8)), DecodingResult::U8(packed)) => {
                let max_level = u8::MAX >> (8 - bits);
                let levels = unpack(&packed, bits.into(), width as usize);
                let greys = levels.map(|level| level * (u8::MAX / max_level));
                GrayImage::from_vec(width, height, greys.collect()).map(Into::into)
            }
            (ColorType::Gray(_), values) => {
                // The `image` crate has no grey type for floats, so the grey is stored as RGB.
                let pixels = to_floats(values)?.into_iter().flat_map(|grey| [grey; 3]);
                Rgb32FImage::from_vec(width, height, pixels.collect()).map(Into::into)
            }
            (ColorType::Multiband { bit_depth: 8, num_samples: 2 }, DecodingResult::U8(values)) => {
                GrayAlphaImage::from_vec(width, height, values).map(Into::into)
            }
            (
                ColorType::Multiband { bit_depth: 16, num_samples: 2 },
                DecodingResult::U16(values),
            ) => ImageBuffer::from_vec(width, height, values).map(DynamicImage::ImageLumaA16),
            (ColorType::YCbCr(8), DecodingResult::U8(values)) => {
                let pixels = values.as_chunks().0.iter().flat_map(ycbcr_to_rgb);
                RgbImage::from_vec(width, height, pixels.collect()).map(Into::into)
            }
            _ => None,
        }
    }
}

/// Converts samples of the numeric types that the `image` crate cannot hold.
fn to_floats(values: DecodingResult) -> Option<Vec<f32>> {
    Some(match values {
        DecodingResult::F32(values) => values,
        DecodingResult::F64(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::I32(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::U32(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::I16(values) => values.into_iter().map(f32::from).collect(),
        _ => return None,
    })
}

/// Returns a copy of a palette TIFF whose tag says that it is grey.
///
/// The `tiff` crate refuses to read a palette's indices, but reads the same bytes as grey levels.
fn relabel_as_grey(bytes: &[u8], header: &mut Decoder<Cursor<&[u8]>>) -> Vec<u8> {
    let is_big_endian = header.byte_order() == ByteOrder::BigEndian;
    let to_bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };

    let is_big_tiff = bytes.get(2..4) == Some(&to_bytes(BIG_TIFF_VERSION));
    let layout = if is_big_tiff { BIG_DIRECTORY } else { CLASSIC_DIRECTORY };
    let start = header.ifd_pointer().map_or(0, |pointer| pointer.0 as usize + layout.first_entry);

    let mut copy = bytes.to_vec();
    let mut entries = copy.get_mut(start..).unwrap_or_default().chunks_exact_mut(layout.entry_size);
    let tag = to_bytes(Tag::PhotometricInterpretation.to_u16());
    if let Some(entry) = entries.find(|entry| entry.starts_with(&tag)) {
        entry[layout.value_offset..][..2].copy_from_slice(&to_bytes(GREY));
    }
    copy
}

/// Unpacks samples of 1, 2, 4 or 8 bits into a byte each. Every packed row starts on a new byte.
fn unpack(packed: &[u8], bits: usize, width: usize) -> impl Iterator<Item = u8> {
    let row_bytes = (width * bits).div_ceil(8);

    packed.chunks_exact(row_bytes).flat_map(move |row| {
        (0..width).map(move |x| {
            let first_bit = x * bits;
            (row[first_bit / 8] << (first_bit % 8)) >> (8 - bits)
        })
    })
}

/// Converts a pixel with the full-range BT.601 coefficients, as JPEG does.
fn ycbcr_to_rgb(pixel: &[u8; 3]) -> [u8; 3] {
    let luma = f32::from(pixel[0]);
    let blue_chroma = f32::from(pixel[1]) - 128.0;
    let red_chroma = f32::from(pixel[2]) - 128.0;

    let red = 1.402 * red_chroma;
    let green = -0.344_136 * blue_chroma - 0.714_136 * red_chroma;
    let blue = 1.772 * blue_chroma;
    [red, green, blue].map(|shift| (luma + shift).round() as u8)
}
