//! Plots the error rate that is left when the least sure predictions are sent to review.

use std::io;

use explain_numeric::{share, wilson};
use explain_run::Trial;

use super::plot::{Look, Plot, Point, Scale, Stroke};

/// The line starts where this percentage of the pictures is kept. With fewer, it is mostly noise.
const LOWEST_PERCENT: usize = 20;
const PERCENT_STEP: usize = 2;

/// Draws the error rate against the coverage, which is the share of pictures that is not reviewed.
pub(super) fn plot(trials: &[&Trial]) -> io::Result<String> {
    let mut surest_first = trials.to_vec();
    surest_first.sort_by(|a, b| b.why.confidence().total_cmp(&a.why.confidence()));

    let percents = (LOWEST_PERCENT..=100).step_by(PERCENT_STEP);
    let points = percents.map(|percent| point_at(percent, &surest_first)).collect();

    let title = "Errors against coverage".into();
    let axes = ["Coverage: the surest predictions that are kept, in %", "Errors among them"];
    let mut plot = Plot::new(String::new(), title, axes, Scale::Percent);

    let look = Look { colour: Some(0), stroke: Stroke::Solid };
    plot.add_line(points, look);
    plot.add_key("Errors".into(), look);
    plot.add_key("95% interval".into(), Look { stroke: Stroke::Band, ..look });
    plot.to_svg()
}

/// Measures the error rate of the surest `percent` of the trials.
fn point_at(percent: usize, surest_first: &[&Trial]) -> Point {
    let kept = &surest_first[..(percent * surest_first.len()).div_ceil(100)];
    let error_rate = share(kept.iter().map(|trial| !trial.is_right()));
    let [low, high] = wilson(error_rate, kept.len());

    Point { x: percent as f64, y: error_rate, low, high }
}
