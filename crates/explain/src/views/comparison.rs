//! The table of a model beside its baselines.

use serde::Serialize;

use crate::Metrics;
use crate::model::MethodName;

#[derive(Serialize)]
pub(super) struct Contender {
    pub name: String,
    pub about: &'static str,
    pub accuracy: f64,
    pub precision: Option<f64>,
}

/// The model first, then each baseline that could be computed.
pub(super) fn contenders(own: MethodName, metrics: &Metrics) -> Vec<Contender> {
    let mut lines = vec![Contender {
        name: format!("{} (this model)", own.title()),
        about: "Predicts from the concepts alone.",
        accuracy: metrics.accuracy,
        precision: metrics.concept_precision,
    }];
    for method in MethodName::ALL.into_iter().filter(|&method| method != own) {
        lines.extend(metrics.methods.get(method.name()).map(|score| Contender {
            name: method.title().into(),
            about: "The same concepts and sparsity, coded another way.",
            accuracy: score.accuracy,
            precision: score.concept_precision,
        }));
    }
    for (name, about, accuracy) in [
        (
            "linear probe",
            "Uses the whole embedding, and cannot say why.",
            metrics.linear_probe_accuracy,
        ),
        (
            "zero-shot",
            "Picks the nearest class name, with no training.",
            metrics.zero_shot_accuracy,
        ),
        (
            "random dictionary",
            "The same method on meaningless words. When it comes close, accuracy says little about the words.",
            metrics.random_dictionary_accuracy,
        ),
    ] {
        let line = |accuracy| Contender { name: name.into(), about, accuracy, precision: None };
        lines.extend(accuracy.map(line));
    }
    lines
}
