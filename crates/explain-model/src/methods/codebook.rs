//! A fitted method together with the taught concepts, which gives a picture's whole code.

use std::ops::Range;
use std::sync::Arc;

use explain_base::Result;
use explain_numeric::{best_of, cholesky, parallel};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::anchor::Anchor;
use super::method::{Advance, CodesByHead, DropFiller, Method};
use super::name::MethodName;
use crate::code::{Code, Entry, Unearned};
use crate::focus::Views;
use crate::format::{Fault, ModelFile, damaged};
use crate::head::Head;
use crate::inquiry::Inquiry;
use crate::settings::CodingSettings;
use crate::taught::{Taught, TeachingSet};
use crate::training_set::TrainingSet;

struct CodebookParams {
    /// How freely a taught concept's weights can grow under the penalty, where a word's freedom is
    /// 1. With more, taught concepts carry more of a prediction, and it is less often right.
    taught_freedom: f32,
    /// A taught concept is shown by this many of its clearest examples.
    shown_examples: usize,
}

const PARAMS: CodebookParams = CodebookParams { taught_freedom: 0.85, shown_examples: 12 };

/// All that coding needs once training is over.
///
/// It numbers the words first, then the taught concepts, then the patterns. The method knows
/// nothing of taught concepts, so its own numbers for patterns are lower. A method that asks
/// questions has no patterns, and its further answers stand in their place.
#[derive(Debug, Clone)]
pub(crate) struct Codebook {
    pub name: MethodName,
    pub method: Arc<dyn Method>,
    pub settings: CodingSettings,
    pub taught: Taught,
    /// Present if the method asks questions. The heads then make the codes.
    pub inquiry: Option<Inquiry>,
}

/// A codebook, with what else its fit found out about the training pictures.
#[derive(Clone)]
pub(crate) struct FittedCodebook {
    pub codebook: Codebook,
    /// The training pictures that stand for each atom. It is empty if no atom has any.
    pub anchors: Vec<Anchor>,
    /// A text for each taught concept, and then for each pattern or further answer.
    pub texts: Vec<String>,
    /// The method's codes of the training pictures, if it made them while it was fitted.
    pub method_codes: Option<CodesByHead>,
    /// Each taught concept's evidence in each training picture, from a fit that did not see it.
    pub evidence: Array2<f32>,
}

impl FittedCodebook {
    /// Returns the codes that the heads learn from. Progress reports call the atoms `name`.
    pub fn training_codes(&mut self, training: &TrainingSet, name: &str) -> Result<CodesByHead> {
        let codebook = &self.codebook;
        let method_codes = match self.method_codes.take() {
            Some(codes) => codes,
            None => {
                let count = training.views.len();
                let stage = training.progress.stage(format!("coding with {name}"), count);
                let advance = |count| stage.advance(count);
                codebook.method.code(training.views, codebook.settings, None, &advance)?
            }
        };

        let taught = codebook.taught_entries(training.views, &self.evidence, false)?;
        Ok(codebook.join_all(&taught, method_codes))
    }
}

impl Codebook {
    /// Fits the taught concepts and the method. `words` has a unit embedding for each word.
    pub fn fit(
        name: MethodName,
        training: &TrainingSet,
        words: ArrayView2<f32>,
    ) -> Result<FittedCodebook> {
        let set = TeachingSet::of_training(training);
        let (taught, evidence) = Taught::fit(training.lessons, &set, training.only_taught);
        let fitted = (name.fit)(training, words)?;

        let inquiry = name.asks.then(|| Inquiry::fit(training, words, &taught));
        let settings = training.settings.coding;
        let codebook = Self { name, method: fitted.method, settings, taught, inquiry };
        let further_answers = codebook.further_answers().to_vec();

        let mut anchors = fitted.anchors;
        if !training.lessons.is_empty() {
            let unmoved = Anchor { degrees: 0.0, images: Vec::new() };
            anchors.resize(anchors.len().max(words.nrows()), unmoved.clone());
            anchors.splice(words.nrows()..words.nrows(), clearest_examples(training, &evidence));
            anchors.resize(anchors.len() + further_answers.len(), unmoved);
        }

        let taught_texts = training.lessons.iter().map(|lesson| lesson.text.clone());
        Ok(FittedCodebook {
            codebook,
            anchors,
            texts: taught_texts.chain(fitted.pattern_texts).chain(further_answers).collect(),
            method_codes: fitted.training_codes,
            evidence,
        })
    }

