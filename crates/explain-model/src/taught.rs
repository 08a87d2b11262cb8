//! Concepts that are learned from pictures with and without them, as concept activation vectors are (Kim et al., 2018).

use std::collections::HashMap;

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::code::Entry;
use super::format::{Fault, ModelFile};
use super::grounding::Location;
use super::{FEWEST_AVERAGED, Lesson, Signals, TrainingSet};
use crate::Result;
use explain_numeric::{
    Ranking, Ridge, best_of, centred, mean, mean_row, parallel, rng, scatter, select, share,
    stratified, unit, whitener,
};

/// A concept is named where it is likelier than not.
const LEAST_EVIDENCE: f32 = 0.5;
/// The standard errors by which a ranking must beat chance. Held-out scores stray 1.4 times as far as independent ones.
const CHANCE: f64 = 3.0;
/// The same for examples, which are fewer, and were picked because they show something.
const CHANCE_OF_EXAMPLES: f64 = 2.0;
/// Pictures that were not judged may have the concept too, so it is taken to be at least this common.
const LEAST_SHARE: f64 = 0.25;
const MOST_PICTURES: usize = 5000;

/// How well a taught concept is recognised in training pictures whose group was held out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ConceptQuality {
    /// The concept.
    pub text: String,
    /// The pictures with it, and without.
    pub examples: [usize; 2],
    /// How often one with it outranks one without. With too few of either there is none.
    pub auroc: Option<f64>,
    /// The share of the pictures in which it is named that have it.
    pub precision: Option<f64>,
    /// The share of those that have it in which it is named.
    pub recall: Option<f64>,
    /// Whether it can be told from chance, and so is ever named.
    pub used: bool,
}

