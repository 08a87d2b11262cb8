//! Values with 95% confidence intervals.

use crate::numeric::{Z, mean, wilson};
use crate::views::plot::Point;

#[derive(Debug, Clone, Copy)]
pub(super) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// A share of `count` trials, with Wilson's interval.
    pub(super) fn share(value: f64, count: usize) -> Self {
        let [low, high] = wilson(value, count);
        Self { value, low, high }
    }

    pub(super) fn mean(values: &[f64]) -> Self {
        let value = mean(values.iter().copied());
        let half = Z
            * (mean(values.iter().map(|each| (each - value).powi(2))) / values.len() as f64).sqrt();
        Self { value, low: value - half, high: value + half }
    }

    /// With the interval that order statistics give.
    pub(super) fn median(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let (last, reach) =
            (values.len() - 1, (Z * (values.len() as f64).sqrt() / 2.0).ceil() as usize);
        let (below, above) = (last / 2, last.div_ceil(2));
        Self {
            value: values[below].midpoint(values[above]),
            low: values[below.saturating_sub(reach)],
            high: values[last.min(above + reach)],
        }
    }

    pub(super) fn at(self, x: usize) -> Point {
        Point { x: x as f64, y: self.value, low: self.low, high: self.high }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_equal_worked_examples() {
        let share = Estimate::share(0.5, 100);
        assert!((share.low - 0.4038).abs() < 1e-4 && (share.high - 0.5962).abs() < 1e-4);
        assert!((Estimate::share(0.0, 10).high - 0.2775).abs() < 1e-4);
        let median = Estimate::median((1..=100).rev().map(f64::from).collect());
        assert_eq!((median.low, median.value, median.high), (40.0, 50.5, 61.0));
    }
}
