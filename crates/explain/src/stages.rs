//! Single stages, from file to file.

use std::path::Path;

use image_sets::Picture;
use ip_omp::{Coder, Dictionary, Pursuit, Real};
use ndarray::{Array2, ArrayView2, Axis};

use crate::files::npy::{Array, write_array, write_csr};
use crate::files::text::read_lines;
use crate::gather::{embed_all, write_regions};
use crate::model::Stops;
use crate::output::{Kind, ProtectedInputs, write_file};
use crate::{CachedEncoder, Context, Error, Rule};

/// Signals coded between two reports of progress.
const CHUNK: usize = 4096;

/// The texts of a file, one a line. Blank lines and `# ` comments are skipped and repeats are kept,
/// so that the rows of their embeddings line up with a concept list.
pub fn read_texts(path: &Path) -> Result<Vec<String>, Error> {
    let texts = read_lines(path)?;
    if texts.is_empty() {
        Err(Error::file(path, "it holds no text; write one text a line"))
    } else {
        Ok(texts)
    }
}

/// Writes rows as a float32 `.npy` file, whole or not at all, and over no file but another array.
pub fn save_embeddings(rows: ArrayView2<f32>, path: &Path) -> Result<(), Error> {
    write_file(path, Kind::Array, |file| write_array(file, rows.shape(), rows.iter().copied()))
}

/// Embeds pictures, writes their regions as a `.npy` file with a row of bytes for each, and returns
/// their embeddings. It stops at a picture that cannot be read.
pub fn save_regions(
    encoder: &CachedEncoder,
    pictures: &[Picture],
    path: &Path,
) -> Result<Array2<f32>, Error> {
    let (rows, regions) = embed_all(encoder, pictures, true)?;
    let write = |file: &mut dyn std::io::Write| {
        regions.iter().try_for_each(|own| write_regions(file, &**own, pictures.len()))
    };
    write_file(path, Kind::Array, write).map(|()| rows)
}

/// Codes the rows of one `.npy` file on the rows of another, into a SciPy CSR `.npz` file.
/// It computes in f64 if either file holds float64, and otherwise in f32.
pub fn code_arrays(
    dictionary: &Path,
    signals: &Path,
    (rule, sparsity, tolerance): (Rule, usize, Option<f64>),
    out: &Path,
    context: &Context,
) -> Result<(), Error> {
    ProtectedInputs::new([dictionary, signals]).check(&[(out.into(), Kind::SparseArray)])?;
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
) -> Result<(), Error> {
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
    write_file(out, Kind::SparseArray, |file| write_csr(file, &codes, atoms))
}