    pub fn load(file: &ModelFile) -> Result<Self, Fault> {
        let name: MethodName = file.get("method")?;
        let taught = Taught::load(file)?;
        let others = taught.quality().len().saturating_add(Inquiry::further_answers_in(file)?);
        let method = (name.load)(file.without_concepts(others)?.as_ref())?;

        let inquiry =
            name.asks.then(|| Inquiry::load(file, method.atoms(), &taught)).transpose()?;
        let codebook = Self { name, method, settings: file.get("coding")?, taught, inquiry };
        if codebook.len() != file.shape()?.0 {
            return Err(damaged("its concepts do not match its method"));
        }
        Ok(codebook)
    }

    pub fn store(&self, file: &mut ModelFile) {
        file.set("method", self.name);
        file.set("coding", self.settings);
        file.put("atoms", self.method.atoms());
        self.method.store(file);
        self.taught.store(file);
        if let Some(inquiry) = &self.inquiry {
            inquiry.store(file);
        }
    }

    /// The number of atoms of all kinds.
    pub fn len(&self) -> usize {
        self.method.atoms().nrows() + self.taught.quality().len() + self.further_answers().len()
    }

    /// The texts of the answers that are neither a word nor a taught concept, such as a "no".
    pub fn further_answers(&self) -> &[String] {
        self.inquiry.as_ref().map_or(&[], |inquiry| &inquiry.questions.further_answers)
    }

    pub fn taught_atoms(&self) -> Range<usize> {
        self.method.words()..self.method.words() + self.taught.quality().len()
    }

    /// The codebook's number for one of the method's atoms.
    fn renumbered(&self, method_atom: usize) -> usize {
        let is_word = method_atom < self.method.words();
        if is_word { method_atom } else { method_atom + self.taught_atoms().len() }
    }

    /// The atoms that one head's codes may hold, in ascending order.
    pub fn atoms_of(&self, head: usize) -> Vec<usize> {
        let patterns = self.method.patterns_of(head).map(|atom| self.renumbered(atom));
        (0..self.taught_atoms().end).chain(patterns).collect()
    }

    /// The sum of the words' atoms, each times the coefficient that it has not earned.
    pub fn direction_of(&self, unearned: &[Unearned]) -> Array1<f32> {
        let atoms = self.method.atoms();
        let mut direction = Array1::zeros(atoms.ncols());
        for part in unearned {
            direction.scaled_add(part.coefficient, &atoms.row(part.atom));
        }
        direction
    }

    /// The pattern that is nearest to what a head sees of the picture in a row, if there is any.
    pub fn nearest_pattern(&self, views: &Views, row: usize, head: usize) -> Option<usize> {
        self.method.nearest_pattern(views, row, head).map(|atom| self.renumbered(atom))
    }

    /// The matrix `T` in a head's weights `W = U + T V`, which lets similar concepts share what
    /// they learn. It has a row for each of the head's [atoms](Self::atoms_of).
    pub fn ties(&self, head: usize) -> Option<Array2<f32>> {
        let method_atoms = (0..self.method.words()).chain(self.method.patterns_of(head));
        let atoms = self.method.atoms().select(Axis(0), &Vec::from_iter(method_atoms));
        let of_method = tie_matrix(atoms.view(), self.method.tie_strength())?;

        let taught_count = self.taught_atoms().len();
        let (row_count, column_count) = of_method.dim();
        let mut ties = Array2::zeros((row_count + taught_count, column_count + taught_count));
        for (atom, row) in of_method.outer_iter().enumerate() {
            let mut target = ties.slice_mut(s![self.renumbered(atom), ..column_count]);
            target.assign(&row.mapv(|tie| tie as f32));
        }

        // Each taught concept gets a column of its own. Otherwise the penalty would hold it far
        // more firmly than a word, and silence it.
        let usual_length = (of_method.mapv(|tie| tie * tie).sum() / row_count as f64).sqrt() as f32;
        for (atom, column) in self.taught_atoms().zip(column_count..) {
            ties[[atom, column]] = PARAMS.taught_freedom * usual_length;
        }
        Some(ties)
    }

