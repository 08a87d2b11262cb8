//! A trained model: all that a prediction needs but the encoder's weights.

use std::collections::HashMap;

use concept_dict::{ConceptDictionary, ConceptList};
use image_sets::Picture;
use ndarray::{Array2, ArrayView2};

use super::blind::{Blind, ClearedRegions};
use super::classifier::{Classifier, probabilities, verdict};
use super::code::{Code, Entry};
use super::encoder::EncoderIdentity;
use super::explanation::{ClassProbability, ConceptContribution, ConceptKind, Explanation};
use super::familiar::{Familiar, Novelty};
use super::hold_back::HoldBack;
use super::methods::{Anchor, Codebook, Words};
use super::pattern::Pattern;
use super::settings::MethodName;
use super::sight::{Calibration, Map, Place};
use super::signals::{RegionSource, Signals};
use super::training::{Diagnostics, Training};
use crate::numeric::rows;
use crate::numeric::sampling::select;
use crate::{Context, Error, Unusable};

const LISTED_CLASSES: usize = 5;

/// Concepts, the way images are coded with them, and a classifier on the codes.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub(crate) encoder: Option<EncoderIdentity>,
    /// The words, then the patterns' texts.
    pub(crate) concepts: Vec<String>,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) classes: Vec<String>,
    pub(crate) codebook: Codebook,
    pub(crate) classifier: Classifier,
    /// A grounded model on the same words, if this one needs regions.
    pub(super) for_embeddings: Option<(Codebook, Classifier)>,
    pub(crate) familiar: Option<Familiar>,
    pub(crate) blind: Option<Blind>,
    /// The value of white in pictures of over 8 bits, unless it is their type's own.
    pub(crate) white: Option<u32>,
    /// The side of the training pictures, if they were tiny.
    pub(crate) small_side: Option<u32>,
    pub(crate) hold_back: HoldBack,
}

impl Model {
    /// `name_of` gives a training picture's name, by which a pattern knows its examples.
    pub(crate) fn train(
        training: &Training,
        dictionary: &ConceptDictionary,
        calibration: Option<&Calibration>,
        classes: &[String],
        name_of: &dyn Fn(usize) -> String,
    ) -> Result<(Self, Diagnostics), Error> {
        let words = Words { texts: dictionary.atoms(), calibration };
        let (codebook, classifier, mut diagnostics) =
            Training { holds_back: true, ..*training }.fit(words, "the concepts")?;
        let mut for_embeddings = None;
        if training.settings.coding.method == MethodName::Seen {
            let mut grounded = *training;
            (grounded.settings.coding.method, grounded.settings.classifier.l2) =
                (MethodName::Grounded, None);
            let (codebook, classifier, _) = diagnostics
                .clock
                .time("classifier", || grounded.fit(words, "the grounded method"))?;
            for_embeddings = Some((codebook, classifier));
        }
        let pattern = |Anchor { images, .. }: &Anchor| Pattern {
            examples: images.iter().map(|&row| name_of(row)).collect(),
            ..Pattern::among(&select(training.labels, images))
        };
        let familiar =
            Familiar::fit(training.pictures.embeddings, training.labels, training.settings.seed);
        let mut model = Self {
            encoder: None,
            concepts: dictionary.concepts().to_vec(),
            patterns: Vec::new(),
            classes: classes.to_vec(),
            codebook,
            classifier,
            for_embeddings,
            familiar: Some(familiar),
            white: None,
            small_side: None,
            hold_back: std::mem::take(&mut diagnostics.hold_back),
            blind: None,
        };
        model.set_patterns(
            diagnostics.anchors.iter().skip(model.concepts.len()).map(pattern).collect(),
        );
        Ok((model, diagnostics))
    }

    pub(crate) fn set_patterns(&mut self, patterns: Vec<Pattern>) {
        self.concepts.truncate(self.codebook.words());
        self.concepts.extend(
            patterns.iter().zip(1..).map(|(pattern, number)| pattern.text(number, &self.classes)),
        );
        self.patterns = patterns;
    }

    /// The pattern that the entry at this place of [`concepts`](Self::concepts) stands for, if it is one.
    pub(crate) fn pattern(&self, atom: usize) -> Option<&Pattern> {
        self.patterns.get(atom.checked_sub(self.codebook.words())?)
    }

