//! Turns a file's bytes into the pixels that a person would see in a picture viewer.
//!
//! An error here is a phrase for the user, which gives the cause and then the fix.

mod cmyk;
mod formats;
mod header;
mod jpeg;
mod orientation;
mod profile;
mod rare_tiff;
mod reduction;
mod size_limit;
mod tiff_tags;
mod tones;

use std::fmt::Display;
use std::io::{BufRead, Cursor, Seek};

use image::codecs::pnm::PnmDecoder;
use image::codecs::tiff::TiffDecoder;
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage,
};

pub use self::formats::is_picture;
pub(crate) use self::formats::{SIGNATURE_BYTES, is_jpeg, may_exceed_8_bits};
use self::formats::{format_of, is_avif, is_dicom, is_heic, jpeg_is_complete};
pub use self::header::FileTraits;
pub(crate) use self::reduction::Reduction;
use self::size_limit::{MAX_PIXELS, check_size};
pub(crate) use self::tones::measure_levels;
use crate::Tones;

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
const CONVERT: &str = "convert it to PNG or JPEG";

/// Returns how far a file can be reduced while it is decoded, and keep this width and height.
pub(crate) fn reduction_for(bytes: &[u8], min_size: [f32; 2]) -> Reduction {
    if !is_jpeg(bytes) {
        return None;
    }
    reduction::smallest_scale(&mut read_header(bytes)?, bytes, min_size)
}

/// Decodes a file into an upright picture in 8-bit sRGB.
pub(crate) fn decode(bytes: &[u8], tones: Tones, reduction: Reduction) -> Result<RgbImage, String> {
    if tones.is_literal {
        return tones::to_rgb8(decode_upright(bytes, reduction)?, tones);
    }

    if let Some(image) = decode_with_own_profile(bytes)? {
        return tones::to_rgb8(image, tones);
    }

    let image = match format_of(bytes) {
        Some(ImageFormat::Tiff) => tiff_tags::decode(bytes, |tiff| decode_upright(tiff, None))?,
        _ => decode_upright(bytes, reduction)?,
    };
    let mut image = tones::to_rgb8(image, tones)?;

    if let Some(profile) = read_header(bytes).and_then(|mut header| header.icc_profile().ok()?) {
        profile::convert_to_srgb(&mut image, &profile);
    }
    Ok(image)
}

/// Decodes the kinds of file whose profile cannot be applied to pixels that are RGB already.
fn decode_with_own_profile(bytes: &[u8]) -> Result<Option<DynamicImage>, String> {
    if is_heic(bytes) {
        return decode_heic(bytes, heifer::decode_srgb_rgba8).map(Some);
    }
    let Some((mut header, profile)) = cmyk_profile(bytes) else { return Ok(None) };

    // The usual decoding checks the size, and that no data is missing.
    let plain = decode_upright(bytes, None)?;
    let Some(image) = cmyk::decode(bytes, &profile) else { return Ok(Some(plain)) };

    let mut image = DynamicImage::from(image);
    image.apply_orientation(orientation::find(&mut header, bytes));
    Ok(Some(image))
}

/// Returns a JPEG's header and its profile, if that is one for CMYK.
fn cmyk_profile(bytes: &[u8]) -> Option<(impl ImageDecoder, Vec<u8>)> {
    if !is_jpeg(bytes) || !cmyk::has_four_channels(bytes) {
        return None;
    }
    let mut header = read_header(bytes)?;
    let profile = header.icc_profile().ok()??;
    Some((header, profile))
}

/// Returns whether this is a kind of file whose profile earlier releases did not apply. It needs a
/// cache key of its own, since an old cache may hold the embedding of its unconverted colours.
pub(crate) fn has_late_profile(bytes: &[u8]) -> bool {
    is_heic(bytes) || cmyk_profile(bytes).is_some()
}

/// Reads a picture's width and height from its header, before any turning.
pub(crate) fn size_of(bytes: &[u8]) -> Option<[u32; 2]> {
    Some(read_header(bytes)?.dimensions().into())
}

