//! Lists pictures that have no labels, such as those to predict.

use std::path::Path;

use crate::walk::FolderContents;
use crate::{Error, Picture};

/// Returns the file at `path`, or the pictures at any depth under that folder, in sorted order.
pub fn pictures_at(path: &Path) -> Result<Vec<Picture>, Error> {
    if !path.metadata().map_err(Error::io(path))?.is_dir() {
        return Ok(vec![Picture::file(path)]);
    }

    let pictures = FolderContents::under(path)?.pictures;
    if pictures.is_empty() {
        let problem =
            "it holds no pictures; give a folder of JPEG, PNG, WebP, TIFF, BMP, GIF or HEIC files";
        return Err(Error::layout(path, problem));
    }
    Ok(pictures.iter().map(|file| Picture::file(file)).collect())
}
