use std::ffi::OsStr;
use std::path::Path;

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
    let mut pictures = Vec::new();
    let walk = WalkDir::new(path).follow_links(true).min_depth(1).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_litter(entry.file_name())) {
        let entry = entry.map_err(|cause| Error::Io {
            path: cause.path().unwrap_or(path).to_owned(),
            cause: cause.into(),
        })?;
        let extension = entry.path().extension().unwrap_or_default();
        if entry.file_type().is_file()
            && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        {
            pictures.push(Picture::file(entry.path()));
        }
    }
    if pictures.is_empty() {
        return Err(Error::layout(
            path,
            "it holds no pictures; give a folder of JPEG, PNG, WebP, TIFF, BMP or GIF files",
        ));
    }
    Ok(pictures)
}
