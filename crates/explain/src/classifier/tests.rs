use std::sync::LazyLock;

use ndarray::array;
use rand::Rng;

use super::validation::{REFIT_IMAGES, TOLERANCE};
use super::*;
use crate::Context;
use crate::coding::Entry;
use crate::config::ClassifierConfig;
use crate::sampling::rng;

impl Code {
    pub(crate) fn of(entries: &[(usize, f32)]) -> Self {
        let entries =
            entries.iter().map(|&(atom, coefficient)| Entry { atom, coefficient, bits: 0.0 });
        Self { entries: entries.collect(), unexplained: 0.0, stop: ip_omp::Stop::Sparsity }
    }
}

static CONTEXT: LazyLock<Context> = LazyLock::new(Context::detached);

fn problem<'a>(codes: &'a [Code], atoms: usize, classes: usize) -> Problem<'a> {
    Problem {
        examples: codes.iter().zip((0..classes).cycle()).collect(),
        atoms,
        classes,
        ties: None,
        context: &CONTEXT,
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
    let ties = Array2::from_shape_simple_fn((15, 3), || rng.random_range(-1.0..1.0));
    for ties in [None, Some(&ties)] {
        let problem = Problem { ties, ..problem(&codes, 15, 4) };
        let (ours, theirs) = (
            problem.fit(Solver::Sparse, 0.5, TOLERANCE).unwrap(),
            problem.fit(Solver::Linfa, 0.5, TOLERANCE).unwrap(),
        );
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
        let config = ClassifierConfig { l2, ..Default::default() };
        let classifier = train(&problem(codes, 5, 3), config, 0, "").unwrap().classifier;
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
    let calibrated = array![3.0, -3.0] * validation::best_sharpness(&held_out) as f32;
    assert!((verdict(calibrated.view()).1 - 0.8).abs() < 0.005);
}

#[test]
fn the_fit_that_is_kept_for_a_million_images_is_calibrated() {
    // One code in five has the other class's concept. This penalty alone would give under 0.7.
    let code = |row: usize| Code::of(&[((row + usize::from(row % 10 < 2)) % 2, 1.0)]);
    let codes: Vec<Code> = (0..REFIT_IMAGES + 10).map(code).collect();
    let config = ClassifierConfig { l2: Some(3e5), ..Default::default() };
    let classifier = train(&problem(&codes, 2, 2), config, 0, "").unwrap().classifier;
    for class in 0..2 {
        let (predicted, probability) =
            verdict(classifier.logits(&Code::of(&[(class, 1.0)])).view());
        assert_eq!(predicted, class);
        assert!((probability - 0.8).abs() < 0.01, "{probability}");
    }
}
