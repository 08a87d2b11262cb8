//! Checks properties that every pursuit over a whole dictionary must have.

use ip_omp::{Dictionary, Error, Pursuit, Rule, Stop};
use ndarray::{Array1, Array2, Axis, array, concatenate, s};

use crate::{dense, gaussian, norm, run};

const REFITTING: [Rule; 2] = [Rule::IpOmp, Rule::Omp];
const ALL: [Rule; 3] = [Rule::IpOmp, Rule::Omp, Rule::Mp];

/// Pairs each rule with twelve seeds.
fn cases<const N: usize>(rules: [Rule; N]) -> impl Iterator<Item = (u64, Rule)> {
    (0..12).flat_map(move |seed| rules.map(|rule| (seed, rule)))
}

#[test]
fn sparse_signal_is_recovered_exactly() {
    for (seed, rule) in cases(REFITTING) {
        let atoms = gaussian(seed, 100, 90, 0.0);
        let mut truth = Array1::zeros(100);
        for (atom, value) in [(3, 1.0), (31, -2.0), (58, 0.5), (77, 3.0)] {
            truth[atom + seed as usize] = value;
        }
        let signals = truth.dot(&atoms).insert_axis(Axis(0));

        let path = &run(Pursuit::new(rule, 9), &atoms, &signals)[0];

        assert_eq!(path.stop(), Stop::ExactFit);
        assert_eq!(path.steps().len(), 4);
        assert!(norm(&(dense(&path.code(), 100) - truth)) < 1e-12);
        assert!(path.steps().iter().all(|step| step.bits.is_finite()));
    }
}

#[test]
fn residual_falls_and_matches_its_bits_and_is_orthogonal_after_a_refit() {
    for (seed, rule) in cases(ALL) {
        let atoms = gaussian(seed, 70, 24, 1.0);
        let signals = gaussian(seed + 50, 1, 24, 0.0);
        let path = &run(Pursuit::new(rule, 20), &atoms, &signals)[0];

        let mut before = norm(&signals.row(0).to_owned());
        for (index, step) in path.steps().iter().enumerate() {
            let code = path.code_at(index + 1);
            let residual = &signals.row(0) - &dense(&code, 70).dot(&atoms);

            assert!((norm(&residual) - step.residual).abs() < 1e-10);
            assert!(step.residual < before);
            assert!((step.bits - (before / step.residual).log2()).abs() < 1e-9);
            if rule != Rule::Mp {
                for &atom in code.atoms() {
                    assert!(atoms.row(atom).dot(&residual).abs() < 1e-9);
                }
            }
            before = step.residual;
        }
    }
}

#[test]
fn path_holds_the_code_at_every_smaller_sparsity() {
    for (seed, rule) in cases(ALL) {
        let atoms = gaussian(seed, 40, 16, 1.0);
        let signals = gaussian(seed + 50, 1, 16, 0.0);
        let long = &run(Pursuit::new(rule, 10), &atoms, &signals)[0];

        for sparsity in 1..10 {
            let short = &run(Pursuit::new(rule, sparsity), &atoms, &signals)[0];
            assert_eq!(long.code_at(sparsity), short.code());
        }
    }
}

#[test]
fn rescaled_atoms_rescale_their_coefficients() {
    for (seed, rule) in cases(ALL) {
        let atoms = gaussian(seed, 40, 16, 0.5);
        let signals = gaussian(seed + 50, 1, 16, 0.0);
        let scales = Array1::from_shape_fn(40, |atom| 10_f64.powi((atom as i32 - 20) * 12));
        let rescaled = &atoms * &scales.view().insert_axis(Axis(1));

        let code = |atoms| dense(&run(Pursuit::new(rule, 6), atoms, &signals)[0].code(), 40);
        assert!(norm(&(code(&rescaled) * &scales - code(&atoms))) < 1e-10);
    }
}

