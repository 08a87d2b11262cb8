//! Tests whether a list means anything to the encoder in this kind of picture.
//!
//! In a field that the encoder hardly knows, such as blood cells, every term of the field scores
//! high in every picture, and chance decides which ones pass the threshold. A word that is really
//! seen scores far higher in the pictures that show it than it usually does. So each picture's best
//! word is compared, by that rise, with the best of many unrelated words: the decoys.

use explain_base::Result;
use explain_numeric::{mean_row, rng, select, stratified};
use itertools::Itertools;
use ndarray::{Array2, Axis};

use super::survey::Survey;
use crate::grounding::Detector;

struct DecoyParams {
    /// This many words of the general vocabulary serve as decoys. They are taken evenly from all
    /// its topics, so nearly all are unrelated to any one dataset.
    decoys: usize,
    /// The test looks at no more than this many pictures.
    max_pictures: usize,
    /// It gives no verdict unless at least this many of them show a word.
    min_pictures: usize,
}

const PARAMS: DecoyParams = DecoyParams { decoys: 256, max_pictures: 500, min_pictures: 20 };

/// Returns the mean rise of a picture's best seen word, divided by that of its best decoy.
pub(super) fn clarity_over_decoys(survey: &Survey) -> Result<Option<f32>> {
    let strata = select(survey.training.strata, survey.rows);
    let mut rng = rng(survey.training.settings.seed, "decoys");
    let pictures = stratified(&strata, PARAMS.max_pictures, &mut rng);

    let sightings = pictures.iter().map(|&picture| &survey.sightings[picture]).collect_vec();
    let with_a_word = sightings.iter().positions(|seen| !seen.is_empty()).collect_vec();
    let vocabulary = &survey.calibration.vocabulary;
    if with_a_word.len() < PARAMS.min_pictures || vocabulary.nrows() < PARAMS.decoys {
        return Ok(None);
    }

    let words =
        sightings.iter().copied().flatten().map(|it| it.word).sorted().dedup().collect_vec();
    let word_rises = rises(survey.evidence(&survey.detector.of_words(&words), &pictures)?);

    let decoys = (0..PARAMS.decoys).map(|index| index * vocabulary.nrows() / PARAMS.decoys);
    let decoys = vocabulary.select(Axis(0), &decoys.collect_vec());
    let decoys = Detector::new(decoys.view(), survey.calibration, None);
    let decoy_rises = rises(survey.evidence(&decoys, &pictures)?);

    let mut of_words = 0.0;
    let mut of_decoys = 0.0;
    for row in with_a_word {
        let columns = sightings[row].iter().map(|it| words.partition_point(|&word| word < it.word));
        of_words += columns.map(|column| word_rises[[row, column]]).fold(f32::MIN, f32::max);
        of_decoys += decoy_rises.row(row).iter().copied().fold(f32::MIN, f32::max);
    }
    Ok((of_decoys > 0.0).then(|| of_words / of_decoys))
}

/// Subtracts each text's usual evidence from its evidence in each picture.
fn rises(evidence: Array2<f32>) -> Array2<f32> {
    let usual = mean_row(evidence.view());
    evidence - usual
}
