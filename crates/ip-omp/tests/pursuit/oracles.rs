//! Compares the pursuits with other solvers, and with a case that can be worked out on paper.

use ip_omp::{Pursuit, Rule};
use ndarray::array;

use crate::{dense, gaussian, golden, naive, norm, run};

#[test]
fn every_rule_equals_the_naive_solver_in_both_precisions() {
    for (seed, rule) in (0..).zip([Rule::IpOmp, Rule::Omp, Rule::Mp]) {
        let atoms = gaussian(seed, 150, 40, 1.5);
        let signals = gaussian(seed + 9, 20, 40, 0.5);

        let pursuit = Pursuit::new(rule, 12);
        let doubles = run(pursuit, &atoms, &signals);
        let singles =
            run(pursuit, &atoms.mapv(|value| value as f32), &signals.mapv(|value| value as f32));

        for ((signal, double), single) in signals.outer_iter().zip(doubles).zip(singles) {
            let naive::Solution { order, code } = naive::pursue(rule, &atoms, signal, 12);

            assert_eq!(double.steps().iter().map(|step| step.atom).collect::<Vec<_>>(), order);
            assert_eq!(single.code().atoms(), double.code().atoms());
            assert!(norm(&(dense(&double.code(), 150) - &code)) < 1e-11);
            assert!(norm(&(dense(&single.code(), 150) - &code)) < 1e-4);
        }
    }
}

#[test]
fn omp_equals_scikit_learn() {
    let paths = run(Pursuit::new(Rule::Omp, 6), &golden("atoms"), &golden("signals"));
    for (path, expected) in paths.iter().zip(golden("omp").outer_iter()) {
        assert!(norm(&(dense(&path.code(), 30) - expected)) < 1e-11);
    }
}

#[test]
fn ip_omp_prefers_the_atom_whose_new_part_fits_where_omp_does_not() {
    let atoms = array![[1.0, 0.0, 0.0], [0.96, -0.28, 0.0], [0.0, 0.6, 0.8]];
    let signals = array![[1.0, 0.2, 0.0]];
    let chosen = |rule| run(Pursuit::new(rule, 2), &atoms, &signals)[0].code().atoms().to_vec();

    assert_eq!(chosen(Rule::IpOmp), [0, 1]);
    assert_eq!(chosen(Rule::Omp), [0, 2]);
}
