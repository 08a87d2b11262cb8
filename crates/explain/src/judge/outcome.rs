//! What a classifier made of each test picture.

use crate::gather::Examples;
use crate::model::{Classifier, Code, Codebook, Entry, Signals, argmax, verdict};
use crate::numeric::averages::{mean, share};
use crate::{Context, Error};

/// A test image's code and what the classifier made of it.
#[derive(Clone)]
pub(crate) struct Outcome {
    pub code: Code,
    pub label: usize,
    pub prediction: usize,
    pub probability: f32,
}

impl Outcome {
    pub(crate) fn new(code: Code, label: usize, classifier: &Classifier) -> Self {
        let (prediction, probability) = verdict(classifier.logits(&code).view());
        Self { code, label, prediction, probability }
    }

    pub(crate) fn is_right(&self) -> bool {
        self.label == self.prediction
    }

    pub(crate) fn contribution(&self, entry: &Entry, classifier: &Classifier) -> f32 {
        entry.coefficient * classifier.weights[[entry.atom, self.prediction]]
    }

    pub(super) fn changes_without(&self, entry: Option<&Entry>, classifier: &Classifier) -> bool {
        entry.is_some_and(|entry| {
            let mut logits = classifier.logits(&self.code);
            logits.scaled_add(-entry.coefficient, &classifier.weights.row(entry.atom));
            argmax(logits.view()) != self.prediction
        })
    }
}

pub(crate) fn accuracy(outcomes: &[Outcome]) -> f64 {
    share(outcomes.iter().map(Outcome::is_right))
}

pub(crate) fn mean_concepts(outcomes: &[Outcome]) -> f64 {
    mean(outcomes.iter().map(|outcome| outcome.code.entries.len() as f64))
}

/// The accuracy on one class's images, if there are any.
pub(crate) fn accuracy_of(class: usize, outcomes: &[Outcome]) -> Option<f64> {
    let mut own = outcomes.iter().filter(|outcome| outcome.label == class).peekable();
    own.peek().is_some().then(|| share(own.map(Outcome::is_right)))
}

/// Codes and classifies the test pictures.
pub(crate) fn outcomes(
    codebook: &Codebook,
    classifier: &Classifier,
    test: &Examples,
    wants_maps: bool,
    context: &Context,
) -> Result<Vec<Outcome>, Error> {
    let stage = context.stage("coding the test images", test.labels.len());
    let codes =
        codebook.code(Signals { wants_maps, ..test.signals() }, &|count| stage.advance(count))?;
    let labelled = codes.into_iter().zip(&test.labels);
    Ok(labelled.map(|(code, &label)| Outcome::new(code, label, classifier)).collect())
}
