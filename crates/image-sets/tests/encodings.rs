//! Deep and odd encodings keep the picture's information, or are refused with their cause.

use std::io::Cursor;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, GrayAlphaImage, ImageEncoder, ImageFormat, RgbaImage};
use image_sets::{Picture, Tones};
use tiff::encoder::colortype::{ColorType, Gray8, Gray16, Gray32Float, GrayI16, RGBA8};
use tiff::encoder::{TiffEncoder, TiffValue};
use tiff::tags::Tag;

const LITERAL: Tones = Tones { black: 0.0, white: None, is_literal: true };

fn read(bytes: &[u8], tones: Tones) -> Result<Vec<u8>, String> {
    let picture = Picture::from_bytes("", bytes).with_tones(tones);
    picture
        .read()
        .unwrap()
        .decode()
        .map(|image| image.into_raw())
        .map_err(|error| error.to_string())
}

fn settled(bytes: &[u8]) -> Vec<u8> {
    read(bytes, Tones::usual(&[Picture::from_bytes("", bytes)])).unwrap()
}

/// Each page is a row of pixels.
fn tiff<C: ColorType>(pages: &[&[C::Inner]], tag: Option<(Tag, u16)>) -> Vec<u8>
where
    [C::Inner]: TiffValue,
{
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for page in pages {
        let mut image =
            encoder.new_image::<C>((page.len() / C::BITS_PER_SAMPLE.len()) as u32, 1).unwrap();
        tag.iter().for_each(|(tag, value)| image.encoder().write_tag(*tag, *value).unwrap());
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
    for file in [
        &thermal,
        &signed,
        &tiff::<Gray32Float>(&[&[-1.0, -0.6, 1.0]], None),
        &b"P5 3 1 255\n\x00\x33\xff".to_vec(),
    ] {
        assert_eq!(settled(file), [[0; 3], [51; 3], [255; 3]].concat());
    }
    assert!(read(&thermal, Tones::default()).unwrap_err().contains("from 27000 to 27510"));
    assert_eq!(read(&thermal, LITERAL).unwrap()[..3], [105; 3]);
}

#[test]
fn alpha_never_hides_the_picture() {
    let unset = png(RgbaImage::from_vec(2, 1, vec![10, 20, 30, 0, 200, 100, 0, 0]).unwrap());
    assert_eq!(
        (settled(&unset), read(&unset, LITERAL).unwrap()),
        (vec![10, 20, 30, 200, 100, 0], vec![255; 6])
    );
    assert_eq!(
        settled(&png(GrayAlphaImage::from_vec(2, 1, vec![255, 0, 255, 255]).unwrap())),
        [0, 0, 0, 255, 255, 255]
    );
    let four = |extra: Option<u16>| {
        settled(&tiff::<RGBA8>(
            &[&[100, 0, 0, 102, 0, 0, 0, 255]],
            extra.map(|kind| (Tag::ExtraSamples, kind)),
        ))
    };
    assert_eq!(
        [four(Some(2)), four(Some(1)), four(Some(0))].map(|pixels| pixels[0]),
        [193, 253, 100]
    );
}

#[test]
fn bit_order_is_obeyed_and_pages_bands_and_dicom_are_refused_by_name() {
    assert_eq!(
        settled(&tiff::<Gray8>(&[&[1, 0xf0]], Some((Tag::FillOrder, 2)))),
        [128, 128, 128, 15, 15, 15]
    );
    assert_eq!(settled(&tiff::<Gray8>(&[&[1, 99], &[50]], None)), [1, 1, 1, 99, 99, 99]);
    let dicom = [&[0; 128][..], b"DICM"].concat();
    for (file, cause) in
        [(tiff::<Gray8>(&[&[1][..]; 3], None), "it has 3 pages"), (dicom, "dcmj2pnm")]
    {
        assert!(read(&file, Tones::default()).unwrap_err().contains(cause));
    }
}

#[test]
fn colour_profile_is_applied_and_gives_another_cache_key_but_the_same_identity() {
    let mut file = Vec::new();
    let mut encoder = PngEncoder::new(&mut file);
    encoder.set_icc_profile(moxcms::ColorProfile::new_display_p3().encode().unwrap()).unwrap();
    encoder.write_image(&[200, 100, 50], 1, 1, image::ExtendedColorType::Rgb8).unwrap();
    // By the published matrix from Display P3 to sRGB.
    assert!(
        settled(&file)
            .iter()
            .zip([215, 93, 31])
            .all(|(found, expected)| found.abs_diff(expected) <= 2),
        "{:?}",
        settled(&file)
    );
    assert_eq!(read(&file, LITERAL).unwrap(), [200, 100, 50]);
    let [new, old] = [Tones::default(), LITERAL]
        .map(|tones| Picture::from_bytes("", &file).with_tones(tones).read().unwrap().hash());
    assert!(new != old && new as u64 == old as u64);
}
