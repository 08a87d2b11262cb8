use std::sync::LazyLock;

use explain_base::Progress;
use explain_numeric::{random_atoms, rng};
use ndarray::{Array2, Axis, array, s};
use rand::Rng;

use super::dense::DenseRegression;
use super::linear::{Classifier, argmax, probabilities};
use super::linfa_solver::fit_dense;
use super::logit_scale::best_logit_scale;
use super::problem::{Problem, Ties};
use super::solve::solve;
use super::sparse::WarmStart;
use super::training::{FittedClassifier, PARAMS, train};
use crate::code::{Code, Entry};
use crate::settings::{ClassifierSettings, Solver};

impl Code {
    /// Makes a code from pairs of an atom and its coefficient.
    pub fn of(entries: &[(usize, f32)]) -> Self {
        let entries =
            entries.iter().map(|&(atom, coefficient)| Entry::new(atom, coefficient, 0.0)).collect();

        Self {
            entries,
            unexplained: None,
            head: 0,
            stop: ip_omp::Stop::Sparsity,
            unearned: Vec::new(),
        }
    }
}

static SILENT: LazyLock<Progress> = LazyLock::new(Progress::default);

/// Codes whose classes take turns, so that row `i` has the class `i % classes`.
struct Data {
    codes: Vec<Code>,
    labels: Vec<usize>,
    /// Each row is a group of its own.
    groups: Vec<usize>,
    atoms: usize,
    classes: usize,
}

impl Data {
    fn new(codes: Vec<Code>, atoms: usize, classes: usize) -> Self {
        let labels = (0..codes.len()).map(|row| row % classes).collect();
        let groups = (0..codes.len()).collect();

        Self { codes, labels, groups, atoms, classes }
    }

    fn problem(&self) -> Problem<'_> {
        Problem {
            bystanders: &[],
            unknown: &[],
            examples: self.codes.iter().zip(self.labels.iter().copied()).collect(),
            groups: &self.groups,
            strata: &self.labels,
            atoms: self.atoms,
            classes: self.classes,
            ties: None,
            progress: &SILENT,
        }
    }
}

fn train_at(problem: &Problem, l2: Option<f64>, wanted: usize) -> FittedClassifier {
    let settings = ClassifierSettings { l2, ..Default::default() };
    train(problem, settings, 0, "", wanted).unwrap()
}

fn solve_from_zero(problem: &Problem, solver: Solver, l2: f64, tolerance: f64) -> Classifier {
    solve(problem, solver, l2, tolerance, &mut WarmStart::default()).unwrap()
}

/// Makes four overlapping classes. Each code has one atom that hints at its class, and one more.
fn overlapping_classes() -> Data {
    let mut rng = rng(0, "test");
    let codes = (0..3000).map(|row| {
        let telling = row % 4 + rng.random_range(0..3);
        let noise = rng.random_range(6..90);
        Code::of(&[(telling, 1.0), (noise, 1.0)])
    });

    Data::new(codes.collect(), 90, 4)
}

#[test]
fn sparse_fit_reaches_linfas_optimum_with_and_without_ties() {
    let mut rng = rng(0, "test");
    let codes = (0..1500_usize).map(|row| {
        let telling = (row % 4 + rng.random_range(0..3), rng.random_range(0.05..0.3));
        let noise = (rng.random_range(6..15), rng.random_range(-0.2..0.2));
        Code::of(&[telling, noise])
    });
    let data = Data::new(codes.collect(), 15, 4);
    let ties = Ties::new(Array2::from_shape_simple_fn((15, 3), || rng.random_range(-1.0..1.0)));

    for ties in [None, Some(&ties)] {
        let problem = Problem { ties, ..data.problem() };
        let ours = solve_from_zero(&problem, Solver::Sparse, 0.5, PARAMS.tolerance);
        let theirs = solve_from_zero(&problem, Solver::Linfa, 0.5, PARAMS.tolerance);

        let gap = (&ours.weights - &theirs.weights).pow2().sum() / theirs.weights.pow2().sum();
        assert!(gap.sqrt() < 2e-3, "{gap}");
        assert!((&ours.bias - &theirs.bias).abs().sum() < 1e-2);

        // The weights and the bias are centred across the classes.
        assert!(ours.weights.sum_axis(Axis(1)).abs().sum() < 1e-3);
        assert!(ours.bias.sum().abs() < 1e-5);
    }
}

