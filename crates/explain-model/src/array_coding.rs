//! Codes the rows of an array, from file to file, for `explain code`.

use std::path::Path;

use explain_base::files::{Array, Float, write_csr};
use explain_base::output::{OutputKind, check_output, write_file};
use explain_base::{Error, Progress, Result};
use explain_numeric::parallel;
use ip_omp::{Coder, Dictionary, Pursuit, Rule};
use ndarray::Axis;

use crate::code::Stops;

/// The number of signals that are coded between two reports of progress.
const SIGNALS_PER_REPORT: usize = 16_384;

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
    progress: &Progress,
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
        job.run::<f64>(out, progress)
    } else {
        job.run::<f32>(out, progress)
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
    fn run<T: Float>(self, out: &Path, progress: &Progress) -> Result<()> {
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
            for path in &paths {
                stops.add(path.stop());
            }
            codes.extend(parallel::map(paths, |path| path.code()));
            stage.advance(chunk.nrows())?;
        }
        stops.note_early_ones(progress);

        write_file(out, OutputKind::Array, |file| write_csr(file, &codes, atom_count))
    }
}
