//! Files as cameras, editors and failed downloads leave them.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{
    DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage,
};
use image_sets::{Picture, Tones, pictures_at};

fn decode(bytes: &[u8]) -> Result<RgbImage, String> {
    let file = tempfile::Builder::new().suffix(".jpg").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Picture::file(file.path()).read().unwrap().decode().map_err(|error| error.to_string())
}

fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn gradient() -> RgbImage {
    RgbImage::from_fn(16, 12, |x, y| Rgb([x as u8 * 12, y as u8 * 16, 90]))
}

#[test]
fn lossless_formats_give_the_same_pixels_whatever_the_file_is_called() {
    for format in
        [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Tiff, ImageFormat::Bmp, ImageFormat::Gif]
    {
        assert_eq!(decode(&encode(gradient(), format)).unwrap(), gradient(), "{format:?}");
    }
}

#[test]
fn transparency_lies_on_white_and_sixteen_bits_are_scaled() {
    let veiled = RgbaImage::from_fn(2, 1, |x, _| Rgba([0, 0, 0, x as u8 * 51]));
    assert_eq!(
        decode(&encode(veiled, ImageFormat::Png)).unwrap().into_raw(),
        [255, 255, 255, 204, 204, 204]
    );
    let deep = ImageBuffer::from_pixel(1, 1, Luma([100_u16 * 257]));
    assert_eq!(decode(&encode(deep, ImageFormat::Png)).unwrap().into_raw(), [100; 3]);
}

#[test]
fn one_range_is_settled_for_all_deep_pictures_and_enters_their_hash() {
    let deep = |value: u16| {
        Picture::from_bytes(
            "",
            &encode(ImageBuffer::from_pixel(1, 1, Luma([value])), ImageFormat::Png),
        )
    };
    let shallow = Picture::from_bytes("", &encode(gradient(), ImageFormat::Png));
    for (peak, white) in [
        (200, Some(255)),
        (900, Some(1023)),
        (4080, Some(4095)),
        (9000, Some(16_383)),
        (40_000, None),
    ] {
        assert_eq!(
            Tones::usual(&[deep(30), shallow.clone(), deep(peak)]).white,
            white.map(|white: u16| white.into())
        );
    }
    let twelve_bits = Tones { white: Some(4095.0), ..Tones::default() };
    let dark = deep(160).with_tones(twelve_bits);
    assert_eq!(dark.read().unwrap().decode().unwrap().into_raw(), [10; 3]);
    let hash = |picture: &Picture| picture.read().unwrap().hash();
    assert!(
        hash(&dark) != hash(&deep(160))
            && hash(&shallow) == hash(&shallow.clone().with_tones(twelve_bits))
    );
}

#[test]
fn only_a_picture_that_the_first_release_left_sideways_has_a_new_hash() {
    for (name, is_new) in [
        ("turned.jpg", false),
        ("turned.tiff", false),
        ("turned-xmp.jpg", true),
        ("turned-late.png", true),
    ] {
        let bytes =
            std::fs::read(format!("{}/tests/golden/colour/{name}", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        assert_eq!(
            Picture::from_bytes("", &bytes)
                .with_tones(Tones { is_literal: true, ..Tones::default() })
                .read()
                .unwrap()
                .hash()
                != xxhash_rust::xxh3::xxh3_128(&bytes),
            is_new,
            "{name}"
        );
    }
}

#[test]
fn exif_orientation_turns_the_picture_upright() {
    let quarter_turn = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 100);
    encoder.set_exif_metadata(quarter_turn.to_vec()).unwrap();
    encoder.encode_image(&image::imageops::rotate270(&gradient())).unwrap();
    let upright = decode(&bytes).unwrap();
    assert_eq!(upright.dimensions(), (16, 12));
    assert!(upright.iter().zip(gradient().iter()).all(|(a, b)| a.abs_diff(*b) < 6));
}

#[test]
fn unreadable_file_is_named_with_its_cause() {
    let (jpeg, png) = (encode(gradient(), ImageFormat::Jpeg), encode(gradient(), ImageFormat::Png));
    for (bytes, cause) in [
        (&jpeg[..jpeg.len() - 20], "cut short"),
        (&png[..png.len() / 2], "damaged"),
        (b"", "empty"),
        (b"<html>404</html>", "web page"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC"),
        (b"\0\0\0\x18ftypavif\0\0\0\0", "AVIF is not supported"),
    ] {
        let message = decode(bytes).unwrap_err();
        assert!(message.contains(cause) && message.contains(".jpg"), "{message}");
    }
}

#[test]
fn folder_is_read_in_sorted_order_without_its_litter() {
    let folder = tempfile::tempdir().unwrap();
    for name in
        ["b.PNG", "a/z.jpg", "._b.jpg", "Thumbs.db", "__MACOSX/b.jpg", ".ipynb_checkpoints/b.png"]
    {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("gone", folder.path().join("notes.txt")).unwrap();
    let names: Vec<_> =
        pictures_at(folder.path()).unwrap().iter().map(|p| p.name().to_owned()).collect();
    assert_eq!(
        names,
        ["a/z.jpg", "b.PNG"].map(|name| folder.path().join(name).display().to_string())
    );
}

#[test]
fn file_cut_short_is_unreadable_in_every_format() {
    let noisy = RgbImage::from_fn(64, 64, |x, y| Rgb([(x * y) as u8, (x * 37) as u8 & 0xe0, 90]));
    for name in ["jpg", "png", "webp", "tiff", "bmp", "gif"] {
        let whole = encode(noisy.clone(), ImageFormat::from_extension(name).unwrap());
        for tenths in [1, 5, 9] {
            assert!(
                decode(&whole[..whole.len() * tenths / 10]).is_err(),
                "{name} at {tenths} tenths"
            );
        }
    }
}

#[test]
fn files_that_pillow_wrote_show_what_it_was_given() {
    let golden = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    for expected in ["colour", "grey", "on-white"] {
        let read = |picture: &Picture| picture.read().unwrap().decode().unwrap();
        let right = read(&Picture::file(&golden.join(format!("{expected}.png"))));
        for picture in pictures_at(&golden.join(expected)).unwrap() {
            let found = read(&picture);
            let gap: usize =
                found.iter().zip(right.iter()).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
            assert!(
                found.dimensions() == right.dimensions() && gap < 4 * right.len(),
                "{}",
                picture.name()
            );
        }
    }
}
