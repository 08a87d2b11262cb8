//! Single stages, from file to file.

use std::collections::BTreeMap;
use std::path::Path;

use ip_omp::{Coder, Dictionary, Pursuit, Real};
use ndarray::{ArrayView2, Axis};

use crate::coding::note_early_stops;
use crate::store::npy::{Array, write_array, write_csr};
use crate::store::{read_lines, write_file};
use crate::{Context, Error, Rule};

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

/// Writes rows as a float32 `.npy` file, whole or not at all.
pub fn save_embeddings(rows: ArrayView2<f32>, path: &Path) -> Result<(), Error> {
    write_file(path, |file| write_array(file, rows.shape(), rows.iter().copied()))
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
    let (mut codes, mut stops) = (Vec::new(), BTreeMap::new());
    for chunk in signals.axis_chunks_iter(Axis(0), CHUNK) {
        for path in coder.code(chunk).map_err(|cause| Error::file(signals_path, cause))? {
            *stops.entry(path.stop()).or_default() += 1;
            codes.push(path.code());
        }
        stage.advance(chunk.nrows())?;
    }
    note_early_stops(&stops, context);
    write_file(out, |file| write_csr(file, &codes, atoms))
}
