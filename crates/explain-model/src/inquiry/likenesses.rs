//! Answers whether a whole picture is like a word.

use explain_numeric::{centred, map_products, mean_row};
use ndarray::{Array1, Array2, ArrayView2, Axis, stack};

use super::params::PARAMS;
use super::questions::{LIKE, UNLIKE, UNSURE};
use crate::format::{Fault, ModelFile};

const ANSWER_COUNT: usize = 3;

/// Compares the cosine of a centred picture and a centred word with two thresholds of that word.
#[derive(Debug, Clone)]
pub(super) struct Likenesses {
    /// A centred unit row for each word.
    words: Array2<f32>,
    /// The mean embedding of the training pictures.
    centre: Array1<f32>,
    /// For each word, the cosine below which the answer is no, and that above which it is yes.
    thresholds: Array2<f32>,
}

impl Likenesses {
    /// Learns the thresholds from the training pictures. It uses no label.
    pub fn fit(words: ArrayView2<f32>, pictures: ArrayView2<f32>) -> Self {
        let words = centred_words(words);
        let centre = mean_row(pictures);
        let pictures = centred(pictures, centre.view());

        let spreads = map_products(words.view(), pictures.view(), |_, cosines| {
            let cosines = ndarray::aview1(cosines);
            (cosines.mean().unwrap_or_default(), cosines.std(0.0))
        });
        let at =
            |height: f32| Array1::from_iter(spreads.iter().map(|(mean, sd)| mean + height * sd));
        let thresholds = stack![Axis(1), at(PARAMS.unlike_below), at(PARAMS.like_from)];
        Self { words, centre, thresholds }
    }

    /// Returns a row of answers for each picture, with a column for each word.
    pub fn answers(&self, pictures: ArrayView2<f32>) -> Array2<u8> {
        let pictures = centred(pictures, self.centre.view());
        let rows = map_products(pictures.view(), self.words.view(), |_, cosines| {
            let answer = |(word, &cosine): (usize, &f32)| {
                if cosine < self.thresholds[[word, 0]] {
                    UNLIKE
                } else if cosine > self.thresholds[[word, 1]] {
                    LIKE
                } else {
                    UNSURE
                }
            };
            Vec::from_iter(cosines.iter().enumerate().map(answer))
        });
        Array2::from_shape_fn((rows.len(), self.words.nrows()), |(row, word)| rows[row][word])
    }

    /// For each picture and word, returns how likely a very similar picture is to get each answer.
    /// A few dozen pictures of a class then give smooth frequencies.
    pub fn chances(&self, pictures: ArrayView2<f32>) -> Array2<f32> {
        let pictures = centred(pictures, self.centre.view());
        let rows = map_products(pictures.view(), self.words.view(), |_, cosines| {
            let pairs = cosines.iter().zip(self.thresholds.outer_iter());
            Vec::from_iter(pairs.map(|(&cosine, ends)| chances_at(cosine, ends[0], ends[1])))
        });

        let shape = (rows.len(), ANSWER_COUNT * self.words.nrows());
        Array2::from_shape_fn(shape, |(row, column)| {
            rows[row][column / ANSWER_COUNT][column % ANSWER_COUNT]
        })
    }

    pub fn load(file: &ModelFile, words: ArrayView2<f32>) -> Result<Self, Fault> {
        Ok(Self {
            words: centred_words(words),
            centre: file.tensor("likenesses.centre", words.ncols())?,
            thresholds: file.tensor("likenesses.thresholds", (words.nrows(), 2))?,
        })
    }

    pub fn store(&self, file: &mut ModelFile) {
        file.put("likenesses.centre", self.centre.view());
        file.put("likenesses.thresholds", self.thresholds.view());
    }
}

fn chances_at(cosine: f32, lower: f32, upper: f32) -> [f32; ANSWER_COUNT] {
    let width = (PARAMS.smoothing * (upper - lower)).max(f32::MIN_POSITIVE);
    let above = |threshold: f32| 1.0 / (1.0 + ((threshold - cosine) / width).exp());
    let above_lower = above(lower);
    let above_upper = above(upper);

    let mut chances = [0.0; ANSWER_COUNT];
    chances[usize::from(UNLIKE)] = 1.0 - above_lower;
    chances[usize::from(UNSURE)] = above_lower - above_upper;
    chances[usize::from(LIKE)] = above_upper;
    chances
}

/// Centring would leave nothing of a list that has only one word.
fn centred_words(words: ArrayView2<f32>) -> Array2<f32> {
    if words.nrows() > 1 { centred(words, mean_row(words).view()) } else { words.to_owned() }
}
