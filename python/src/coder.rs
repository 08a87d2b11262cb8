use explain::Rule;
use ip_omp::{Coder, Dictionary, Real};
use ndarray::Axis;
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::work::{exception, from_json};

/// Signals coded between two looks for Ctrl-C.
const CHUNK: usize = 1024;

/// The rule as JSON, the sparsity and the tolerance.
type Settings = (String, usize, Option<f64>);
/// A CSR matrix's values, their columns, and where each row starts.
type Csr<'py, T> = (Bound<'py, PyArray1<T>>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<i64>>);

#[pyfunction]
pub fn code_f32<'py>(
    atoms: PyReadonlyArray2<'py, f32>,
    signals: PyReadonlyArray2<'py, f32>,
    settings: Settings,
) -> PyResult<Csr<'py, f32>> {
    code(atoms, signals, settings)
}

#[pyfunction]
pub fn code_f64<'py>(
    atoms: PyReadonlyArray2<'py, f64>,
    signals: PyReadonlyArray2<'py, f64>,
    settings: Settings,
) -> PyResult<Csr<'py, f64>> {
    code(atoms, signals, settings)
}

fn code<'py, T: Real + Element>(
    atoms: PyReadonlyArray2<'py, T>,
    signals: PyReadonlyArray2<'py, T>,
    (rule, sparsity, tolerance): Settings,
) -> PyResult<Csr<'py, T>> {
    let (py, refuse) = (atoms.py(), |error: ip_omp::Error| exception(error.into()));
    let pursuit = from_json::<Rule>(&rule)?.pursuit(sparsity, tolerance);
    let coder =
        Coder::new(Dictionary::new(atoms.as_array()).map_err(refuse)?, pursuit).map_err(refuse)?;
    let (mut values, mut columns, mut starts) = (Vec::new(), Vec::new(), vec![0]);
    for chunk in signals.as_array().axis_chunks_iter(Axis(0), CHUNK) {
        // A copy, since Python may write to the array once the GIL is released.
        let chunk = chunk.to_owned();
        for code in
            py.detach(|| coder.code(chunk.view())).map_err(refuse)?.iter().map(ip_omp::Path::code)
        {
            values.extend_from_slice(code.coefficients());
            columns.extend(code.atoms().iter().map(|&atom| atom as i64));
            starts.push(values.len() as i64);
        }
        py.check_signals()?;
    }
    Ok((values.into_pyarray(py), columns.into_pyarray(py), starts.into_pyarray(py)))
}