    /// Codes each head's view of each picture. If the `heads` are given, the codes are for people
    /// to read: they may get maps, and lose the entries that add nothing to a prediction.
    pub fn code(
        &self,
        views: &Views,
        heads: Option<&[Head]>,
        advance: Advance,
    ) -> Result<CodesByHead> {
        let evidence = self.taught.evidence(views.pictures.embeddings.view());
        let needs_maps = heads.is_some() && self.name.needs_regions;
        let taught = self.taught_entries(views, &evidence, needs_maps)?;

        let drop_filler = heads.map(|heads| {
            let taught = &taught;
            move |row: usize, code: &mut Code| {
                self.drop_filler(&heads[code.head], &taught[row], code)
            }
        });
        let drop_filler = drop_filler.as_ref().map(|function| function as DropFiller);

        let method_codes = self.method.code(views, self.settings, drop_filler, advance)?;
        Ok(self.join_all(&taught, method_codes))
    }

    /// For each picture, the taught concepts that it shows. All heads share them.
    fn taught_entries(
        &self,
        views: &Views,
        evidence: &Array2<f32>,
        needs_maps: bool,
    ) -> Result<Vec<Vec<Entry>>> {
        parallel::try_map(0..views.len(), |row| {
            self.taught.entries(&views.pictures, row, evidence, self.method.words(), needs_maps)
        })
    }

    /// Removes filler from a method's code. What is filler depends on the whole code, so this joins
    /// it with the `taught` entries first.
    fn drop_filler(&self, head: &Head, taught: &[Entry], method_code: &mut Code) {
        let mut whole = self.join(taught, method_code.clone());
        head.drop_filler(&mut whole, taught.len());

        let is_kept = |atom: usize| whole.entries.iter().any(|kept| kept.atom == atom);
        method_code.entries.retain(|entry| is_kept(self.renumbered(entry.atom)));
    }

    fn join_all(&self, taught: &[Vec<Entry>], method_codes: CodesByHead) -> CodesByHead {
        if self.taught_atoms().is_empty() {
            return method_codes;
        }
        let join_head = |codes: Vec<Code>| {
            codes.into_iter().zip(taught).map(|(code, taught)| self.join(taught, code)).collect()
        };
        method_codes.into_iter().map(join_head).collect()
    }

    /// Makes one code of the `taught` entries, and then as many of the method's strongest as the
    /// sparsity has room for.
    fn join(&self, taught: &[Entry], method_code: Code) -> Code {
        let mut entries = Vec::from_iter(taught.iter().take(self.settings.sparsity).cloned());

        if self.taught.is_all() {
            // Each bit of information halves the residual's norm.
            let bits: f32 = entries.iter().map(|entry| entry.bits).sum();
            return Code { entries, unexplained: Some((-2.0 * bits).exp2()), ..method_code };
        }

        let room = self.settings.sparsity - entries.len();
        let sizes = method_code.entries.iter().map(|entry| (entry.coefficient.abs(), entry.atom));
        let strongest = best_of(sizes.collect(), room);
        for entry in method_code.entries {
            if strongest.contains(&entry.atom) {
                entries.push(Entry { atom: self.renumbered(entry.atom), ..entry });
            }
        }
        Code { entries, ..method_code }
    }
}

/// For each taught concept, the training pictures that were said to have it and show it best.
fn clearest_examples(training: &TrainingSet, evidence: &Array2<f32>) -> Vec<Anchor> {
    let mut anchors = Vec::new();
    for (lesson, evidence) in training.lessons.iter().zip(evidence.columns()) {
        let has_it = |&row: &usize| lesson.answers.get(&training.names[row]) == Some(&true);
        let scored = (0..evidence.len()).filter(has_it).map(|row| (evidence[row], row));
        let images = best_of(scored.collect(), PARAMS.shown_examples);
        anchors.push(Anchor { degrees: 0.0, images });
    }
    anchors
}

/// The atoms times `strength`, or a narrower matrix that ties the weights in the same way.
pub(super) fn tie_matrix(atoms: ArrayView2<f32>, strength: f64) -> Option<Array2<f64>> {
    if strength <= 0.0 {
        return None;
    }
    let ties = atoms.mapv(f64::from) * strength;
    if ties.nrows() >= ties.ncols() {
        return Some(ties);
    }

    // The fit depends on `T` only through `T Tᵀ`, so a square root of that serves as well.
    let ridge = 1e-9 * strength * strength;
    cholesky(&ties.dot(&ties.t()), ridge).or(Some(ties))
}