#[test]
fn duplicate_atom_is_never_selected_twice() {
    for (seed, rule) in cases(REFITTING) {
        let half = gaussian(seed, 10, 32, 2.0).mapv(|value| value as f32);
        let atoms = concatenate![Axis(0), half, &half * -3.0];
        let signals = gaussian(seed + 50, 4, 32, 0.0).mapv(|value| value as f32);

        for path in run(Pursuit::new(rule, 15), &atoms, &signals) {
            let mut originals: Vec<_> = path.steps().iter().map(|step| step.atom % 10).collect();
            originals.sort_unstable();
            assert_eq!(originals, (0..10).collect::<Vec<_>>());
            assert_eq!(path.stop(), Stop::Rank);
        }
    }
}

#[test]
fn sparsity_above_the_rank_stops_at_the_rank() {
    for (seed, rule) in cases(REFITTING) {
        let rank_five = gaussian(seed, 50, 5, 0.0).dot(&gaussian(seed + 1, 5, 20, 0.0));
        let signals = gaussian(seed + 2, 1, 20, 0.0);

        let path = &run(Pursuit::new(rule, usize::MAX), &rank_five, &signals)[0];

        assert_eq!(path.steps().len(), 5);
        assert_eq!(path.stop(), Stop::Rank);
    }
}

#[test]
fn each_early_stop_is_named() {
    let atoms = array![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let signals = array![[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [2.0, 0.3, 0.1], [2.0, 1.0, 1.0]];

    for rule in ALL {
        let paths = run(Pursuit::new(rule, 2).tolerance(0.5), &atoms, &signals);
        let ends: Vec<_> = paths.iter().map(|path| (path.steps().len(), path.stop())).collect();
        assert_eq!(
            ends,
            [
                (0, Stop::ExactFit),
                (0, Stop::NoAtomHelps),
                (1, Stop::Tolerance),
                (2, Stop::Sparsity)
            ]
        );
    }
}

#[test]
fn path_does_not_depend_on_its_batch_or_on_a_stored_gram_matrix() {
    let atoms = gaussian(0, 600, 300, 1.0).mapv(|value| value as f32);
    let signals = gaussian(1, 300, 300, 0.0).mapv(|value| value as f32);

    for rule in ALL {
        let pursuit = Pursuit::new(rule, 8);
        let together = run(pursuit, &atoms, &signals);
        let without_gram = run(pursuit.gram_budget(0), &atoms, &signals);
        let last_alone = run(pursuit, &atoms, &signals.slice(s![299.., ..]).to_owned());

        assert_eq!(together, without_gram);
        assert_eq!(together[299], last_alone[0]);
    }
}

#[test]
fn bad_input_is_a_typed_error_that_names_the_row() {
    let refusal = |atoms: Array2<f64>| Dictionary::new(atoms.view()).unwrap_err();
    assert_eq!(refusal(Array2::zeros((0, 3))), Error::EmptyDictionary);
    assert_eq!(refusal(array![[1.0], [0.0]]), Error::ZeroAtom(1));
    assert_eq!(refusal(array![[f64::NAN]]), Error::NonFiniteAtom(0));

    let dictionary = Dictionary::new(array![[1.0]].view()).unwrap();
    let refusal = |pursuit: Pursuit, signals: Array2<f64>| {
        pursuit.code(&dictionary, signals.view()).unwrap_err()
    };
    let one = Pursuit::new(Rule::IpOmp, 1);
    assert_eq!(refusal(one, array![[1.0], [f64::INFINITY]]), Error::NonFiniteSignal(1));
    assert_eq!(refusal(one, array![[1.0, 2.0]]), Error::DimensionMismatch { atoms: 1, signals: 2 });
    assert_eq!(refusal(one.tolerance(-1.0), array![[1.0]]), Error::BadTolerance(-1.0));
    assert_eq!(refusal(Pursuit::new(Rule::Mp, 0), array![[1.0]]), Error::ZeroSparsity);
}
