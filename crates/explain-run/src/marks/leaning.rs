//! A run's marks, and how much its model leans on each: what happens when it is pasted on other classes.

use ndarray::Array1;

use super::candidates::{
    Candidate, FEWEST_PICTURES, LocatedMark, MOST_MARKS, candidates, locate_all, words_in,
};
use super::merging::{with_parts_joined, without_echoes};
use super::own_thing::is_the_class;
use super::pasting::{Pasted, Paster, with_regions};
use super::search::RegionSet;
use super::{FoundMark, IgnoredMarkCheck};
use crate::config::IgnoredMark;
use crate::dataset::{Dataset, Examples, Inputs};
use explain_model::{MARK_COSINE, Projection};
use explain_numeric::share;
use crate::{Context, Error, Model, Result, Unusable};

/// The test pictures that a mark is pasted on.
const HOSTS: usize = 16;
/// A narrower gap is not listed.
const LEAST_GAP: f32 = 0.25;
const STILL_LEANING: f64 = 0.15;
/// The pictures of its class in which a boxed mark is refined.
const PEERS: usize = 60;

pub struct MarkAudit<'a> {
    pub inputs: &'a Inputs,
    /// Their dataset before the model's projection.
    pub unprojected: &'a Dataset,
    pub model: &'a Model,
    /// For each test picture.
    pub predictions: Vec<usize>,
    pub context: &'a Context,
}

