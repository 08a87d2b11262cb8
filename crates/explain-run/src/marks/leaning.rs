//! Measures how much a model leans on a mark, by pasting the mark on pictures of other classes.

use std::sync::Arc;

use explain_base::{Error, Result, Unusable};
use explain_model::{
    Detail, Examples, IgnoredMark, MARK_COSINE, Model, Pasted, Paster, Prepared, Projection,
    RegionSet, with_regions,
};
use explain_numeric::share;
use image_sets::Edges;
use itertools::Itertools;

use super::candidates::{Candidate, candidates};
use super::findings::{FoundMark, IgnoredMarkCheck};
use super::locating::{locate_all, words_in};
use super::merging::{with_parts_joined, without_echoes};
use super::own_thing::is_own_thing;
use super::params::MARKS;
use crate::dataset::Inputs;
use crate::evaluation::Trial;

/// A run, as the audit for marks needs it.
pub(crate) struct MarkAudit<'a> {
    pub inputs: &'a Inputs,
    pub prepared: &'a Prepared,
    pub model: &'a Model,
    /// A trial for each test picture.
    pub trials: &'a [Trial],
}

/// Training pictures to lift marks from, and test pictures to paste them on.
struct Workbench {
    paster: Paster,
    /// The whole test pictures with their regions, after the same projection as the paster's.
    test: Examples,
}

/// What came of pasting a mark.
enum Experiment {
    Done {
        /// The share of the pasted pictures that the model takes for the mark's class.
        leaning: f64,
        pasted: Box<Pasted>,
    },
    /// The mark could not be pasted, for this reason.
    Impossible(&'static str),
}

impl Experiment {
    fn leaning(&self) -> Option<f64> {
        match self {
            Self::Done { leaning, .. } => Some(*leaning),
            Self::Impossible(_) => None,
        }
    }

    fn pasted(&self) -> Option<&Pasted> {
        match self {
            Self::Done { pasted, .. } => Some(pasted),
            Self::Impossible(_) => None,
        }
    }

    fn obstacle(&self) -> Option<String> {
        match self {
            Self::Done { .. } => None,
            Self::Impossible(reason) => Some(reason.to_string()),
        }
    }
}

impl MarkAudit<'_> {
    /// The candidates for a mark that the model can still see, widest gap first.
    pub fn find(&self) -> Result<Vec<FoundMark>> {
        let bench = self.workbench(self.model.preprocessing().projection.as_ref())?;
        let train = &bench.paster.train;
        let centre = bench.paster.centre.view();
        let context = &self.inputs.context;

        let candidates = candidates(train, centre, MARKS.min_gap, context)?;
        let mut located = with_parts_joined(locate_all(&candidates, train, centre, context)?);
        let regions = located.iter().map(|found| found.region.clone()).collect_vec();

        // For each mark, this says which of the candidates appear once it is pasted.
        let mut brings_out = Vec::new();
        let stage = context.stage("pasting marks", located.len());
        for found in &mut located {
            let recipe = &self.inputs.recipe;
            found.mark.is_the_class =
                is_own_thing(found.region.view(), found.class, train, centre, recipe)?;

            let experiment = self.measure(&bench, &mut found.mark)?;
            let appears = |region: &ndarray::Array1<f32>| {
                let likeness = experiment.pasted().map(|it| it.regions.likeness(region.view()));
                likeness.is_some_and(|likeness| likeness > MARK_COSINE)
            };
            brings_out.push(regions.iter().map(appears).collect_vec());
            stage.advance(1)?;
        }

        let mut marks = without_echoes(located, &brings_out);
        let shipped = || self.inputs.encoder.as_ref()?.shipped_calibration().map(Arc::new);
        if let Some(calibration) = self.inputs.recipe.calibration.clone().or_else(shipped) {
            for mark in &mut marks {
                mark.words = words_in(mark, train, &calibration)?;
            }
        }
        Ok(marks)
    }

    /// Checks whether the model still leans on each of the marks that it is meant to ignore.
    pub fn check_ignored(&self) -> Result<Vec<IgnoredMarkCheck>> {
        let ignored = &self.inputs.recipe.fixes.ignore;
        if ignored.is_empty() {
            return Ok(Vec::new());
        }

        // A mark can be lifted only from regions that still show it, so nothing is projected.
        let bench = self.workbench(None)?;
        ignored.iter().map(|mark| self.check(&bench, mark)).collect()
    }

    fn check(&self, bench: &Workbench, mark: &IgnoredMark) -> Result<IgnoredMarkCheck> {
        let experiment = self.experiment(bench, mark)?;
        let mut accuracy_without = None;
        let mut needs_the_mark = false;

        if let Some(pasted) = experiment.pasted()
            && let Some(class) = self.model.task().class_named(&mark.class)
        {
            let accuracy_on = |rows: &[usize]| {
                share(rows.iter().map(|&row| self.trials[row].answer_about(class).is_right()))
            };
            let mut unmarked = bench.test.truth.rows_of(class);
            unmarked.retain(|&row| bench.paster.lacks(&pasted.mark, &bench.test, row));

            if unmarked.len() >= MARKS.min_class_size {
                let overall = accuracy_on(&(0..bench.test.len()).collect_vec());
                accuracy_without = Some(accuracy_on(&unmarked));
                needs_the_mark = accuracy_on(&unmarked) < overall / 2.0;
            }
        }

        let leaning = experiment.leaning();
        Ok(IgnoredMarkCheck {
            id: mark.id.clone(),
            class: mark.class.clone(),
            leaning,
            leaning_before: mark.leaning,
            accuracy_without,
            still_leans: leaning.map(|share| share > MARKS.max_chance_leaning || needs_the_mark),
            not_checked: experiment.obstacle(),
        })
    }

