//! What a model would have said of a shorter or a changed code.

use super::*;
use explain_numeric::random_atoms;

fn codebook(sparsity: usize) -> Codebook {
    let atoms = random_atoms((30, 12), 0);
    Codebook::of("paper", sparsity, &atoms, atoms.view()).0
}

impl Model {
    pub fn of(classifier: Classifier) -> Self {
        let numbers = |count: usize| Vec::from_iter((0..count).map(|number| number.to_string()));
        let (classes, concepts, codebook) =
            (numbers(classifier.bias.len()), numbers(30), codebook(1));
        let (l2, preprocessing, novelty, abstention, file_hash) = Default::default();
        Self {
            classes,
            concepts,
            codebook,
            classifier,
            l2,
            preprocessing,
            novelty,
            abstention,
            file_hash,
        }
    }
}

fn codes(sparsity: usize) -> Vec<Code> {
    codebook(sparsity).code_rows(&random_atoms((60, 12), 2))
}

#[test]
fn code_so_far_is_that_of_a_pursuit_that_stopped_there() {
    for steps in 1..=6 {
        for (whole, stopped) in codes(6).iter().zip(codes(steps)) {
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
    let mut sizes = std::collections::HashSet::new();
    let classifier = Classifier {
        thresholds: Vec::new(),
        weights: random_atoms((30, 4), 1),
        bias: ndarray::array![0.2, 0.0, -0.1, -0.1],
    };
    for code in codes(4) {
        let without = |mask: u32| {
            let kept = (0..4)
                .filter(|index| mask >> index & 1 == 0)
                .map(|index| code.entries[index].clone());
            argmax(classifier.logits(&Code { entries: kept.collect(), ..code.clone() }).view())
        };
        let fewest = (1..16).filter(|&mask| without(mask) != without(0)).map(u32::count_ones).min();
        let found = classifier.smallest_flip(&code);
        assert_eq!(found.as_ref().map(|(atoms, _)| atoms.len() as u32), fewest);
        assert!(found.is_none_or(|(_, class)| class != without(0)));
        sizes.insert(fewest);
    }
    assert!([None, Some(1), Some(2)].iter().all(|size| sizes.contains(size)));
}