    /// Gives the pattern with this `number` a name, which explanations mark as a user's.
    pub fn name_pattern(&mut self, number: usize, name: &str) -> Result<(), Error> {
        let (mut patterns, count) = (self.patterns.clone(), self.patterns.len());
        let pattern = number.checked_sub(1).and_then(|place| patterns.get_mut(place));
        let pattern = pattern.ok_or_else(|| {
            Error::Config(format!("there is no pattern {number}; this model has {count}"))
        })?;
        pattern.name = Some(ConceptList::new([name])?.concepts()[0].clone());
        self.set_patterns(patterns);
        Ok(())
    }

    /// Whether it names only the words that it sees. Other models' words are resemblances.
    pub fn sees(&self) -> bool {
        self.codebook.settings.method == MethodName::Seen
    }

    /// What predicts for a picture that comes with no regions.
    pub(crate) fn for_embeddings(&self) -> (&Codebook, &Classifier) {
        let grounded = self.for_embeddings.as_ref();
        grounded.map_or((&self.codebook, &self.classifier), |(codebook, classifier)| {
            (codebook, classifier)
        })
    }

    /// The concepts that are not patterns.
    pub(crate) fn words(&self) -> &[String] {
        &self.concepts[..self.codebook.words()]
    }

    /// The picture as this model reads it: with the range that its training pictures had.
    pub fn adapt(&self, picture: Picture) -> Picture {
        if self.white.is_some() { picture.with_white(self.white) } else { picture }
    }

