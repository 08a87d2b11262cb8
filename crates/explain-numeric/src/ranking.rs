//! How well a score ranks the members of a class above the rest.

use itertools::Itertools;

const CURVE_POINTS: usize = 20;

pub struct Ranking {
    pub auroc: f64,
    pub average_precision: f64,
    /// The best precision at or above a recall of 5%, of 10%, and so on.
    pub precisions: Vec<f32>,
}

impl Ranking {
    /// From each picture's score and whether it is a member. There is none without both kinds.
    pub fn of(scored: impl Iterator<Item = (f32, bool)>) -> Option<Self> {
        let scored = scored.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
        let members = scored.iter().filter(|(_, is_member)| *is_member).count();
        let others = scored.len() - members;
        let (mut hits, mut false_alarms, mut area, mut average, mut precisions) =
            (0, 0, 0.0, 0.0, vec![0.0_f32; CURVE_POINTS]);
        for equals in scored.chunk_by(|a, b| a.0 == b.0).filter(|_| members > 0) {
            let found = equals.iter().filter(|(_, is_member)| *is_member).count();
            area += (equals.len() - found) as f64 * (hits as f64 + found as f64 / 2.0);
            (hits, false_alarms) = (hits + found, false_alarms + equals.len() - found);
            let precision = hits as f64 / (hits + false_alarms) as f64;
            average += precision * found as f64;
            precisions[..CURVE_POINTS * hits / members]
                .iter_mut()
                .for_each(|best| *best = best.max((precision as f32 * 1e3).round() / 1e3));
        }
        (members > 0 && others > 0).then(|| Self {
            auroc: area / (members * others) as f64,
            average_precision: average / members as f64,
            precisions,
        })
    }
}