/// A concept's evidence is the logistic function of `<embedding, direction> + offset`.
#[derive(Debug, Clone, Default)]
pub struct Taught {
    directions: Array2<f32>,
    /// The training pictures' mean.
    centre: Array1<f32>,
    header: Header,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Header {
    quality: Vec<ConceptQuality>,
    offsets: Vec<f32>,
    /// Whether codes hold nothing else.
    only: bool,
}

struct Fit {
    quality: ConceptQuality,
    direction: Array1<f32>,
    offset: f32,
    /// For each training picture, from a fit without its group.
    evidence: Vec<f32>,
}

fn logistic(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl Lesson {
    fn fit(&self, training: &TrainingSet) -> Fit {
        let (embeddings, rows) = (&training.signals.embeddings, 0..training.names.len());
        let told =
            rows.clone().map(|row| self.answers.get(&training.names[row]).copied()).collect_vec();
        let strangers = self.extra.iter().filter(|example| example.of.is_none());
        let against = told
            .iter()
            .flatten()
            .copied()
            .chain(strangers.map(|example| example.is_there))
            .filter(|is_there| !is_there);
        let assumes = !self.is_column && against.count() < FEWEST_AVERAGED;
        let known = rows.filter(|&row| assumes || told[row].is_some()).collect_vec();
        let answers = known.iter().map(|&row| usize::from(told[row] == Some(true))).collect_vec();
        let drawn = stratified(&answers, MOST_PICTURES, &mut rng(training.settings.seed, "taught"));
        let (known, mut labels) = (select(&known, &drawn), select(&answers, &drawn));
        let (mut examples, mut groups) =
            (embeddings.select(Axis(0), &known), select(training.groups, &known));
        let (homes, mut graded) = (
            HashMap::<_, _>::from_iter(training.names.iter().zip(training.groups)),
            (0..known.len()).collect_vec(),
        );
        for (index, example) in self.extra.iter().enumerate() {
            let Some(group) = example
                .of
                .as_ref()
                .map_or(Some(usize::MAX - index), |name| homes.get(name).map(|group| **group))
            else {
                continue;
            };
            graded.extend(example.of.is_none().then_some(labels.len()));
            examples.push_row(example.embedding.view()).expect("one encoder made both");
            labels.push(example.is_there.into());
            groups.push(group);
        }
        let members =
            |label: usize| graded.iter().copied().filter(|&at| labels[at] == label).collect_vec();
        let (with, without) = (members(1), members(0));
        let quality = ConceptQuality {
            text: self.text.clone(),
            examples: [with.len(), without.len()],
            ..Default::default()
        };
        if with.len().min(without.len()) < FEWEST_AVERAGED {
            return Fit {
                quality,
                direction: Array1::zeros(embeddings.ncols()),
                offset: 0.0,
                evidence: vec![0.0; told.len()],
            };
        }

        // Few pictures span few dimensions, in which the fit is far quicker.
        let offsets = &examples - &mean_row(examples.view());
        let basis = (offsets.nrows() < offsets.ncols())
            .then(|| whitener(&scatter(offsets.t().as_standard_layout().view()), 1e-4))
            .flatten();
        let basis = basis.map_or_else(
            || Array2::eye(offsets.ncols()),
            |white| white.mapv(|value| value as f32).dot(&offsets),
        );
        let spanned = offsets.dot(&basis.t());
        // A fit without a group has another mean label, which says nothing of a picture.
        let (ridge, sizes, total) = (
            Ridge::fit(spanned.view(), &labels, 2),
            groups.iter().zip(&labels).into_group_map(),
            labels.iter().sum::<usize>(),
        );
        let mean_without = |group: &[&usize]| {
            (total - group.iter().copied().sum::<usize>()) as f32
                / (labels.len() - group.len()).max(1) as f32
        };
        let scores = ridge.held_out((spanned.view(), &labels, &groups), |at, scores| {
            scores[1] - mean_without(&sizes[&groups[at]])
        });
        // The scores become log odds as if both kinds were normal, with one variance.
        let means = [&without, &with].map(|rows| mean(rows.iter().map(|&at| scores[at].into())));
        let variance =
            mean(graded.iter().map(|&at| (f64::from(scores[at]) - means[labels[at]]).powi(2)))
                .max(1e-9);
        let common =
            (with.len() as f64 / graded.len() as f64).max(if assumes { LEAST_SHARE } else { 0.0 });
        let slope = ((means[1] - means[0]) / variance).max(1e-3);
        let (slope, shift) = (
            slope as f32,
            ((common / (1.0 - common)).ln() - slope * (means[0] + means[1]) / 2.0) as f32,
        );
        let direction = ridge.weights.row(1).dot(&basis) * slope;
        let offset = shift - direction.dot(&mean_row(examples.view()));
        let held_out = scores.iter().map(|score| logistic(slope * score + shift)).collect_vec();
        let mut evidence =
            embeddings.dot(&direction).mapv(|logit| logistic(logit + offset)).to_vec();
        known.iter().zip(&held_out).for_each(|(&row, &value)| evidence[row] = value);

        let auroc = Ranking::of(graded.iter().map(|&at| (scores[at], labels[at] == 1)))
            .map(|ranking| ranking.auroc);
        let [yes, no] =
            [&with, &without].map(|rows| rows.iter().unique_by(|&&at| groups[at]).count() as f64);
        let named = graded.iter().filter(|&&at| held_out[at] >= LEAST_EVIDENCE).collect_vec();
        let quality = ConceptQuality {
            auroc,
            precision: (!named.is_empty()).then(|| share(named.iter().map(|&&at| labels[at] == 1))),
            recall: Some(share(with.iter().map(|&at| held_out[at] >= LEAST_EVIDENCE))),
            used: auroc
                > Some(
                    0.5 + if self.is_column { CHANCE } else { CHANCE_OF_EXAMPLES }
                        * ((yes + no + 1.0) / (12.0 * yes * no)).sqrt(),
                ),
            ..quality
        };
        Fit { quality, direction, offset, evidence }
    }

    /// How well it is learned, and the unjudged training pictures that it is least sure of.
    pub fn progress(
        &self,
        training: &TrainingSet,
        count: usize,
    ) -> (ConceptQuality, Vec<usize>) {
        let Fit { quality, evidence, .. } = self.fit(training);
        let open =
            (0..evidence.len()).filter(|&row| !self.answers.contains_key(&training.names[row]));
        (quality, best_of(open.map(|row| (-(evidence[row] - 0.5).abs(), row)).collect(), count))
    }
}

impl Taught {
    /// Also gives the training pictures' cross-fitted evidence, by picture and concept.
    pub(super) fn fit(training: &TrainingSet) -> (Self, Array2<f32>) {
        let fits = parallel::map(training.lessons, |lesson| lesson.fit(training));
        let (rows, count) = (&training.signals.embeddings, fits.len());
        let directions = Array2::from_shape_fn((count, rows.ncols()), |(concept, at)| {
            fits[concept].direction[at]
        });
        let evidence = Array2::from_shape_fn((rows.nrows(), count), |(row, concept)| {
            fits[concept].evidence[row]
        });
        let (quality, offsets) = fits.into_iter().map(|fit| (fit.quality, fit.offset)).unzip();
        let header = Header { quality, offsets, only: training.only_taught };
        (Self { directions, centre: mean_row(rows.view()), header }, evidence)
    }

    pub fn quality(&self) -> &[ConceptQuality] {
        &self.header.quality
    }

    pub fn is_all(&self) -> bool {
        self.header.only
    }

    /// By picture and concept.
    pub(super) fn evidence(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        if self.quality().is_empty() {
            return Array2::zeros((rows.nrows(), 0));
        }
        (rows.dot(&self.directions.t()) + ndarray::aview1(&self.header.offsets)).mapv(logistic)
    }

    /// The concepts that are seen in a picture, clearest first, as atoms from `first` on. A coefficient is the evidence.
    pub(super) fn entries(
        &self,
        (signals, row): (&Signals, usize),
        evidence: &Array2<f32>,
        first: usize,
        locates: bool,
    ) -> Result<Vec<Entry>> {
        let seen =
            evidence.row(row).into_iter().copied().zip(0..).filter(|&(value, concept)| {
                value >= LEAST_EVIDENCE && self.quality()[concept].used
            });
        let seen = best_of(seen.collect(), usize::MAX);
        let regions =
            (locates && !seen.is_empty()).then(|| signals.regions()?.get(row)).transpose()?;
        let located = regions.map(|regions| {
            let rows = regions.embeddings();
            (centred(rows.view(), mean_row(rows.view()).view()), regions.traces(), regions)
        });
        let entry = |concept: usize| {
            let (value, direction) = (
                evidence[[row, concept]],
                unit(self.directions.select(Axis(0), &[concept])).remove_axis(Axis(0)),
            );
            let offset = &signals.embeddings.row(row) - &self.centre;
            let explained =
                offset.dot(&direction).powi(2) / offset.dot(&offset).max(f32::MIN_POSITIVE);
            let location = located.as_ref().map(|(rows, traces, regions)| {
                let found = Location::new(
                    regions,
                    traces.as_ref(),
                    &rows.dot(&direction).to_vec(),
                    signals.edges(row),
                );
                Location { evidence: Some(value), ..found }.into()
            });
            Entry {
                atom: first + concept,
                coefficient: value,
                bits: -(1.0 - explained.min(0.999)).log2() / 2.0,
                location,
            }
        };
        Ok(seen.into_iter().map(entry).collect())
    }

    pub(super) fn load(file: &ModelFile) -> Result<Self, Fault> {
        let Some(header) = file.get::<Option<Header>>("taught")? else {
            return Ok(Self::default());
        };
        let (count, width) = (header.offsets.len(), file.shape()?.1);
        if header.quality.len() != count {
            return Err(super::format::damaged("its taught concepts do not match"));
        }
        Ok(Self {
            directions: file.tensor("taught.directions", (count, width))?,
            centre: file.tensor("taught.centre", width)?,
            header,
        })
    }

    pub(super) fn store(&self, file: &mut ModelFile) {
        if !self.quality().is_empty() {
            file.set("taught", &self.header);
            file.put("taught.directions", self.directions.view());
            file.put("taught.centre", self.centre.view());
        }
    }
}
