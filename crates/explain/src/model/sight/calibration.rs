//! What is ordinary for one checkpoint. `scripts/calibrate.py` writes it.

use ndarray::{Array1, Array2};
use safetensors::{Dtype, SafeTensors};

use crate::numeric::rows::unit;

macro_rules! shipped {
    ($name:literal) => {
        include_bytes!(concat!(env!("BUNDLED"), "/data/calibrations/", $name, ".safetensors"))
    };
}

/// By the checkpoint's fingerprint.
const SHIPPED: [(&str, &[u8]); 2] = [
    ("6da7937efbf54f7d7553e525a46a803b", shipped!("siglip")),
    ("c536012be1524f047409849125b5f1a8", shipped!("siglip2")),
];

#[derive(Debug, Clone)]
pub(crate) struct Calibration {
    /// Of the unit regions of ordinary photographs.
    pub region_mean: Array1<f32>,
    /// Of their whole embeddings.
    pub picture_mean: Array1<f32>,
    /// Of the general vocabulary's embeddings.
    pub text_mean: Array1<f32>,
    /// The general vocabulary, and its unit embeddings to 8 bits.
    pub words: Vec<String>,
    pub vocabulary: Array2<f32>,
    /// A word whose evidence is above this is seen.
    pub threshold: f32,
}

impl Calibration {
    pub(crate) fn shipped(fingerprint: &str) -> Option<Self> {
        SHIPPED
            .iter()
            .find(|(own, _)| *own == fingerprint)
            .and_then(|(_, bytes)| Self::parse(bytes))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let tensors = SafeTensors::deserialize(bytes).ok()?;
        let data = |name, kind| {
            Some(tensors.tensor(name).ok().filter(|view| view.dtype() == kind)?.data())
        };
        let floats = |name| {
            let words = data(name, Dtype::F32)?.as_chunks().0.iter();
            let values = Array1::from_iter(words.map(|&word| f32::from_le_bytes(word)));
            (!values.is_empty() && values.iter().all(|value| value.is_finite())).then_some(values)
        };
        let (region_mean, picture_mean) = (floats("region_mean")?, floats("picture_mean")?);
        let (text_mean, steps) = (floats("text_mean")?, floats("vocabulary_steps")?);
        let words = Vec::from_iter(
            str::from_utf8(data("words", Dtype::U8)?).ok()?.lines().map(String::from),
        );
        let offsets =
            data("vocabulary", Dtype::I8)?.iter().map(|byte| f32::from(byte.cast_signed()));
        let offsets =
            Array2::from_shape_vec((words.len(), region_mean.len()), offsets.collect()).ok()?;
        let fits = [&picture_mean, &text_mean].iter().all(|own| own.len() == region_mean.len())
            && steps.len() == words.len();
        let threshold = floats("threshold").filter(|_| fits)?[0];
        let vocabulary = unit(offsets * steps.insert_axis(ndarray::Axis(1)) + &text_mean);
        Some(Self { region_mean, picture_mean, text_mean, words, vocabulary, threshold })
    }
}
