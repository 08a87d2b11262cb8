//! The first stage of the pipeline, from file to file, for `explain embed`.

use std::path::Path;

use explain_base::files::{read_lines, write_rows};
use explain_base::output::{OutputKind, write_file};
use explain_base::{Error, Result};
use image_sets::Picture;
use ndarray::{Array2, ArrayView2};

use crate::dataset::{CachedEncoder, write_regions};

/// Reads a file with one text on each line.
///
/// Blank lines and comments that start with `# ` are skipped, as in a concept list. Repeated texts
/// are kept, so that the rows of the texts' embeddings line up with such a list.
pub fn read_texts(path: &Path) -> Result<Vec<String>> {
    let texts = read_lines(path)?;
    if texts.is_empty() {
        return Err(Error::file(path, "it holds no text; write one text a line"));
    }
    Ok(texts)
}

/// Writes embeddings as a float32 `.npy` file.
///
/// The file is written whole or not at all. It may only replace an array that this program wrote.
pub fn save_embeddings(rows: ArrayView2<f32>, path: &Path) -> Result<()> {
    write_file(path, OutputKind::Array, |file| write_rows(file, rows))
}

/// Embeds pictures, writes their regions to `path`, and returns their embeddings.
///
/// The regions are a `.npy` file with a row of bytes for each picture. The first picture that
/// cannot be read is an error.
pub fn save_regions(
    encoder: &CachedEncoder,
    pictures: &[Picture],
    path: &Path,
) -> Result<Array2<f32>> {
    let signals = encoder.signals(pictures, true)?;
    let regions = signals.regions()?;
    write_file(path, OutputKind::Array, |file| write_regions(file, regions, pictures.len()))?;

    Ok(signals.embeddings.into_owned())
}
