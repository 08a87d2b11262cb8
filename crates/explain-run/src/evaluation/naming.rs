//! What to say when a model's words carry little of its predictions.

use concept_dict::ClassWords;
use itertools::Itertools;
use ndarray::s;

use super::sightings::count_sightings;
use crate::Result;
use crate::dataset::Inputs;
use explain_model::Detector;

/// Below this named share, a list explains little.
const LITTLE: f64 = 0.25;
/// Suggestions come from at most this many training pictures.
const SEARCHED_PICTURES: usize = 2000;
const SUGGESTIONS: usize = 10;

/// A warning, and for each class in turn the general word that is seen most in it and least elsewhere.
pub fn advice(named: Option<f64>, inputs: &Inputs) -> Result<(Option<String>, Vec<String>)> {
    let little = named
        .filter(|&named| named < LITTLE && !inputs.only_taught)
        .zip(inputs.method.calibration.as_ref());
    let Some((named, calibration)) = little else { return Ok(Default::default()) };
    let names = inputs.dataset.classes.spoken_names();
    let (class_words, texts) = (ClassWords::new(&names), calibration.vocabulary.view());
    let counts = count_sightings(texts, inputs, SEARCHED_PICTURES)?;
    let mut ranked = Vec::new();
    for (class, in_class) in counts.iter().enumerate() {
        let everywhere = |word| counts.iter().filter_map(|counts| counts.get(word)).sum::<usize>();
        let repeated = in_class.iter().filter(|(_, count)| **count > 1);
        let words =
            repeated.sorted_by_key(|&(word, &count)| everywhere(word) as i64 - 2 * count as i64);
        let is_new = |text: &&String| {
            class_words.found_in(text).is_none() && !inputs.dictionary.concepts().contains(text)
        };
        let texts = words.map(|(&word, _)| &calibration.words[word]).filter(is_new);
        ranked.extend(texts.take(SUGGESTIONS).enumerate().map(|(rank, text)| (rank, class, text)));
    }
    let distinct = ranked.into_iter().sorted().map(|(.., text)| text.clone()).unique();
    let words = distinct.take(SUGGESTIONS).collect_vec();
    let listed = words.join("\", \"");
    let advice = match &words[..] {
        [] => "describe what the patterns' example pictures show, and add those words".into(),
        _ => format!("these general words are seen in the training pictures: \"{listed}\""),
    };
    let carry = format!("its words carry {:.0}% of the predictions", 100.0 * named);
    Ok((Some(format!("the concept list explains little: {carry}; {advice}")), words))
}

/// A warning for each added word that is seen in no training picture, with how near it came.
pub fn never_seen(added: &[String], inputs: &Inputs) -> Result<Vec<String>> {
    let Some(calibration) = inputs.method.calibration.as_ref().filter(|_| !added.is_empty()) else {
        return Ok(Vec::new());
    };
    let (dictionary, train) = (&inputs.dictionary, &inputs.dataset.train);
    let counts = count_sightings(dictionary.atoms(), inputs, SEARCHED_PICTURES)?;
    let is_unseen = |(word, text): &(usize, &String)| {
        added.contains(text) && counts.iter().all(|class| !class.contains_key(word))
    };
    let (rows, source) = (
        (0..train.len()).step_by(train.len().div_ceil(SEARCHED_PICTURES)).collect_vec(),
        train.signals.regions()?,
    );
    let warning = |(word, text): (usize, &String)| {
        let alone =
            Detector::new(dictionary.atoms().slice(s![word..=word, ..]), calibration, Some(-1.0));
        let found = alone.sightings(|row| source.get(row), &rows, &inputs.context.silent())?;
        let best = found.iter().flatten().map(|sighting| sighting.evidence).fold(0.0, f32::max);
        let needed =
            inputs.settings.seen.threshold.map_or(calibration.threshold, |given| given as f32);
        let cause = if best < needed {
            format!("a word needs {needed:.2}")
        } else {
            "there another word fits better".into()
        };
        Ok(format!(
            "\"{text}\" is never seen in the training pictures: its best evidence is {best:.2}, and {cause}. Teach it by example, under Teach in the inspector or with --concept-examples"
        ))
    };
    dictionary.concepts().iter().enumerate().filter(is_unseen).map(warning).collect()
}
