//! Single stages of the pipeline, from file to file, for `explain embed` and `explain code`.

use std::path::Path;

use explain_base::files::{Array, read_lines, write_array, write_csr};
use explain_base::output::{OutputKind, check_output, write_file};
use explain_base::{Error, Progress, Result};
use explain_model::Stops;
use image_sets::Picture;
use ip_omp::{Coder, Dictionary, Pursuit, Real, Rule};
use ndarray::{Array2, ArrayView2, Axis};

use crate::context::Context;
use crate::dataset::{CachedEncoder, write_regions};

/// The number of signals that are coded between two reports of progress.
const SIGNALS_PER_REPORT: usize = 4096;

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
    write_file(path, OutputKind::Array, |file| {
        write_array(file, rows.shape(), rows.iter().copied())
    })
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

/// Codes each row of `signals` as a sparse combination of the rows of `dictionary`.
///
/// Both inputs are `.npy` files, and `out` becomes a SciPy CSR `.npz` file. `settings` are the
/// selection rule, the most entries in a code, and the residual norm at which a code ends early.
/// The arithmetic is in f64 if either input holds float64, and otherwise in f32.
pub fn code_arrays(
    dictionary: &Path,
    signals: &Path,
    settings: (Rule, usize, Option<f64>),
    out: &Path,
    context: &Context,
) -> Result<()> {
    check_output(out, OutputKind::Array, &[dictionary.into(), signals.into()])?;

    let (rule, sparsity, tolerance) = settings;
    let job = CodingJob {
        atoms: Array::open(dictionary)?,
        atoms_path: dictionary,
        signals: Array::open(signals)?,
        signals_path: signals,
        pursuit: rule.pursuit(sparsity, tolerance),
    };

    if job.atoms.is_double() || job.signals.is_double() {
        job.run::<f64>(out, context)
    } else {
        job.run::<f32>(out, context)
    }
}

/// The opened inputs of [`code_arrays`]. Their paths are kept for error messages.
struct CodingJob<'a> {
    atoms: Array,
    atoms_path: &'a Path,
    signals: Array,
    signals_path: &'a Path,
    pursuit: Pursuit,
}

impl CodingJob<'_> {
    /// Codes the signals with numbers of type `T`, and writes the codes to `out`.
    fn run<T: Real + npyz::AutoSerialize>(self, out: &Path, progress: &Progress) -> Result<()> {
        let dictionary = Dictionary::new(self.atoms.rows::<T>()?.view())
            .map_err(|cause| Error::file(self.atoms_path, cause))?;
        let atom_count = dictionary.atoms().nrows();
        let coder = Coder::new(dictionary, self.pursuit)
            .map_err(|cause| Error::Config(cause.to_string()))?;

        let signals = self.signals.rows::<T>()?;
        let stage = progress.stage("coding", signals.nrows());
        let mut codes = Vec::new();
        let mut stops = Stops::default();

        for chunk in signals.axis_chunks_iter(Axis(0), SIGNALS_PER_REPORT) {
            let paths = coder.code(chunk).map_err(|cause| Error::file(self.signals_path, cause))?;
            for path in paths {
                stops.add(path.stop());
                codes.push(path.code());
            }
            stage.advance(chunk.nrows())?;
        }
        stops.note_early_ones(progress);

        write_file(out, OutputKind::Array, |file| write_csr(file, &codes, atom_count))
    }
}
