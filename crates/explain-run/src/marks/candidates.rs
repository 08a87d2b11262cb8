//! Finds each class's candidates for a mark.

use explain_base::{Progress, Result};
use explain_model::{Examples, RegionSet};
use explain_numeric::{parallel, rng, stratified};
use ndarray::{Array1, ArrayView1};
use rand::seq::SliceRandom;

use super::params::MARKS;

/// A region that the pictures of one class have, and the others lack.
pub(super) struct Candidate {
    pub class: usize,
    pub gap: f32,
    /// The region's centred unit embedding.
    pub region: Array1<f32>,
}

/// Returns the strongest candidates whose gap is at least `min_gap`, widest gap first. `centre` is
/// the mean region. Only samples are searched, so the work does not grow with the classes' sizes.
pub(super) fn candidates(
    train: &Examples,
    centre: ArrayView1<f32>,
    min_gap: f32,
    progress: &Progress,
) -> Result<Vec<Candidate>> {
    let truth = &train.truth;
    let source = train.signals.regions()?;
    let pool_rows = stratified(&truth.strata(), MARKS.pool_sample, &mut rng(0, "audit"));
    let pool = RegionSet::read(source, &pool_rows, centre)?;

    let mut rng = rng(0, "marks");
    let mut samples = Vec::new();
    for class in truth.task().named_classes() {
        let mut rows = truth.rows_of(class);
        rows.shuffle(&mut rng);
        rows.truncate(MARKS.class_sample);
        samples.push((class, rows));
    }

    let stage = progress.stage("looking for marks", samples.len());
    let search = |(class, rows): (usize, Vec<usize>)| -> Result<Vec<Candidate>> {
        let mut found = Vec::new();
        if rows.len() >= MARKS.min_class_size {
            let is_other = |index: usize| truth.lacks(pool_rows[index], class);
            let members = RegionSet::read(source, &rows, centre)?;
            found = members.marks(&pool, is_other, MARKS.candidates_per_class);
        }
        stage.advance(1)?;
        Ok(found.into_iter().map(|(gap, region)| Candidate { class, gap, region }).collect())
    };

    let mut found = Vec::from_iter(parallel::try_map(samples, search)?.into_iter().flatten());
    found.retain(|candidate| candidate.gap >= min_gap);
    found.sort_by(|a, b| b.gap.total_cmp(&a.gap));
    found.truncate(MARKS.max_marks);
    Ok(found)
}
