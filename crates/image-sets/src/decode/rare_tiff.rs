//! The kinds of TIFF that the `image` crate leaves out: palettes, grey with alpha, YCbCr and wide greys.

use std::borrow::Cow;
use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, GrayImage, ImageBuffer, Rgb32FImage, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};

type Problem = Box<dyn std::error::Error>;

const GREY: u16 = 1;
const PALETTE: u16 = 3;

type SizeCheck = fn(u32, u32) -> Result<(), String>;

pub(super) fn decode(
    bytes: &[u8],
    most_pixels: u64,
    check: SizeCheck,
) -> Result<DynamicImage, String> {
    read(bytes, most_pixels, check).map_err(|cause| format!("this TIFF cannot be read ({cause})"))
}

fn read(bytes: &[u8], most_pixels: u64, check: SizeCheck) -> Result<DynamicImage, Problem> {
    let mut header = Decoder::new(Cursor::new(bytes))?;
    let (width, height) = header.dimensions()?;
    check(width, height)?;
    let has_palette = header.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(PALETTE);
    let palette = has_palette.then(|| header.get_tag_u16_vec(Tag::ColorMap)).transpose()?;
    let bytes =
        if has_palette { Cow::Owned(as_grey(bytes, &mut header)) } else { Cow::Borrowed(bytes) };
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 4 * most_pixels as usize;
    let mut decoder = Decoder::new(Cursor::new(&*bytes))?.with_limits(limits);
    let wide = |greys: Vec<f32>| {
        Rgb32FImage::from_vec(width, height, greys.into_iter().flat_map(|grey| [grey; 3]).collect())
            .map(Into::into)
    };

    let image: Option<DynamicImage> = match (decoder.colortype()?, decoder.read_image()?) {
        (ColorType::Gray(bits @ (1 | 2 | 4 | 8)), DecodingResult::U8(packed)) => {
            let (levels, most) =
                (unpack(&packed, bits.into(), width as usize), u8::MAX >> (8 - bits));
            match palette {
                Some(colours) => {
                    let channel = |level: u8, channel: usize| {
                        colours
                            .get(channel * colours.len() / 3 + usize::from(level))
                            .map_or(0, |value| (value >> 8) as u8)
                    };
                    RgbImage::from_vec(
                        width,
                        height,
                        levels
                            .flat_map(|level| [0, 1, 2].map(|index| channel(level, index)))
                            .collect(),
                    )
                    .map(Into::into)
                }
                None => GrayImage::from_vec(
                    width,
                    height,
                    levels.map(|level| level * (u8::MAX / most)).collect(),
                )
                .map(Into::into),
            }
        }
        _ if has_palette => None,
        (ColorType::Multiband { bit_depth: 8, num_samples: 2 }, DecodingResult::U8(values)) => {
            GrayAlphaImage::from_vec(width, height, values).map(Into::into)
        }
        (ColorType::Multiband { bit_depth: 16, num_samples: 2 }, DecodingResult::U16(values)) => {
            ImageBuffer::from_vec(width, height, values).map(DynamicImage::ImageLumaA16)
        }
        (ColorType::YCbCr(8), DecodingResult::U8(values)) => RgbImage::from_vec(
            width,
            height,
            values.as_chunks().0.iter().flat_map(from_ycbcr).collect(),
        )
        .map(Into::into),
        (ColorType::Gray(_), DecodingResult::F32(values)) => wide(values),
        (ColorType::Gray(_), DecodingResult::F64(values)) => {
            wide(values.into_iter().map(|value| value as f32).collect())
        }
        (ColorType::Gray(_), DecodingResult::I32(values)) => {
            wide(values.into_iter().map(|value| value as f32).collect())
        }
        (ColorType::Gray(_), DecodingResult::U32(values)) => {
            wide(values.into_iter().map(|value| value as f32).collect())
        }
        (ColorType::Gray(_), DecodingResult::I16(values)) => {
            wide(values.into_iter().map(f32::from).collect())
        }
        _ => None,
    };
    let mut image = image.ok_or("its channels are not grey, colour or a palette of up to 256")?;
    let turn =
        header.find_tag_unsigned(Tag::Orientation).ok().flatten().and_then(Orientation::from_exif);
    image.apply_orientation(turn.unwrap_or(Orientation::NoTransforms));
    Ok(image)
}

/// The `tiff` crate refuses a palette's indices, but reads the same bytes as greys.
fn as_grey(bytes: &[u8], header: &mut Decoder<Cursor<&[u8]>>) -> Vec<u8> {
    let order = if header.byte_order() == ByteOrder::BigEndian {
        u16::to_be_bytes
    } else {
        u16::to_le_bytes
    };
    // A BigTIFF has wider fields.
    let (first, entry, value) =
        if bytes.get(2..4) == Some(&order(43)) { (8, 20, 12) } else { (2, 12, 8) };
    let start = header.ifd_pointer().map_or(0, |pointer| pointer.0 as usize + first);
    let mut changed = bytes.to_vec();
    let mut entries = changed.get_mut(start..).unwrap_or_default().chunks_exact_mut(entry);
    if let Some(entry) =
        entries.find(|entry| entry.starts_with(&order(Tag::PhotometricInterpretation.to_u16())))
    {
        entry[value..value + 2].copy_from_slice(&order(GREY));
    }
    changed
}

/// Each row starts on a byte.
fn unpack(packed: &[u8], bits: usize, width: usize) -> impl Iterator<Item = u8> {
    packed.chunks_exact((width * bits).div_ceil(8)).flat_map(move |row| {
        (0..width).map(move |x| (row[x * bits / 8] << (x * bits % 8)) >> (8 - bits))
    })
}

fn from_ycbcr(pixel: &[u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = pixel.map(f32::from);
    let (blue, red) = (blue - 128.0, red - 128.0);
    [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue]
        .map(|shift| (luma + shift).round() as u8)
}