impl MarkAudit<'_> {
    /// With the test pictures to paste on.
    fn paster(&self, projection: Option<&Projection>) -> Result<(Paster, Examples)> {
        let paster =
            Paster::new(&self.unprojected.train, self.inputs.encoder.as_ref(), projection)?;
        let test = with_regions(&self.unprojected.test, &paster.encoder)?.projected(projection);
        Ok((paster, test))
    }

    /// The share that is then taken for the mark's class, with the pasted pictures. Or else why it cannot be pasted.
    fn leaning(
        &self,
        (paster, test): &(Paster, Examples),
        mark: &IgnoredMark,
    ) -> Result<Result<(f64, Pasted), String>> {
        let is_other = |&row: &usize| {
            [test.labels[row], self.predictions[row]]
                .iter()
                .all(|&class| self.model.classes[class] != mark.class)
        };
        let hosts = (test, (0..test.len()).filter(is_other).collect());
        let pasted = match paster.paste(&mark.places, hosts, HOSTS, self.context) {
            Err(Error::Unusable(Unusable::MarkIsGone)) => {
                return Ok(Err("no training picture that shows it is left".into()));
            }
            Err(Error::Unusable(Unusable::MarkIsEverywhere)) => return Ok(Err(
                "every test picture of another class shows it, or is taken for its class already"
                    .into(),
            )),
            other => other?,
        };
        let names = vec![String::new(); pasted.hosts.len()];
        let signals = paster.encoder.with_context(&self.context.silent()).look_again(
            self.model.preprocessing.subject.as_ref(),
            &pasted.pictures,
            pasted.signals.clone(),
        )?;
        let explanations = self.model.explain_signals(&signals, &names, &self.context.silent())?;
        Ok(Ok((share(explanations.iter().map(|why| why.prediction == mark.class)), pasted)))
    }

    /// The candidates that the model can still see, widest gap first.
    pub fn find(&self) -> Result<Vec<FoundMark>> {
        let both @ (Paster { train, centre, encoder, .. }, _) =
            &self.paster(self.model.preprocessing.projection.as_ref())?;
        let mut candidates = candidates(train, centre.view(), self.context)?;
        candidates
            .truncate(candidates.partition_point(|found| found.gap >= LEAST_GAP).min(MOST_MARKS));
        let located =
            locate_all(&candidates, train, &self.model.classes, centre.view(), self.context)?;
        let mut located = with_parts_joined(located);
        let regions = Vec::from_iter(located.iter().map(|found| found.region.clone()));
        let (stage, mut shown) = (self.context.stage("pasting marks", located.len()), Vec::new());
        for LocatedMark { mark, region, .. } in &mut located {
            let class = self.model.label_of(&mark.class).unwrap_or(0);
            mark.is_the_class =
                is_the_class(self.inputs, train, (class, region.view()), centre.view())?;
            let tried = self.leaning(both, &mark.to_ignore())?;
            mark.not_checked = tried.as_ref().err().cloned();
            let (leaning, pasted) = tried.ok().unzip();
            let is_shown = |other: &Array1<f32>| {
                pasted
                    .as_ref()
                    .is_some_and(|pasted| pasted.regions.likeness(other.view()) > MARK_COSINE)
            };
            shown.push(Vec::from_iter(regions.iter().map(is_shown)));
            mark.leaning = leaning;
            stage.advance(1)?;
        }
        let mut marks = without_echoes(located, &shown);
        let shipped = || encoder.shipped_calibration().map(Into::into);
        if let Some(calibration) = self.inputs.method.calibration.clone().or_else(shipped) {
            for mark in &mut marks {
                mark.words = words_in(mark, train, &calibration)?;
            }
        }
        Ok(marks)
    }

    fn accuracy_on(&self, rows: impl IntoIterator<Item = usize>) -> f64 {
        share(
            rows.into_iter().map(|row| self.predictions[row] == self.unprojected.test.labels[row]),
        )
    }

    /// Whether the model still leans on the marks that it ignores.
    pub fn check(&self, ignored: &[IgnoredMark]) -> Result<Vec<IgnoredMarkCheck>> {
        // A mark can be lifted only from regions that still show it.
        let Some(paster) = ignored.first().map(|_| self.paster(None)).transpose()? else {
            return Ok(Vec::new());
        };
        let check = |mark @ IgnoredMark { id, class, .. }: &IgnoredMark| {
            let tried = self.leaning(&paster, mark)?;
            let not_checked = tried.as_ref().err().cloned();
            let (leaning, pasted) = tried.ok().unzip();
            let accuracy_without = pasted.and_then(|pasted| {
                let is_bare = |&row: &usize| {
                    self.model.classes[paster.1.labels[row]] == *class
                        && paster.0.lacks(&pasted.mark, &paster.1, row)
                };
                let rows = Vec::from_iter((0..paster.1.len()).filter(is_bare));
                (rows.len() >= FEWEST_PICTURES).then(|| self.accuracy_on(rows))
            });
            let needs_it =
                accuracy_without.is_some_and(|own| own < self.accuracy_on(0..paster.1.len()) / 2.0);
            let still_leans = leaning.map(|share| share > STILL_LEANING || needs_it);
            Ok(IgnoredMarkCheck {
                accuracy_without,
                leaning_before: mark.leaning,
                id: id.clone(),
                class: class.clone(),
                leaning,
                still_leans,
                not_checked,
            })
        };
        ignored.iter().map(check).collect()
    }

    /// The mark in a box on a training picture, with the others of its class that show it.
    /// The box is `[left, top, right, bottom]` from 0 to 1.
    pub fn in_box(
        &self,
        row: usize,
        [left, top, right, bottom]: [f32; 4],
    ) -> Result<FoundMark> {
        let both @ (paster, _) = &self.paster(self.model.preprocessing.projection.as_ref())?;
        let (train, centre) = (&paster.train, paster.centre.view());
        let (side, class) = (train.signals.regions()?.get(row)?.side(), train.labels[row]);
        let overlaps = |cell: usize, start: f32, end: f32| {
            start * (side as f32) < cell as f32 + 1.0 && end * side as f32 > cell as f32
        };
        let is_in = |cell| overlaps(cell % side, left, right) && overlaps(cell / side, top, bottom);
        let boxed = paster.mark_in(&[(row, (0..side * side).map(is_in).collect())])?;
        let others = (0..train.len()).filter(|&other| other != row && train.labels[other] == class);
        let peers = Vec::from_iter([row].into_iter().chain(others).take(PEERS));
        let region =
            RegionSet::read(train.signals.regions()?, &peers, centre)?.refine(boxed.view());
        let candidate = [Candidate { class, gap: 0.0, region }];
        let mut mark = locate_all(&candidate, train, &self.model.classes, centre, self.context)?
            .remove(0)
            .mark;
        let problem = format!(
            "nothing stands out in the box on {}; draw it tighter round the mark",
            train.names[row]
        );
        if mark.images.is_empty() {
            return Err(Error::Config(problem));
        }
        let tried = self.leaning(both, &mark.to_ignore())?;
        (mark.leaning, mark.not_checked) =
            (tried.as_ref().ok().map(|(leaning, _)| *leaning), tried.err());
        Ok(mark)
    }
}
