//! The taught concepts of a model, and their entries in a picture's code.

use clip_embed::Regions;
use explain_base::Result;
use explain_numeric::{best_of, centred, mean_row, parallel, unit};
use image_sets::Edges;
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::concept::{FittedConcept, logistic};
use super::params::PARAMS;
use super::quality::ConceptQuality;
use super::sign::{Sign, SignTruth};
use super::sign_quality::{Judged, SignQuality};
use super::teaching_set::TeachingSet;
use super::values::fit_values;
use crate::classifier::probabilities;
use crate::code::Entry;
use crate::format::{Fault, ModelFile, damaged};
use crate::grounding::Location;
use crate::lesson::Lesson;
use crate::signals::Signals;

/// All the taught concepts of a model. The default has none.
///
/// A concept's logit in a picture is `<embedding, direction> + offset`. Its evidence is the
/// logistic function of that, or the softmax over its sign if it is one of several values.
#[derive(Debug, Clone, Default)]
pub struct Taught {
    /// A row for each concept.
    directions: Array2<f32>,
    /// The mean embedding of the training pictures.
    centre: Array1<f32>,
    header: Header,
    signs: Vec<Sign>,
}

/// The part that is stored in the header of a model's file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Header {
    quality: Vec<ConceptQuality>,
    offsets: Vec<f32>,
    /// Whether codes hold only taught concepts.
    only: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sign_quality: Vec<SignQuality>,
}

impl Taught {
    /// Learns every lesson. With `only`, codes will hold no other concepts.
    ///
    /// It also returns the cross-fitted evidence, with a row for each training picture and a column
    /// for each concept. No picture's evidence comes from a fit that saw its group's answers.
    pub(crate) fn fit(lessons: &[Lesson], set: &TeachingSet, only: bool) -> (Self, Array2<f32>) {
        let (pictures, dimensions) = set.embeddings.dim();
        let fits = parallel::map(Lesson::by_sign(lessons), |of_sign| match of_sign {
            [lesson] if lesson.sign.is_none() => vec![FittedConcept::fit(lesson, set)],
            _ => fit_values(of_sign, set),
        });
        let fits = fits.into_iter().flatten().collect_vec();

        let directions = Array2::from_shape_fn((fits.len(), dimensions), |(concept, column)| {
            fits[concept].direction[column]
        });
        let evidence = Array2::from_shape_fn((pictures, fits.len()), |(row, concept)| {
            fits[concept].evidence[row]
        });

        let offsets = fits.iter().map(|fit| fit.offset).collect();
        let quality = fits.into_iter().map(|fit| fit.quality).collect_vec();
        let sign_quality = grade_columns(&Sign::all_of(&quality), lessons, &evidence, set);
        let header = Header { quality, offsets, only, sign_quality };

        (Self::new(directions, mean_row(set.embeddings), header), evidence)
    }

    fn new(directions: Array2<f32>, centre: Array1<f32>, header: Header) -> Self {
        let mut signs = Sign::all_of(&header.quality);
        for sign in &mut signs {
            sign.is_guessed =
                header.sign_quality.iter().any(|it| it.guessed && it.sign == sign.name);
        }
        Self { directions, centre, header, signs }
    }

    /// Returns the signs, which hold all the concepts in their order.
    pub(crate) fn signs(&self) -> &[Sign] {
        &self.signs
    }

    /// Returns how well each sign that came from a column is recognised.
    pub(crate) fn sign_quality(&self) -> &[SignQuality] {
        &self.header.sign_quality
    }

    /// Returns each concept's name, and how well it is recognised.
    pub(crate) fn quality(&self) -> &[ConceptQuality] {
        &self.header.quality
    }

    /// Returns whether the taught concepts are all that a code may hold.
    pub(crate) fn is_all(&self) -> bool {
        self.header.only
    }

    /// Returns the evidence in new pictures, with a row for each and a column for each concept.
    pub(crate) fn evidence(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        if self.quality().is_empty() {
            return Array2::zeros((rows.nrows(), 0));
        }

        let mut evidence = rows.dot(&self.directions.t()) + aview1(&self.header.offsets);
        for mut row in evidence.outer_iter_mut() {
            for sign in &self.signs {
                self.turn_into_evidence(sign, row.view_mut());
            }
        }
        evidence
    }

    /// Replaces the logits of one sign's concepts. A value that was not learnt gets no evidence.
    fn turn_into_evidence(&self, sign: &Sign, mut logits: ArrayViewMut1<f32>) {
        if sign.is_yes_or_no() {
            logits[sign.concepts.start] = logistic(logits[sign.concepts.start]);
            return;
        }

        let (learnt, unlearnt): (Vec<usize>, Vec<usize>) =
            sign.concepts.clone().partition(|&concept| self.quality()[concept].auroc.is_some());
        for concept in unlearnt {
            logits[concept] = 0.0;
        }
        if !learnt.is_empty() {
            let evidence = probabilities(logits.select(Axis(0), &learnt).view());
            for (concept, value) in learnt.into_iter().zip(evidence) {
                logits[concept] = value;
            }
        }
    }

