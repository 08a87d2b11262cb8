//! Averages and quantiles.

/// Returns the mean of the values, or zero if there are none.
pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let mut count = 0_usize;
    let mut sum = 0.0;
    for value in values {
        count += 1;
        sum += value;
    }
    sum / count.max(1) as f64
}

/// Returns the fraction of the flags that are true, or zero if there are none.
pub fn share(flags: impl Iterator<Item = bool>) -> f64 {
    mean(flags.map(f64::from))
}

/// Returns the quantile at `share`, where 0.5 gives the median, or zero if there are no values.
/// Between two values it interpolates linearly.
pub fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    values.sort_by(f32::total_cmp);
    let value_at = |rank: f32| values.get(rank as usize).copied().unwrap_or(0.0);

    let rank = share * values.len().saturating_sub(1) as f32;
    let below = value_at(rank);
    let above = value_at(rank.ceil());
    below + rank.fract() * (above - below)
}
