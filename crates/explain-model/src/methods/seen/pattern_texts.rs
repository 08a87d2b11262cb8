//! What patterns are called in explanations.

use std::cmp::Reverse;

use concept_dict::ConceptList;
use explain_base::Result;
use explain_numeric::select;
use itertools::Itertools;

use super::params::PARAMS;
use super::patterns::{Pattern, Sample};
use crate::anonymity::FEWEST_AVERAGED;
use crate::grounding::Sighting;
use crate::settings::PatternName;
use crate::training_set::TrainingSet;

/// The text of a pattern that a user has named. It says so, since the model did not check the name.
pub(crate) fn named_pattern(number: usize, name: &str) -> String {
    format!("{name} (a user's name for pattern {number})")
}

/// Returns a text for each pattern. `sightings` has the words of each picture in the sample.
pub(super) fn pattern_texts(
    sample: &Sample,
    sightings: &[Vec<Sighting>],
    training: &TrainingSet,
) -> Result<Vec<String>> {
    let describe = |(pattern, number)| description(number, pattern, sightings, training);
    let mut texts = sample.patterns.iter().zip(1..).map(describe).collect_vec();

    let members = sample.patterns.iter().map(|it| select(&sample.rows, &it.members)).collect_vec();
    for named in &training.settings.seen.names {
        let name = &named.name;
        match pattern_meant_by(named, &members, training) {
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

/// Describes a pattern by what is known of it: its size, its class, and the words that are seen in
/// most of its pictures. A word that its mean merely resembles would be a guess.
fn description(
    number: usize,
    pattern: &Pattern,
    sightings: &[Vec<Sighting>],
    training: &TrainingSet,
) -> String {
    let size = pattern.members.len();
    let class = &training.truth.task().classes()[pattern.class];
    let noun = if size == 1 { "picture" } else { "pictures" };

    let seen = pattern.members.iter().flat_map(|&member| &sightings[member]);
    let mut counts = seen.map(|sighting| sighting.word).counts().into_iter().collect_vec();
    counts.retain(|&(_, count)| count as f32 >= PARAMS.description_share * size as f32);
    counts.sort_by_key(|&(word, count)| (Reverse(count), word));

    // The words of a tiny pattern would describe single pictures, which a model must not hold.
    let room = if size >= FEWEST_AVERAGED { PARAMS.description_words } else { 0 };
    counts.truncate(room);

    let words = counts.iter().map(|&(word, _)| &training.words[word]).join(" and ");
    let shared = if words.is_empty() { words } else { format!(", most with {words}") };
    format!("pattern {number} ({size} “{class}” {noun}{shared})")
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
