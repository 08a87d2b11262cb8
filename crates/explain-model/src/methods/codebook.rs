//! The list of the methods, and a fitted one with its settings.

use std::sync::Arc;

use ip_omp::{Coder, Dictionary, Rule};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::method::{Advance, Learned, Method, MethodKind};
use super::{Anchor, grounded, paper, seen};
use crate::Result;
use crate::code::Entry;
use crate::format::{Fault, ModelFile};
use crate::taught::Taught;
use crate::{Classifier, Code, CodingSettings, Signals, TrainingSet};
use explain_numeric::{best_of, parallel};

/// Against a word's. With more, taught concepts carry more of a prediction, and it is less often right.
const TAUGHT_FREEDOM: f32 = 0.85;
const SHOWN_EXAMPLES: usize = 12;
/// The default is the first that the data and the encoder allow.
const METHODS: &[&MethodKind] = &[&seen::SEEN, &grounded::GROUNDED, &paper::PAPER];

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct MethodName(&'static MethodKind);

impl MethodName {
    pub const PAPER: Self = Self(&paper::PAPER);

    pub fn all() -> impl Iterator<Item = Self> {
        METHODS.iter().map(|kind| Self(kind))
    }

    pub fn default_for(has_regions: bool) -> Self {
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

/// Everything that coding needs once training is over. Its atoms are the words, then the taught concepts, then the patterns.
#[derive(Debug, Clone)]
pub struct Codebook {
    pub name: MethodName,
    pub method: Arc<dyn Method>,
    pub settings: CodingSettings,
    pub taught: Taught,
}

impl Codebook {
    pub fn fit(
        name: MethodName,
        training: &TrainingSet,
        words: ArrayView2<f32>,
    ) -> Result<(Self, Learned)> {
        let (taught, evidence) = Taught::fit(training);
        let signals = training.signals;
        let (method, mut learned) = (name.fit)(training, words)?;
        let codebook = Self { name, method, settings: training.settings.coding, taught };
        if !training.lessons.is_empty() {
            let rest = learned.codes.take().map_or_else(
                || {
                    codebook
                        .method
                        .code(signals, codebook.settings, None, &|_| training.progress.go_on())
                },
                Ok,
            )?;
            let join = |(row, rest)| {
                Ok(codebook.joined(
                    codebook.taught.entries(
                        (training.signals, row),
                        &evidence,
                        words.nrows(),
                        false,
                    )?,
                    rest,
                ))
            };
            learned.codes = Some(rest.into_iter().enumerate().map(join).collect::<Result<_>>()?);
            learned.texts.splice(..0, training.lessons.iter().map(|lesson| lesson.text.clone()));
            learned.anchors.resize(
                learned.anchors.len().max(words.nrows()),
                Anchor { degrees: 0.0, images: Vec::new() },
            );
            let examples =
                training.lessons.iter().zip(evidence.columns()).map(|(lesson, evidence)| {
                    let shown = (0..evidence.len())
                        .filter(|&row| lesson.answers.get(&training.names[row]) == Some(&true));
                    Anchor {
                        degrees: 0.0,
                        images: best_of(
                            shown.map(|row| (evidence[row], row)).collect(),
                            SHOWN_EXAMPLES,
                        ),
                    }
                });
            learned.anchors.splice(words.nrows()..words.nrows(), examples);
        }
        Ok((codebook, learned))
    }

    pub fn taught_atoms(&self) -> std::ops::Range<usize> {
        self.method.words()..self.method.words() + self.taught.quality().len()
    }

    pub fn len(&self) -> usize {
        self.method.atoms().nrows() + self.taught_atoms().len()
    }

    /// One of the method's atoms, as the codebook numbers it.
    fn renumbered(&self, atom: usize) -> usize {
        atom + if atom < self.method.words() { 0 } else { self.taught_atoms().len() }
    }

    /// The method's ties, and nearly as much freedom for each taught concept, which the penalty would otherwise silence.
    pub fn ties(&self) -> Option<Array2<f32>> {
        let ties = self.method.ties()?;
        let mut all = Array2::zeros((self.len(), ties.ncols() + self.taught_atoms().len()));
        for (atom, row) in ties.outer_iter().enumerate() {
            all.slice_mut(s![self.renumbered(atom), ..row.len()])
                .assign(&row.mapv(|tie| tie as f32));
        }
        let usual = (ties.mapv(|tie| tie * tie).sum() / ties.nrows() as f64).sqrt() as f32;

        self.taught_atoms()
            .zip(ties.ncols()..)
            .for_each(|(atom, column)| all[[atom, column]] = TAUGHT_FREEDOM * usual);
        Some(all)
    }

    /// The `taught` entries, and then the strongest of the method's for which there is room.
    fn joined(&self, mut taught: Vec<Entry>, mut rest: Code) -> Code {
        taught.truncate(self.settings.sparsity);
        let room = if self.taught.is_all() { 0 } else { self.settings.sparsity - taught.len() };
        let kept = best_of(
            rest.entries.iter().map(|entry| (entry.coefficient.abs(), entry.atom)).collect(),
            room,
        );
        rest.entries.retain(|entry| kept.contains(&entry.atom));
        taught.extend(
            rest.entries
                .drain(..)
                .map(|entry| Entry { atom: self.renumbered(entry.atom), ..entry }),
        );
        let left = (-2.0 * taught.iter().map(|entry| entry.bits).sum::<f32>()).exp2();
        Code {
            entries: taught,
            unexplained: if self.taught.is_all() { Some(left) } else { rest.unexplained },
            ..rest
        }
    }

    /// The codes that a classifier learns from. Progress reports call the atoms `name`.
    pub fn training_codes(
        &self,
        training: &TrainingSet,
        learned: &mut Learned,
        name: &str,
    ) -> Result<Vec<Code>> {
        learned.codes.take().map(Ok).unwrap_or_else(|| {
            let stage =
                training.progress.stage(format!("coding with {name}"), training.labels.len());
            self.code(training.signals, None, &|count| stage.advance(count))
        })
    }

    pub(crate) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let name: MethodName = file.get("method")?;
        let taught = Taught::load(file)?;
        let method = (name.load)(&*file.without_concepts(taught.quality().len())?)?;
        Ok(Self { name, method, settings: file.get("coding")?, taught })
    }

    pub(crate) fn store(&self, file: &mut ModelFile) {
        file.set("method", self.name);
        file.set("coding", self.settings);
        file.put("atoms", self.method.atoms());
        self.method.store(file);
        self.taught.store(file);
    }

    pub fn code(
        &self,
        pictures: &Signals,
        classifier: Option<&Classifier>,
        advance: Advance,
    ) -> Result<Vec<Code>> {
        let (evidence, first) =
            (self.taught.evidence(pictures.embeddings.view()), self.method.words());
        let locates = classifier.is_some() && self.name.needs_regions;
        let taught = parallel::try_map(0..evidence.nrows(), |row| {
            self.taught.entries((pictures, row), &evidence, first, locates)
        })?;
        let whole = |row: usize, rest: Code| Code {
            label: pictures.questions.as_ref().map(|asked| asked.label(row)),
            ..self.joined(taught[row].clone(), rest)
        };
        let prune = |row: usize, rest: &mut Code| {
            let mut code = whole(row, rest.clone());
            classifier
                .iter()
                .for_each(|classifier| classifier.drop_filler(&mut code, taught[row].len()));
            rest.entries.retain(|entry| {
                code.entries.iter().any(|kept| kept.atom == self.renumbered(entry.atom))
            });
        };
        let rest =
            self.method.code(pictures, self.settings, classifier.map(|_| &prune as _), advance)?;
        Ok(rest.into_iter().enumerate().map(|(row, rest)| whole(row, rest)).collect())
    }

    /// What is left unexplained when a `fitted` code's coefficients are `changed`. It follows from the code
    /// only where the residual is orthogonal to all its atoms.
    pub fn unexplained_by(&self, changed: &Code, fitted: &Code) -> Option<f32> {
        let (atoms, is_same) = (self.method.atoms(), changed.entries == fitted.entries);
        if !self.taught_atoms().is_empty() {
            return fitted.unexplained.filter(|_| is_same);
        }
        let mut shift = Array1::<f32>::zeros(atoms.ncols());
        for (new, old) in changed.entries.iter().zip(&fitted.entries) {
            shift.scaled_add(new.coefficient - old.coefficient, &atoms.row(old.atom));
        }
        Some(fitted.unexplained? + shift.dot(&shift))
            .filter(|_| is_same || !self.name.needs_regions)
    }

    /// The code when only its first `steps` concepts had been asked, refitted as the pursuit does.
    pub fn code_so_far(&self, code: &Code, steps: usize) -> Result<Code> {
        if steps >= code.entries.len() {
            return Ok(code.clone());
        }
        let mut entries = code.entries[..steps].to_vec();
        if let Some(last) = entries.last().filter(|last| {
            self.settings.rule != Rule::Mp && !self.taught_atoms().contains(&last.atom)
        }) {
            // Words and patterns are two pursuits, and the words stay fixed during the second.
            let is_word = |entry: &Entry| entry.atom < self.method.words();
            let taught =
                code.entries.partition_point(|entry| self.taught_atoms().contains(&entry.atom));
            let words = taught + code.entries[taught..].partition_point(is_word);
            let (start, end) =
                if is_word(last) { (taught, words) } else { (words, code.entries.len()) };
            let (whole, entries, steps) =
                (&code.entries[start..end], &mut entries[start..], steps - start);
            // What the whole code leaves out is orthogonal to its atoms, so their sum stands in for the image.
            let rows: Vec<usize> = whole
                .iter()
                .map(|entry| {
                    entry.atom - if is_word(entry) { 0 } else { self.taught_atoms().len() }
                })
                .collect();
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
