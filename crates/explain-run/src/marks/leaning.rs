//! Finds a run's marks, and measures how much its model leans on each.

use std::sync::Arc;

use explain_base::{Error, Result};
use explain_model::{MARK_COSINE, Pasted, RegionSet};
use image_sets::Edges;
use itertools::Itertools;

use super::audited::MarkAudit;
use super::candidates::{Candidate, candidates};
use super::experiment::{Experiment, Workbench};
use super::findings::FoundMark;
use super::locating::{locate_all, words_in};
use super::merging::{with_parts_joined, without_echoes};
use super::own_thing::is_own_thing;
use super::params::MARKS;

impl MarkAudit<'_> {
    /// The marks that the model can still see. Those that cannot be the class's own thing come
    /// first, and within each kind, those that the model leans on most.
    pub fn find(&self) -> Result<Vec<FoundMark>> {
        let bench = Workbench::new(self, self.model.preprocessing().projection.as_ref())?;
        let found = self.distinct_marks(&bench)?;
        let shipped = || self.inputs.encoder.as_ref()?.shipped_calibration().map(Arc::new);
        let calibration = self.inputs.recipe.calibration.clone().or_else(shipped);

        let mut marks = Vec::new();
        let stage = self.inputs.context.stage("measuring marks", found.len());
        for (mut mark, experiment) in found {
            if let Some(experiment) = experiment.filter(|_| !mark.is_the_class) {
                measure(&bench, &experiment, MARKS.host_count(mark.is_identical), &mut mark)?;
            }
            if let Some(calibration) = &calibration {
                mark.words = words_in(&mark, &bench.paster.train, calibration)?;
            }
            marks.push(mark);
            stage.advance(1)?;
        }

        let kind = |mark: &FoundMark| (mark.is_the_class, !mark.is_identical);
        let leaning = |mark: &FoundMark| mark.leaning.unwrap_or(0.0);
        marks.sort_by(|a, b| kind(a).cmp(&kind(b)).then(leaning(b).total_cmp(&leaning(a))));
        Ok(marks)
    }

    /// Finds each mark once, with a first measure of its effect.
    fn distinct_marks(&self, bench: &Workbench) -> Result<Vec<(FoundMark, Option<Experiment>)>> {
        let train = &bench.paster.train;
        let centre = bench.paster.centre.view();
        let context = &self.inputs.context;

        let candidates = candidates(train, centre, MARKS.min_gap, context)?;
        let mut located = with_parts_joined(locate_all(&candidates, train, centre, context)?);
        let regions = located.iter().map(|found| found.region.clone()).collect_vec();

        // For each mark, this says which of the candidates appear once it is pasted.
        let mut brings_out = Vec::new();
        let mut experiments = Vec::new();
        let stage = context.stage("pasting marks", located.len());
        for found in &mut located {
            let experiment = prepare(bench, &mut found.mark)?;
            let paste = |it| measure(bench, it, MARKS.first_hosts, &mut found.mark);
            let pasted = experiment.as_ref().map(paste).transpose()?;

            // No two things have the very same pixels, however much they look like their class.
            let recipe = &self.inputs.recipe;
            found.mark.is_the_class = !found.mark.is_identical
                && is_own_thing(found.region.view(), found.class, train, centre, recipe)?;

            let appears = |region: &ndarray::Array1<f32>| {
                pasted.as_ref().is_some_and(|it| it.regions.likeness(region.view()) > MARK_COSINE)
            };
            brings_out.push(regions.iter().map(appears).collect_vec());
            experiments.push(experiment);
            stage.advance(1)?;
        }

        let kept = without_echoes(located, &brings_out).into_iter();
        Ok(kept.map(|kept| (kept.mark, experiments[kept.index].take())).collect())
    }

    /// Finds the mark that a user has drawn a box round, in all the pictures of its class. If the
    /// picture has several labels, the mark belongs to the one that it goes with most.
    pub fn in_box(&self, row: usize, edges: Edges) -> Result<FoundMark> {
        let bench = Workbench::new(self, self.model.preprocessing().projection.as_ref())?;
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

        if let Some(experiment) = prepare(&bench, &mut mark)? {
            measure(&bench, &experiment, MARKS.host_count(mark.is_identical), &mut mark)?;
        }
        Ok(mark)
    }
}

/// Lifts a mark that was found, and records in it how it can be pasted, or why it cannot be.
fn prepare(bench: &Workbench, mark: &mut FoundMark) -> Result<Option<Experiment>> {
    match bench.prepare(&mark.to_ignore())? {
        Ok(experiment) => {
            mark.is_identical = experiment.mark.is_identical();
            mark.edges = experiment.mark.fixed_box();
            Ok(Some(experiment))
        }
        Err(obstacle) => {
            mark.not_checked = Some(obstacle.into());
            Ok(None)
        }
    }
}

/// Pastes a mark on at most `count` pictures, and records in it how much the model leans on it.
fn measure(
    bench: &Workbench,
    experiment: &Experiment,
    count: usize,
    mark: &mut FoundMark,
) -> Result<Pasted> {
    let pasted = bench.paste(experiment, count)?;
    mark.leaning = Some(bench.share_taken_for(experiment.class, &pasted)?);
    mark.pasted_images = pasted.hosts.len();
    Ok(pasted)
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
