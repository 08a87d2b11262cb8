//! The table of a model beside its baselines.

use serde::Serialize;

use crate::Run;
use crate::model::MethodName;

#[derive(Serialize)]
pub(super) struct Contender {
    pub name: String,
    pub about: &'static str,
    pub accuracy: f64,
    pub precision: Option<f64>,
}

/// The model first, then each baseline that could be computed.
pub(super) fn contenders(Run { model, metrics, .. }: &Run) -> Vec<Contender> {
    let (measures, baselines, method) =
        (&metrics.measures, &metrics.measures.baselines, model.codebook.name);
    let mut lines = Vec::new();
    let mut add = |name: &str, about, accuracy: Option<f64>, precision| {
        let name = name.into();
        lines.extend(accuracy.map(|accuracy| Contender { name, about, accuracy, precision }));
    };
    let (name, about) =
        (format!("{} (this model)", method.title), "Predicts from the concepts alone.");
    add(&name, about, Some(measures.accuracy), measures.concept_precision);
    for other in MethodName::all().filter(|other| other.name != method.name) {
        let Some(score) = baselines.methods.get(other.name) else { continue };
        let about = "The same concepts and sparsity, coded another way.";
        add(other.title, about, Some(score.accuracy), score.concept_precision);
    }
    let about = "Uses the whole embedding, and cannot say why.";
    add("linear probe", about, baselines.linear_probe_accuracy, None);
    let about = "Picks the nearest class name, with no training.";
    add("zero-shot", about, baselines.zero_shot_accuracy, None);
    let about = "Always gives the commonest class. A model must beat this to be of any use.";
    add(
        &format!("always “{}”", measures.majority_class.as_deref().unwrap_or_default()),
        about,
        measures.majority_accuracy,
        None,
    );
    let about = "The same method on meaningless words. When it comes close, accuracy says little about the words.";
    add("random dictionary", about, baselines.random_dictionary_accuracy, None);
    lines
}
