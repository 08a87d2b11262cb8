//! The audit of one run, from its parts.

use ndarray::Array1;

use super::findings::{Audit, FoundMark, IgnoredMarkCheck};
use super::leaning::Experiment;
use super::marks::{Candidate, Traced, candidates, trace, words_in};
use super::merging::{with_parts_joined, without_echoes};
use super::{copies, labels};
use crate::config::IgnoredMark;
use crate::gather::{CachedEncoder, Data, Examples, RegionSet, Trials, mean_region};
use crate::judge::{AuditSummary, Predictions};
use crate::model::{Calibration, MARK_COSINE};
use crate::numeric::sampling::{rng, select, stratified};
use crate::{Context, Error, Model, Unusable};

const MOST_MARKS: usize = 7;
/// A narrower gap is not listed, and a wider one is mentioned in a run's report.
const LEAST_GAP: f32 = 0.25;
const STRONG_GAP: f32 = 0.5;
const STILL_LEANING: f64 = 0.15;
/// A run's quick audit judges at most this many labels.
const QUICK_LABELS: usize = 50_000;

/// What can be found with no further picture embedded.
pub(crate) fn summary(data: &Data, context: &Context) -> Result<AuditSummary, Error> {
    let mut marked_classes = None;
    if let Some(source) = &data.train.regions {
        let centre = mean_region(&**source, data.train.labels.len())?;
        let strong = candidates(&data.train, centre.view(), context)?
            .into_iter()
            .filter(|own| own.gap >= STRONG_GAP);
        let classes =
            std::collections::BTreeSet::from_iter(strong.take(MOST_MARKS).map(|own| own.class));
        marked_classes = Some(select(&data.classes.names, &Vec::from_iter(classes)));
    }
    let judged =
        data.train.subset(&stratified(&data.train.labels, QUICK_LABELS, &mut rng(0, "audit")));
    let rivals = labels::rivals(judged.embeddings.view(), &judged.labels, data.classes.names.len());
    Ok(AuditSummary {
        marked_classes,
        doubted_labels: rivals.iter().filter(|(_, lead)| *lead > 0.0).count(),
        crossing_copies: data.copies.clone().map(|mut groups| copies::rank(&mut groups, data)),
    })
}

/// A run, with its data as it was trained on.
pub(crate) struct Auditor<'a> {
    pub data: &'a Data,
    pub encoder: Option<&'a CachedEncoder>,
    pub calibration: Option<&'a Calibration>,
    pub model: &'a Model,
    pub predictions: &'a Predictions,
    pub context: &'a Context,
}

/// Both splits with their regions, and the usual region.
struct Regional<'a> {
    train: Examples,
    test: Examples,
    encoder: &'a CachedEncoder,
    centre: Array1<f32>,
}

impl<'a> Auditor<'a> {
    pub(crate) fn audit(&self, ignored: &[IgnoredMark]) -> Result<Audit, Error> {
        let data = self.data;
        let mut audit = Audit {
            labels: labels::doubted_labels(data),
            copies: data.near_copies(self.context)?,
            ..Audit::default()
        };
        audit.crossing_copies = copies::rank(&mut audit.copies, data);
        match self.marks() {
            Err(error @ Error::Unusable(Unusable::NoMarks)) => {
                audit.warnings.push(error.to_string())
            }
            marks => (audit.marks, audit.ignored) = (marks?, self.check(ignored)?),
        }
        audit.warnings.extend(audit.ignored.iter().filter_map(IgnoredMarkCheck::warning));
        Ok(audit)
    }

