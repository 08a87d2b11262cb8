//! Sparse coding of arrays, for `SparseCoder`.

use explain::Rule;
use ip_omp::{Coder, Dictionary, Real};
use ndarray::Axis;
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::errors::to_exception;
use crate::json::from_json;

/// How many signals are coded between two checks for Ctrl-C.
const SIGNALS_PER_CHUNK: usize = 1024;

/// How the atoms are chosen, and when the choosing stops. Python passes it as a `dict`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PursuitSettings {
    /// The name of the selection rule, as a JSON string.
    rule: String,
    /// The largest number of atoms in a code.
    sparsity: usize,
    /// A code also ends once the norm of its residual is this small.
    tolerance: Option<f64>,
}

/// The arrays of a matrix in compressed sparse row (CSR) form. Python receives them as a `dict`.
#[derive(IntoPyObject)]
pub struct SparseRows<'py, T: Element> {
    /// The non-zero values, row after row.
    values: Bound<'py, PyArray1<T>>,
    /// The column of each value.
    columns: Bound<'py, PyArray1<i64>>,
    /// Where each row starts in `values`, followed by the number of values.
    row_starts: Bound<'py, PyArray1<i64>>,
}

/// Codes each row of `signals` with the rows of `atoms`, in single precision.
#[pyfunction]
pub fn code_f32<'py>(
    atoms: PyReadonlyArray2<'py, f32>,
    signals: PyReadonlyArray2<'py, f32>,
    settings: PursuitSettings,
) -> PyResult<SparseRows<'py, f32>> {
    code(atoms, signals, &settings)
}

/// Codes each row of `signals` with the rows of `atoms`, in double precision.
#[pyfunction]
pub fn code_f64<'py>(
    atoms: PyReadonlyArray2<'py, f64>,
    signals: PyReadonlyArray2<'py, f64>,
    settings: PursuitSettings,
) -> PyResult<SparseRows<'py, f64>> {
    code(atoms, signals, &settings)
}

fn code<'py, T: Real + Element>(
    atoms: PyReadonlyArray2<'py, T>,
    signals: PyReadonlyArray2<'py, T>,
    settings: &PursuitSettings,
) -> PyResult<SparseRows<'py, T>> {
    let py = atoms.py();
    let rule: Rule = from_json(&settings.rule)?;
    let pursuit = rule.pursuit(settings.sparsity, settings.tolerance);
    let dictionary = Dictionary::new(atoms.as_array()).map_err(to_exception)?;
    let coder = Coder::new(dictionary, pursuit).map_err(to_exception)?;

    let mut values = Vec::new();
    let mut columns = Vec::new();
    let mut row_starts = vec![0];

    for chunk in signals.as_array().axis_chunks_iter(Axis(0), SIGNALS_PER_CHUNK) {
        // The chunk is copied because Python may write to the array once the GIL is released.
        let chunk = chunk.to_owned();
        let paths = py.detach(|| coder.code(chunk.view())).map_err(to_exception)?;

        for path in &paths {
            let code = path.code();
            values.extend_from_slice(code.coefficients());
            columns.extend(code.atoms().iter().map(|&atom| atom as i64));
            row_starts.push(values.len() as i64);
        }
        py.check_signals()?;
    }

    Ok(SparseRows {
        values: values.into_pyarray(py),
        columns: columns.into_pyarray(py),
        row_starts: row_starts.into_pyarray(py),
    })
}
