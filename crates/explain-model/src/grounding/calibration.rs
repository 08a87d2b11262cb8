//! What ordinary pictures and words look like to one checkpoint.
//!
//! `scripts/calibrate.py` measures this and writes it to a file.

use clip_embed::full_name;
use explain_base::{Result, Unusable};
use explain_numeric::{floats_from_bytes, unit};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use safetensors::{Dtype, SafeTensors};

/// A calibration that is built into the program.
struct Shipped {
    /// The checkpoint's short name.
    name: &'static str,
    /// The checkpoint's fingerprint.
    fingerprint: &'static str,
    bytes: &'static [u8],
}

macro_rules! shipped {
    ($name:literal, $fingerprint:literal) => {
        Shipped {
            name: $name,
            fingerprint: $fingerprint,
            bytes: include_bytes!(concat!(
                env!("BUNDLED"),
                "/data/calibrations/",
                $name,
                ".safetensors"
            )),
        }
    };
}

const SHIPPED: [Shipped; 2] = [
    shipped!("siglip", "6da7937efbf54f7d7553e525a46a803b"),
    shipped!("siglip2", "c536012be1524f047409849125b5f1a8"),
];

/// The tuned numbers of the test for embeddings from another encoder.
///
/// An encoder's embeddings of pictures all lie in a narrow cone round their mean, and so do its
/// embeddings of texts. Another encoder's cones point elsewhere.
struct ConeParams {
    /// Unit rows with a shorter mean form no cone, so nothing is judged by it.
    min_mean_length: f32,
    /// Rows with fewer dimensions are not an encoder's, so they are not judged.
    min_dimensions: usize,
    /// A row whose cosine to the mean is below this lies outside the cone.
    min_cosine: f32,
    /// Rows are attributed to another encoder if its cone misses this many times fewer of them.
    other_encoder_factor: usize,
}

const PARAMS: ConeParams = ConeParams {
    min_mean_length: 0.5,
    min_dimensions: 256,
    min_cosine: 0.2,
    other_encoder_factor: 100,
};

/// Counts the rows that cannot come from the encoder whose unit embeddings have this `mean`.
pub fn outside_cone(mean: ArrayView1<f32>, rows: ArrayView2<f32>) -> usize {
    let mean_length = mean.dot(&mean).sqrt();
    let has_no_cone = mean_length < PARAMS.min_mean_length || mean.len() < PARAMS.min_dimensions;
    if has_no_cone || mean.len() != rows.ncols() {
        return 0;
    }

    let is_outside = |row: &ArrayView1<f32>| {
        let row_length = row.dot(row).sqrt();
        row.dot(&mean) < PARAMS.min_cosine * mean_length * row_length
    };
    rows.outer_iter().filter(is_outside).count()
}

/// The statistics of one checkpoint that are needed to tell whether a word is seen in a picture.
#[derive(Debug, Clone)]
pub struct Calibration {
    /// The mean of the unit region embeddings of ordinary photographs.
    pub region_mean: Array1<f32>,
    /// The mean of the embeddings of those photographs as wholes.
    pub picture_mean: Array1<f32>,
    /// The mean of the embeddings of the general vocabulary.
    pub text_mean: Array1<f32>,
    /// The words of the general vocabulary.
    pub words: Vec<String>,
    /// A unit embedding for each of those words, restored from 8 bits per value.
    pub vocabulary: Array2<f32>,
    /// A word counts as seen if its evidence is above this.
    pub threshold: f32,
}

impl Calibration {
    /// Returns the built-in calibration of an encoder, if there is one. The encoder is given by its
    /// fingerprint, its short name or its hub id.
    pub fn shipped(encoder: &str) -> Option<Self> {
        let found = SHIPPED.iter().find(|shipped| {
            shipped.fingerprint == encoder || full_name(shipped.name) == full_name(encoder)
        })?;
        Self::parse(found.bytes)
    }

