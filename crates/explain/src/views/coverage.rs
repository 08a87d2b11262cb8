//! The errors that are left as the least sure predictions are held back.

use std::io;

use super::plot::{Look, Plot, Point, Scale, Stroke};
use crate::judge::Outcome;
use crate::numeric::chance::wilson;

pub(super) fn plot(outcomes: &[Outcome]) -> io::Result<String> {
    let mut surest = Vec::from_iter(outcomes);
    surest.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let point = |percent: usize| {
        let kept = &surest[..(percent * surest.len()).div_ceil(100)];
        let error = kept.iter().filter(|outcome| !outcome.is_right()).count() as f64
            / kept.len().max(1) as f64;
        let [low, high] = wilson(error, kept.len());
        Point { x: percent as f64, y: error, low, high }
    };
    let mut plot = Plot::new(
        String::new(),
        "Errors against coverage".into(),
        ["Coverage: the surest predictions that are kept, in %", "Errors among them"],
        Scale::Percent,
    );
    let (look, mut svg) = (Look { colour: Some(0), stroke: Stroke::Solid }, Vec::new());
    plot.add_line((20..=100).step_by(2).map(point).collect(), look);
    plot.add_key("95% interval".into(), look);
    plot.write(&mut svg)?;
    String::from_utf8(svg).map_err(io::Error::other)
}
