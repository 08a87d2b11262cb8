//! Tests pursuits that may use only a shortlist of atoms, with or without a limit on the sign.

use ip_omp::{Coder, Dictionary, Error, Pursuit, Rule, Selection, Sign, Stop};
use ndarray::{Array2, Axis, s};

use crate::{dense, gaussian, golden, norm, run};

/// Codes every signal with the same shortlist.
fn among(
    pursuit: Pursuit,
    sign: Sign,
    atoms: &Array2<f64>,
    signals: &Array2<f64>,
    list: &[usize],
) -> Result<Vec<Selection<f64>>, Error> {
    let coder = Coder::new(Dictionary::new(atoms.view()).unwrap(), pursuit).unwrap();
    coder.code_among(signals.view(), sign, |block| vec![list.to_vec(); block.nrows()])
}

#[test]
fn positive_pursuit_that_runs_out_equals_scipys_nnls() {
    let atoms = golden("atoms");
    let signals = golden("signals");
    let all: Vec<usize> = (0..30).collect();

    for rule in [Rule::IpOmp, Rule::Omp] {
        let selections = among(Pursuit::new(rule, 30), Sign::Positive, &atoms, &signals, &all);

        for (selection, expected) in selections.unwrap().iter().zip(golden("nnls").outer_iter()) {
            assert_eq!(selection.stop, Stop::NoAtomHelps);
            assert!(norm(&(dense(&selection.code, 30) - expected)) < 1e-9);
        }
    }
}

#[test]
fn positive_code_is_optimal_on_its_atoms_and_reports_its_residual() {
    let atoms = gaussian(0, 60, 10, 1.0);
    let signals = gaussian(1, 200, 10, 0.7);
    let list: Vec<usize> = (20..60).collect();
    let selections =
        among(Pursuit::new(Rule::IpOmp, 6), Sign::Positive, &atoms, &signals, &list).unwrap();

    for (selection, signal) in selections.iter().zip(signals.outer_iter()) {
        let Selection { code, steps, stop, .. } = selection;
        let residual = &signal - &dense(code, 60).dot(&atoms);

        assert!(code.coefficients().iter().all(|&coefficient| coefficient > 0.0));
        for &atom in code.atoms() {
            assert!(atom >= 20);
            assert!(atoms.row(atom).dot(&residual).abs() < 1e-9);
        }
        assert!(steps.last().is_none_or(|step| (step.residual - norm(&residual)).abs() < 1e-9));
        assert_eq!(*stop == Stop::Sparsity, code.atoms().len() == 6);
    }
}

#[test]
fn signed_pursuit_on_a_shortlist_equals_the_plain_one_on_those_atoms() {
    let atoms = gaussian(0, 40, 50, 1.0);
    let signals = gaussian(1, 10, 50, 0.0);
    let list: Vec<usize> = (0..25).collect();

    for rule in [Rule::IpOmp, Rule::Omp, Rule::Mp] {
        let pursuit = Pursuit::new(rule, 8).tolerance(6.0);
        let selections = among(pursuit, Sign::Any, &atoms, &signals, &list).unwrap();
        let without_gram = among(pursuit.gram_budget(0), Sign::Any, &atoms, &signals, &list);
        assert_eq!(selections, without_gram.unwrap());

        let paths = run(pursuit, &atoms.select(Axis(0), &list), &signals);
        for (selection, path) in selections.iter().zip(paths) {
            assert_eq!(selection.code.atoms(), path.code().atoms());
            assert_eq!(selection.stop, path.stop());
            assert!(norm(&(dense(&selection.code, 40) - dense(&path.code(), 40))) < 1e-10);
        }
    }
}

#[test]
fn shortlist_may_be_empty_or_repeat_but_not_leave_the_dictionary() {
    let atoms = gaussian(0, 3, 8, 0.0);
    let signal = &atoms.slice(s![..1, ..]) + &atoms.row(1);
    let code = |list| among(Pursuit::new(Rule::IpOmp, 3), Sign::Positive, &atoms, &signal, list);

    assert!(code(&[]).unwrap()[0].code.atoms().is_empty());
    assert_eq!(code(&[1, 1]).unwrap()[0].code.atoms(), [1]);
    assert_eq!(code(&[3]), Err(Error::BadShortlist));
}

#[test]
fn long_shortlists_give_the_same_codes_without_a_gram_matrix() {
    let atoms = gaussian(0, 500, 12, 1.0);
    let mut signals = gaussian(1, 150, 12, 0.7);
    signals.row_mut(3).fill(0.0);
    let list: Vec<usize> = (100..500).rev().collect();

    for sign in [Sign::Positive, Sign::Any] {
        let pursuit = Pursuit::new(Rule::IpOmp, 8);
        assert_eq!(
            among(pursuit, sign, &atoms, &signals, &list).unwrap(),
            among(pursuit.gram_budget(0), sign, &atoms, &signals, &list).unwrap()
        );
    }
}