    /// The classes, by label.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The concepts that an explanation draws on: the words, then any patterns.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// The length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.codebook.atoms().ncols()
    }

    /// Explains embeddings, one per row. Each picture is named by its row's number. Nothing can be seen
    /// in a whole embedding, so a model that [sees](Self::sees) answers with a grounded one that it keeps.
    pub fn explain(
        &self,
        embeddings: ArrayView2<f32>,
        context: &Context,
    ) -> Result<Vec<Explanation>, Error> {
        self.explain_pictures(embeddings, None, context)
    }

    /// With `regions`, the model's own method explains.
    pub(crate) fn explain_pictures(
        &self,
        embeddings: ArrayView2<f32>,
        regions: Option<&dyn RegionSource>,
        context: &Context,
    ) -> Result<Vec<Explanation>, Error> {
        let embeddings = self.accept(embeddings)?;
        let cleared =
            self.blind.clone().zip(regions).map(|(blind, all)| ClearedRegions(blind, all));
        let regions = cleared.as_ref().map(|own| own as &dyn RegionSource).or(regions);
        let (codebook, classifier) = if regions.is_some() {
            (&self.codebook, &self.classifier)
        } else {
            self.for_embeddings()
        };
        let pictures = Signals { embeddings: embeddings.view(), regions, wants_maps: true };
        let (codes, novelty) =
            (codebook.code(pictures, &|_| context.go_on())?, self.novelty(embeddings.view()));
        let explain = |(row, code): (usize, &Code)| {
            novelty[row].add_to(self.explain_with(classifier, code, row.to_string(), None))
        };
        Ok(codes.iter().enumerate().map(explain).collect())
    }

    /// A row per embedding, with a column per class, from the model that [`explain`](Self::explain) uses.
    pub fn probabilities(
        &self,
        embeddings: ArrayView2<f32>,
        context: &Context,
    ) -> Result<Array2<f32>, Error> {
        let (embeddings, (codebook, classifier)) =
            (self.accept(embeddings)?, self.for_embeddings());
        let codes = codebook.code(embeddings.view().into(), &|_| context.go_on())?;
        let mut rows = Array2::zeros((codes.len(), self.classes.len()));
        for (mut row, code) in rows.outer_iter_mut().zip(&codes) {
            row.assign(&probabilities(classifier.logits(code).view()));
        }
        Ok(rows)
    }

    /// Fails if the unit rows come from another encoder than the training rows did.
    pub(crate) fn check_encoder_of(&self, embeddings: ArrayView2<f32>) -> Result<(), Error> {
        match self.familiar.as_ref().map_or(0, |familiar| familiar.foreign_rows(embeddings)) {
            0 => Ok(()),
            count => {
                let own = self.encoder.as_ref().map(|encoder| encoder.config.model.clone());
                Err(Unusable::ForeignRows { count, own }.into())
            }
        }
    }

    /// How unlike the training pictures each unit embedding is, if the model keeps any.
    pub(crate) fn novelty(&self, embeddings: ArrayView2<f32>) -> Vec<Novelty> {
        self.familiar.as_ref().map_or_else(
            || vec![Novelty::default(); embeddings.nrows()],
            |familiar| familiar.novelty(embeddings),
        )
    }

    /// For each of the encoder's rows, whether it is one of the training pictures that the model keeps.
    pub(crate) fn keeps(&self, embeddings: ArrayView2<f32>) -> Vec<bool> {
        let cleared = self.blind.as_ref().map(|blind| blind.clear(embeddings));
        let rows = cleared.as_ref().map_or(embeddings.reborrow(), Array2::view);
        self.familiar
            .as_ref()
            .map_or_else(|| vec![false; rows.nrows()], |familiar| familiar.keeps(rows))
    }

    fn accept(&self, embeddings: ArrayView2<f32>) -> Result<Array2<f32>, Error> {
        let mut embeddings = unit_embeddings(embeddings, self.dimensions())?;
        if let Some(blind) = &self.blind {
            embeddings = blind.clear(embeddings.view());
        }
        self.check_encoder_of(embeddings.view()).map(|()| embeddings)
    }

    /// Turns this model's explanations back into codes.
    pub(crate) fn code_reader(&self) -> impl Fn(&Explanation) -> Option<Code> + Sync {
        let key = |atom| (self.pattern(atom).is_some(), self.concepts[atom].clone());
        let atoms: HashMap<_, _> = (0..self.concepts.len()).map(|atom| (key(atom), atom)).collect();
        move |why| {
            let (mut entries, mut places) = (Vec::new(), Vec::new());
            for concept in &why.concepts {
                let ConceptContribution { coefficient, bits, evidence, .. } = *concept;
                let atom =
                    *atoms.get(&(concept.kind == ConceptKind::Pattern, concept.text.clone()))?;
                entries.push(Entry { atom, coefficient, bits });
                if let (Some(point), Some(digits)) = (concept.point, &concept.map) {
                    places.push((atom, Place { evidence, point, map: Map::parse(digits)? }));
                }
            }
            Some(Code {
                entries,
                unexplained: why.unexplained,
                stop: ip_omp::Stop::Sparsity,
                places,
            })
        }
    }

    pub(crate) fn explain_code(
        &self,
        code: &Code,
        image: String,
        label: Option<usize>,
    ) -> Explanation {
        self.explain_with(&self.classifier, code, image, label)
    }

    fn explain_with(
        &self,
        classifier: &Classifier,
        code: &Code,
        image: String,
        label: Option<usize>,
    ) -> Explanation {
        let logits = classifier.logits(code);
        let (class, probability) = verdict(logits.view());
        let chances = probabilities(logits.view()).to_vec();
        let likeliest = rows::top(&logits.to_vec(), LISTED_CLASSES);
        let named = |class: usize| ClassProbability {
            class: self.classes[class].clone(),
            probability: chances[class],
        };
        let contribution = |&Entry { atom, coefficient, bits }| {
            let (weight, place) = (classifier.weights[[atom, class]], code.place_of(atom));
            ConceptContribution {
                text: self.concepts[atom].clone(),
                kind: if self.pattern(atom).is_some() {
                    ConceptKind::Pattern
                } else {
                    ConceptKind::Word
                },
                coefficient,
                weight,
                contribution: coefficient * weight,
                bits,
                evidence: place.and_then(|place| place.evidence),
                point: place.map(|place| place.point),
                map: place.map(|place| place.map.digits().into()),
            }
        };
        Explanation {
            image,
            label: label.map(|label| self.classes[label].clone()),
            prediction: self.classes[class].clone(),
            probability,
            logit: logits[class],
            bias: classifier.bias[class],
            unexplained: code.unexplained,
            unfamiliar: None,
            novelty: None,
            unfamiliar_because: None,
            review: None,
            probabilities: likeliest.into_iter().map(named).collect(),
            what_if: false,
            mostly_bias: classifier.is_mostly_bias(code),
            concepts: code.entries.iter().map(contribution).collect(),
        }
    }
}

/// Rows that the encoder gave keep their exact values.
pub(crate) fn unit_embeddings(
    embeddings: ArrayView2<f32>,
    dimensions: usize,
) -> Result<Array2<f32>, Error> {
    if embeddings.ncols() != dimensions {
        return Err(ip_omp::Error::DimensionMismatch {
            atoms: dimensions,
            signals: embeddings.ncols(),
        }
        .into());
    }
    let mut rows = embeddings.as_standard_layout().into_owned();
    for (index, row) in rows.outer_iter_mut().enumerate() {
        rows::accept(row).ok_or(ip_omp::Error::NonFiniteSignal(index))?;
    }
    Ok(rows)
}
