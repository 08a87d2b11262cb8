//! What is ordinary for one checkpoint. `scripts/calibrate.py` writes it.

use clip_embed::full_name;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use safetensors::{Dtype, SafeTensors};

use explain_numeric::unit;
use crate::{Result, Unusable};

macro_rules! shipped {
    ($name:literal) => {
        include_bytes!(concat!(env!("BUNDLED"), "/data/calibrations/", $name, ".safetensors"))
    };
}

/// By the checkpoint's short name and fingerprint.
const SHIPPED: [(&str, &str, &[u8]); 2] = [
    ("siglip", "6da7937efbf54f7d7553e525a46a803b", shipped!("siglip")),
    ("siglip2", "c536012be1524f047409849125b5f1a8", shipped!("siglip2")),
];
/// An encoder's unit embeddings of pictures, or of texts, have a mean at least this long, in a space at
/// least this wide. Other rows are not judged.
const CONE_MEAN: f32 = 0.5;
const CONE_DIMENSIONS: usize = 256;
/// They all have a larger cosine to that mean, and another encoder's a smaller one.
const CONE_EDGE: f32 = 0.2;

/// How many rows cannot be from the encoder whose embeddings have this `mean`.
pub fn outside_cone(mean: ArrayView1<f32>, rows: ArrayView2<f32>) -> usize {
    let length = mean.dot(&mean).sqrt();
    if length < CONE_MEAN || mean.len() < CONE_DIMENSIONS || mean.len() != rows.ncols() {
        return 0;
    }
    let is_outside =
        |row: &ArrayView1<f32>| row.dot(&mean) < CONE_EDGE * length * row.dot(row).sqrt();
    rows.outer_iter().filter(is_outside).count()
}

#[derive(Debug, Clone)]
pub struct Calibration {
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
    /// `encoder` is a fingerprint, a short name or a hub id.
    pub fn shipped(encoder: &str) -> Option<Self> {
        let found = SHIPPED
            .iter()
            .find(|(name, print, _)| *print == encoder || full_name(name) == full_name(encoder));
        found.and_then(|(.., bytes)| Self::parse(bytes))
    }

    /// Fails if ready embeddings of pictures or of texts are not from this `encoder`. Atoms may be
    /// anything, so texts fail only if they are another known encoder's.
    pub fn check_cones(
        &self,
        pictures: Option<ArrayView2<f32>>,
        texts: Option<ArrayView2<f32>>,
        encoder: &str,
    ) -> Result<()> {
        let both =
            [(pictures.map(ArrayView2::reborrow), false), (texts.map(ArrayView2::reborrow), true)];
        for (rows, are_texts) in both {
            let Some(rows) = rows else { continue };
            let outside = |known: &Self| {
                let mean = if are_texts { &known.text_mean } else { &known.picture_mean };
                outside_cone(mean.view(), rows)
            };
            let count @ 1.. = outside(self) else { continue };
            let fits = |name: &&str| {
                Self::shipped(name).is_some_and(|other| 100 * outside(&other) < count)
            };
            let fitting = SHIPPED.map(|(name, ..)| name).into_iter().find(fits);
            if fitting.is_some() || !are_texts {
                let expected = encoder.into();
                return Err(Unusable::ForeignRows { count, expected, fitting }.into());
            }
        }
        Ok(())
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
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
        let fits = [&picture_mean, &text_mean].iter().all(|mean| mean.len() == region_mean.len())
            && steps.len() == words.len();
        let threshold = floats("threshold").filter(|_| fits)?[0];
        let vocabulary = unit(offsets * steps.insert_axis(ndarray::Axis(1)) + &text_mean);
        Some(Self { region_mean, picture_mean, text_mean, words, vocabulary, threshold })
    }
}
