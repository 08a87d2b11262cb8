//! The taught concepts of a model, and their entries in a picture's code.

use clip_embed::Regions;
use explain_base::Result;
use explain_numeric::{best_of, centred, mean_row, parallel, unit};
use image_sets::Edges;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::concept::{FittedConcept, logistic};
use super::params::PARAMS;
use super::quality::ConceptQuality;
use crate::code::Entry;
use crate::format::{Fault, ModelFile, damaged};
use crate::grounding::Location;
use crate::signals::Signals;
use crate::training_set::TrainingSet;

/// All the taught concepts of a model. The default has none.
///
/// A concept's evidence in a picture is `logistic(<embedding, direction> + offset)`.
#[derive(Debug, Clone, Default)]
pub struct Taught {
    /// A row for each concept.
    directions: Array2<f32>,
    /// The mean embedding of the training pictures.
    centre: Array1<f32>,
    header: Header,
}

/// The part that is stored in the header of a model's file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Header {
    quality: Vec<ConceptQuality>,
    offsets: Vec<f32>,
    /// Whether codes hold only taught concepts.
    only: bool,
}

impl Taught {
    /// Learns every lesson of a training set.
    ///
    /// It also returns the cross-fitted evidence, with a row for each training picture and a column
    /// for each concept. No picture's evidence comes from a fit that saw its group's answers.
    pub(crate) fn fit(training: &TrainingSet) -> (Self, Array2<f32>) {
        let embeddings = training.signals.embeddings.view();
        let (pictures, dimensions) = embeddings.dim();
        let fits = parallel::map(training.lessons, |lesson| FittedConcept::fit(lesson, training));

        let directions = Array2::from_shape_fn((fits.len(), dimensions), |(concept, column)| {
            fits[concept].direction[column]
        });
        let evidence = Array2::from_shape_fn((pictures, fits.len()), |(row, concept)| {
            fits[concept].evidence[row]
        });

        let offsets = fits.iter().map(|fit| fit.offset).collect();
        let quality = fits.into_iter().map(|fit| fit.quality).collect();
        let header = Header { quality, offsets, only: training.only_taught };

        (Self { directions, centre: mean_row(embeddings), header }, evidence)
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

        let logits = rows.dot(&self.directions.t()) + aview1(&self.header.offsets);
        logits.mapv(logistic)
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
            });
        }
        Ok(entries)
    }

    /// Lists the usable concepts that have enough evidence in one picture, clearest first.
    fn seen_concepts(&self, evidence: ArrayView1<f32>) -> Vec<usize> {
        let mut seen = Vec::new();
        for (concept, &value) in evidence.iter().enumerate() {
            if value >= PARAMS.min_evidence && self.quality()[concept].used {
                seen.push((value, concept));
            }
        }
        best_of(seen, usize::MAX)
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

        Ok(Self {
            directions: file.tensor("taught.directions", (count, dimensions))?,
            centre: file.tensor("taught.centre", dimensions)?,
            header,
        })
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
