//! What patterns are called in explanations.

use std::cmp::Reverse;

use concept_dict::{ClassWords, ConceptList};
use explain_base::Result;
use explain_numeric::{best_of, centred, map_products, select, top};
use ndarray::{Array2, ArrayView2};

use super::params::PARAMS;
use crate::grounding::Calibration;
use crate::methods::anchor::means;
use crate::settings::PatternName;
use crate::training_set::TrainingSet;

/// The text of a pattern that a user has named. It says so, since the model did not check the name.
pub(crate) fn named_pattern(number: usize, name: &str) -> String {
    format!("{name} (a user's name for pattern {number})")
}

/// Returns a text for each pattern. `members` has each pattern's rows in the training set.
pub(super) fn pattern_texts(
    atoms: ArrayView2<f32>,
    members: &[Vec<usize>],
    training: &TrainingSet,
    calibration: &Calibration,
) -> Result<Vec<String>> {
    let mut texts = descriptions(atoms, members, training, calibration);

    for named in &training.settings.seen.names {
        let name = &named.name;
        match pattern_meant_by(named, members, training) {
            Some(index) => {
                let tidied = ConceptList::new([name])?;
                texts[index] = named_pattern(index + 1, &tidied.concepts()[0]);
            }
            None => training.progress.warn(&format!(
                "no pattern has the examples of \"{name}\" any more, so that name is not used; \
                 name it again in the inspector"
            )),
        }
    }
    Ok(texts)
}

/// Describes each pattern by general words. Of the words that its pictures resemble most, it takes
/// those that best tell it from the other patterns.
fn descriptions(
    atoms: ArrayView2<f32>,
    members: &[Vec<usize>],
    training: &TrainingSet,
    calibration: &Calibration,
) -> Vec<String> {
    let words = centred(calibration.vocabulary.view(), calibration.text_mean.view());
    let class_names = training.truth.task().names();
    let class_words = ClassWords::new(&class_names);
    let distinctness = distinctness(atoms, &words);

    let mean_pictures = means(training.signals.embeddings.view(), members);
    let mean_pictures = centred(mean_pictures.view(), calibration.picture_mean.view());
    let candidates = map_products(mean_pictures.view(), words.view(), |_, cosines| {
        top(cosines, PARAMS.description_candidates)
    });

    let describe = |(index, mut candidates): (usize, Vec<usize>)| {
        // A class's own name would explain the class by itself.
        candidates.retain(|&word| class_words.found_in(&calibration.words[word]).is_none());

        let scored = candidates.into_iter().map(|word| (distinctness[[index, word]], word));
        let best = best_of(scored.collect(), PARAMS.description_words);
        let likeness = select(&calibration.words, &best).join(" or ");
        format!("pattern {} (resembles {likeness})", index + 1)
    };
    candidates.into_iter().enumerate().map(describe).collect()
}

/// For each pattern and word, their cosine less half of the word's best cosine to another pattern.
fn distinctness(patterns: ArrayView2<f32>, words: &Array2<f32>) -> Array2<f32> {
    let mut cosines = patterns.dot(&words.t());

    for mut of_word in cosines.columns_mut() {
        let values = of_word.to_vec();
        let best_two = select(&values, &top(&values, 2));

        of_word.mapv_inplace(|cosine| {
            let rival = if cosine == best_two[0] { best_two.get(1) } else { best_two.first() };
            cosine - rival.map_or(0.0, |rival| rival.max(0.0)) / 2.0
        });
    }
    cosines
}

/// The pattern that holds over half of a name's examples. Of equals, the smallest is meant.
fn pattern_meant_by(
    named: &PatternName,
    members: &[Vec<usize>],
    training: &TrainingSet,
) -> Option<usize> {
    let shared_with = |index: usize| {
        let names = members[index].iter().map(|&row| &training.names[row]);
        names.filter(|name| named.examples.contains(name)).count()
    };

    let patterns = 0..members.len();
    let best = patterns.max_by_key(|&index| (shared_with(index), Reverse(members[index].len())))?;
    (2 * shared_with(best) > named.examples.len()).then_some(best)
}
