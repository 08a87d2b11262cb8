//! What to say when a model's words carry little of its predictions.

use concept_dict::ClassWords;
use itertools::Itertools;

use super::sightings::count_sightings;
use crate::Result;
use crate::dataset::Inputs;

/// Below this named share, a list explains little.
const LITTLE: f64 = 0.25;
/// Suggestions come from at most this many training pictures.
const SEARCHED_PICTURES: usize = 2000;
const SUGGESTIONS: usize = 10;

/// A warning, and for each class in turn the general word that is seen most in it and least elsewhere.
pub(crate) fn advice(named: Option<f64>, inputs: &Inputs) -> Result<(Option<String>, Vec<String>)> {
    let little = named.filter(|&named| named < LITTLE).zip(inputs.method.calibration.as_ref());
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
