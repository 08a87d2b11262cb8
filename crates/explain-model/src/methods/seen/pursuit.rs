//! Codes one picture with its seen words, and what they leave with patterns.

use ip_omp::{Coder, Dictionary, Selection, Sign, Stop};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::Result;
use crate::code::Entry;
use crate::grounding::Sighting;
use crate::{Code, CodingSettings};
use explain_numeric::top;

/// The seen words that a pursuit chooses from, per entry that words may take.
const CANDIDATES_PER_ENTRY: f32 = 1.75;
/// The patterns that a pursuit chooses from, per entry of the code.
const PATTERNS_PER_ENTRY: usize = 4;

#[derive(Debug)]
pub(super) struct Atoms {
    /// The words' anchored atoms, then the patterns.
    pub rows: Array2<f32>,
    pub words: usize,
    /// `S`, where patterns are fitted to `x − Sᵀ S x`. That shrinks the ways in which pictures of one class
    /// differ, such as their light, on which a short code would otherwise be spent.
    pub whitening: Array2<f32>,
    /// The rows, with the patterns whitened.
    pub pursued: Array2<f32>,
}

impl Atoms {
    pub(super) fn new(rows: Array2<f32>, words: usize, whitening: Array2<f32>) -> Self {
        let (mut pursued, patterns) = (rows.clone(), rows.slice(s![words.., ..]));
        pursued
            .slice_mut(s![words.., ..])
            .assign(&(&patterns - &patterns.dot(&whitening.t()).dot(&whitening)));
        Self { rows, words, whitening, pursued }
    }

    fn whitened(&self, row: ArrayView1<f32>) -> Array1<f32> {
        let mut whitened = row.to_owned();
        self.whitening.outer_iter().for_each(|part| whitened.scaled_add(-part.dot(&row), &part));
        whitened
    }

    /// A non-negative pursuit of `signal` among some atoms.
    fn pursue(
        &self,
        signal: ArrayView1<f32>,
        atoms: Vec<usize>,
        settings: CodingSettings,
    ) -> Result<Vec<Entry>> {
        if atoms.is_empty() || settings.sparsity == 0 {
            return Ok(Vec::new());
        }
        let dictionary = Dictionary::new(self.pursued.select(Axis(0), &atoms).view())?;
        let (coder, all) = (Coder::new(dictionary, settings.pursuit())?, |_: ArrayView2<f32>| {
            vec![(0..atoms.len()).collect()]
        });
        let Selection { code, steps, stop, .. } =
            coder.code_among(signal.insert_axis(Axis(0)), Sign::Positive, all)?.remove(0);
        let entries = Code::new(&code, &steps, stop).entries.into_iter();
        Ok(entries.map(|entry| Entry { atom: atoms[entry.atom], ..entry }).collect())
    }

    /// `signal` is a centred unit embedding. `texts` has each word's direction, and `reserved` entries are kept for patterns.
    pub(super) fn code(
        &self,
        (texts, reserved): (&Array2<f32>, usize),
        is_offered: impl Fn(usize) -> bool,
        signal: ArrayView1<f32>,
        sightings: &[Sighting],
        settings: CodingSettings,
    ) -> Result<Code> {
        // The most promising of the seen words, by their evidence and their likeness to the whole picture.
        let sparsity = settings.sparsity.saturating_sub(reserved).max(1);
        let promise = |&Sighting { word, evidence }: &Sighting| {
            let [text, atom] = [texts, &self.rows].map(|rows| signal.dot(&rows.row(word)));
            evidence + (text + atom) / 2.0
        };
        let count = ((CANDIDATES_PER_ENTRY * sparsity as f32) as usize).min(sightings.len());
        let best = top(&Vec::from_iter(sightings.iter().map(promise)), count);
        let words = best.into_iter().map(|index| sightings[index].word).collect();
        let mut entries = self.pursue(signal, words, CodingSettings { sparsity, ..settings })?;
        let mut rest = signal.to_owned();
        entries
            .iter()
            .for_each(|entry| rest.scaled_add(-entry.coefficient, &self.rows.row(entry.atom)));

        // Only patterns that the picture resembles. The others would serve to cancel its words.
        let likeness = self.pursued.slice(s![self.words.., ..]).dot(&self.whitened(signal));
        let likeness = Vec::from_iter(
            likeness
                .indexed_iter()
                .map(|(pattern, &value)| if is_offered(pattern) { value } else { 0.0 }),
        );
        let count = PATTERNS_PER_ENTRY.saturating_mul(settings.sparsity).min(likeness.len());
        let alike = top(&likeness, count).into_iter().filter(|&index| likeness[index] > 0.0);
        let (patterns, sparsity) =
            (alike.map(|index| self.words + index).collect(), settings.sparsity - entries.len());
        entries.extend(self.pursue(
            self.whitened(rest.view()).view(),
            patterns,
            CodingSettings { sparsity, ..settings },
        )?);
        Ok(Code { entries, unexplained: None, stop: Stop::NoAtomHelps, label: None })
    }
}
