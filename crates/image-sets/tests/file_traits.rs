//! Tests what is read from a file's header, on files that Pillow wrote.

use std::path::Path;

use image_sets::{FileTraits, Picture};

fn traits_of(name: &str) -> FileTraits {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/headers").join(name);
    let picture = Picture::file(&path);
    let content = picture.read().unwrap();
    content.file_traits(&content.decode().unwrap())
}

#[test]
fn jpeg_quality_is_the_one_that_the_file_was_saved_with() {
    for quality in [10, 50, 75, 93, 100] {
        assert_eq!(traits_of(&format!("quality-{quality}.jpg")).jpeg_quality, Some(quality));
    }
}

#[test]
fn camera_date_and_upright_size_come_from_the_exif_data() {
    for name in ["camera.jpg", "camera.png", "camera.webp"] {
        let traits = traits_of(name);
        assert_eq!(traits.camera.as_deref(), Some("Maker Model 5"), "{name}");
        assert_eq!(traits.date, Some([2020, 3, 9]), "{name}");
        assert_eq!(traits.size, [8, 12], "{name}");
    }

    let bare = traits_of("quality-75.jpg");
    assert_eq!((bare.camera, bare.date, bare.size), (None, None, [12, 8]));
}

#[test]
fn format_and_colour_mode_are_the_files_own() {
    for (name, format, mode) in [
        ("camera.jpg", "JPEG", "8-bit RGB"),
        ("camera.webp", "WEBP", "8-bit RGB"),
        ("L.png", "PNG", "8-bit grey"),
        ("RGBA.png", "PNG", "8-bit RGBA"),
        ("I16.png", "PNG", "16-bit grey"),
    ] {
        let traits = traits_of(name);
        assert_eq!([traits.format, traits.colour_mode], [format, mode]);
    }
}
