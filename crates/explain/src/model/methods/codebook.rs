//! The list of the methods, and a fitted one with its settings.

use std::sync::Arc;

use ip_omp::{Coder, Dictionary, Rule};
use ndarray::{Array1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::method::{Advance, Learned, Method, MethodKind};
use super::{grounded, paper, seen};
use crate::Result;
use crate::model::code::Entry;
use crate::model::format::{Fault, ModelFile};
use crate::model::{Classifier, Code, CodingSettings, Signals, TrainingSet};

/// The default is the first that the data and the encoder allow.
const METHODS: &[&MethodKind] = &[&seen::SEEN, &grounded::GROUNDED, &paper::PAPER];

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub(crate) struct MethodName(&'static MethodKind);

impl MethodName {
    pub(crate) const PAPER: Self = Self(&paper::PAPER);

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        METHODS.iter().map(|kind| Self(kind))
    }

    pub(crate) fn default_for(has_regions: bool) -> Self {
        Self::all().find(|method| has_regions || !method.needs_regions).unwrap_or(Self::PAPER)
    }
}

impl std::ops::Deref for MethodName {
    type Target = MethodKind;

    fn deref(&self) -> &MethodKind {
        self.0
    }
}

impl From<MethodName> for &str {
    fn from(method: MethodName) -> Self {
        method.name
    }
}

impl TryFrom<String> for MethodName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known = Vec::from_iter(Self::all().map(|method| method.name)).join("`, `");
        Self::all()
            .find(|method| method.name == name)
            .ok_or(format!("unknown variant `{name}`, expected `{known}`"))
    }
}

/// Everything that coding needs once training is over.
#[derive(Debug, Clone)]
pub(crate) struct Codebook {
    pub name: MethodName,
    pub method: Arc<dyn Method>,
    pub settings: CodingSettings,
}

impl Codebook {
    pub(crate) fn fit(
        name: MethodName,
        training: &TrainingSet,
        words: ArrayView2<f32>,
    ) -> Result<(Self, Learned)> {
        let (method, learned) = (name.fit)(training, words)?;
        Ok((Self { name, method, settings: training.settings.coding }, learned))
    }

    /// The codes that a classifier learns from. Progress reports call the atoms `name`.
    pub(crate) fn training_codes(
        &self,
        training: &TrainingSet,
        learned: &mut Learned,
        name: &str,
    ) -> Result<Vec<Code>> {
        learned.codes.take().map(Ok).unwrap_or_else(|| {
            let stage =
                training.context.stage(format!("coding with {name}"), training.labels.len());
            self.code(training.signals, None, &|count| stage.advance(count))
        })
    }

    pub(crate) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let name: MethodName = file.get("method")?;
        Ok(Self { name, method: (name.load)(file)?, settings: file.get("coding")? })
    }

    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.set("method", self.name);
        file.set("coding", self.settings);
        file.put("atoms", self.method.atoms());
        self.method.store(file);
    }

    pub(crate) fn code(
        &self,
        pictures: &Signals,
        classifier: Option<&Classifier>,
        advance: Advance,
    ) -> Result<Vec<Code>> {
        self.method.code(pictures, self.settings, classifier, advance)
    }

    /// What is left unexplained when a `fitted` code's coefficients are `changed`. It follows from the code
    /// only where the residual is orthogonal to all its atoms.
    pub(crate) fn unexplained_by(&self, changed: &Code, fitted: &Code) -> Option<f32> {
        let (atoms, is_same) = (self.method.atoms(), changed.entries == fitted.entries);
        let mut shift = Array1::<f32>::zeros(atoms.ncols());
        for (new, old) in changed.entries.iter().zip(&fitted.entries) {
            shift.scaled_add(new.coefficient - old.coefficient, &atoms.row(old.atom));
        }
        Some(fitted.unexplained? + shift.dot(&shift))
            .filter(|_| is_same || !self.name.needs_regions)
    }

    /// The code when only its first `steps` concepts had been asked, refitted as the pursuit does.
    pub(crate) fn code_so_far(&self, code: &Code, steps: usize) -> Result<Code> {
        if steps >= code.entries.len() {
            return Ok(code.clone());
        }
        let mut entries = code.entries[..steps].to_vec();
        if let Some(last) = entries.last().filter(|_| self.settings.rule != Rule::Mp) {
            // Words and patterns are two pursuits, and the words stay fixed during the second.
            let is_word = |entry: &Entry| entry.atom < self.method.words();
            let words = code.entries.partition_point(is_word);
            let (start, end) = if is_word(last) { (0, words) } else { (words, code.entries.len()) };
            let (whole, entries, steps) =
                (&code.entries[start..end], &mut entries[start..], steps - start);
            // What the whole code leaves out is orthogonal to its atoms, so their sum stands in for the image.
            let rows: Vec<usize> = whole.iter().map(|entry| entry.atom).collect();
            let atoms = self.method.as_pursued(&rows).mapv(f64::from);
            let coefficients: Array1<f64> =
                whole.iter().map(|entry| entry.coefficient.into()).collect();
            let signal = coefficients.dot(&atoms).insert_axis(Axis(0));
            let sign = self.method.sign();
            let coder =
                Coder::new(Dictionary::new(atoms.view())?, Rule::IpOmp.pursuit(steps, None))?;
            let refits = coder.code_among(signal.view(), sign, |_| vec![(0..steps).collect()])?;
            entries.iter_mut().for_each(|entry| entry.coefficient = 0.0);
            let refit = &refits[0].code;
            for (&step, &coefficient) in refit.atoms().iter().zip(refit.coefficients()) {
                entries[step].coefficient = coefficient as f32;
            }
        }
        let bits: f32 = entries.iter().map(|entry| entry.bits).sum();
        let unexplained = (!self.name.needs_regions).then(|| (-2.0 * bits).exp2());
        Ok(Code { entries, unexplained, ..code.clone() })
    }
}
