//! Builds the table that sets a model beside its baselines.

use explain_model::{MethodName, Topic};
use explain_run::{Measures, Run};
use serde::Serialize;

/// One row of the table: the run's model, or a baseline.
#[derive(Debug, Clone, Serialize)]
pub struct Contender {
    /// A short name, in lower case.
    pub name: String,
    /// A sentence or two on what this classifier is.
    pub about: &'static str,
    /// The share of test pictures that it gets right. With several labels, a picture is right only
    /// if all its labels are.
    pub accuracy: f64,
    /// With several labels, its mean average precision, if that was measured.
    pub mean_average_precision: Option<f64>,
    /// Its [concept precision](Measures::concept_precision), if that was measured.
    pub precision: Option<f64>,
}

impl Contender {
    fn new(name: impl Into<String>, about: &'static str, accuracy: f64) -> Self {
        Self { name: name.into(), about, accuracy, mean_average_precision: None, precision: None }
    }
}

/// Lists the run's model first, and then each baseline that could be computed.
pub fn contenders(run: &Run) -> Vec<Contender> {
    let measures = &run.metrics.measures;
    let own_method = run.model.method();

    let mut rows = vec![own_model(measures, own_method)];
    for method in MethodName::all().filter(|method| method.name != own_method.name) {
        rows.extend(other_method(measures, method));
    }

    rows.extend(linear_probe(measures));
    rows.extend(zero_shot(measures));
    rows.extend(majority(measures));
    rows.extend(random_dictionary(measures));
    rows
}

fn own_model(measures: &Measures, method: MethodName) -> Contender {
    Contender {
        name: format!("{} (this model)", method.title),
        about: about_method(method),
        accuracy: measures.accuracy,
        mean_average_precision: measures.mean_average_precision,
        precision: measures.concept_precision,
    }
}

fn other_method(measures: &Measures, method: MethodName) -> Option<Contender> {
    let score = measures.baselines.methods.get(method.name)?;

    Some(Contender {
        name: method.title.into(),
        about: about_method(method),
        accuracy: score.accuracy,
        mean_average_precision: score.mean_average_precision,
        precision: score.concept_precision,
    })
}

/// Says how a method picks a picture's concepts.
pub(super) fn about_method(method: MethodName) -> &'static str {
    if method.needs_regions {
        "This method predicts from the words that it detects in some region of the picture, and \
         from unnamed patterns."
    } else if method.asks {
        "This method asks the question that tells most about the class, has the encoder answer it, \
         and asks the next, until one class is sure."
    } else if method.name == MethodName::PAPER.name {
        "This is the published method CLIP-IP-OMP. It predicts from the few words whose text \
         embeddings best add up to the picture's embedding."
    } else {
        "This method predicts from the words that the whole picture resembles, after it has moved \
         each word's embedding toward the training pictures that match the word."
    }
}

fn linear_probe(measures: &Measures) -> Option<Contender> {
    let baselines = &measures.baselines;
    let about = "This is a logistic regression on the picture's whole embedding, so it cannot \
                 explain its predictions.";

    Some(Contender {
        mean_average_precision: baselines.linear_probe_mean_average_precision,
        ..Contender::new("linear probe", about, baselines.linear_probe_accuracy?)
    })
}

fn zero_shot(measures: &Measures) -> Option<Contender> {
    let about = "This baseline picks the class whose name best matches the picture, with no \
                 training.";
    Some(Contender::new("zero-shot", about, measures.baselines.zero_shot_accuracy?))
}

fn majority(measures: &Measures) -> Option<Contender> {
    let name = format!("always “{}”", measures.majority_class.as_deref().unwrap_or_default());
    let about = "This baseline gives every picture the most common answer. A model is of no use \
                 unless it does better.";

    Some(Contender::new(name, about, measures.majority_accuracy?))
}

fn random_dictionary(measures: &Measures) -> Option<Contender> {
    // A model that asks about signs has no words to replace.
    if measures.asks_about == Some(Topic::Signs) {
        return None;
    }

    let about = "This is the model's own method with random vectors in place of the words. If this \
                 baseline is nearly as accurate as the model, then a high accuracy is no proof \
                 that the model's words are meaningful.";
    let baselines = &measures.baselines;

    Some(Contender {
        mean_average_precision: baselines.random_dictionary_mean_average_precision,
        ..Contender::new("random dictionary", about, baselines.random_dictionary_accuracy?)
    })
}
