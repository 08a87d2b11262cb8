//! Chooses the pictures that a user is asked about next, while they teach a concept.

use explain_numeric::best_of;
use itertools::Itertools;

use super::concept::FittedConcept;
use super::quality::ConceptQuality;
use super::teaching_set::TeachingSet;
use crate::lesson::Lesson;

impl Lesson {
    /// Learns this concept without training a model. Returns how well it is learnt, and the rows of
    /// `count` training pictures that have no answer yet.
    ///
    /// Every other one is drawn at random, so that it can grade the concept. The rest are those
    /// that the concept is least sure of, which teach it most.
    pub(crate) fn learn_alone(
        &self,
        set: &TeachingSet,
        count: usize,
    ) -> (ConceptQuality, Vec<usize>) {
        let concept = FittedConcept::fit(self, set);

        let mut at_random = set.random_order();
        at_random.retain(|&row| !self.answers.contains_key(&set.names[row]));

        let with_doubt = |&row: &usize| (-(concept.evidence[row] - 0.5).abs(), row);
        let least_sure = best_of(at_random.iter().map(with_doubt).collect(), count);

        let rows = at_random.into_iter().interleave(least_sure).unique().take(count);
        (concept.quality, rows.collect())
    }
}
