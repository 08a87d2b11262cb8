//! What a code would have been if its pursuit had stopped sooner, or a user had changed it.

use std::ops::Range;

use explain_base::Result;
use ip_omp::{Coder, Dictionary, Rule};
use ndarray::{Array1, Axis};

use super::codebook::Codebook;
use crate::code::{Code, Entry};

impl Codebook {
    /// The share of the embedding that is left unexplained once the coefficients of the `fitted`
    /// code are `changed`.
    ///
    /// That follows from the codes only if the residual is orthogonal to all their atoms. It is not
    /// with taught concepts or patterns, so then a changed code has no such share.
    pub fn unexplained_by(&self, changed: &Code, fitted: &Code) -> Option<f32> {
        if changed.entries == fitted.entries {
            return fitted.unexplained;
        }
        if self.name.needs_regions || self.name.asks || !self.taught_atoms().is_empty() {
            return None;
        }

        let atoms = self.method.atoms();
        let mut shift = Array1::<f32>::zeros(atoms.ncols());
        for (new, old) in changed.entries.iter().zip(&fitted.entries) {
            shift.scaled_add(new.coefficient - old.coefficient, &atoms.row(old.atom));
        }
        Some(fitted.unexplained? + shift.dot(&shift))
    }

    /// The code as it was when only its first `steps` concepts had been chosen.
    pub fn code_so_far(&self, code: &Code, steps: usize) -> Result<Code> {
        if steps >= code.entries.len() {
            return Ok(code.clone());
        }
        let mut entries = code.entries[..steps].to_vec();
        if self.name.asks {
            return Ok(Code { entries, ..code.clone() });
        }

        // An orthogonal pursuit refits its coefficients at each step. Matching pursuit does not,
        // and taught concepts are not pursued at all. A refit would also hand back to a word the
        // credit that it has not earned.
        if let Some(last) = entries.last()
            && self.settings.rule != Rule::Mp
            && (self.is_pattern(last.atom) || self.is_untested_word(last.atom))
        {
            let pursuit = self.pursuit_holding(last.atom, code);
            self.refit(&mut entries[pursuit.start..], &code.entries[pursuit])?;
        }

        let bits: f32 = entries.iter().map(|entry| entry.bits).sum();
        let unexplained = (!self.name.needs_regions).then(|| (-2.0 * bits).exp2());
        Ok(Code { entries, unexplained, ..code.clone() })
    }

    fn is_pattern(&self, atom: usize) -> bool {
        (self.taught_atoms().end..self.len()).contains(&atom)
    }

    fn is_untested_word(&self, atom: usize) -> bool {
        atom < self.method.words() && !self.method.tests_words()
    }

    /// The entries that were chosen in the same pursuit as this atom. Words are one pursuit.
    /// Patterns are a second, during which the words stay fixed.
    fn pursuit_holding(&self, atom: usize, code: &Code) -> Range<usize> {
        let is_word = |atom: usize| atom < self.method.words();
        let first_word = code.entries.partition_point(|it| self.taught_atoms().contains(&it.atom));
        let first_pattern = code.entries.partition_point(|it| !self.is_pattern(it.atom));

        if is_word(atom) { first_word..first_pattern } else { first_pattern..code.entries.len() }
    }

    /// Gives the `first` entries of a `whole` pursuit the coefficients that they have on their own.
    fn refit(&self, first: &mut [Entry], whole: &[Entry]) -> Result<()> {
        let method_atom = |entry: &Entry| {
            let is_word = entry.atom < self.method.words();
            if is_word { entry.atom } else { entry.atom - self.taught_atoms().len() }
        };
        let rows = Vec::from_iter(whole.iter().map(method_atom));
        let atoms = self.method.as_pursued(&rows).mapv(f64::from);

        // What the whole pursuit leaves out is orthogonal to its atoms, so their weighted sum can
        // stand in for the picture.
        let coefficients = Array1::from_iter(whole.iter().map(|it| f64::from(it.coefficient)));
        let signal = coefficients.dot(&atoms).insert_axis(Axis(0));

        let steps = first.len();
        let coder = Coder::new(Dictionary::new(atoms.view())?, Rule::IpOmp.pursuit(steps, None))?;
        let only_the_first = |_: ndarray::ArrayView2<f64>| vec![(0..steps).collect()];
        let refitted = coder.code_among(signal.view(), self.method.sign(), only_the_first)?;
        let refitted = &refitted[0].code;

        for entry in first.iter_mut() {
            entry.coefficient = 0.0;
        }
        for (&step, &coefficient) in refitted.atoms().iter().zip(refitted.coefficients()) {
            first[step].coefficient = coefficient as f32;
        }
        Ok(())
    }
}
