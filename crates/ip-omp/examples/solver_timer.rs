//! Our side of `scripts/bench.py solver`: `solver_timer ATOMS SIGNALS DIMENSIONS`, on raw f32 files.
//! For each sparsity on standard input, codes all signals from scratch and prints the seconds.

use std::error::Error;
use std::time::Instant;

use ip_omp::{Dictionary, Path, Pursuit, Rule};
use ndarray::Array2;
use rayon::prelude::*;

fn read(path: &str, dimensions: usize) -> Result<Array2<f32>, Box<dyn Error>> {
    let values: Vec<f32> =
        std::fs::read(path)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    Ok(Array2::from_shape_vec((values.len() / dimensions, dimensions), values)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [atoms, signals, dimensions] = arguments.as_slice() else {
        return Err("expected ATOMS SIGNALS DIMENSIONS".into());
    };
    let (atoms, signals) = (read(atoms, dimensions.parse()?)?, read(signals, dimensions.parse()?)?);
    for sparsity in std::io::stdin().lines() {
        let (pursuit, start) = (Pursuit::new(Rule::IpOmp, sparsity?.parse()?), Instant::now());
        let paths = pursuit.code(&Dictionary::new(atoms.view())?, signals.view())?;
        std::hint::black_box(paths.par_iter().map(Path::code).collect::<Vec<_>>());
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
