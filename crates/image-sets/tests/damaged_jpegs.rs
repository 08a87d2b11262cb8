//! Tests JPEGs that have lost data in their middle, and whole ones that only look odd.

use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, Rgb, RgbImage};
use image_sets::Picture;

fn decode(bytes: &[u8]) -> Result<RgbImage, String> {
    Picture::from_bytes("a.jpg", bytes).read().unwrap().decode().map_err(|error| error.to_string())
}

fn pattern() -> DynamicImage {
    RgbImage::from_fn(130, 97, |x, y| Rgb([(x * y) as u8, (x * 37) as u8 & 0xe0, y as u8])).into()
}

fn jpeg_of(image: &DynamicImage) -> Vec<u8> {
    let mut bytes = Vec::new();
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 90)).unwrap();
    bytes
}

/// Puts stray bytes after the first segment, as some cameras do.
fn with_stray_bytes(jpeg: &[u8]) -> Vec<u8> {
    let end = 4 + usize::from(u16::from_be_bytes([jpeg[4], jpeg[5]]));
    [&jpeg[..end], &[0; 9], &jpeg[end..]].concat()
}

#[test]
fn jpeg_with_a_run_of_bytes_cut_out_is_unreadable() {
    for whole in [jpeg_of(&pattern()), jpeg_of(&pattern().grayscale())] {
        for tenths in [2, 5, 8] {
            let start = whole.len() * tenths / 10;
            let damaged = [&whole[..start], &whole[start + 512..]].concat();

            let message = decode(&damaged).err().unwrap_or_default();
            assert!(message.contains("a.jpg is unreadable: the JPEG has lost data"), "{message}");
            assert!(decode(&with_stray_bytes(&damaged)).is_err());

            // Saving it anew, as the message advises, makes it readable.
            assert!(decode(&jpeg_of(&image::load_from_memory(&damaged).unwrap())).is_ok());
        }
    }
}

#[test]
fn harmless_oddities_are_not_taken_for_damage() {
    let whole = jpeg_of(&pattern());
    let (body, end_marker) = whole.split_at(whole.len() - 2);

    for (oddity, bytes) in [
        ("stray bytes in the headers", with_stray_bytes(&whole)),
        ("padding before the end", [body, &[0; 40], end_marker].concat()),
        ("fill bytes before the end", [body, &[0xff; 7], end_marker].concat()),
        ("a restart marker before the end", [body, &[0xff, 0xd0], end_marker].concat()),
        ("a trailer", [&whole[..], b"a phone's video"].concat()),
        ("a second picture", whole.repeat(2)),
    ] {
        assert!(decode(&bytes) == decode(&whole), "{oddity}");
    }
}

#[test]
fn whole_jpegs_have_the_pixels_that_the_lenient_decoder_gives() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let mut files = vec![jpeg_of(&pattern()), jpeg_of(&pattern().grayscale())];
    for name in ["colour/cmyk.jpg", "colour/progressive.jpg", "grey/plain.jpg"] {
        files.push(std::fs::read(golden.join(name)).unwrap());
    }

    for bytes in files {
        assert!(decode(&bytes).unwrap() == image::load_from_memory(&bytes).unwrap().into_rgb8());
    }
}
