use std::sync::LazyLock;

use ndarray::{Array2, Axis, array};
use rand::Rng;

use super::validation::{REFIT_IMAGES, TOLERANCE, solve};
use super::*;
use crate::Progress;
use crate::code::Entry;
use crate::{ClassifierSettings, Code, Solver};
use explain_numeric::{random_atoms, rng};

impl Code {
    pub fn of(entries: &[(usize, f32)]) -> Self {
        let entry = |&(atom, coefficient)| Entry { atom, coefficient, bits: 0.0, location: None };
        let entries = entries.iter().map(entry).collect();
        Self { entries, unexplained: None, label: None, stop: ip_omp::Stop::Sparsity }
    }
}

static CONTEXT: LazyLock<Progress> = LazyLock::new(Progress::default);

static ALONE: LazyLock<Vec<usize>> = LazyLock::new(|| (0..2 * REFIT_IMAGES).collect());

fn problem<'a>(codes: &'a [Code], atoms: usize, classes: usize) -> Problem<'a> {
    let examples = codes.iter().zip((0..classes).cycle()).collect();
    Problem {
        examples,
        atoms,
        groups: &ALONE[..codes.len()],
        classes,
        ties: None,
        progress: &CONTEXT,
    }
}

#[test]
fn sparse_fit_reaches_linfas_optimum_with_and_without_ties() {
    let mut rng = rng(0, "test");
    let mut noisy = |row: usize| {
        let telling = (row % 4 + rng.random_range(0..3), rng.random_range(0.05..0.3));
        Code::of(&[telling, (rng.random_range(6..15), rng.random_range(-0.2..0.2))])
    };
    let codes: Vec<Code> = (0..1500).map(&mut noisy).collect();
    let ties = Ties::new(Array2::from_shape_simple_fn((15, 3), || rng.random_range(-1.0..1.0)));
    for ties in [None, Some(&ties)] {
        let problem = Problem { ties, ..problem(&codes, 15, 4) };
        let fit = |solver| solve(&problem, solver, 0.5, TOLERANCE, &mut Default::default());
        let (ours, theirs) = (fit(Solver::Sparse).unwrap(), fit(Solver::Linfa).unwrap());
        let gap = (&ours.weights - &theirs.weights).pow2().sum() / theirs.weights.pow2().sum();
        assert!(gap.sqrt() < 2e-3, "{gap}");
        assert!((&ours.bias - &theirs.bias).abs().sum() < 1e-2);
        assert!(ours.weights.sum_axis(Axis(1)).abs().sum() < 1e-3 && ours.bias.sum().abs() < 1e-5);
    }
}

#[test]
fn separable_or_empty_or_lone_codes_give_finite_weights() {
    let separable: Vec<Code> = (0..30).map(|row| Code::of(&[(row % 3, 1e-3)])).collect();
    let empty = vec![Code::of(&[]); 30];
    for (codes, l2) in [
        (&separable[..], None),
        (&separable[..], Some(1e-9)),
        (&separable[..3], None),
        (&empty[..], None),
    ] {
        let config = ClassifierSettings { l2, ..Default::default() };
        let classifier = train(&problem(codes, 5, 3), config, 0, "", 0).unwrap().classifier;
        assert!(classifier.weights.iter().chain(&classifier.bias).all(|value| value.is_finite()));
        for (row, code) in codes.iter().enumerate().filter(|(_, code)| !code.entries.is_empty()) {
            assert_eq!(argmax(classifier.logits(code).view()), row % 3);
        }
    }
}

#[test]
fn calibration_makes_confidence_equal_accuracy() {
    let held_out: Vec<_> =
        (0..1000).map(|row| (array![3.0, -3.0], usize::from(row % 5 == 0))).collect();
    let calibrated = array![3.0, -3.0] * validation::best_logit_scale(&held_out) as f32;
    assert!((probabilities(calibrated.view())[0] - 0.8).abs() < 0.005);
}

#[test]
fn the_fit_that_is_kept_for_a_million_images_is_calibrated() {
    // One code in five has the other class's concept. This penalty alone would give under 0.7.
    let code = |row: usize| Code::of(&[((row + usize::from(row % 10 < 2)) % 2, 1.0)]);
    let codes: Vec<Code> = (0..REFIT_IMAGES + 10).map(code).collect();
    let config = ClassifierSettings { l2: Some(3e5), ..Default::default() };
    let classifier = train(&problem(&codes, 2, 2), config, 0, "", 0).unwrap().classifier;
    for class in 0..2 {
        let probability =
            probabilities(classifier.logits(&Code::of(&[(class, 1.0)])).view())[class];
        assert!((probability - 0.8).abs() < 0.01, "{probability}");
    }
}

#[test]
fn fit_that_does_not_converge_says_so() {
    let mut rng = rng(0, "test");
    let codes = Vec::from_iter((0..300).map(|_| {
        Code::of(&Vec::from_iter(
            (0..40).map(|atom| (atom, rng.random::<f32>() * 0.7_f32.powi(atom as i32))),
        ))
    }));
    for (l2, tolerance, expected) in [(0.5, TOLERANCE, false), (1e-14, 1e-12, true)] {
        let (sender, warnings) = std::sync::mpsc::channel();
        let progress =
            Progress::default().on_event(move |event| sender.send(format!("{event:?}")).unwrap());
        let problem = Problem { progress: &progress, ..problem(&codes, 40, 3) };
        solve(&problem, Solver::Sparse, l2, tolerance, &mut Default::default()).unwrap();
        let has_warned = warnings.try_iter().any(|warning| warning.contains("did not converge"));
        assert_eq!(has_warned, expected);
    }
}

#[test]
fn regression_on_whole_rows_reaches_linfas_optimum_from_another_fits_end() {
    let labels = Vec::from_iter((0..600).map(|row| row % 19));
    let rows =
        random_atoms((600, 24), 0) + random_atoms((19, 24), 1).select(Axis(0), &labels) + 0.5;
    let mut regression = DenseRegression::new(rows.view(), labels.clone(), 19);
    regression.fit(10.0, 1e-3, &CONTEXT).unwrap();
    let ours = regression.fit(0.1, 1e-5, &CONTEXT).unwrap().mapv(f64::from);
    let (theirs, _) = linfa_solver::fit_dense(rows.mapv(f64::from), labels, 0.1, 1e-6).unwrap();
    let gap = (&ours.slice(ndarray::s![..24, ..]) - &theirs).pow2().sum() / theirs.pow2().sum();
    assert!(gap.sqrt() < 2e-3, "{gap}");
}

#[test]
fn chosen_penalty_gives_the_same_bits_when_it_is_named() {
    let mut rng = rng(0, "test");
    let codes = Vec::from_iter((0..3000).map(|row| {
        Code::of(&[(row % 4 + rng.random_range(0..3), 1.0), (rng.random_range(6..90), 1.0)])
    }));
    let fit = |l2| {
        train(&problem(&codes, 90, 4), ClassifierSettings { l2, ..Default::default() }, 0, "", 5000)
            .unwrap()
    };
    let (searched, named) = (fit(None), fit(fit(None).l2));
    assert_eq!((searched.classifier, searched.held_out), (named.classifier, named.held_out));
}
