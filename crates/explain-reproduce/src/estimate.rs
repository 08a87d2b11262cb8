//! Measured values with 95% confidence intervals.

use explain_numeric::{Z, mean, wilson};
use explain_web::plot::Point;

/// A measured value, and the ends of its 95% confidence interval.
#[derive(Debug, Clone, Copy)]
pub(super) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Gives a share of `count` trials its Wilson interval.
    pub(super) fn share(value: f64, count: usize) -> Self {
        let [low, high] = wilson(value, count);
        Self { value, low, high }
    }

    /// Estimates a mean, with the interval of the normal approximation.
    pub(super) fn mean(values: &[f64]) -> Self {
        let value = mean(values.iter().copied());
        let variance = mean(values.iter().map(|each| (each - value).powi(2)));
        let margin = Z * (variance / values.len() as f64).sqrt();

        Self { value, low: value - margin, high: value + margin }
    }

    /// Estimates the median of one or more values, with an interval between order statistics.
    pub(super) fn median(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let lower_middle = last / 2;
        let upper_middle = last.div_ceil(2);

        // The number of values below the true median is binomial, with a deviation of √n / 2.
        let margin = (Z * (values.len() as f64).sqrt() / 2.0).ceil() as usize;

        Self {
            value: values[lower_middle].midpoint(values[upper_middle]),
            low: values[lower_middle.saturating_sub(margin)],
            high: values[(upper_middle + margin).min(last)],
        }
    }

    /// Returns the estimate as a point of a plot, at `x` on the horizontal axis.
    pub(super) fn at(self, x: usize) -> Point {
        Point { x: x as f64, y: self.value, low: self.low, high: self.high }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_equal_worked_examples() {
        let half = Estimate::share(0.5, 100);
        assert!((half.low - 0.4038).abs() < 1e-4);
        assert!((half.high - 0.5962).abs() < 1e-4);

        let none = Estimate::share(0.0, 10);
        assert!((none.high - 0.2775).abs() < 1e-4);

        let median = Estimate::median((1..=100).rev().map(f64::from).collect());
        assert_eq!((median.low, median.value, median.high), (40.0, 50.5, 61.0));
    }
}
