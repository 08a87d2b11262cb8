//! Times this crate's solver for the comparison that `scripts/bench.py solver` runs.
//!
//! Run it as `solver_timer ATOMS SIGNALS DIMENSIONS`, where the first two are files of raw `f32`.
//! For each sparsity on standard input, it codes all the signals afresh and prints the seconds.

use std::error::Error;
use std::time::Instant;

use ip_omp::{Dictionary, Path, Pursuit, Rule};
use ndarray::Array2;
use rayon::prelude::*;

/// Reads a file of little-endian `f32` as a matrix with this many columns.
fn read_matrix(path: &str, columns: usize) -> Result<Array2<f32>, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    let values: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();

    let rows = values.len() / columns;
    Ok(Array2::from_shape_vec((rows, columns), values)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [atoms_path, signals_path, dimensions] = arguments.as_slice() else {
        return Err("expected ATOMS SIGNALS DIMENSIONS".into());
    };

    let dimensions = dimensions.parse()?;
    let atoms = read_matrix(atoms_path, dimensions)?;
    let signals = read_matrix(signals_path, dimensions)?;

    for sparsity in std::io::stdin().lines() {
        let pursuit = Pursuit::new(Rule::IpOmp, sparsity?.parse()?);

        // The time includes preparing the dictionary and solving for the coefficients.
        let start = Instant::now();
        let dictionary = Dictionary::new(atoms.view())?;
        let paths = pursuit.code(&dictionary, signals.view())?;
        std::hint::black_box(paths.par_iter().map(Path::code).collect::<Vec<_>>());

        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
