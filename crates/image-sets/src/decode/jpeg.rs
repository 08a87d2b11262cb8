//! Decodes a JPEG so that data which is missing from its middle is noticed.
//!
//! The `image` crate runs the same decoder in its lenient mode, which fills in what is missing. A
//! JPEG has no checksum, so damage shows only if what is left cannot be a whole picture.

use std::borrow::Cow;

use image::{ColorType, DynamicImage, GrayImage, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::reduction::Reduction;

/// The decoder's messages for compressed data that is broken. It has no error types for these.
const SIGNS_OF_LOSS: [&str; 6] = [
    "Premature marker",
    "Bad Huffman Code",
    "AC coefficient run past",
    "Unknown marker in bit stream",
    "Marker found where not expected",
    "Inconsistent progression",
];

/// Decodes a JPEG to this `colour` type, and fails if it has lost data.
///
/// It returns `None` if the file departs from the standard in any other way. Cameras write many
/// such files, which the lenient mode reads rightly.
pub(super) fn decode_strictly(
    bytes: &[u8],
    colour: ColorType,
    reduction: Reduction,
) -> Result<Option<DynamicImage>, String> {
    match decode_pixels(bytes, colour, reduction) {
        Ok(image) => Ok(image),
        Err(error) if is_loss(&error) => Err(
            "the JPEG has lost data in its middle; copy it again, or save it anew from a picture \
             editor if it looks whole"
                .into(),
        ),
        Err(_) => Ok(None),
    }
}

fn is_loss(error: &DecodeErrors) -> bool {
    let message = error.to_string();
    matches!(error, DecodeErrors::ExhaustedData)
        || SIGNS_OF_LOSS.iter().any(|sign| message.contains(sign))
}

fn decode_pixels(
    bytes: &[u8],
    colour: ColorType,
    reduction: Reduction,
) -> Result<Option<DynamicImage>, DecodeErrors> {
    let colour_space = match colour {
        ColorType::L8 => ColorSpace::Luma,
        ColorType::Rgb8 => ColorSpace::RGB,
        _ => return Ok(None),
    };
    // The caller has checked the picture's size.
    let options = DecoderOptions::default()
        .jpeg_set_out_colorspace(colour_space)
        .jpeg_set_scale(reduction)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);

    // With a plain slice as its source, the decoder would reuse the loops that `image` has compiled
    // for that type, which are barely optimised and take a third longer.
    let source = ZCursor::new(Cow::Borrowed(bytes));

    // The headers are read leniently, so that an oddity in them does not end the check.
    let mut decoder = JpegDecoder::new_with_options(source, options.set_strict_mode(false));
    decoder.decode_headers()?;
    decoder.set_options(decoder.options().set_strict_mode(true));
    let pixels = decoder.decode()?;

    let size = match reduction {
        Some(scale) => decoder.scaled_dimensions(scale),
        None => decoder.dimensions(),
    };
    let Some((width, height)) = size else { return Ok(None) };
    let width = width as u32;
    let height = height as u32;

    Ok(match colour {
        ColorType::L8 => GrayImage::from_vec(width, height, pixels).map(DynamicImage::from),
        _ => RgbImage::from_vec(width, height, pixels).map(DynamicImage::from),
    })
}