#[test]
fn separable_or_empty_or_lone_codes_give_finite_weights() {
    let separable: Vec<Code> = (0..30).map(|row| Code::of(&[(row % 3, 1e-3)])).collect();
    let empty = vec![Code::of(&[]); 30];
    let cases = [
        (&separable[..], None),
        (&separable[..], Some(1e-9)),
        (&separable[..3], None),
        (&empty[..], None),
    ];

    for (codes, l2) in cases {
        let data = Data::new(codes.to_vec(), 5, 3);
        let classifier = train_at(&data.problem(), l2, 0).classifier;

        assert!(classifier.weights.iter().chain(&classifier.bias).all(|value| value.is_finite()));
        for (row, code) in codes.iter().enumerate() {
            if !code.entries.is_empty() {
                assert_eq!(argmax(classifier.logits(code).view()), row % 3);
            }
        }
    }
}

#[test]
fn calibration_makes_confidence_equal_accuracy() {
    // Every picture is taken for class 0, and one in five has class 1.
    let logits = array![3.0_f32, -3.0];
    let held_out: Vec<_> =
        (0..1000).map(|row| (logits.clone(), usize::from(row % 5 == 0))).collect();

    let calibrated = logits * best_logit_scale(&held_out) as f32;
    assert!((probabilities(calibrated.view())[0] - 0.8).abs() < 0.005);
}

#[test]
fn the_fit_that_is_kept_for_a_million_images_is_calibrated() {
    // One code in five has the other class's concept.
    let codes = (0..PARAMS.max_refit_pictures + 10).map(|row| {
        let is_misleading = row % 10 < 2;
        Code::of(&[((row + usize::from(is_misleading)) % 2, 1.0)])
    });
    let data = Data::new(codes.collect(), 2, 2);

    // Without calibration, this penalty would give a probability under 0.7.
    let classifier = train_at(&data.problem(), Some(3e5), 0).classifier;

    for class in 0..2 {
        let logits = classifier.logits(&Code::of(&[(class, 1.0)]));
        let probability = probabilities(logits.view())[class];
        assert!((probability - 0.8).abs() < 0.01, "{probability}");
    }
}

#[test]
fn fit_that_does_not_converge_says_so() {
    // The atoms' scales fall geometrically, which makes the problem ill-conditioned.
    let mut rng = rng(0, "test");
    let codes = (0..300).map(|_| {
        let entries = (0..40).map(|atom| (atom, rng.random::<f32>() * 0.7_f32.powi(atom as i32)));
        Code::of(&entries.collect::<Vec<_>>())
    });
    let data = Data::new(codes.collect(), 40, 3);

    for (l2, tolerance, should_warn) in [(0.5, PARAMS.tolerance, false), (1e-14, 1e-12, true)] {
        let (sender, warnings) = std::sync::mpsc::channel();
        let progress =
            Progress::default().on_event(move |event| sender.send(format!("{event:?}")).unwrap());

        let problem = Problem { progress: &progress, ..data.problem() };
        solve_from_zero(&problem, Solver::Sparse, l2, tolerance);

        let has_warned = warnings.try_iter().any(|warning| warning.contains("did not converge"));
        assert_eq!(has_warned, should_warn);
    }
}

#[test]
fn regression_on_whole_rows_reaches_linfas_optimum_from_another_fits_end() {
    let labels: Vec<usize> = (0..600).map(|row| row % 19).collect();
    let class_means = random_atoms((19, 24), 1);
    let rows = random_atoms((600, 24), 0) + class_means.select(Axis(0), &labels) + 0.5;

    let mut regression = DenseRegression::new(rows.view(), labels.clone(), 19);
    regression.fit(10.0, 1e-3, &SILENT).unwrap();
    let ours = regression.fit(0.1, 1e-5, &SILENT).unwrap().mapv(f64::from);
    let theirs = fit_dense(rows.mapv(f64::from), labels, 0.1, 1e-6).unwrap().weights;

    let gap = (&ours.slice(s![..24, ..]) - &theirs).pow2().sum() / theirs.pow2().sum();
    assert!(gap.sqrt() < 2e-3, "{gap}");
}

#[test]
fn chosen_penalty_gives_the_same_bits_when_it_is_named() {
    let data = overlapping_classes();

    let searched = train_at(&data.problem(), None, 5000);
    let named = train_at(&data.problem(), searched.l2, 5000);

    assert_eq!(searched.classifier, named.classifier);
    assert_eq!(searched.held_out, named.held_out);
}

#[test]
fn problems_with_the_same_strata_hold_out_the_same_rows() {
    let data = overlapping_classes();
    let held_rows = |problem: &Problem| -> Vec<usize> {
        train_at(problem, Some(2.0), 0).held_out.iter().map(|held| held.row).collect()
    };

    let mut relabelled = data.problem();
    for (row, (_, label)) in relabelled.examples.iter_mut().enumerate() {
        *label = row / 7 % 4;
    }

    let rows = held_rows(&data.problem());
    assert!(!rows.is_empty());
    assert_eq!(rows, held_rows(&relabelled));
}
