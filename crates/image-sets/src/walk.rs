use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::decode::is_picture;
use crate::{Error, Picture};

/// Formats that cannot be read are listed too, so that they are reported and not passed over.
const EXTENSIONS: [&str; 20] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "heic", "heif",
    "hif", "avif", "jxl", "ppm", "pgm", "pnm", "pbm", "dcm",
];

/// Whether a file or folder of this name is one that operating systems and notebooks leave behind.
pub fn is_litter(name: &OsStr) -> bool {
    let known = ["__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "Icon\r", "$RECYCLE.BIN"];
    name.as_encoded_bytes().starts_with(b".")
        || known.iter().any(|known| name.eq_ignore_ascii_case(known))
}

pub(crate) fn has_picture_extension(file: &Path) -> bool {
    file.extension()
        .is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// One with no extension, or with a number for one.
fn is_unnamed_picture(file: &Path) -> bool {
    let mut start = Vec::new();
    file.extension().is_none_or(|ending| ending.as_encoded_bytes().iter().all(u8::is_ascii_digit))
        && File::open(file).and_then(|file| file.take(132).read_to_end(&mut start)).is_ok()
        && is_picture(&start)
}

/// The files anywhere under a folder, in sorted order and without litter.
#[derive(Default)]
pub(crate) struct Found {
    pub pictures: Vec<Picture>,
    pub others: Vec<PathBuf>,
}

impl Found {
    pub(crate) fn under(folder: &Path) -> Result<Self, Error> {
        let mut found = Self::default();
        let walk = WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|entry| !is_litter(entry.file_name())) {
            let file = match entry {
                Ok(entry) if entry.file_type().is_file() => entry.into_path(),
                Ok(_) => continue,
                Err(cause) => match cause.path().unwrap_or(folder).to_owned() {
                    // A dangling link is reported when it is read, if it is named as a picture.
                    link if link.is_symlink() && !link.exists() => link,
                    path => {
                        let looping = std::io::Error::other("its links form a loop");
                        return Err(Error::Io {
                            path,
                            cause: cause.into_io_error().unwrap_or(looping),
                        });
                    }
                },
            };
            if has_picture_extension(&file) || is_unnamed_picture(&file) {
                found.pictures.push(Picture::file(&file));
            } else {
                found.others.push(file);
            }
        }
        Ok(found)
    }
}

/// The file at `path`, or the pictures anywhere under the folder at `path`, in sorted order.
pub fn pictures_at(path: &Path) -> Result<Vec<Picture>, Error> {
    if !path.metadata().map_err(Error::io(path))?.is_dir() {
        return Ok(vec![Picture::file(path)]);
    }
    let Found { pictures, .. } = Found::under(path)?;
    if pictures.is_empty() {
        return Err(Error::layout(
            path,
            "it holds no pictures; give a folder of JPEG, PNG, WebP, TIFF, BMP, GIF or HEIC files",
        ));
    }
    Ok(pictures)
}
