//! Finds which words of a list are seen in the training pictures.

use explain_base::{Progress, Result, Unusable};
use explain_numeric::{rng, stratified};
use ndarray::ArrayView2;

use crate::examples::Examples;
use crate::grounding::Detector;
use crate::recipe::Recipe;

/// Looks for each row of `texts` in a seeded sample of at most `limit` pictures. It returns each
/// sampled picture's row, with the indices of the texts that are seen in it.
pub fn sample_sightings(
    texts: ArrayView2<f32>,
    train: &Examples,
    recipe: &Recipe,
    limit: usize,
    progress: &Progress,
) -> Result<Vec<(usize, Vec<usize>)>> {
    let calibration = recipe.calibration.as_ref().ok_or(Unusable::NeedsRegions)?;
    let detector = Detector::new(texts, calibration, recipe.settings.seen.threshold);
    let source = train.signals.regions()?;

    let rows = stratified(&train.truth.strata(), limit, &mut rng(recipe.settings.seed, "review"));
    let sightings = detector.sightings(|row| source.get(row), &rows, progress)?;

    let words = sightings.iter().map(|found| found.iter().map(|it| it.word).collect());
    Ok(rows.into_iter().zip(words).collect())
}
