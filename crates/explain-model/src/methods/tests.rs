use ndarray::{Array2, ArrayView2, array, s};
use serde::Deserialize;

use super::*;
use crate::{Code, CodingSettings, GroundingSettings, Settings, Signals, TrainingSet};
use explain_numeric::unit;

#[derive(Deserialize)]
struct Golden {
    texts: Vec<Vec<f32>>,
    train: Vec<Vec<f32>>,
    atoms: Vec<Vec<f32>>,
    matches: Vec<Vec<usize>>,
    codes: Vec<Vec<f32>>,
}

fn matrix(rows: &[Vec<f32>]) -> Array2<f32> {
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn golden() -> Golden {
    serde_json::from_str(include_str!("../../../tests/golden/grounded.json")).unwrap()
}

impl Codebook {
    pub fn of(
        method: &str,
        sparsity: usize,
        texts: &Array2<f32>,
        train: ArrayView2<f32>,
    ) -> (Self, Vec<Anchor>) {
        let coding = CodingSettings { sparsity, ..Default::default() };
        let signals = &Signals::checked(train, train.ncols()).unwrap();
        let settings = &Settings { coding, ..Default::default() };
        let (names, labels, groups, classes, progress) =
            (&[], &[], &[], &[], &crate::Progress::default());
        let training = TrainingSet {
            lessons: &[],
            only_taught: false,
            signals,
            names,
            labels,
            groups,
            classes,
            calibration: None,
            settings,
            progress,
            unfixed: None,
        };
        let (codebook, learned) =
            Self::fit(method.to_owned().try_into().unwrap(), &training, texts.view()).unwrap();
        (codebook, learned.anchors)
    }

    pub fn code_rows(&self, rows: &Array2<f32>) -> Vec<Code> {
        self.code(&Signals::checked(rows.view(), rows.ncols()).unwrap(), None, &|_| Ok(())).unwrap()
    }
}

fn fit(texts: &Array2<f32>, train: ArrayView2<f32>) -> (Codebook, Vec<Anchor>) {
    Codebook::of("grounded", 4, texts, train)
}

#[test]
fn grounded_method_equals_numpy_and_scipy() {
    let golden = golden();
    let train = unit(matrix(&golden.train));
    let (codebook, anchors) = fit(&unit(matrix(&golden.texts)), train.view());
    assert!(
        (&codebook.method.atoms() - &matrix(&golden.atoms)).abs().iter().all(|&error| error < 1e-4)
    );
    assert_eq!(anchors.into_iter().map(|anchor| anchor.images).collect::<Vec<_>>(), golden.matches);
    for (code, expected) in codebook.code_rows(&train).iter().zip(&golden.codes) {
        assert_eq!(code.entries.len(), expected.iter().filter(|&&value| value > 0.0).count());
        for entry in &code.entries {
            assert!((entry.coefficient - expected[entry.atom]).abs() < 1e-4);
        }
    }
}

#[test]
fn few_images_give_no_anchors_and_a_lone_concept_still_codes() {
    let golden = golden();
    let (texts, train) = (unit(matrix(&golden.texts)), unit(matrix(&golden.train)));
    assert!(fit(&texts, train.slice(s![..20, ..])).1.is_empty());
    let codes = fit(&texts.slice(s![..1, ..]).to_owned(), train.view()).0.code_rows(&train);
    assert!(codes.iter().any(|code| code.entries.len() == 1));
}

#[test]
fn narrowed_ties_keep_the_atoms_products_even_with_a_duplicate() {
    let texts = array![
        [1.0, 0.0, 0.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, 0.0, 0.0],
        [0.6, 0.8, 0.0, 0.0, 0.0],
        [0.0, 0.0, 0.6, 0.0, 0.8]
    ];
    let (codebook, _) = fit(&texts, texts.view());
    let ties = codebook.method.ties().unwrap();
    let atoms = codebook.method.atoms().mapv(f64::from) * GroundingSettings::default().tie;
    assert_eq!(ties.dim(), (4, 4));
    assert!((ties.dot(&ties.t()) - atoms.dot(&atoms.t())).abs().sum() < 1e-5);
}
