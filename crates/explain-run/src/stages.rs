//! Single stages, from file to file.

use std::path::Path;

use image_sets::Picture;
use ip_omp::{Coder, Dictionary, Pursuit, Real};
use ndarray::{Array2, ArrayView2, Axis};

use crate::dataset::write_regions;
use explain_base::files::{Array, read_lines, write_array, write_csr};
use explain_model::Stops;
use explain_base::output::{OutputKind, check_output, write_file};
use crate::{CachedEncoder, Context, Error, Result, Rule};

/// Signals coded between two reports of progress.
const CHUNK: usize = 4096;

/// The texts of a file, one a line. Blank lines and `# ` comments are skipped and repeats are kept,
/// so that the rows of their embeddings line up with a concept list.
pub fn read_texts(path: &Path) -> Result<Vec<String>> {
    let texts = read_lines(path)?;
    if texts.is_empty() {
        Err(Error::file(path, "it holds no text; write one text a line"))
    } else {
        Ok(texts)
    }
}

/// Writes rows as a float32 `.npy` file, whole or not at all, and over no file but an array that this program wrote.
pub fn save_embeddings(rows: ArrayView2<f32>, path: &Path) -> Result<()> {
    write_file(path, OutputKind::Array, |file| {
        write_array(file, rows.shape(), rows.iter().copied())
    })
}

/// Embeds pictures, writes their regions as a `.npy` file with a row of bytes for each, and returns
/// their embeddings. It stops at a picture that cannot be read.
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

/// Codes the rows of one `.npy` file on the rows of another, into a SciPy CSR `.npz` file.
/// It computes in f64 if either file holds float64, and otherwise in f32.
pub fn code_arrays(
    dictionary: &Path,
    signals: &Path,
    (rule, sparsity, tolerance): (Rule, usize, Option<f64>),
    out: &Path,
    context: &Context,
) -> Result<()> {
    check_output(out, OutputKind::Array, &[dictionary.into(), signals.into()])?;
    let (paths, pursuit) = ([dictionary, signals, out], rule.pursuit(sparsity, tolerance));
    let arrays = [Array::open(dictionary)?, Array::open(signals)?];
    if arrays.iter().any(Array::is_double) {
        code::<f64>(arrays, paths, pursuit, context)
    } else {
        code::<f32>(arrays, paths, pursuit, context)
    }
}

fn code<T: Real + npyz::AutoSerialize>(
    [atoms, signals]: [Array; 2],
    [atoms_path, signals_path, out]: [&Path; 3],
    pursuit: Pursuit,
    context: &Context,
) -> Result<()> {
    let dictionary = Dictionary::new(atoms.rows::<T>()?.view())
        .map_err(|cause| Error::file(atoms_path, cause))?;
    let atoms = dictionary.atoms().nrows();
    let coder =
        Coder::new(dictionary, pursuit).map_err(|cause| Error::Config(cause.to_string()))?;
    let signals = signals.rows::<T>()?;
    let stage = context.stage("coding", signals.nrows());
    let (mut codes, mut stops) = (Vec::new(), Stops::default());
    for chunk in signals.axis_chunks_iter(Axis(0), CHUNK) {
        for path in coder.code(chunk).map_err(|cause| Error::file(signals_path, cause))? {
            stops.add(path.stop());
            codes.push(path.code());
        }
        stage.advance(chunk.nrows())?;
    }
    stops.note_early_ones(context);
    write_file(out, OutputKind::Array, |file| write_csr(file, &codes, atoms))
}
