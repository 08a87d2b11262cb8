use std::collections::HashSet;
use std::sync::Arc;

use explain_model::{Code, Entry, Explanation};
use ndarray::array;

use super::*;

/// A model of the paper's method with three words and two classes, and no bias.
fn small_model() -> Arc<Model> {
    let header = serde_json::json!({
        "format_version": 2,
        "dimensions": 3,
        "classes": ["yes", "no"],
        "concepts": ["a", "b", "c"],
        "coding": {"method": "paper", "rule": "ip-omp", "sparsity": 2},
    });
    let tensors = [
        ("atoms", ndarray::Array2::eye(3).into_dyn()),
        ("weights", array![[1.0_f32, -1.0], [-1.0, 1.0], [0.5, -0.5]].into_dyn()),
        ("bias", array![0.0, 0.0].into_dyn()),
    ];

    let views = tensors.iter().map(|(name, values)| {
        let bytes = bytemuck::cast_slice(values.as_slice().unwrap());
        let shape = values.shape().to_vec();
        (name, safetensors::tensor::TensorView::new(safetensors::Dtype::F32, shape, bytes).unwrap())
    });
    let metadata = [("explain".to_owned(), header.to_string())].into();
    Arc::new(Model::from_bytes(&safetensors::serialize(views, Some(metadata)).unwrap()).unwrap())
}

fn trial(model: &Arc<Model>, entries: &[(usize, f32)], label: usize) -> Trial {
    let entry = |&(atom, coefficient)| Entry::new(atom, coefficient, 0.0);
    let entries = entries.iter().map(entry).collect();
    let code = Code {
        entries,
        unexplained: None,
        stop: ip_omp::Stop::Sparsity,
        head: 0,
        unearned: Vec::new(),
    };
    Trial::new(model.explain_code(&code, Explanation::default()), vec![Some(label)], 0, model)
}

#[test]
fn measures_equal_a_worked_example() {
    let model = small_model();
    let trials = vec![
        trial(&model, &[(1, 1.0), (0, 2.0)], 0),
        trial(&model, &[(0, 0.5), (2, 1.0)], 0),
        trial(&model, &[(1, -0.5), (2, 1.0)], 0),
        trial(&model, &[(0, 1.0)], 1),
    ];
    let listed = HashSet::from(["a".to_owned(), "b".to_owned()]);
    let relevance = Relevance { words_by_class: vec![listed, HashSet::new()] };

    let found = Measures::of(&Trials::new(trials, false), &model, Some(&relevance), 0);

    assert_eq!(found.accuracy, 0.75);
    assert_eq!(found.balanced_accuracy, Some(0.5));
    assert_eq!(found.mean_concepts, 1.75);
    assert_eq!(found.concept_precision, Some(3.0 / 7.0));
    assert_eq!(found.top_deletion, 0.25);

    // Every picture has the logits 1 and -1.
    let confidence = 1.0 / (1.0 + (-2.0_f64).exp());
    assert!((found.calibration_error - (confidence - 0.75)).abs() < 1e-6);
}
