//! `explain code`, which computes the sparse codes of an array's rows.

use std::path::PathBuf;

use clap::Args;
use explain::{Context, Rule};

use crate::failure::Failure;
use crate::options::heading::{INPUT, OUTPUT};

const CODING: &str = "Sparse coding";

/// The arguments of `explain code`.
#[derive(Args)]
pub struct CodeArguments {
    /// A NumPy array with an atom in each row
    #[arg(long, value_name = "D.npy", help_heading = INPUT)]
    dictionary: PathBuf,

    /// A NumPy array with a signal to approximate in each row
    #[arg(long, value_name = "X.npy", help_heading = INPUT)]
    signals: PathBuf,

    /// The largest number of atoms in a code
    #[arg(long, value_name = "K", help_heading = CODING)]
    sparsity: usize,

    /// The rule that chooses a code's next atom
    #[arg(long, default_value = "ip-omp", help_heading = CODING)]
    rule: Rule,

    /// End a code early, once the norm of its residual is this small
    #[arg(long, value_name = "T", allow_negative_numbers = true, help_heading = CODING)]
    tolerance: Option<f64>,

    /// The matrix of codes to write, which scipy.sparse.load_npz reads
    #[arg(long, value_name = "C.npz", help_heading = OUTPUT)]
    out: PathBuf,
}

/// Codes each signal, and writes the codes as a sparse matrix.
pub fn code(arguments: &CodeArguments, context: &Context) -> Result<(), Failure> {
    let CodeArguments { dictionary, signals, out, .. } = arguments;
    let settings = (arguments.rule, arguments.sparsity, arguments.tolerance);

    Ok(explain::code_arrays(dictionary, signals, settings, out, context)?)
}
