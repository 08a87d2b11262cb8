//! The definitions, in f64, with explicit projections and no Gram matrix.

use ip_omp::Rule;
use ndarray::{Array1, Array2, ArrayView1};

use crate::norm;

fn project_away(vector: ArrayView1<f64>, basis: &[Array1<f64>]) -> Array1<f64> {
    let mut rest = vector.to_owned();
    for direction in basis.iter().chain(basis) {
        rest.scaled_add(-direction.dot(&rest), direction);
    }
    rest
}

/// The order of selection and the dense code.
pub fn pursue(
    rule: Rule,
    atoms: &Array2<f64>,
    signal: ArrayView1<f64>,
    steps: usize,
) -> (Vec<usize>, Array1<f64>) {
    let (mut order, mut basis) = (Vec::new(), Vec::new());
    let mut code = Array1::zeros(atoms.nrows());
    let mut residual = signal.to_owned();
    for _ in 0..steps {
        let score = |&j: &usize| {
            let atom = match rule {
                Rule::IpOmp => project_away(atoms.row(j), &basis),
                _ => atoms.row(j).to_owned(),
            };
            atom.dot(&residual).abs() / norm(&atom)
        };
        let open = (0..atoms.nrows()).filter(|j| rule == Rule::Mp || !order.contains(j));
        let best = open.max_by(|a, b| score(a).total_cmp(&score(b))).unwrap();
        let atom = atoms.row(best);
        order.push(best);
        if rule == Rule::Mp {
            code[best] += atom.dot(&residual) / atom.dot(&atom);
            residual = &signal - &code.dot(atoms);
        } else {
            let fresh = project_away(atom, &basis);
            basis.push(&fresh / norm(&fresh));
            residual = project_away(signal, &basis);
        }
    }
    let mut unexplained = signal.to_owned();
    for (direction, &j) in basis.iter().zip(&order).rev() {
        code[j] = direction.dot(&unexplained) / direction.dot(&atoms.row(j));
        unexplained.scaled_add(-code[j], &atoms.row(j));
    }
    (order, code)
}
