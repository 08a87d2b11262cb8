//! A slow solver that follows the definitions, with explicit projections and no Gram matrix.

use ip_omp::Rule;
use ndarray::{Array1, Array2, ArrayView1};

use crate::norm;

pub struct Solution {
    /// These are the atoms in the order in which they were chosen.
    pub order: Vec<usize>,
    /// This has a coefficient for every atom of the dictionary.
    pub code: Array1<f64>,
}

/// Runs a pursuit of exactly `steps` steps.
pub fn pursue(rule: Rule, atoms: &Array2<f64>, signal: ArrayView1<f64>, steps: usize) -> Solution {
    let mut order = Vec::new();
    let mut basis = Vec::new();
    let mut code = Array1::zeros(atoms.nrows());
    let mut residual = signal.to_owned();

    for _ in 0..steps {
        let score = |index: usize| score_atom(rule, atoms.row(index), &residual, &basis);
        let allowed = (0..atoms.nrows()).filter(|index| rule == Rule::Mp || !order.contains(index));
        let best = allowed.max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap();
        order.push(best);

        let atom = atoms.row(best);
        if rule == Rule::Mp {
            code[best] += atom.dot(&residual) / atom.dot(&atom);
            residual = &signal - &code.dot(atoms);
        } else {
            let new_part = project_away(atom, &basis);
            basis.push(&new_part / norm(&new_part));
            residual = project_away(signal, &basis);
        }
    }

    // Back-substitution gives the least-squares coefficients. MP has no basis, so it skips this.
    let mut unexplained = signal.to_owned();
    for (direction, &index) in basis.iter().zip(&order).rev() {
        code[index] = direction.dot(&unexplained) / direction.dot(&atoms.row(index));
        unexplained.scaled_add(-code[index], &atoms.row(index));
    }
    Solution { order, code }
}

fn score_atom(
    rule: Rule,
    atom: ArrayView1<f64>,
    residual: &Array1<f64>,
    basis: &[Array1<f64>],
) -> f64 {
    let atom = match rule {
        Rule::IpOmp => project_away(atom, basis),
        _ => atom.to_owned(),
    };
    atom.dot(residual).abs() / norm(&atom)
}

/// Removes from a vector its components along an orthonormal basis.
fn project_away(vector: ArrayView1<f64>, basis: &[Array1<f64>]) -> Array1<f64> {
    let mut rest = vector.to_owned();

    // The second round removes the rounding error that the first one leaves.
    for direction in basis.iter().chain(basis) {
        rest.scaled_add(-direction.dot(&rest), direction);
    }
    rest
}
