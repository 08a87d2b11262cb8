//! Codes one picture with the words that are seen in it, and what those leave with patterns.

use std::ops::Range;

use explain_base::Result;
use explain_numeric::top;
use ip_omp::{Coder, Dictionary, Sign};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::params::PARAMS;
use crate::code::{Code, Entry};
use crate::grounding::Sighting;
use crate::settings::CodingSettings;

/// The atoms of the seen method.
#[derive(Debug)]
pub(super) struct Atoms {
    /// The words' anchored atoms, and then the patterns.
    pub rows: Array2<f32>,
    pub word_count: usize,
    /// The matrix `S`, where patterns are fitted to `x − Sᵀ S x`. That shrinks the ways in which
    /// pictures of one class differ, such as their light, on which a short code would otherwise be
    /// spent.
    pub whitening: Array2<f32>,
    /// The same rows, with the patterns whitened.
    pub pursued: Array2<f32>,
}

/// What one code may be made of.
pub(super) struct Offer<'a> {
    /// The words that are seen in the picture.
    pub sightings: &'a [Sighting],
    /// Each word's direction before it was anchored.
    pub word_directions: &'a Array2<f32>,
    /// The atoms of the patterns that may be used.
    pub patterns: Range<usize>,
    /// The number of the code's entries that words may not take.
    pub reserved_for_patterns: usize,
}

impl Atoms {
    pub fn new(rows: Array2<f32>, word_count: usize, whitening: Array2<f32>) -> Self {
        let patterns = rows.slice(s![word_count.., ..]);
        let whitened = &patterns - &patterns.dot(&whitening.t()).dot(&whitening);

        let mut pursued = rows.clone();
        pursued.slice_mut(s![word_count.., ..]).assign(&whitened);
        Self { rows, word_count, whitening, pursued }
    }

    /// Returns the entries of a code for `signal`, which is a centred unit embedding.
    pub fn code(
        &self,
        signal: ArrayView1<f32>,
        offer: &Offer,
        settings: CodingSettings,
    ) -> Result<Vec<Entry>> {
        let word_room = settings.sparsity.saturating_sub(offer.reserved_for_patterns).max(1);
        let words = self.promising_words(signal, offer, word_room);
        let mut entries = self.pursue(signal, words, word_room, settings)?;

        let mut residual = signal.to_owned();
        for entry in &entries {
            residual.scaled_add(-entry.coefficient, &self.rows.row(entry.atom));
        }

        let pattern_room = settings.sparsity - entries.len();
        let patterns = self.resembled_patterns(signal, offer.patterns.clone(), settings.sparsity);
        let residual = self.whitened(residual.view());
        entries.extend(self.pursue(residual.view(), patterns, pattern_room, settings)?);
        Ok(entries)
    }

    /// The best of the seen words, by their evidence and their likeness to the whole picture.
    fn promising_words(&self, signal: ArrayView1<f32>, offer: &Offer, room: usize) -> Vec<usize> {
        let promise = |sighting: &Sighting| {
            let like_text = signal.dot(&offer.word_directions.row(sighting.word));
            let like_atom = signal.dot(&self.rows.row(sighting.word));
            sighting.evidence + (like_text + like_atom) / 2.0
        };
        let promises = Vec::from_iter(offer.sightings.iter().map(promise));

        let wanted = (PARAMS.word_candidates_per_entry * room as f32) as usize;
        let best = top(&promises, wanted.min(promises.len()));
        best.into_iter().map(|index| offer.sightings[index].word).collect()
    }

    /// The patterns that the picture resembles most. The others could only serve to cancel words.
    fn resembled_patterns(
        &self,
        signal: ArrayView1<f32>,
        patterns: Range<usize>,
        sparsity: usize,
    ) -> Vec<usize> {
        let offered = self.pursued.slice(s![patterns.clone(), ..]);
        let likenesses = offered.dot(&self.whitened(signal)).to_vec();

        let wanted = PARAMS.pattern_candidates_per_entry.saturating_mul(sparsity);
        let best = top(&likenesses, wanted.min(likenesses.len()));
        let resembled = best.into_iter().filter(|&index| likenesses[index] > 0.0);
        resembled.map(|index| patterns.start + index).collect()
    }

    fn whitened(&self, row: ArrayView1<f32>) -> Array1<f32> {
        let mut whitened = row.to_owned();
        for direction in self.whitening.outer_iter() {
            whitened.scaled_add(-direction.dot(&row), &direction);
        }
        whitened
    }

    /// Runs a non-negative pursuit of `signal` that chooses at most `sparsity` of these atoms.
    fn pursue(
        &self,
        signal: ArrayView1<f32>,
        atoms: Vec<usize>,
        sparsity: usize,
        settings: CodingSettings,
    ) -> Result<Vec<Entry>> {
        if atoms.is_empty() || sparsity == 0 {
            return Ok(Vec::new());
        }

        let dictionary = Dictionary::new(self.pursued.select(Axis(0), &atoms).view())?;
        let coder = Coder::new(dictionary, CodingSettings { sparsity, ..settings }.pursuit())?;
        let all_of_them = |_: ArrayView2<f32>| vec![(0..atoms.len()).collect()];
        let selections =
            coder.code_among(signal.insert_axis(Axis(0)), Sign::Positive, all_of_them)?;

        let selection = &selections[0];
        let entries = Code::new(&selection.code, &selection.steps, selection.stop).entries;
        Ok(entries.into_iter().map(|entry| Entry { atom: atoms[entry.atom], ..entry }).collect())
    }
}
