//! Tests that unusual encodings keep a picture's information, or are refused with their cause.

use std::io::Cursor;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, GrayAlphaImage, ImageEncoder, ImageFormat, RgbaImage};
use image_sets::{Picture, Tones};
use tiff::encoder::colortype::{ColorType, Gray8, Gray16, Gray32Float, GrayI16, RGBA8};
use tiff::encoder::{TiffEncoder, TiffValue};
use tiff::tags::Tag;

const LITERAL: Tones = Tones { black: 0.0, white: None, is_literal: true };

/// Returns the picture's 8-bit RGB values, or the message of its error.
fn read(bytes: &[u8], tones: Tones) -> Result<Vec<u8>, String> {
    let picture = Picture::from_bytes("", bytes).with_tones(tones);
    let image = picture.read().unwrap().decode().map_err(|error| error.to_string())?;
    Ok(image.into_raw())
}

/// Decodes a picture with the black and white that would be chosen for a dataset of it alone.
fn read_with_own_range(bytes: &[u8]) -> Vec<u8> {
    let tones = Tones::usual(&[Picture::from_bytes("", bytes)]);
    read(bytes, tones).unwrap()
}

/// Encodes a TIFF in which each page is one row of pixels, and has the extra `tag` if one is given.
fn tiff<C: ColorType>(pages: &[&[C::Inner]], tag: Option<(Tag, u16)>) -> Vec<u8>
where
    [C::Inner]: TiffValue,
{
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();

    for page in pages {
        let width = page.len() / C::BITS_PER_SAMPLE.len();
        let mut image = encoder.new_image::<C>(width as u32, 1).unwrap();
        if let Some((tag, value)) = tag {
            image.encoder().write_tag(tag, value).unwrap();
        }
        image.write_data(page).unwrap();
    }
    file.into_inner()
}

fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

#[test]
fn black_and_white_are_settled_and_a_range_that_flattens_is_refused() {
    let thermal = tiff::<Gray16>(&[&[27_000, 27_102, 27_510]], None);
    let signed = tiff::<GrayI16>(&[&[-1024, -616, 1016]], None);
    let floats = tiff::<Gray32Float>(&[&[-1.0, -0.6, 1.0]], None);
    let netpbm = b"P5 3 1 255\n\x00\x33\xff".to_vec();

    for file in [&thermal, &signed, &floats, &netpbm] {
        assert_eq!(read_with_own_range(file), [[0; 3], [51; 3], [255; 3]].concat());
    }

    assert!(read(&thermal, Tones::default()).unwrap_err().contains("from 27000 to 27510"));
    assert_eq!(read(&thermal, LITERAL).unwrap()[..3], [105; 3]);
}

#[test]
fn alpha_never_hides_the_picture() {
    let unset_alpha = png(RgbaImage::from_vec(2, 1, vec![10, 20, 30, 0, 200, 100, 0, 0]).unwrap());
    assert_eq!(read_with_own_range(&unset_alpha), [10, 20, 30, 200, 100, 0]);
    assert_eq!(read(&unset_alpha, LITERAL).unwrap(), [255; 6]);

    let white_drawing = png(GrayAlphaImage::from_vec(2, 1, vec![255, 0, 255, 255]).unwrap());
    assert_eq!(read_with_own_range(&white_drawing), [0, 0, 0, 255, 255, 255]);
}

#[test]
fn fourth_channel_of_a_tiff_is_read_as_its_tag_says() {
    let first_red = |extra_samples: u16| {
        let pixels = [100, 0, 0, 102, 0, 0, 0, 255];
        let file = tiff::<RGBA8>(&[&pixels], Some((Tag::ExtraSamples, extra_samples)));
        read_with_own_range(&file)[0]
    };

    assert_eq!(first_red(2), 193, "straight alpha");
    assert_eq!(first_red(1), 253, "premultiplied alpha");
    assert_eq!(first_red(0), 100, "another band");
}

#[test]
fn bit_order_of_a_tiff_is_obeyed() {
    let reversed = tiff::<Gray8>(&[&[1, 0xf0]], Some((Tag::FillOrder, 2)));
    assert_eq!(read_with_own_range(&reversed), [128, 128, 128, 15, 15, 15]);
}

#[test]
fn preview_page_is_ignored_but_a_stack_of_pages_is_refused() {
    let with_preview = tiff::<Gray8>(&[&[1, 99], &[50]], None);
    assert_eq!(read_with_own_range(&with_preview), [1, 1, 1, 99, 99, 99]);

    let stack = tiff::<Gray8>(&[&[1][..]; 3], None);
    assert!(read(&stack, Tones::default()).unwrap_err().contains("it has 3 pages"));
}

#[test]
fn dicom_is_refused_with_the_command_that_converts_it() {
    let dicom = [&[0; 128][..], b"DICM"].concat();
    assert!(read(&dicom, Tones::default()).unwrap_err().contains("dcmj2pnm"));
}

#[test]
fn colour_profile_is_applied_and_gives_another_cache_key_but_the_same_identity() {
    let mut file = Vec::new();
    let mut encoder = PngEncoder::new(&mut file);
    encoder.set_icc_profile(moxcms::ColorProfile::new_display_p3().encode().unwrap()).unwrap();
    encoder.write_image(&[200, 100, 50], 1, 1, image::ExtendedColorType::Rgb8).unwrap();

    // The expected colour comes from the published matrix from Display P3 to sRGB.
    let converted = read_with_own_range(&file);
    for (found, expected) in converted.iter().zip([215, 93, 31]) {
        assert!(found.abs_diff(expected) <= 2, "{converted:?}");
    }
    assert_eq!(read(&file, LITERAL).unwrap(), [200, 100, 50]);

    // The whole hash is the cache's key, and its lower half identifies the file.
    let hash = |tones| Picture::from_bytes("", &file).with_tones(tones).read().unwrap().hash();
    assert_ne!(hash(Tones::default()), hash(LITERAL));
    assert_eq!(hash(Tones::default()) as u64, hash(LITERAL) as u64);
}
