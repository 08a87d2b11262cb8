//! A trained model: all that a prediction needs but the encoder's weights.

mod file;

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::classifier::{Classifier, verdict};
use crate::coding::{Code, Codebook, Entry};
use crate::{ConceptContribution, Embedder, EncoderConfig, Error, Explanation};

/// The encoder that a model was trained with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct EncoderIdentity {
    pub config: EncoderConfig,
    pub fingerprint: String,
}

impl EncoderIdentity {
    pub(crate) fn of(embedder: &Embedder) -> Self {
        Self {
            config: embedder.settings().clone(),
            fingerprint: embedder.checkpoint().fingerprint().into(),
        }
    }
}

/// Concepts, the way images are coded with them, and a classifier on the codes.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub(crate) encoder: Option<EncoderIdentity>,
    pub(crate) concepts: Vec<String>,
    pub(crate) classes: Vec<String>,
    pub(crate) codebook: Codebook,
    pub(crate) classifier: Classifier,
}

impl Model {
    /// Explains unit-norm embeddings, one per row, under the given image names.
    pub(crate) fn explain<'a>(
        &self,
        embeddings: ArrayView2<f32>,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Explanation>, Error> {
        let codes = self.codebook.code(embeddings, |_| {})?;
        Ok(codes
            .iter()
            .zip(names)
            .map(|(code, name)| self.explain_code(code, name.into(), None))
            .collect())
    }

    pub(crate) fn explain_code(
        &self,
        code: &Code,
        image: String,
        label: Option<usize>,
    ) -> Explanation {
        let logits = self.classifier.logits(code);
        let (class, probability) = verdict(logits.view());
        let contribution = |&Entry { atom, coefficient, bits }| {
            let (text, weight) =
                (self.concepts[atom].clone(), self.classifier.weights[[atom, class]]);
            ConceptContribution {
                text,
                coefficient,
                weight,
                contribution: coefficient * weight,
                bits,
            }
        };
        Explanation {
            image,
            label: label.map(|label| self.classes[label].clone()),
            prediction: self.classes[class].clone(),
            probability,
            logit: logits[class],
            bias: self.classifier.bias[class],
            unexplained: code.unexplained,
            concepts: code.entries.iter().map(contribution).collect(),
        }
    }
}