    /// Returns an entry for each concept that is seen in the picture `row`, clearest first.
    ///
    /// An entry's coefficient is its `evidence`, and the concepts' atoms are numbered from `first`.
    /// If `locates` is set, each entry gets a location, for which the signals must have regions.
    pub(crate) fn entries(
        &self,
        signals: &Signals,
        row: usize,
        evidence: &Array2<f32>,
        first: usize,
        locates: bool,
    ) -> Result<Vec<Entry>> {
        let evidence = evidence.row(row);
        let seen = self.seen_concepts(evidence);

        let mut locator = None;
        if locates && !seen.is_empty() {
            locator = Some(Locator::new(signals, row)?);
        }

        let mut entries = Vec::new();
        for concept in seen {
            let direction = unit(self.directions.select(Axis(0), &[concept])).remove_axis(Axis(0));
            let coefficient = evidence[concept];
            let location = locator.as_ref().map(|locator| locator.locate(&direction, coefficient));

            entries.push(Entry {
                atom: first + concept,
                coefficient,
                bits: self.bits(signals.embeddings.row(row), &direction),
                location: location.map(Box::new),
                by_expert: false,
            });
        }
        Ok(entries)
    }

    /// Lists the concept that each sign names in one picture, if it names any, clearest first.
    fn seen_concepts(&self, evidence: ArrayView1<f32>) -> Vec<usize> {
        let named = self.signs.iter().filter_map(|it| it.concept_of(it.named_value(evidence)?));
        best_of(named.map(|concept| (evidence[concept], concept)).collect(), usize::MAX)
    }

    /// Returns the information that a unit direction gives about an embedding, from the share of
    /// the centred embedding's square that lies along it.
    fn bits(&self, embedding: ArrayView1<f32>, direction: &Array1<f32>) -> f32 {
        let offset = &embedding - &self.centre;
        let square = offset.dot(&offset).max(f32::MIN_POSITIVE);
        let explained = offset.dot(direction).powi(2) / square;

        -(1.0 - explained.min(PARAMS.max_explained)).log2() / 2.0
    }

    /// Reads the taught concepts from a model's file, which may have none.
    pub(crate) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let Some(header) = file.get::<Option<Header>>("taught")? else {
            return Ok(Self::default());
        };

        let (_, dimensions) = file.shape()?;
        let count = header.offsets.len();
        if header.quality.len() != count {
            return Err(damaged("its taught concepts do not match"));
        }

        let directions = file.tensor("taught.directions", (count, dimensions))?;
        Ok(Self::new(directions, file.tensor("taught.centre", dimensions)?, header))
    }

    /// Writes the taught concepts to a model's file, if there are any.
    pub(crate) fn store(&self, file: &mut ModelFile) {
        if !self.quality().is_empty() {
            file.set("taught", &self.header);
            file.put("taught.directions", self.directions.view());
            file.put("taught.centre", self.centre.view());
        }
    }
}

/// Grades each sign that came from a column. Other lessons answer for too few pictures of a class.
fn grade_columns(
    signs: &[Sign],
    lessons: &[Lesson],
    evidence: &Array2<f32>,
    set: &TeachingSet,
) -> Vec<SignQuality> {
    if signs.is_empty() {
        return Vec::new();
    }
    let truth = SignTruth::new(signs, lessons);
    let true_values = set.names.iter().map(|name| truth.values(name)).collect_vec();
    let classes = set.truth.combinations();

    let columns = signs.iter().enumerate().filter(|(_, it)| lessons[it.concepts.start].is_column);
    parallel::map(columns, |(index, sign)| {
        let judge = |row: usize| {
            let value = true_values[row][index]?;
            let evidence = evidence.row(row);
            Some(Judged { value, class: classes[row], group: set.groups[row], evidence })
        };
        SignQuality::measure(sign, &(0..set.names.len()).filter_map(judge).collect_vec())
    })
}

/// One picture's regions, prepared for locating several concepts in them.
struct Locator {
    regions: Regions,
    /// The regions as unit rows, centred on the picture's own mean region.
    centred_rows: Array2<f32>,
    traces: Option<Array2<f32>>,
    /// The box of the picture that the regions cover.
    edges: Edges,
}

impl Locator {
    fn new(signals: &Signals, row: usize) -> Result<Self> {
        let regions = signals.regions()?.get(row)?;
        let rows = regions.embeddings();
        let centred_rows = centred(rows.view(), mean_row(rows.view()).view());

        Ok(Self { centred_rows, traces: regions.traces(), edges: signals.edges(row), regions })
    }

    fn locate(&self, direction: &Array1<f32>, evidence: f32) -> Location {
        let scores = self.centred_rows.dot(direction).to_vec();
        let found = Location::new(&self.regions, self.traces.as_ref(), &scores, self.edges);

        Location { evidence: Some(evidence), ..found }
    }
}