/// Decodes a file and turns it upright, but keeps its own channels and bit depth.
pub(crate) fn decode_upright(bytes: &[u8], reduction: Reduction) -> Result<DynamicImage, String> {
    if is_dicom(bytes) {
        return Err(
            "DICOM is not read; convert it with DCMTK, as in dcmj2pnm +on2 IN.dcm OUT.png".into()
        );
    }
    if is_heic(bytes) {
        return decode_heic(bytes, heifer::decode_rgba8);
    }

    let format = format_of(bytes).ok_or_else(|| describe_unknown_format(bytes))?;
    // The JPEG decoder would silently fill the missing part with grey.
    if format == ImageFormat::Jpeg && !jpeg_is_complete(bytes) {
        return Err("the JPEG is cut short; copy it again".into());
    }

    let mut decoder = match open_decoder(bytes, format) {
        Err(ImageError::Unsupported(_)) if format == ImageFormat::Tiff => {
            return rare_tiff::decode(bytes)
                .map_err(|cause| format!("this TIFF cannot be read ({cause}); {CONVERT}"));
        }
        other => other.map_err(describe_error)?,
    };
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;

    let orientation = orientation::find(&mut decoder, bytes);
    let checked = match format {
        ImageFormat::Jpeg => jpeg::decode_strictly(bytes, decoder.color_type(), reduction)?,
        _ => None,
    };
    let mut image = match checked {
        Some(image) => image,
        None => DynamicImage::from_decoder(decoder).map_err(describe_error)?,
    };
    image.apply_orientation(orientation);
    Ok(image)
}

/// Returns whether a file has more than 8 bits a channel, or may have. It reads only the header.
pub(crate) fn may_be_deep(mut file: impl BufRead + Seek) -> bool {
    let Ok(start) = file.fill_buf() else { return false };
    if !may_exceed_8_bits(start) {
        return false;
    }

    // `ImageReader` would compile every decoder again for each type of `file`.
    let colour = match format_of(start) {
        Some(ImageFormat::Tiff) => TiffDecoder::new(file).map(|header| header.color_type()),
        Some(ImageFormat::Pnm) => PnmDecoder::new(file).map(|header| header.color_type()),
        Some(ImageFormat::Png) => return true,
        _ => return false,
    };

    // A rare kind of TIFF has a decoder of its own, and shows its depth only when it is decoded.
    let Ok(colour) = colour else { return true };
    colour.bytes_per_pixel() > colour.channel_count()
}

/// Returns whether [`Tones::is_literal`] can change the pixels that this file decodes to.
pub(crate) fn may_differ_if_literal(bytes: &[u8]) -> bool {
    if may_exceed_8_bits(bytes) || is_heic(bytes) {
        return true;
    }

    let Some(mut header) = read_header(bytes) else { return false };
    header.color_type().has_alpha() || matches!(header.icc_profile(), Ok(Some(_)))
}

/// Returns whether the file is turned by metadata that the `image` crate overlooks, such as XMP.
///
/// Such a file needs a cache key of its own, since an old cache may hold its unturned embedding.
pub(crate) fn has_overlooked_orientation(bytes: &[u8]) -> bool {
    let Some(mut header) = read_header(bytes) else { return false };
    header.orientation().is_ok_and(|reported| reported != orientation::find(&mut header, bytes))
}

/// Opens a decoder to read the metadata, without decoding any pixels.
fn read_header(bytes: &[u8]) -> Option<impl ImageDecoder> {
    open_decoder(bytes, format_of(bytes)?).ok()
}

fn open_decoder(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder, ImageError> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_PIXELS * 4);

    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    reader.into_decoder()
}

/// Decodes a HEIC file. Its decoder applies the file's rotation and crop by itself.
fn decode_heic(
    bytes: &[u8],
    decoder: fn(&[u8], &heifer::Options) -> Result<heifer::Image<u8>, heifer::Error>,
) -> Result<DynamicImage, String> {
    let options = heifer::Options { max_threads: 1, max_pixels: MAX_PIXELS };
    let image = decoder(bytes, &options).map_err(describe_heic_error)?;
    check_size(image.width, image.height)?;

    match RgbaImage::from_vec(image.width, image.height, image.data) {
        Some(pixels) if !pixels.is_empty() => Ok(pixels.into()),
        _ => Err(describe_heic_error("it has no pixels")),
    }
}

fn describe_heic_error(cause: impl Display) -> String {
    format!("this HEIC is not supported or is damaged ({cause}); {CONVERT}")
}

fn describe_error(error: ImageError) -> String {
    match error {
        ImageError::Unsupported(cause) => format!("{cause}; {CONVERT}"),
        ImageError::Limits(_) => format!("it is past the limit of {MAX_PIXELS} pixels; resize it"),
        cause => format!("it is damaged ({}); copy it again", cause.to_string().trim()),
    }
}

/// Says what a file that no decoder accepts seems to be, such as the page of a failed download.
fn describe_unknown_format(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        "the file is empty; copy it again".into()
    } else if is_avif(bytes) {
        format!("AVIF is not supported; {CONVERT}")
    } else if bytes.trim_ascii_start().starts_with(b"<") {
        "it holds a web page or other markup; download the picture itself".into()
    } else {
        format!("its format is not known; {CONVERT}")
    }
}
