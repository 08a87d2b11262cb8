//! Lists the picture files under a folder.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Error;
use crate::decode::{SIGNATURE_BYTES, is_picture};

/// Formats that cannot be decoded are listed too, so that their files are reported, not skipped.
const PICTURE_EXTENSIONS: [&str; 20] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "heic", "heif",
    "hif", "avif", "jxl", "ppm", "pgm", "pnm", "pbm", "dcm",
];

const LITTER_NAMES: [&str; 6] =
    ["__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "Icon\r", "$RECYCLE.BIN"];

/// Returns whether a file or folder is litter: hidden, or left behind by an operating system.
pub fn is_litter(name: &OsStr) -> bool {
    let is_hidden = name.as_encoded_bytes().starts_with(b".");
    is_hidden || LITTER_NAMES.iter().any(|litter| name.eq_ignore_ascii_case(litter))
}

pub(crate) fn has_picture_extension(file: &Path) -> bool {
    let Some(extension) = file.extension() else { return false };
    PICTURE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub(crate) fn is_picture_file(file: &Path) -> bool {
    has_picture_extension(file) || is_picture_without_extension(file)
}

/// Returns a file's extension in lower case, or an empty text if it has none.
pub(crate) fn extension_of(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Returns whether a file with no extension starts as a picture does. Digits after a dot, as in
/// the names of medical scans, do not count as an extension.
fn is_picture_without_extension(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    if !extension.as_encoded_bytes().iter().all(u8::is_ascii_digit) {
        return false;
    }

    read_start(file, SIGNATURE_BYTES).is_ok_and(|start| is_picture(&start))
}

/// Reads the first `length` bytes of a file, or all of a shorter one.
pub(crate) fn read_start(file: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(length);
    File::open(file)?.take(length as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// Reads exactly `length` bytes from this offset in a file.
pub(crate) fn read_at(mut file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(offset))?;

    let mut bytes = vec![0; length];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The files at any depth under a folder, in sorted order and without litter.
#[derive(Default)]
pub(crate) struct FolderContents {
    pub pictures: Vec<PathBuf>,
    pub other_files: Vec<PathBuf>,
}

impl FolderContents {
    pub(crate) fn under(folder: &Path) -> Result<Self, Error> {
        let mut contents = Self::default();
        let walk = WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_file_name();

        for entry in walk.into_iter().filter_entry(|entry| !is_litter(entry.file_name())) {
            let file = match entry {
                Ok(entry) if entry.file_type().is_file() => entry.into_path(),
                Ok(_) => continue,
                Err(cause) => dangling_link(cause, folder)?,
            };

            if is_picture_file(&file) {
                contents.pictures.push(file);
            } else {
                contents.other_files.push(file);
            }
        }
        Ok(contents)
    }
}

/// Returns the path of the dangling link that caused a walk's error, or else passes the error on.
///
/// Such a link is listed like any file, so it is reported later only if it is named as a picture.
fn dangling_link(error: walkdir::Error, folder: &Path) -> Result<PathBuf, Error> {
    let path = error.path().unwrap_or(folder).to_owned();
    if path.is_symlink() && !path.exists() {
        return Ok(path);
    }

    let cause = error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"));
    Err(Error::Io { path, cause })
}
