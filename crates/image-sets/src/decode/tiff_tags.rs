//! What a TIFF says of its bits, pages and channels, which its decoder passes over.

use std::borrow::Cow;
use std::io::Cursor;

use image::DynamicImage;
use tiff::decoder::Decoder;
use tiff::tags::Tag;

const MOST_PAGES: usize = 1000;
/// Values of `ExtraSamples`.
const PREMULTIPLIED: u16 = 1;
const OPACITY: u16 = 2;

/// Decodes with `plain`, and mends what that gets wrong.
pub(super) fn decode(
    bytes: &[u8],
    plain: impl FnOnce(&[u8]) -> Result<DynamicImage, String>,
) -> Result<DynamicImage, String> {
    let Ok(mut tags) = Decoder::new(Cursor::new(bytes)) else { return plain(bytes) };
    let extra = tags.get_tag_u16_vec(Tag::ExtraSamples).ok().and_then(|all| all.first().copied());
    let (bytes, size, mut pages) =
        (in_usual_bit_order(bytes, &mut tags), tags.dimensions().ok(), 1);
    // Smaller pages are previews.
    while pages < MOST_PAGES && tags.next_image().is_ok() && tags.dimensions().ok() == size {
        pages += 1;
    }
    if pages > 1 {
        return Err(format!(
            "it has {pages} pages, which may be channels, slices or frames; save each picture as one page, with its channels as colours"
        ));
    }
    let image = plain(&bytes)?;
    match (image.color().channel_count(), extra) {
        (1 | 3, _) | (_, Some(OPACITY)) => Ok(image),
        (_, Some(PREMULTIPLIED)) => {
            let (is_deep, mut values) = (
                image.color().bytes_per_pixel() > image.color().channel_count(),
                image.to_rgba32f(),
            );
            values
                .pixels_mut()
                .for_each(|pixel| (0..3).for_each(|at| pixel[at] /= pixel[3].max(1e-6)));
            let values = DynamicImage::from(values);
            Ok(if !is_deep {
                values.into_rgba8().into()
            } else if image.as_rgba32f().is_some() {
                values
            } else {
                values.into_rgba16().into()
            })
        }
        (2, _) => Err(
            "it has two bands, and the second is not opacity; save one band, or both as colours"
                .into(),
        ),
        _ => Ok(match image {
            DynamicImage::ImageRgba8(_) => image.into_rgb8().into(),
            DynamicImage::ImageRgba16(_) => image.into_rgb16().into(),
            _ => image.into_rgb32f().into(),
        }),
    }
}

/// With `FillOrder = 2`, each byte of the data is stored backwards.
fn in_usual_bit_order<'a>(bytes: &'a [u8], tags: &mut Decoder<Cursor<&[u8]>>) -> Cow<'a, [u8]> {
    if tags.find_tag_unsigned(Tag::FillOrder).ok().flatten() != Some(2_u16) {
        return bytes.into();
    }
    let mut list = |names: [Tag; 2]| {
        names.into_iter().find_map(|tag| tags.get_tag_u64_vec(tag).ok()).unwrap_or_default()
    };
    let (starts, lengths) = (
        list([Tag::StripOffsets, Tag::TileOffsets]),
        list([Tag::StripByteCounts, Tag::TileByteCounts]),
    );
    // Strips that overlap could make the work endless.
    let (mut changed, mut left) = (bytes.to_vec(), bytes.len());
    for (start, length) in starts.into_iter().zip(lengths) {
        let length = left.min(length as usize);
        changed
            .iter_mut()
            .skip(start as usize)
            .take(length)
            .for_each(|byte| *byte = byte.reverse_bits());
        left -= length;
    }
    changed.into()
}
