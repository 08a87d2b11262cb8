//! Tests decoding a large JPEG at a reduced size, and sharing one decoding among crops.

use std::sync::LazyLock;

use image::codecs::jpeg::JpegEncoder;
use image::{ImageEncoder, Rgb, RgbImage};
use image_sets::Picture;

/// A JPEG of just over two megapixels, whose sides are not whole numbers of blocks.
static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| jpeg_of(2004, 1002));

fn jpeg_of(width: u32, height: u32) -> Vec<u8> {
    let mut pixels = Vec::new();
    for y in 0..height {
        for x in 0..width {
            pixels.extend([(x / 8) as u8, (y / 4) as u8, ((x + y) % 2 * 60) as u8]);
        }
    }

    let mut bytes = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut bytes, 90);
    encoder.write_image(&pixels, width, height, image::ExtendedColorType::Rgb8).unwrap();
    bytes
}

/// Adds an EXIF segment that turns the picture by a quarter, as a phone that is held upright does.
fn turned(jpeg: &[u8]) -> Vec<u8> {
    let exif =
        b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    [&jpeg[..2], exif, &jpeg[2..]].concat()
}

fn reduced(picture: &Picture, min_side: u32) -> RgbImage {
    picture.read().unwrap().decode_reduced(min_side).unwrap()
}

#[test]
fn picture_is_reduced_as_far_as_both_sides_of_its_crop_allow() {
    let picture = Picture::from_bytes("a.jpg", &LARGE);
    for (min_side, size) in
        [(125, (251, 126)), (126, (501, 251)), (500, (1002, 501)), (502, (2004, 1002))]
    {
        assert_eq!(reduced(&picture, min_side).dimensions(), size);
    }

    // The crop takes a quarter of the long side, or of the short one once the picture is turned.
    let strip = [0.0, 0.0, 0.25, 1.0];
    assert_eq!(reduced(&picture.cropped(strip), 120).dimensions(), (125, 251));

    let upright = Picture::from_bytes("a.jpg", &turned(&LARGE));
    assert_eq!(reduced(&upright.cropped(strip), 120).dimensions(), (125, 1002));
}

#[test]
fn reduced_pixels_are_the_means_of_the_full_ones() {
    let picture = Picture::from_bytes("a.jpg", &LARGE);
    let full = picture.read().unwrap().decode().unwrap();
    let quarter = reduced(&picture, 200);

    for (x, y) in [(0, 0), (123, 45), (499, 249)] {
        let block = (0..16).map(|index| full.get_pixel(4 * x + index % 4, 4 * y + index / 4));
        for channel in 0..3 {
            let mean = block.clone().map(|pixel| f32::from(pixel[channel])).sum::<f32>() / 16.0;
            assert!((f32::from(quarter.get_pixel(x, y)[channel]) - mean).abs() < 2.5);
        }
    }
}

#[test]
fn small_jpeg_is_never_reduced() {
    let picture = Picture::from_bytes("a.jpg", &jpeg_of(640, 480));
    assert!(reduced(&picture, 1) == picture.read().unwrap().decode().unwrap());
}

#[test]
fn lost_data_is_noticed_at_every_reduction() {
    let middle = LARGE.len() / 2;
    let damaged =
        Picture::from_bytes("a.jpg", &[&LARGE[..middle], &LARGE[middle + 512..]].concat());

    for min_side in [1, 200, 400] {
        let error = damaged.read().unwrap().decode_reduced(min_side).err().unwrap();
        assert!(error.to_string().contains("the JPEG has lost data"), "{error}");
    }
}

#[test]
fn crop_of_a_picture_that_keeps_its_pixels_does_not_decode_the_file_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    RgbImage::from_pixel(8, 8, Rgb([10, 20, 30])).save(&path).unwrap();

    let plain = Picture::file(&path);
    let keeping = Picture::keeping_pixels(std::slice::from_ref(&plain)).remove(0);
    reduced(&keeping, 4);

    // Only a decoding would notice that the file is no longer a picture.
    std::fs::write(&path, "no picture").unwrap();
    let half = [0.0, 0.0, 0.5, 1.0];
    assert_eq!(reduced(&keeping.cropped(half), 4), RgbImage::from_pixel(4, 8, Rgb([10, 20, 30])));
    assert!(plain.cropped(half).read().unwrap().decode().is_err());
}

#[test]
fn kept_pixels_never_stand_in_for_a_sharper_decoding() {
    let plain = Picture::from_bytes("a.jpg", &LARGE);
    let keeping = Picture::keeping_pixels(std::slice::from_ref(&plain)).remove(0);
    reduced(&keeping, 100);

    let corner = [0.0, 0.0, 0.3, 0.3];
    assert!(reduced(&keeping.cropped(corner), 100) == reduced(&plain.cropped(corner), 100));
}