    fn regional(&self) -> Result<Regional<'a>, Error> {
        let data = self.data;
        let (mut train, encoder) = data.train.with_regions(self.encoder)?;
        let mut test = data.test.with_regions(self.encoder)?.0;
        if let Some(blind) = data.blind.as_ref().filter(|_| data.train.regions.is_none()) {
            (train, test) = (train.cleared(blind), test.cleared(blind));
        }
        Ok(Regional {
            centre: mean_region(train.regions()?, train.labels.len())?,
            train,
            test,
            encoder,
        })
    }

    fn experiment<'r>(
        &'r self,
        Regional { train, test, encoder, centre }: &'r Regional,
    ) -> Experiment<'r> {
        let trials =
            Trials { train, encoder, centre: centre.view(), blind: self.data.blind.as_ref() };
        Experiment {
            trials,
            test,
            model: self.model,
            predictions: self.predictions,
            context: self.context,
        }
    }

    pub(crate) fn marks(&self) -> Result<Vec<FoundMark>, Error> {
        let regional = self.regional()?;
        let (Regional { train, centre, encoder, .. }, experiment) =
            (&regional, self.experiment(&regional));
        let mut candidates = candidates(train, centre.view(), self.context)?;
        candidates.truncate(candidates.partition_point(|own| own.gap >= LEAST_GAP).min(MOST_MARKS));
        let mut traced = with_parts_joined(trace(
            &candidates,
            train,
            &self.model.classes,
            centre.view(),
            self.context,
        )?);
        let regions = Vec::from_iter(traced.iter().map(|own| own.region.clone()));
        let (stage, mut shown) = (self.context.stage("pasting marks", traced.len()), Vec::new());
        for Traced { mark, .. } in &mut traced {
            let (leaning, pasted) = experiment.leaning(&mark.to_ignore())?.unzip();
            let is_shown = |other: &Array1<f32>| {
                pasted.as_ref().is_some_and(|own| own.seen.likeness(other.view()) > MARK_COSINE)
            };
            shown.push(Vec::from_iter(regions.iter().map(is_shown)));
            mark.leaning = leaning;
            stage.advance(1)?;
        }
        let mut marks = without_echoes(traced, &shown);
        if let Some(calibration) = self
            .calibration
            .cloned()
            .or_else(|| Calibration::shipped(encoder.checkpoint().fingerprint()))
        {
            for mark in &mut marks {
                mark.words = words_in(mark, train, &calibration)?;
            }
        }
        Ok(marks)
    }

    /// Whether the model still leans on the marks that it ignores.
    pub(crate) fn check(&self, ignored: &[IgnoredMark]) -> Result<Vec<IgnoredMarkCheck>, Error> {
        if ignored.is_empty() {
            return Ok(Vec::new());
        }
        // A mark can be lifted only from regions that still show it.
        let data = self.data;
        let (train, encoder) =
            Examples { regions: None, ..data.train.clone() }.with_regions(self.encoder)?;
        let test = Examples { regions: None, ..data.test.clone() }.with_regions(Some(encoder))?.0;
        let regional = Regional {
            centre: mean_region(train.regions()?, train.labels.len())?,
            train,
            test,
            encoder,
        };
        let mut experiment = self.experiment(&regional);
        experiment.trials.blind = None;
        let check = |mark: &IgnoredMark| {
            let leaning = experiment.leaning(mark)?.map(|(share, _)| share);
            Ok(IgnoredMarkCheck {
                id: mark.id.clone(),
                class: mark.class.clone(),
                leaning,
                still_leans: leaning > Some(STILL_LEANING),
            })
        };
        ignored.iter().map(check).collect()
    }

    /// The mark in a box on a training picture, with the others of its class that show it.
    /// The box is `[left, top, right, bottom]` from 0 to 1.
    pub(crate) fn mark_in_box(
        &self,
        row: usize,
        [left, top, right, bottom]: [f32; 4],
    ) -> Result<FoundMark, Error> {
        let regional = self.regional()?;
        let (Regional { train, centre, .. }, trials) =
            (&regional, self.experiment(&regional).trials);
        let (side, class) = (train.regions()?.regions(row)?.side(), train.labels[row]);
        let overlaps = |cell: usize, start: f32, end: f32| {
            start * (side as f32) < cell as f32 + 1.0 && end * side as f32 > cell as f32
        };
        let cells =
            Vec::from_iter((0..side * side).map(|cell| {
                overlaps(cell % side, left, right) && overlaps(cell / side, top, bottom)
            }));
        let peers = std::iter::once(row)
            .chain((0..train.labels.len()).filter(|&own| own != row && train.labels[own] == class));
        let peers =
            RegionSet::read(train.regions()?, &Vec::from_iter(peers.take(60)), centre.view())?;
        let boxed = Candidate {
            class,
            gap: 0.0,
            region: peers.refine(trials.mark_in(&[(row, cells)])?.view()),
        };
        let Traced { mark, .. } =
            trace(&[boxed], train, &self.model.classes, centre.view(), self.context)?.remove(0);
        if mark.images.is_empty() {
            return Err(Error::Config(format!(
                "nothing stands out in the box on {}; draw it tighter round the mark",
                train.name(row)
            )));
        }
        Ok(mark)
    }
}
