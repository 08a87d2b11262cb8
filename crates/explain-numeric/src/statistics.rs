//! Averages and quantiles. An average over nothing is zero.

pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0_usize, 0.0), |(count, sum), value| (count + 1, sum + value));
    sum / count.max(1) as f64
}

pub fn share(flags: impl Iterator<Item = bool>) -> f64 {
    mean(flags.map(f64::from))
}

/// The value that this share of the others lie under, between two if need be.
pub fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    values.sort_by(f32::total_cmp);
    let rank = share * values.len().saturating_sub(1) as f32;
    let at = |rank: f32| values.get(rank as usize).copied().unwrap_or(0.0);
    at(rank) + rank.fract() * (at(rank.ceil()) - at(rank))
}
