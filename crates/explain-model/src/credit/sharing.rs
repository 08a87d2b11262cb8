//! Divides the words' coefficients between the words and the subject as a whole.

use super::claim::Claim;
use super::params::PARAMS;
use crate::code::{Code, Entry, Unearned};

/// A claim, and how far the score fell when its word's place was painted over.
pub(super) struct Tested<'a> {
    pub claim: &'a Claim,
    pub fall: f32,
}

/// Returns the share of its contribution that a word has earned, from 0 to 1. `all` has every
/// tested word of the same answer, including this one.
///
/// Hiding a word also hides the words that lie in the same place. They share the fall in proportion
/// to their claims, so that two names for one thing are not both credited with all of it.
fn earned_share(word: &Tested, all: &[Tested]) -> f32 {
    let own = word.claim;
    let pushes_alike = |other: &&Claim| other.contribution * own.contribution > 0.0;
    let hidden_claim = |other: &Claim| other.contribution * other.area.share_inside(&own.area);
    let hidden: f32 = all.iter().map(|it| it.claim).filter(pushes_alike).map(hidden_claim).sum();
    if hidden == 0.0 {
        return 0.0;
    }

    let share = (word.fall / hidden).clamp(0.0, 1.0);
    if share * own.contribution.abs() >= PARAMS.min_credit { share } else { 0.0 }
}

/// Moves what the words have not earned to a new entry with the index `whole_atom`, which has no
/// map yet. Words have the indices below `word_count`, and one that was not `tested` earns nothing.
pub(super) fn with_whole(
    code: &Code,
    tested: &[Tested],
    word_count: usize,
    whole_atom: usize,
) -> Code {
    let mut whole = Entry::new(whole_atom, 0.0, 0.0);
    let mut entries = Vec::new();
    let mut unearned = Vec::new();
    let mut after_words = 0;

    for entry in &code.entries {
        if entry.atom >= word_count {
            entries.push(entry.clone());
            continue;
        }

        let test = tested.iter().find(|it| it.claim.atom == entry.atom);
        let earned = entry.coefficient * test.map_or(0.0, |test| earned_share(test, tested));
        if earned > 0.0 {
            entries.push(Entry { coefficient: earned, ..entry.clone() });
        } else {
            whole.bits += entry.bits;
        }
        after_words = entries.len();

        let coefficient = entry.coefficient - earned;
        if coefficient > 0.0 {
            unearned.push(Unearned { atom: entry.atom, coefficient });
            whole.coefficient += coefficient;
        }
    }

    if !unearned.is_empty() {
        entries.insert(after_words, whole);
    }
    Code { entries, unearned, ..*code }
}

#[cfg(test)]
mod tests {
    use image_sets::{AREA_SIDE, Area};
    use itertools::Itertools;

    use super::*;

    const WORDS: usize = 8;
    const PATTERN: usize = 8;
    const WHOLE: usize = 9;

    /// A word that claims `contribution` with a coefficient of 1, in one half of the picture.
    fn claim(atom: usize, contribution: f32, is_left: bool) -> Claim {
        let area = Area::from_fn(|column, _| (2 * column < AREA_SIDE) == is_left);
        Claim::of(atom, contribution, area)
    }

    /// Tests each claim with its fall, and returns each entry's atom and coefficient.
    fn divide(claims: &[Claim], falls: &[f32]) -> Vec<(usize, f32)> {
        let atoms = claims.iter().map(|claim| claim.atom).chain([PATTERN]);
        let entry = |atom| Entry::new(atom, 1.0, 0.1);
        let code = Code {
            entries: atoms.map(entry).collect(),
            unexplained: None,
            stop: ip_omp::Stop::Sparsity,
            head: 0,
            unearned: Vec::new(),
        };

        let tested = claims.iter().zip(falls).map(|(claim, &fall)| Tested { claim, fall });
        let divided = with_whole(&code, &tested.collect_vec(), WORDS, WHOLE);
        divided.entries.iter().map(|entry| (entry.atom, entry.coefficient)).collect()
    }

    #[test]
    fn word_keeps_what_the_score_lost_and_never_more_than_it_claimed() {
        let claims = [claim(0, 8.0, true), claim(1, 2.0, false)];
        assert_eq!(
            divide(&claims, &[2.0, 5.0]),
            [(0, 0.25), (1, 1.0), (WHOLE, 0.75), (PATTERN, 1.0)]
        );
        assert_eq!(divide(&claims, &[9.0, 5.0]), [(0, 1.0), (1, 1.0), (PATTERN, 1.0)]);
    }

    #[test]
    fn word_whose_hiding_changes_little_or_helps_is_not_named() {
        let claims = [claim(0, 8.0, true), claim(1, 2.0, false)];
        assert_eq!(divide(&claims, &[-0.2, 0.1]), [(WHOLE, 2.0), (PATTERN, 1.0)]);
    }

    #[test]
    fn words_in_one_place_share_one_fall() {
        let claims = [claim(0, 6.0, true), claim(1, 2.0, true)];
        assert_eq!(
            divide(&claims, &[4.0, 4.0]),
            [(0, 0.5), (1, 0.5), (WHOLE, 1.0), (PATTERN, 1.0)]
        );
    }

    #[test]
    fn word_against_the_class_earns_its_blame_only_if_the_score_rises_without_it() {
        let claims = [claim(0, -2.0, true), claim(1, -2.0, false)];
        assert_eq!(divide(&claims, &[-1.0, 3.0]), [(0, 0.5), (WHOLE, 1.5), (PATTERN, 1.0)]);
    }
}
