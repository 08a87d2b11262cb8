//! Checks, on a sample of the test pictures, whether the words have earned their credit.

use std::sync::Arc;

use explain_base::Result;
use explain_model::{ConceptKind, Explanation, Originals, STRONG_CONTRIBUTION};
use explain_numeric::{rng, select, share, wilson};
use itertools::Itertools;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::trials::Trials;
use crate::dataset::{Inputs, can_decode};

/// Pictures are added to the sample until it has this many words. Each takes a pass of the encoder,
/// or two if the model crops.
const ENOUGH_WORDS: usize = 40;

/// What happened when a sample of the strong words was painted over.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WordCheck {
    /// The share of those words for which the score fell by at least half of their contribution.
    /// It is absent if no word was checked.
    pub earned_share: Option<f64>,
    /// The 95% confidence interval of that share.
    pub earned_share_interval: Option<[f64; 2]>,
    /// The number of words that were painted over.
    pub checked_words: usize,
}

/// Checks the strong words of some of the trials that count. That takes the pictures themselves.
pub(crate) fn check_sample(trials: &Trials, inputs: &Inputs) -> Result<WordCheck> {
    let test = &inputs.dataset.test;
    let rows = sample(trials, inputs.recipe.settings.seed);

    let Some(encoder) = inputs.recipe.encoder.as_deref() else { return Ok(WordCheck::default()) };

    // Pictures that came embedded may not be listed, or may be gone.
    let is_at_hand = |&row: &usize| test.pictures.get(row).is_some_and(can_decode);
    if !inputs.paints_words && !rows.iter().all(is_at_hand) {
        return Ok(WordCheck::default());
    }

    // Each fold has a model of its own.
    let by_model = rows.into_iter().into_group_map_by(|&row| Arc::as_ptr(&trials.all()[row].model));

    let mut verdicts = Vec::new();
    for rows in by_model.into_values() {
        let model = &trials.all()[rows[0]].model;
        let mut explanations = rows.iter().map(|&row| trials.all()[row].why.clone()).collect_vec();
        let pictures = select(&test.pictures, &rows);
        let originals = Originals::new(&pictures, encoder);
        model.check_words(
            &mut explanations,
            originals,
            Some(STRONG_CONTRIBUTION),
            &inputs.context,
        )?;

        let answers = explanations.iter().flat_map(Explanation::shown_answers);
        verdicts
            .extend(answers.flat_map(|answer| &answer.concepts).filter_map(|it| it.is_earned()));
    }

    let earned_share = (!verdicts.is_empty()).then(|| share(verdicts.iter().copied()));
    Ok(WordCheck {
        earned_share,
        earned_share_interval: earned_share.map(|share| wilson(share, verdicts.len())),
        checked_words: verdicts.len(),
    })
}

/// Draws the rows of trials that have strong words, until there are enough of those.
fn sample(trials: &Trials, seed: u64) -> Vec<usize> {
    let mut rows = trials.counted_rows().to_vec();
    // The order in which the pictures were listed must not decide the sample.
    rows.sort_by(|&a, &b| trials.all()[a].why.logit.total_cmp(&trials.all()[b].why.logit));
    rows.shuffle(&mut rng(seed, "word check"));

    let mut sample = Vec::new();
    let mut word_count = 0;
    for row in rows {
        let count = strong_words(&trials.all()[row].why);
        if count > 0 && word_count < ENOUGH_WORDS {
            sample.push(row);
            word_count += count;
        }
    }
    sample
}

/// Counts the words that have a place in the picture and a strong contribution.
fn strong_words(why: &Explanation) -> usize {
    let concepts = why.shown_answers().iter().flat_map(|answer| &answer.concepts);
    let words =
        concepts.filter(|concept| concept.kind == ConceptKind::Word && concept.map.is_some());
    words.filter(|word| word.contribution >= STRONG_CONTRIBUTION).count()
}
