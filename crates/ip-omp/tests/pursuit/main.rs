//! Tests the pursuits against independent solvers, and checks their properties on seeded problems.

mod naive;
mod oracles;
mod properties;
mod shortlists;

use ip_omp::{Dictionary, Path, Pursuit, Real, SparseCode};
use ndarray::{Array1, Array2};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

/// Draws a standard normal matrix and adds `shared` to every entry. That makes the rows correlated,
/// as the embeddings of concepts are.
fn gaussian(seed: u64, rows: usize, columns: usize, shared: f64) -> Array2<f64> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.sample::<f64, _>(StandardNormal) + shared)
}

fn run<T: Real>(pursuit: Pursuit, atoms: &Array2<T>, signals: &Array2<T>) -> Vec<Path<T>> {
    pursuit.code(&Dictionary::new(atoms.view()).unwrap(), signals.view()).unwrap()
}

/// Expands a sparse code into a vector with a coefficient for every atom.
fn dense<T: Real>(code: &SparseCode<T>, atoms: usize) -> Array1<f64> {
    let mut dense = Array1::zeros(atoms);
    for (&atom, &coefficient) in code.atoms().iter().zip(code.coefficients()) {
        dense[atom] = coefficient.into();
    }
    dense
}

fn norm(vector: &Array1<f64>) -> f64 {
    vector.dot(vector).sqrt()
}

/// Reads one of the matrices that `golden/make_golden.py` wrote.
fn golden(key: &str) -> Array2<f64> {
    let all: serde_json::Value = serde_json::from_str(include_str!("golden/golden.json")).unwrap();
    let rows: Vec<Vec<f64>> = serde_json::from_value(all[key].clone()).unwrap();
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}
