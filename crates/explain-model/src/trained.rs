//! A trained model: all that a prediction needs but the encoder's weights.

use clip_embed::Regions;
use concept_dict::ConceptList;
use image_sets::{Picture, Tones, class_key};
use ndarray::ArrayView2;

use super::code::Entry;
use super::methods::named_pattern;
use super::novelty::NoveltyDetector;
use super::{
    Abstention, ClassProbability, Classifier, Code, Codebook, ConceptContribution, ConceptKind,
    EncoderIdentity, Explanation, Labels, Projection, RegionSource, Signals, Subject,
    probabilities,
};
use explain_numeric::top;
use crate::{Progress, Error, Result, Unusable};

const LISTED_CLASSES: usize = 5;

/// Concepts, one method that codes pictures with them, and one classifier on the codes.
#[derive(Debug, Clone)]
pub struct Model {
    pub classes: Vec<String>,
    /// A text per atom: the words, the taught concepts, then the patterns.
    pub concepts: Vec<String>,
    pub codebook: Codebook,
    pub classifier: Classifier,
    /// The penalty that the classifier was fitted with, as given or chosen.
    pub l2: Option<f64>,
    pub preprocessing: Preprocessing,
    pub novelty: Option<NoveltyDetector>,
    pub abstention: Abstention,
    /// Of the file that it was read from.
    pub(super) file_hash: Option<u64>,
}

/// How a picture becomes what the method codes.
#[derive(Debug, Clone, Default)]
pub struct Preprocessing {
    pub encoder: Option<EncoderIdentity>,
    pub tones: Tones,
    /// The side of the training pictures, if they were tiny.
    pub small_side: Option<u32>,
    pub projection: Option<Projection>,
    /// What each picture is cropped to.
    pub subject: Option<Subject>,
    /// Present if a picture may have several.
    pub labels: Option<Labels>,
}

impl Preprocessing {
    pub fn project(&self, signals: Signals) -> Signals {
        self.projection.iter().fold(signals, |signals, projection| projection.apply(&signals))
    }
}

impl Model {
    /// The classes, by label.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The concepts that an explanation draws on: the words, then any taught concepts and patterns.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// The class of this name, however it is spelled.
    pub fn label_of(&self, name: &str) -> Option<usize> {
        let exact = self.classes.iter().position(|class| class == name);
        exact.or_else(|| self.classes.iter().position(|class| class_key(class) == class_key(name)))
    }

    /// Whether a picture that gives `class` this `chance` must be reviewed to reach this recall of it.
    pub fn might_miss(
        &self,
        (class, recall): (usize, f64),
        why: &Explanation,
        chance: f32,
    ) -> bool {
        let threshold = self.abstention.recall_threshold(class, recall);
        why.prediction != self.classes[class]
            && why.label_index.is_none_or(|label| label == class / 2)
            && (why.unfamiliar == Some(true)
                || threshold.is_none_or(|threshold| chance >= threshold))
    }

    /// The concepts of its list.
    pub fn words(&self) -> &[String] {
        &self.concepts[..self.codebook.method.words()]
    }

    pub fn first_pattern(&self) -> usize {
        self.codebook.taught_atoms().end
    }

    /// The decisions that a picture takes.
    pub fn rows_per_picture(&self) -> usize {
        self.classifier.thresholds.len().max(1)
    }

    /// The labels, if a picture may have several. Its classes are then "not X" and "X" for each.
    pub fn labels(&self) -> Option<Vec<String>> {
        self.preprocessing
            .labels
            .as_ref()
            .map(|_| self.classes.iter().skip(1).step_by(2).cloned().collect())
    }

    /// A value per concept for a picture that it has explained: the coefficient, or for a taught concept its evidence.
    /// With several labels, that is the largest in the codes of the predicted ones.
    pub fn code_row(&self, why: &Explanation) -> Vec<f32> {
        let mut row = vec![0.0_f32; self.concepts.len()];
        for part in why
            .predictions
            .as_deref()
            .unwrap_or(std::slice::from_ref(why))
            .iter()
            .flat_map(|why| &why.concepts)
        {
            row.get_mut(part.atom)
                .filter(|value| value.abs() < part.coefficient.abs())
                .into_iter()
                .for_each(|value| *value = part.coefficient);
        }
        self.codebook.taught_atoms().for_each(|atom| {
            row[atom] = why.evidence.get(&self.concepts[atom]).copied().unwrap_or(0.0)
        });
        row
    }

    /// The number of the pattern that this atom is, if it is one.
    pub fn pattern_number(&self, atom: usize) -> Option<usize> {
        Some(atom.checked_sub(self.first_pattern())? + 1)
    }

    pub fn pattern_atom(&self, number: usize) -> Result<usize> {
        let (words, count) = (self.first_pattern(), self.concepts.len() - self.first_pattern());
        let missing =
            || Error::Config(format!("there is no pattern {number}; this model has {count}"));
        (1..=count).contains(&number).then(|| words + number - 1).ok_or_else(missing)
    }

    /// The model with a name for a pattern, which explanations mark as a user's.
    pub fn with_pattern_name(&self, number: usize, name: &str) -> Result<Self> {
        let mut concepts = self.concepts.clone();
        concepts[self.pattern_atom(number)?] =
            named_pattern(number, &ConceptList::new([name])?.concepts()[0]);
        Ok(Self { concepts, file_hash: None, ..self.clone() })
    }

    /// The pictures as this model reads them: with the range that its training pictures had.
    pub fn adapt(&self, pictures: &[Picture]) -> Vec<Picture> {
        pictures
            .iter()
            .map(|picture| picture.clone().with_tones(self.preprocessing.tones))
            .collect()
    }

