//! Tests picture files in the states in which cameras, editors and failed downloads leave them.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::codecs::jpeg::JpegEncoder;
use image::{
    DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage,
};
use image_sets::{Picture, Tones, pictures_at};

/// Decodes the bytes from a file whose name ends in `.jpg`, whatever their format.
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

fn golden_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden")
}

/// Returns a 16-bit PNG of one grey pixel.
fn sixteen_bit(value: u16) -> Picture {
    let image = ImageBuffer::from_pixel(1, 1, Luma([value]));
    Picture::from_bytes("", &encode(image, ImageFormat::Png))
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
    let translucent = RgbaImage::from_fn(2, 1, |x, _| Rgba([0, 0, 0, x as u8 * 51]));
    assert_eq!(
        decode(&encode(translucent, ImageFormat::Png)).unwrap().into_raw(),
        [255, 255, 255, 204, 204, 204]
    );

    let deep = ImageBuffer::from_pixel(1, 1, Luma([100_u16 * 257]));
    assert_eq!(decode(&encode(deep, ImageFormat::Png)).unwrap().into_raw(), [100; 3]);
}

#[test]
fn one_range_is_settled_for_all_deep_pictures_and_enters_their_hash() {
    let eight_bit = Picture::from_bytes("", &encode(gradient(), ImageFormat::Png));
    for (peak, white) in [
        (200, Some(255.0)),
        (900, Some(1023.0)),
        (4080, Some(4095.0)),
        (9000, Some(16_383.0)),
        (40_000, None),
    ] {
        let pictures = [sixteen_bit(30), eight_bit.clone(), sixteen_bit(peak)];
        assert_eq!(Tones::usual(&pictures).white, white);
    }

    let twelve_bits = Tones { white: Some(4095.0), ..Tones::default() };
    let dark = sixteen_bit(160).with_tones(twelve_bits);
    assert_eq!(dark.read().unwrap().decode().unwrap().into_raw(), [10; 3]);

    let hash = |picture: &Picture| picture.read().unwrap().hash();
    assert_ne!(hash(&dark), hash(&sixteen_bit(160)));
    assert_eq!(hash(&eight_bit), hash(&eight_bit.clone().with_tones(twelve_bits)));
}

#[test]
fn range_of_a_large_set_does_not_depend_on_its_order() {
    // The set is too large to be decoded whole, and only one picture needs more than 10 bits.
    let mut pictures: Vec<Picture> = (500..1000).map(sixteen_bit).collect();
    pictures.push(sixteen_bit(4000));
    let tones = Tones::usual(&pictures);

    for _ in 0..4 {
        pictures.rotate_right(1);
        assert_eq!(Tones::usual(&pictures), tones);
    }
}

#[test]
fn only_a_picture_that_the_first_release_left_sideways_has_a_new_hash() {
    let literal = Tones { is_literal: true, ..Tones::default() };

    for (name, is_new) in [
        ("turned.jpg", false),
        ("turned.tiff", false),
        ("turned-xmp.jpg", true),
        ("turned-late.png", true),
    ] {
        let bytes = std::fs::read(golden_folder().join("colour").join(name)).unwrap();
        let hash = Picture::from_bytes("", &bytes).with_tones(literal).read().unwrap().hash();
        let first_release_hash = xxhash_rust::xxh3::xxh3_128(&bytes);

        assert_eq!(hash != first_release_hash, is_new, "{name}");
    }
}

#[test]
fn exif_orientation_turns_the_picture_upright() {
    // This EXIF block has one entry, which sets the orientation to a quarter turn clockwise.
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
    let jpeg = encode(gradient(), ImageFormat::Jpeg);
    let png = encode(gradient(), ImageFormat::Png);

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

    let pictures = pictures_at(folder.path()).unwrap();

    let names: Vec<&str> = pictures.iter().map(Picture::name).collect();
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
    let read = |picture: &Picture| picture.read().unwrap().decode().unwrap();

    for group in ["colour", "grey", "on-white"] {
        let expected = read(&Picture::file(&golden_folder().join(format!("{group}.png"))));

        for picture in pictures_at(&golden_folder().join(group)).unwrap() {
            let found = read(&picture);
            assert_eq!(found.dimensions(), expected.dimensions(), "{}", picture.name());

            // Lossy formats may be off by less than four levels on average.
            let differences = found.iter().zip(expected.iter()).map(|(a, b)| a.abs_diff(*b));
            let total_difference: usize = differences.map(usize::from).sum();
            assert!(total_difference < 4 * expected.len(), "{}", picture.name());
        }
    }
}