    /// Fails if precomputed embeddings cannot be from the checkpoint of this calibration, which the
    /// error calls `encoder`.
    ///
    /// A user's atoms need not be embeddings of texts at all. So `texts` are refused only if they
    /// clearly come from another encoder that has a built-in calibration.
    pub fn check_cones(
        &self,
        pictures: Option<ArrayView2<f32>>,
        texts: Option<ArrayView2<f32>>,
        encoder: &str,
    ) -> Result<()> {
        let refuse = |foreign: ForeignRows| {
            let ForeignRows { count, fitting } = foreign;
            Err(Unusable::ForeignRows { count, expected: encoder.into(), fitting }.into())
        };

        if let Some(rows) = pictures
            && let Some(foreign) = self.foreign_rows(rows, |known| &known.picture_mean)
        {
            return refuse(foreign);
        }
        if let Some(rows) = texts
            && let Some(foreign) = self.foreign_rows(rows, |known| &known.text_mean)
            && foreign.fitting.is_some()
        {
            return refuse(foreign);
        }
        Ok(())
    }

    /// Looks for rows outside the cone round the mean that `mean_of` picks from a calibration.
    fn foreign_rows(
        &self,
        rows: ArrayView2<f32>,
        mean_of: fn(&Self) -> &Array1<f32>,
    ) -> Option<ForeignRows> {
        let count = outside_cone(mean_of(self).view(), rows);
        if count == 0 {
            return None;
        }

        let fits = |other: Self| {
            PARAMS.other_encoder_factor * outside_cone(mean_of(&other).view(), rows) < count
        };
        let fitting = SHIPPED.iter().find(|shipped| Self::parse(shipped.bytes).is_some_and(fits));
        Some(ForeignRows { count, fitting: fitting.map(|shipped| shipped.name) })
    }

    /// Reads the bytes of a calibration's file, or returns `None` if they are not one.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let tensors = SafeTensors::deserialize(bytes).ok()?;

        let region_mean = read_floats(&tensors, "region_mean")?;
        let picture_mean = read_floats(&tensors, "picture_mean")?;
        let text_mean = read_floats(&tensors, "text_mean")?;
        let threshold = read_floats(&tensors, "threshold")?[0];
        if picture_mean.len() != region_mean.len() || text_mean.len() != region_mean.len() {
            return None;
        }

        let lines = str::from_utf8(read_bytes(&tensors, "words", Dtype::U8)?).ok()?.lines();
        let words: Vec<String> = lines.map(String::from).collect();
        let vocabulary = read_vocabulary(&tensors, words.len(), &text_mean)?;

        Some(Self { region_mean, picture_mean, text_mean, words, vocabulary, threshold })
    }
}

/// Rows that lie outside an encoder's cone.
struct ForeignRows {
    count: usize,
    /// The short name of an encoder that they fit far better.
    fitting: Option<&'static str>,
}

/// Returns a tensor's bytes, if it exists and has this type.
fn read_bytes<'a>(tensors: &SafeTensors<'a>, name: &str, dtype: Dtype) -> Option<&'a [u8]> {
    let view = tensors.tensor(name).ok()?;
    (view.dtype() == dtype).then(|| view.data())
}

/// Returns a tensor's values, if there are any and all are finite.
fn read_floats(tensors: &SafeTensors, name: &str) -> Option<Array1<f32>> {
    let bytes = read_bytes(tensors, name, Dtype::F32)?;
    let values = Array1::from(floats_from_bytes(bytes));

    let is_sound = !values.is_empty() && values.iter().all(|value| value.is_finite());
    is_sound.then_some(values)
}

/// Restores the words' unit embeddings. Each is stored as its offset from `text_mean`, in signed
/// bytes that count steps of a size of its own.
fn read_vocabulary(
    tensors: &SafeTensors,
    word_count: usize,
    text_mean: &Array1<f32>,
) -> Option<Array2<f32>> {
    let step_sizes = read_floats(tensors, "vocabulary_steps")?;
    if step_sizes.len() != word_count {
        return None;
    }

    let bytes = read_bytes(tensors, "vocabulary", Dtype::I8)?;
    let steps = bytes.iter().map(|byte| f32::from(byte.cast_signed())).collect();
    let steps = Array2::from_shape_vec((word_count, text_mean.len()), steps).ok()?;

    Some(unit(steps * step_sizes.insert_axis(Axis(1)) + text_mean))
}
