//! Measures how well a score ranks the members of a class above all other pictures.

use itertools::Itertools;

/// The precision-recall curve is sampled at this many evenly spaced recalls.
const CURVE_POINTS: usize = 20;

/// The quality of one ranking.
pub struct Ranking {
    /// The area under the ROC curve.
    pub auroc: f64,
    /// The precision at each member's score, averaged over the members.
    pub average_precision: f64,
    /// The best precision at a recall of at least 5%, 10% and so on, rounded to three decimals.
    pub precisions: Vec<f32>,
}

impl Ranking {
    /// Measures a ranking from each picture's score and whether it is a member of the class.
    /// It returns `None` unless there are both members and other pictures.
    pub fn of(scored: impl Iterator<Item = (f32, bool)>) -> Option<Self> {
        let scored = scored.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
        let positives = count_members(&scored);
        let negatives = scored.len() - positives;
        if positives == 0 || negatives == 0 {
            return None;
        }

        let mut true_positives = 0;
        let mut false_positives = 0;
        let mut ordered_pairs = 0.0;
        let mut precision_sum = 0.0;
        let mut precisions = vec![0.0_f32; CURVE_POINTS];

        // The threshold falls one score at a time, so pictures with equal scores pass it together.
        for tied in scored.chunk_by(|a, b| a.0 == b.0) {
            let new_positives = count_members(tied);
            let new_negatives = tied.len() - new_positives;

            // A positive that ties with a negative counts as half a correctly ordered pair.
            let positives_above = true_positives as f64 + new_positives as f64 / 2.0;
            ordered_pairs += new_negatives as f64 * positives_above;

            true_positives += new_positives;
            false_positives += new_negatives;
            let precision = true_positives as f64 / (true_positives + false_positives) as f64;
            precision_sum += precision * new_positives as f64;

            let rounded = (precision as f32 * 1e3).round() / 1e3;
            let recalls_reached = CURVE_POINTS * true_positives / positives;
            for best in &mut precisions[..recalls_reached] {
                *best = best.max(rounded);
            }
        }

        Some(Self {
            auroc: ordered_pairs / (positives * negatives) as f64,
            average_precision: precision_sum / positives as f64,
            precisions,
        })
    }
}

fn count_members(scored: &[(f32, bool)]) -> usize {
    scored.iter().filter(|(_, is_member)| *is_member).count()
}
