use explain_base::Progress;
use explain_numeric::{random_atoms, unit};
use ndarray::{Array2, ArrayView2, array, s};
use serde::Deserialize;

use super::codebook::tie_matrix;
use super::*;
use crate::code::Code;
use crate::focus::Views;
use crate::settings::{CodingSettings, Settings};
use crate::signals::Signals;
use crate::training_set::TrainingSet;
use crate::truth::Truth;

/// What NumPy and SciPy make of the grounded method. Its generator lies beside the file.
#[derive(Deserialize)]
struct Golden {
    texts: Vec<Vec<f32>>,
    train: Vec<Vec<f32>>,
    atoms: Vec<Vec<f32>>,
    matches: Vec<Vec<usize>>,
    codes: Vec<Vec<f32>>,
}

fn golden() -> Golden {
    serde_json::from_str(include_str!("../../tests/golden/grounded.json")).unwrap()
}

fn matrix(rows: &[Vec<f32>]) -> Array2<f32> {
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn views_of(rows: ArrayView2<f32>) -> Views {
    Views::shared(Signals::checked(rows, rows.ncols()).unwrap(), 1)
}

/// Fits a method that needs no labels.
fn fit(
    method: &str,
    sparsity: usize,
    texts: &Array2<f32>,
    train: ArrayView2<f32>,
) -> FittedCodebook {
    let coding = CodingSettings { sparsity, ..Default::default() };
    let views = views_of(train);
    let training = TrainingSet {
        signals: &views.pictures,
        views: &views,
        names: &[],
        contents: &[],
        truth: &Truth::multi_class(Vec::new(), Vec::new()),
        strata: &[],
        groups: &[],
        words: &[],
        class_names: &Default::default(),
        lessons: &[],
        only_taught: false,
        calibration: None,
        settings: &Settings { coding, ..Default::default() },
        progress: &Progress::default(),
        unfixed: None,
    };
    Codebook::fit(method.to_owned().try_into().unwrap(), &training, texts.view()).unwrap()
}

fn code_rows(codebook: &Codebook, rows: &Array2<f32>) -> Vec<Code> {
    codebook.code(&views_of(rows.view()), None, &|_| Ok(())).unwrap().remove(0)
}

#[test]
fn grounded_method_equals_numpy_and_scipy() {
    let golden = golden();
    let train = unit(matrix(&golden.train));
    let fitted = fit("grounded", 4, &unit(matrix(&golden.texts)), train.view());

    let errors = (&fitted.codebook.method.atoms() - &matrix(&golden.atoms)).abs();
    assert!(errors.iter().all(|&error| error < 1e-4));

    let matches = Vec::from_iter(fitted.anchors.iter().map(|anchor| anchor.images.clone()));
    assert_eq!(matches, golden.matches);

    for (code, expected) in code_rows(&fitted.codebook, &train).iter().zip(&golden.codes) {
        assert_eq!(code.entries.len(), expected.iter().filter(|&&value| value > 0.0).count());
        for entry in &code.entries {
            assert!((entry.coefficient - expected[entry.atom]).abs() < 1e-4);
        }
    }
}

#[test]
fn few_images_give_no_anchors_and_a_lone_concept_still_codes() {
    let golden = golden();
    let texts = unit(matrix(&golden.texts));
    let train = unit(matrix(&golden.train));
    assert!(fit("grounded", 4, &texts, train.slice(s![..20, ..])).anchors.is_empty());

    let lone = fit("grounded", 4, &texts.slice(s![..1, ..]).to_owned(), train.view());
    assert!(code_rows(&lone.codebook, &train).iter().any(|code| code.entries.len() == 1));
}

#[test]
fn narrowed_ties_keep_the_atoms_products_even_with_a_duplicate() {
    let atoms = array![
        [1.0, 0.0, 0.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, 0.0, 0.0],
        [0.6, 0.8, 0.0, 0.0, 0.0],
        [0.0, 0.0, 0.6, 0.0, 0.8]
    ];
    let ties = tie_matrix(atoms.view(), 16.0).unwrap();
    let wide = atoms.mapv(f64::from) * 16.0;

    assert_eq!(ties.dim(), (4, 4));
    assert!((ties.dot(&ties.t()) - wide.dot(&wide.t())).abs().sum() < 1e-5);
}

#[test]
fn code_so_far_is_that_of_a_pursuit_that_stopped_there() {
    let atoms = random_atoms((30, 12), 0);
    let pictures = random_atoms((60, 12), 2);
    let codebook = |sparsity| fit("paper", sparsity, &atoms, atoms.view()).codebook;
    let whole_codes = code_rows(&codebook(6), &pictures);

    for steps in 1..=6 {
        for (whole, stopped) in whole_codes.iter().zip(code_rows(&codebook(steps), &pictures)) {
            let found = codebook(6).code_so_far(whole, steps).unwrap();

            assert!((found.unexplained.unwrap() - stopped.unexplained.unwrap()).abs() < 1e-4);
            for (a, b) in found.entries.iter().zip(&stopped.entries) {
                assert!(a.atom == b.atom && (a.coefficient - b.coefficient).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn smallest_flip_is_as_small_as_the_best_of_all_subsets() {
    let atoms = random_atoms((30, 12), 0);
    let codebook = fit("paper", 4, &atoms, atoms.view()).codebook;
    let classifier = crate::classifier::Classifier {
        weights: random_atoms((30, 4), 1),
        bias: array![0.2, 0.0, -0.1, -0.1],
    };
    let head = crate::head::Head {
        classes: 0..4,
        classifier,
        handicaps: ndarray::Array1::zeros(4),
        joint: None,
    };

    let mut sizes = std::collections::HashSet::new();
    for code in code_rows(&codebook, &random_atoms((60, 12), 2)) {
        // Each bit of the mask removes one entry.
        let class_without = |mask: u32| {
            let kept = (0..4).filter(|index| mask >> index & 1 == 0);
            let entries = kept.map(|index| code.entries[index].clone()).collect();
            crate::classifier::argmax(head.logits(&Code { entries, ..code.clone() }).view())
        };
        let flips = (1..16).filter(|&mask| class_without(mask) != class_without(0));
        let fewest = flips.map(u32::count_ones).min();

        let found = head.smallest_flip(&code);
        assert_eq!(found.as_ref().map(|flip| flip.atoms.len() as u32), fewest);
        assert!(found.is_none_or(|flip| flip.class != class_without(0)));
        sizes.insert(fewest);
    }
    assert!([None, Some(1), Some(2)].iter().all(|size| sizes.contains(size)));
}
