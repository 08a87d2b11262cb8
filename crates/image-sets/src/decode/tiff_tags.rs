//! Obeys the tags about a TIFF's bit order, pages and channels, which the `image` crate ignores.

use std::borrow::Cow;
use std::io::Cursor;

use image::DynamicImage;
use tiff::decoder::Decoder;
use tiff::tags::Tag;

/// Counting stops at this many pages, so that a huge stack is refused quickly.
const MAX_COUNTED_PAGES: usize = 1000;

// These are values of the tag `ExtraSamples`, which says what the channel after the colours is.
const PREMULTIPLIED_ALPHA: u16 = 1;
const STRAIGHT_ALPHA: u16 = 2;

/// With this value of the tag `FillOrder`, the bits of each byte of pixel data are reversed.
const REVERSED_FILL_ORDER: u16 = 2;

/// Colours are divided by at least this alpha, so that a transparent pixel stays finite.
const MIN_ALPHA: f32 = 1e-6;

type TagReader<'a> = Decoder<Cursor<&'a [u8]>>;

/// Decodes a TIFF as its tags describe it, and refuses one that has several pages.
/// `decode_upright` decodes the pixels, without regard to those tags.
pub(super) fn decode(
    bytes: &[u8],
    decode_upright: fn(&[u8]) -> Result<DynamicImage, String>,
) -> Result<DynamicImage, String> {
    let Ok(mut tags) = Decoder::new(Cursor::new(bytes)) else { return decode_upright(bytes) };

    // The first page's tags are read before counting moves the reader on to later pages.
    let extra_channels = tags.get_tag_u16_vec(Tag::ExtraSamples).unwrap_or_default();
    let bytes = restore_bit_order(bytes, &mut tags);

    let pages = count_pages(&mut tags);
    if pages > 1 {
        return Err(format!(
            "it has {pages} pages, which may be channels, slices or frames; \
             save each picture as one page, with its channels as colours"
        ));
    }

    let image = decode_upright(&bytes)?;
    interpret_extra_channel(image, extra_channels.first().copied())
}

/// Counts the leading pages that have the size of the first. A page of another size is a preview.
fn count_pages(tags: &mut TagReader) -> usize {
    let size = tags.dimensions().ok();

    let mut pages = 1;
    while pages < MAX_COUNTED_PAGES && tags.next_image().is_ok() && tags.dimensions().ok() == size {
        pages += 1;
    }
    pages
}

/// Corrects a picture whose last channel was decoded as plain alpha, if its `meaning` is another.
fn interpret_extra_channel(
    image: DynamicImage,
    meaning: Option<u16>,
) -> Result<DynamicImage, String> {
    let channels = image.color().channel_count();
    if matches!(channels, 1 | 3) {
        return Ok(image);
    }

    match meaning {
        Some(STRAIGHT_ALPHA) => Ok(image),
        Some(PREMULTIPLIED_ALPHA) => Ok(unpremultiply(&image)),
        _ if channels == 2 => Err(
            "it has two bands, and the second is not opacity; save one band, or both as colours"
                .into(),
        ),
        // The fourth channel is some other band, such as near infrared.
        _ => Ok(drop_fourth_channel(image)),
    }
}

/// Divides the colours by alpha, and keeps the picture's bit depth.
fn unpremultiply(image: &DynamicImage) -> DynamicImage {
    let mut floats = image.to_rgba32f();
    for pixel in floats.pixels_mut() {
        let alpha = pixel[3].max(MIN_ALPHA);
        for channel in 0..3 {
            pixel[channel] /= alpha;
        }
    }

    let floats = DynamicImage::from(floats);
    match image.color().bytes_per_pixel() / image.color().channel_count() {
        1 => floats.into_rgba8().into(),
        2 => floats.into_rgba16().into(),
        _ => floats,
    }
}

fn drop_fourth_channel(image: DynamicImage) -> DynamicImage {
    match image {
        DynamicImage::ImageRgba8(_) => image.into_rgb8().into(),
        DynamicImage::ImageRgba16(_) => image.into_rgb16().into(),
        _ => image.into_rgb32f().into(),
    }
}

/// Returns the file with its pixel data in the usual bit order. It is copied only if needed.
fn restore_bit_order<'a>(bytes: &'a [u8], tags: &mut TagReader) -> Cow<'a, [u8]> {
    if tags.find_tag_unsigned(Tag::FillOrder).ok().flatten() != Some(REVERSED_FILL_ORDER) {
        return bytes.into();
    }

    let starts = first_list(tags, [Tag::StripOffsets, Tag::TileOffsets]);
    let lengths = first_list(tags, [Tag::StripByteCounts, Tag::TileByteCounts]);

    // No more bytes are reversed than the file has, or overlapping strips could take for ever.
    let mut bytes_left = bytes.len();
    let mut copy = bytes.to_vec();
    for (start, length) in starts.into_iter().zip(lengths) {
        let length = bytes_left.min(length as usize);
        for byte in copy.iter_mut().skip(start as usize).take(length) {
            *byte = byte.reverse_bits();
        }
        bytes_left -= length;
    }
    copy.into()
}

/// Returns the numbers under the first of these tags that the page has.
fn first_list(tags: &mut TagReader, names: [Tag; 2]) -> Vec<u64> {
    names.into_iter().find_map(|tag| tags.get_tag_u64_vec(tag).ok()).unwrap_or_default()
}
