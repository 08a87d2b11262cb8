//! The errors that are left as the least sure predictions are held back.

use std::io;

use super::plot::{Look, Plot, Point, Scale, Stroke};
use crate::evaluation::Outcome;
use crate::numeric::{share, wilson};

pub(super) fn plot(outcomes: &[Outcome]) -> io::Result<String> {
    let mut surest = Vec::from_iter(outcomes);
    surest.sort_by(|a, b| b.why.probability.total_cmp(&a.why.probability));
    let point = |percent: usize| {
        let kept = &surest[..(percent * surest.len()).div_ceil(100)];
        let error = share(kept.iter().map(|outcome| !outcome.is_right()));
        let [low, high] = wilson(error, kept.len());
        Point { x: percent as f64, y: error, low, high }
    };
    let labels = ["Coverage: the surest predictions that are kept, in %", "Errors among them"];
    let mut plot =
        Plot::new(String::new(), "Errors against coverage".into(), labels, Scale::Percent);
    let look = Look { colour: Some(0), stroke: Stroke::Solid };
    plot.add_line((20..=100).step_by(2).map(point).collect(), look);
    plot.add_key("Errors".into(), look);
    plot.add_key("95% interval".into(), Look { stroke: Stroke::Band, ..look });
    plot.to_svg()
}
