//! Decodes a CMYK JPEG through its ICC profile. Inks mix in a way that no formula gives.

use std::borrow::Cow;

use image::RgbImage;
use moxcms::{ColorProfile, DataColorSpace, Layout};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::formats::jpeg_segments;

/// A frame's header has the precision, the height and the width before its number of channels.
const CHANNELS_OFFSET: usize = 5;

pub(super) fn has_four_channels(jpeg: &[u8]) -> bool {
    let frame = jpeg_segments(jpeg).find(|segment| matches!(segment.marker, 0xc0..=0xc2));
    frame.is_some_and(|frame| frame.data.get(CHANNELS_OFFSET) == Some(&4))
}

/// Returns the picture in sRGB, unless the profile cannot be used. The caller has checked its size.
pub(super) fn decode(jpeg: &[u8], profile: &[u8]) -> Option<RgbImage> {
    let profile = ColorProfile::new_from_slice(profile).ok()?;
    if profile.color_space != DataColorSpace::Cmyk {
        return None;
    }

    let options = DecoderOptions::default()
        .jpeg_set_out_colorspace(ColorSpace::CMYK)
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(Cow::Borrowed(jpeg)), options);
    let mut inks = decoder.decode().ok()?;
    let (width, height) = decoder.dimensions()?;

    // By Adobe's convention, which every writer follows, 255 means no ink.
    for ink in &mut inks {
        *ink = !*ink;
    }

    // The library calls any four channels RGBA.
    let srgb = ColorProfile::new_srgb();
    let transform =
        profile.create_transform_8bit(Layout::Rgba, &srgb, Layout::Rgb, Default::default());
    let mut image = RgbImage::new(width as u32, height as u32);
    transform.ok()?.transform(&inks, &mut image).ok()?;
    Some(image)
}
