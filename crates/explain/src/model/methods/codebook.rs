//! A fitted method with its settings. This is the one list of the methods.

use ip_omp::{Coder, Dictionary, Rule};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::anchor::Anchor;
use super::grounded::Grounded;
use super::method::{Advance, Method, Words};
use super::paper::Paper;
use super::seen::Seen;
use crate::model::code::Code;
use crate::model::format::ModelFile;
use crate::model::settings::{CodingSettings, MethodName, Settings};
use crate::model::signals::Signals;
use crate::{Context, Error};

/// Everything that coding needs once training is over.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Codebook {
    pub settings: CodingSettings,
    fitted: Fitted,
}

#[derive(Debug, Clone, PartialEq)]
enum Fitted {
    Seen(Box<Seen>),
    Grounded(Box<Grounded>),
    Paper(Paper),
}

impl Codebook {
    /// From the concepts' and the training pictures' unit embeddings. No label is seen.
    /// The anchors of a pattern are its examples.
    pub(crate) fn fit(
        settings: &Settings,
        words: Words,
        train: Signals,
        classes: usize,
        context: &Context,
    ) -> Result<(Self, Vec<Anchor>), Error> {
        let (fitted, anchors) = match settings.coding.method {
            MethodName::Seen => {
                let (method, anchors) = Seen::fit(settings, words, train, classes, context)?;
                (Fitted::Seen(method.into()), anchors)
            }
            MethodName::Grounded => {
                let (method, anchors) =
                    Grounded::fit(settings.grounding, words.texts, train.embeddings, settings.seed);
                (Fitted::Grounded(method.into()), anchors)
            }
            MethodName::Paper => (Fitted::Paper(Paper::new(words.texts)), Vec::new()),
        };
        Ok((Self { settings: settings.coding, fitted }, anchors))
    }

    pub(crate) fn load(file: &ModelFile, settings: CodingSettings) -> Result<Self, String> {
        let fitted = match settings.method {
            MethodName::Seen => Fitted::Seen(Seen::load(file)?.into()),
            MethodName::Grounded => Fitted::Grounded(Grounded::load(file)?.into()),
            MethodName::Paper => Fitted::Paper(Paper::load(file)?),
        };
        Ok(Self { settings, fitted })
    }

    fn method(&self) -> &dyn Method {
        match &self.fitted {
            Fitted::Seen(method) => &**method,
            Fitted::Grounded(method) => &**method,
            Fitted::Paper(method) => method,
        }
    }

    pub(crate) fn atoms(&self) -> ArrayView2<'_, f32> {
        self.method().atoms()
    }

    /// How many of the atoms are words. The rest are patterns.
    pub(crate) fn words(&self) -> usize {
        self.method().words()
    }

    pub(crate) fn code(&self, pictures: Signals, advance: Advance) -> Result<Vec<Code>, Error> {
        self.method().code(pictures, self.settings, advance)
    }

    pub(crate) fn ties(&self) -> Option<Array2<f64>> {
        self.method().ties()
    }

    pub(crate) fn store(&self, file: &mut ModelFile) {
        self.method().store(file);
    }

    /// What is left unexplained when a `fitted` code's coefficients are `changed`.
    pub(crate) fn unexplained_by(&self, changed: &Code, fitted: &Code) -> f32 {
        let zeros = || Array1::<f32>::zeros(self.atoms().ncols());
        let (mut shift, mut word_shift, mut patterns) = (zeros(), zeros(), zeros());
        for (new, old) in changed.entries.iter().zip(&fitted.entries) {
            let (atom, change) = (
                self.atoms().index_axis_move(Axis(0), old.atom),
                new.coefficient - old.coefficient,
            );
            shift.scaled_add(change, &atom);
            if old.atom < self.words() {
                word_shift.scaled_add(change, &atom)
            } else {
                patterns.scaled_add(old.coefficient, &atom)
            }
        }
        // The residual is orthogonal to the patterns, and was to the words before the patterns were taken from it.
        fitted.unexplained + shift.dot(&shift) + 2.0 * patterns.dot(&word_shift)
    }

    /// The code when only its first `steps` concepts had been asked, refitted as the pursuit does.
    pub(crate) fn code_so_far(&self, code: &Code, steps: usize) -> Result<Code, Error> {
        if steps >= code.entries.len() {
            return Ok(code.clone());
        }
        let mut entries = code.entries[..steps].to_vec();
        if let Some(last) = entries.last().filter(|_| self.settings.rule != Rule::Mp) {
            // Words and patterns are two pursuits, and the words stay fixed during the second.
            let words = code.entries.iter().take_while(|entry| entry.atom < self.words()).count();
            let (start, end) =
                if last.atom < self.words() { (0, words) } else { (words, code.entries.len()) };
            let (whole, entries, steps) =
                (&code.entries[start..end], &mut entries[start..], steps - start);
            // What the whole code leaves out is orthogonal to its atoms, so their sum stands in for the image.
            let rows: Vec<usize> = whole.iter().map(|entry| entry.atom).collect();
            let atoms = self.atoms().select(Axis(0), &rows).mapv(f64::from);
            let coefficients: Array1<f64> =
                whole.iter().map(|entry| entry.coefficient.into()).collect();
            let signal = coefficients.dot(&atoms).insert_axis(Axis(0));
            let sign = self.method().sign();
            let coder =
                Coder::new(Dictionary::new(atoms.view())?, Rule::IpOmp.pursuit(steps, None))?;
            let refits = coder.code_among(signal.view(), sign, |_| vec![(0..steps).collect()])?;
            entries.iter_mut().for_each(|entry| entry.coefficient = 0.0);
            for (&step, &coefficient) in
                refits[0].code.atoms().iter().zip(refits[0].code.coefficients())
            {
                entries[step].coefficient = coefficient as f32;
            }
        }
        let bits: f32 = entries.iter().map(|entry| entry.bits).sum();
        Ok(Code { entries, unexplained: (-2.0 * bits).exp2(), ..code.clone() })
    }
}
