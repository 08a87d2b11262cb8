use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Error, Picture};

/// Formats that cannot be read are listed too, so that they are reported and not passed over.
const EXTENSIONS: [&str; 14] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "heic", "heif",
    "avif", "jxl",
];

/// What operating systems and notebooks leave in folders.
pub(crate) fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX" || name == "@eaDir"
}

/// The file at `path`, or the pictures anywhere under the folder at `path`, in sorted order.
pub fn pictures_at(path: &Path) -> Result<Vec<Picture>, Error> {
    if !path.metadata().map_err(Error::io(path))?.is_dir() {
        return Ok(vec![Picture::file(path)]);
    }
    let mut found = Vec::new();
    let walk = WalkDir::new(path).follow_links(true).min_depth(1).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_litter(entry.file_name())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => found.push(entry.into_path()),
            Ok(_) => {}
            // A dangling link is reported when it is read, if it is named as a picture.
            Err(cause) if cause.path().is_some_and(|link| link.is_symlink() && !link.exists()) => {
                found.extend(cause.path().map(Path::to_owned))
            }
            Err(cause) => {
                let path = cause.path().unwrap_or(path).to_owned();
                return Err(Error::Io {
                    path,
                    cause: cause
                        .into_io_error()
                        .unwrap_or(std::io::Error::other("its links form a loop")),
                });
            }
        }
    }
    let is_picture = |file: &&PathBuf| {
        EXTENSIONS
            .iter()
            .any(|known| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)))
    };
    let pictures: Vec<_> =
        found.iter().filter(is_picture).map(|file| Picture::file(file)).collect();
    if pictures.is_empty() {
        return Err(Error::layout(
            path,
            "it holds no pictures; give a folder of JPEG, PNG, WebP, TIFF, BMP or GIF files",
        ));
    }
    Ok(pictures)
}