    /// The length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.codebook.method.atoms().ncols()
    }

    /// Whether it names only the words that it sees in a picture's regions. Other models' words are resemblances.
    pub fn sees(&self) -> bool {
        self.codebook.name.needs_regions
    }

    /// Explains embeddings, one per row, each named by its row's number. A model that
    /// [sees](Self::sees) needs each picture's `regions` too, and one that crops takes only pictures.
    pub fn explain(
        &self,
        embeddings: ArrayView2<f32>,
        regions: Option<Vec<Regions>>,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        if self.preprocessing.subject.is_some() {
            return Err(Unusable::NeedsPictures.into());
        }
        if let Some(all) = regions.as_ref().filter(|all| all.len() != embeddings.nrows()) {
            return Err(Unusable::Shape((all.len(), self.dimensions())).into());
        }
        let regions = regions.map(|all| RegionSource::new(move |row| Ok(all[row].clone())));
        let names = Vec::from_iter((0..embeddings.nrows()).map(|row| row.to_string()));
        let signals = Signals { regions, ..Signals::checked(embeddings, self.dimensions())? };
        self.explain_signals(&signals, &names, progress)
    }

    /// `signals` are as the encoder gave them.
    pub fn explain_signals(
        &self,
        signals: &Signals,
        names: &[String],
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        if let Some(labels) =
            self.preprocessing.labels.as_ref().filter(|_| signals.questions.is_none())
        {
            let names =
                Vec::from_iter(names.iter().flat_map(|name| vec![name.clone(); labels.len()]));
            let decisions = self.explain_signals(&labels.ask(signals)?, &names, progress)?;
            return Ok(decisions
                .chunks(labels.len())
                .map(|all| Explanation::of_decisions(all.into(), &self.classes))
                .collect());
        }
        let signals = self.preprocessing.project(signals.clone());
        let (taught, evidence) = (
            &self.concepts[self.codebook.taught_atoms()],
            self.codebook.taught.evidence(signals.embeddings.view()),
        );
        let foreign = |novelty: &NoveltyDetector| novelty.foreign_rows(signals.of_picture());
        if let Some(count @ 1..) = self.novelty.as_ref().map(foreign) {
            let name =
                self.preprocessing.encoder.as_ref().map(|encoder| encoder.config.model.clone());
            let expected = name.unwrap_or("the encoder that made the training embeddings".into());
            return Err(Unusable::ForeignRows { count, expected, fitting: None }.into());
        }
        let stage = progress.stage("explaining", names.len());
        let codes =
            self.codebook.code(&signals, Some(&self.classifier), &|count| stage.advance(count))?;
        let novelty = self.novelty.as_ref().map(|novelty| novelty.detect(signals.of_picture()));
        let explain = |(row, code): (usize, &Code)| {
            let (unfamiliar, novelty) = novelty.as_ref().map(|all| all[row]).unzip();
            let (image, novelty) = (names[row].clone(), novelty.flatten());
            let (edges, evidence) = (
                signals.edges(row),
                taught.iter().cloned().zip(evidence.row(row).to_vec()).collect(),
            );
            let picture =
                Explanation { image, edges, evidence, unfamiliar, novelty, ..Default::default() };
            self.explain_code(code, picture)
        };
        Ok(codes.iter().enumerate().map(explain).collect())
    }

    /// Every class's probability, or else every label's, for a picture that this model has explained.
    pub fn probabilities(&self, why: &Explanation) -> Vec<f32> {
        if !why.decisions.is_empty() {
            return why
                .decisions
                .iter()
                .enumerate()
                .map(|(label, why)| self.probabilities(why)[2 * label + 1])
                .collect();
        }
        let mut code = why.code();
        code.entries.retain(|entry| entry.atom < self.concepts.len());
        probabilities(self.classifier.logits(&code).view()).to_vec()
    }

    /// All that follows from a code. What concerns the picture alone stays as in `picture`.
    pub fn explain_code(&self, code: &Code, picture: Explanation) -> Explanation {
        let logits = self.classifier.logits(code);
        let (class, chances) = (self.classifier.decide(&logits), probabilities(logits.view()));
        let named = |class: usize| ClassProbability {
            class: self.classes[class].clone(),
            probability: chances[class],
        };
        let contribution = |&Entry { atom, coefficient, bits, ref location }| {
            let (weight, pattern) =
                (self.classifier.weights[[atom, class]], self.pattern_number(atom));
            ConceptContribution {
                text: self.concepts[atom].clone(),
                kind: match pattern {
                    Some(_) => ConceptKind::Pattern,
                    None if atom < self.words().len() => ConceptKind::Word,
                    None => ConceptKind::Taught,
                },
                atom,
                pattern,
                coefficient,
                weight,
                contribution: coefficient * weight,
                bits,
                evidence: location.as_ref().and_then(|location| location.evidence),
                point: location.as_ref().map(|location| location.point),
                map: location.as_ref().map(|location| location.map.clone()),
            }
        };
        Explanation {
            prediction: self.classes[class].clone(),
            probability: chances[class],
            logit: logits[class],
            bias: self.classifier.bias[class],
            unexplained: code.unexplained,
            label_index: code.label,
            // Most labels are rare, so a no rests on the bias by right.
            mostly_bias: (code.label.is_none() || class % 2 == 1)
                && 2.0 * self.classifier.bias[class] > logits[class],
            probabilities: top(&logits.to_vec(), code.label.map_or(LISTED_CLASSES, |_| 2))
                .into_iter()
                .map(named)
                .collect(),
            concepts: code.entries.iter().map(contribution).collect(),
            ..picture
        }
    }
}