    /// Finds the mark that a user has drawn a box round, in all the pictures of its class. If the
    /// picture has several labels, the mark belongs to the one that it goes with most.
    pub fn in_box(&self, row: usize, edges: Edges) -> Result<FoundMark> {
        let bench = self.workbench(self.model.preprocessing().projection.as_ref())?;
        let train = &bench.paster.train;
        let centre = bench.paster.centre.view();
        let source = train.signals.regions()?;

        let cells = cells_touching(edges, source.get(row)?.side());
        let boxed = bench.paster.mark_in(&[(row, cells)])?;

        let mut candidates = Vec::new();
        for class in train.truth.named_classes(row) {
            let others = train.truth.rows_of(class).into_iter().filter(|&other| other != row);
            let peers = [row].into_iter().chain(others).take(MARKS.class_sample).collect_vec();
            let region = RegionSet::read(source, &peers, centre)?.refine(boxed.view());
            candidates.push(Candidate { class, gap: 0.0, region });
        }

        let located = locate_all(&candidates, train, centre, &self.inputs.context)?;
        let marks = located.into_iter().map(|it| it.mark).filter(|mark| !mark.images.is_empty());
        let preference = |mark: &FoundMark| mark.share_in_class - mark.share_elsewhere;
        let Some(mut mark) = marks.max_by(|a, b| preference(a).total_cmp(&preference(b))) else {
            let name = &train.names[row];
            return Err(Error::Config(if candidates.is_empty() {
                format!("{name} has no label for a mark to go with; draw the box on one that has")
            } else {
                format!("nothing stands out in the box on {name}; draw it tighter round the mark")
            }));
        };

        self.measure(&bench, &mut mark)?;
        Ok(mark)
    }

    fn workbench(&self, projection: Option<&Projection>) -> Result<Workbench> {
        let encoder = self.inputs.recipe.encoder.as_deref().ok_or(Unusable::NoMarks)?;
        Ok(Workbench {
            paster: Paster::new(&self.prepared.unprojected, encoder, projection)?,
            test: with_regions(&self.inputs.dataset.test, encoder)?.projected(projection),
        })
    }

    /// Pastes a mark that was found, and records in it how much the model leans on it.
    fn measure(&self, bench: &Workbench, mark: &mut FoundMark) -> Result<Experiment> {
        let experiment = self.experiment(bench, &mark.to_ignore())?;
        mark.leaning = experiment.leaning();
        mark.not_checked = experiment.obstacle();
        Ok(experiment)
    }

    /// Pastes a mark on test pictures that neither belong to its class nor are taken for it.
    fn experiment(&self, bench: &Workbench, mark: &IgnoredMark) -> Result<Experiment> {
        let Some(class) = self.model.task().class_named(&mark.class) else {
            return Ok(Experiment::Impossible("the model no longer has its class"));
        };
        let is_host = |&row: &usize| {
            !bench.test.truth.has(row, class) && !self.trials[row].predicted.contains(&class)
        };
        let hosts = (0..bench.test.len()).filter(is_host).collect();

        let pasted = match bench.paster.paste(&mark.places, &bench.test, hosts, MARKS.hosts) {
            Ok(pasted) => Box::new(pasted),
            Err(Error::Unusable(Unusable::MarkIsGone)) => {
                return Ok(Experiment::Impossible("no training picture that shows it is left"));
            }
            Err(Error::Unusable(Unusable::MarkIsEverywhere)) => {
                return Ok(Experiment::Impossible(
                    "every test picture of another class shows it, or is taken for its class \
                     already",
                ));
            }
            Err(error) => return Err(error),
        };
        Ok(Experiment::Done { leaning: self.share_taken_for(class, &pasted)?, pasted })
    }

    fn share_taken_for(&self, class: usize, pasted: &Pasted) -> Result<f64> {
        let model = self.model;
        let encoder = self.inputs.recipe.encoder.as_ref().map(|encoder| encoder.silent());
        let signals = pasted.signals.clone();
        let cropped = model.preprocessing().crop(&pasted.pictures, signals, encoder.as_deref())?;

        let names = vec![String::new(); pasted.hosts.len()];
        let silent = self.inputs.context.silent();
        let explanations = model.explain_signals(&cropped, &names, Detail::Bare, &silent)?;

        let answers = explanations.iter().map(|why| &why.answers()[model.task().head_of(class)]);
        Ok(share(answers.map(|answer| answer.prediction == model.classes()[class])))
    }
}

/// For each cell of a square grid, whether a box overlaps it.
fn cells_touching(edges: Edges, side: usize) -> Vec<bool> {
    let [left, top, right, bottom] = edges.map(|edge| edge * side as f32);
    let overlaps =
        |index: usize, start: f32, end: f32| start < index as f32 + 1.0 && end > index as f32;
    let is_touched =
        |cell| overlaps(cell % side, left, right) && overlaps(cell / side, top, bottom);
    (0..side * side).map(is_touched).collect()
}
