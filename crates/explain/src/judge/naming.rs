//! How much of a model's predictions its words carry, and what to do when that is little.

use super::metrics::Metrics;
use super::outcome::Outcome;
use super::review::ClassWords;
use super::sightings::count_sightings;
use crate::gather::Inputs;
use crate::model::Settings;
use crate::numeric::averages::share;
use crate::numeric::parallel;
use crate::{Context, Error, Model};

/// Below this named share, a list explains little.
const LITTLE: f64 = 0.25;
/// Above this share of predictions that are mostly bias, a run warns.
const MUCH_BIAS: f64 = 0.2;
/// Suggestions come from at most this many training pictures.
const SEARCHED_PICTURES: usize = 2000;
const SUGGESTIONS: usize = 10;

/// The words' contributions to the predicted classes, over those of words and patterns together.
fn named_share<'a>(model: &Model, outcomes: impl Iterator<Item = &'a Outcome>) -> Option<f64> {
    let (mut named, mut all, mut pictures) = (0.0, 0.0, 0);
    for outcome in outcomes {
        pictures += 1;
        for entry in &outcome.code.entries {
            let contribution = f64::from(outcome.contribution(entry, &model.classifier));
            all += contribution;
            named += if model.pattern(entry.atom).is_none() { contribution } else { 0.0 };
        }
    }
    (model.sees() && pictures > 0)
        .then(|| if all > 0.0 { (named / all).clamp(0.0, 1.0) } else { 0.0 })
}

/// Adds the measures of naming to `metrics`.
pub(crate) fn measure(metrics: &mut Metrics, model: &Model, outcomes: &[Outcome]) {
    parallel::map(metrics.classes.iter_mut().enumerate(), |(label, class)| {
        class.named_share =
            named_share(model, outcomes.iter().filter(|outcome| outcome.label == label))
    });
    metrics.named_share = named_share(model, outcomes.iter());
    let has_word = |outcome: &Outcome| {
        outcome.code.entries.iter().any(|entry| model.pattern(entry.atom).is_none())
    };
    metrics.with_a_word = metrics.named_share.map(|_| share(outcomes.iter().map(has_word)));
}

/// Warns of words that explain little, and suggests others.
pub(crate) fn advise(
    metrics: &mut Metrics,
    model: &Model,
    (inputs, settings): (&Inputs, &Settings),
    context: &Context,
) -> Result<(), Error> {
    let Some(named) = metrics.named_share else { return Ok(()) };
    let mut warnings = Vec::new();
    if named < LITTLE {
        metrics.suggested_words = suggestions(model, inputs, settings, context)?;
        let advice = match &metrics.suggested_words[..] {
            [] => "describe what the patterns' example pictures show, and add those words".into(),
            words => format!(
                "these general words are seen in the training pictures: \"{}\"",
                words.join("\", \"")
            ),
        };
        warnings.push(format!(
            "the concept list explains little: its words carry {:.0}% of the predictions; {advice}",
            100.0 * named
        ));
    }
    if metrics.mostly_bias > MUCH_BIAS {
        warnings.push(format!(
            "{:.0}% of the predictions are mostly bias, so they say more about the classes' sizes than about their pictures; add pictures or concepts",
            100.0 * metrics.mostly_bias
        ));
    }
    warnings.iter().for_each(|warning| context.warn(warning));
    metrics.warnings.extend(warnings);
    Ok(())
}

/// For each class in turn, the general word that is seen most in it and least elsewhere.
fn suggestions(
    model: &Model,
    inputs: &Inputs,
    settings: &Settings,
    context: &Context,
) -> Result<Vec<String>, Error> {
    let Some(calibration) = &inputs.calibration else { return Ok(Vec::new()) };
    let names: Vec<String> =
        inputs.data.classes.words.iter().map(|(word, _)| word.clone()).collect();
    let (class_words, texts) = (ClassWords::new(&names), calibration.vocabulary.view());
    let counts =
        count_sightings(texts, calibration, &inputs.data, SEARCHED_PICTURES, settings, context)?;
    let mut ranked = Vec::new();
    for (class, own) in counts.iter().enumerate() {
        let elsewhere =
            |word| counts.iter().map(|all| all.get(word).unwrap_or(&0)).sum::<usize>() - own[word];
        let mut words: Vec<_> = own
            .iter()
            .filter(|(_, count)| **count > 1)
            .map(|(word, count)| (elsewhere(word) as i64 - *count as i64, *word))
            .collect();
        words.sort_unstable();
        let is_new =
            |text: &&String| class_words.found_in(text).is_none() && !model.concepts.contains(text);
        let texts = words.into_iter().map(|(_, word)| &calibration.words[word]).filter(is_new);
        ranked.extend(texts.take(SUGGESTIONS).enumerate().map(|(rank, text)| (rank, class, text)));
    }
    ranked.sort_unstable();
    let mut seen = std::collections::HashSet::new();
    let distinct = ranked.into_iter().map(|(.., text)| text).filter(|text| seen.insert(*text));
    Ok(distinct.take(SUGGESTIONS).cloned().collect())
}
