//! A trained model: all that a prediction needs but the encoder's weights.

mod familiar;
mod file;
mod fit;
mod what_if;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub(crate) use self::familiar::Familiar;
use crate::classifier::{Classifier, probabilities, verdict};
use crate::coding::{Code, Codebook, Entry};
use crate::{ConceptContribution, Context, Embedder, EncoderConfig, Error, Explanation, rows};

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
    pub(crate) familiar: Option<Familiar>,
}

impl Model {
    /// The classes, by label.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The concepts that an explanation draws on.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// The length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.codebook.atoms.ncols()
    }

    /// Explains embeddings, one per row. Each image is named by its row's number.
    pub fn explain(
        &self,
        embeddings: ArrayView2<f32>,
        context: &Context,
    ) -> Result<Vec<Explanation>, Error> {
        let (embeddings, codes) = self.code(embeddings, context)?;
        let strangers =
            self.familiar.as_ref().map(|familiar| familiar.strangers(embeddings.view()));
        let explain = |(row, code): (usize, &Code)| Explanation {
            unfamiliar: strangers.as_ref().map(|strangers| strangers[row]),
            ..self.explain_code(code, row.to_string(), None)
        };
        Ok(codes.iter().enumerate().map(explain).collect())
    }

    /// A row per embedding, with a column per class.
    pub fn probabilities(
        &self,
        embeddings: ArrayView2<f32>,
        context: &Context,
    ) -> Result<Array2<f32>, Error> {
        let (_, codes) = self.code(embeddings, context)?;
        let mut rows = Array2::zeros((codes.len(), self.classes.len()));
        for (mut row, code) in rows.outer_iter_mut().zip(&codes) {
            row.assign(&probabilities(self.classifier.logits(code).view()));
        }
        Ok(rows)
    }

    fn code(
        &self,
        embeddings: ArrayView2<f32>,
        context: &Context,
    ) -> Result<(Array2<f32>, Vec<Code>), Error> {
        let embeddings = unit_embeddings(embeddings, self.dimensions())?;
        let codes = self.codebook.code(embeddings.view(), |_| context.go_on())?;
        Ok((embeddings, codes))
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
            unfamiliar: None,
            concepts: code.entries.iter().map(contribution).collect(),
        }
    }
}

/// Rows that the encoder gave keep their exact values.
fn unit_embeddings(embeddings: ArrayView2<f32>, dimensions: usize) -> Result<Array2<f32>, Error> {
    if embeddings.ncols() != dimensions {
        return Err(ip_omp::Error::DimensionMismatch {
            atoms: dimensions,
            signals: embeddings.ncols(),
        }
        .into());
    }
    let mut rows = embeddings.as_standard_layout().into_owned();
    for (index, row) in rows.outer_iter_mut().enumerate() {
        rows::normalise(row).ok_or(ip_omp::Error::NonFiniteSignal(index))?;
    }
    Ok(rows)
}
