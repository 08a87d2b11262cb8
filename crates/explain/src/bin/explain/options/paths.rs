//! Resolves the paths that a user gives for inputs and outputs.

use std::path::{Path, PathBuf};

use explain::{Destination, Result};
use image_sets::Picture;

/// Returns the folder that `--out` names, or else `runs/NAME`, with a number if that is taken.
pub fn destination(out: Option<&Path>, name: &str) -> Destination {
    match out {
        Some(folder) => Destination::Named(folder.into()),
        None => Destination::Numbered(Path::new("runs").join(name)),
    }
}

/// Lists the pictures at these paths, each of which is a picture or a folder of pictures.
pub fn pictures_at(paths: &[PathBuf]) -> Result<Vec<Picture>> {
    let mut pictures = Vec::new();
    for path in paths {
        pictures.extend(image_sets::pictures_at(path)?);
    }
    Ok(pictures)
}
