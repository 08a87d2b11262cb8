//! Line plots with confidence bands, as SVG.

use std::io;

use minijinja::context;

use super::fill;

/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666"];
/// The plotting area's size. The template places it.
const WIDTH: f64 = 430.0;
const HEIGHT: f64 = 290.0;

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    /// From 0 to 1.
    Share,
    /// The tenths that the data needs.
    FittedShare,
    /// The hundredths that the data needs.
    Percent,
    /// The powers of ten that the data needs.
    Logarithmic,
}

#[derive(Clone, Copy)]
pub(crate) enum Stroke {
    Solid,
    Dashed,
    Dotted,
    /// Only for a key: the band round a line.
    Band,
}

#[derive(Clone, Copy)]
pub(crate) struct Look {
    /// An index in the palette, or black.
    pub colour: Option<usize>,
    pub stroke: Stroke,
}

impl Look {
    fn attributes(self) -> (&'static str, &'static str) {
        let colour = self.colour.map_or("#000", |index| COLOURS[index % COLOURS.len()]);
        (colour, ["none", "6 4", "1.5 3", "band"][self.stroke as usize])
    }
}

pub(crate) struct Plot {
    /// The file's name, without its extension.
    pub name: String,
    title: String,
    labels: [&'static str; 2],
    scale: Scale,
    lines: Vec<(Vec<Point>, Look)>,
    keys: Vec<(String, Look)>,
}

impl Plot {
    pub(crate) fn new(
        name: String,
        title: String,
        labels: [&'static str; 2],
        scale: Scale,
    ) -> Self {
        Self { name, title, labels, scale, lines: Vec::new(), keys: Vec::new() }
    }

    pub(crate) fn add_line(&mut self, points: Vec<Point>, look: Look) {
        if !points.is_empty() {
            self.lines.push((points, look));
        }
    }

    pub(crate) fn add_key(&mut self, text: String, look: Look) {
        self.keys.push((text, look));
    }

    /// A value in units of the vertical axis's ticks.
    fn level(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Logarithmic => value.max(1e-12).log10(),
            Scale::Percent => 100.0 * value,
            _ => 10.0 * value.clamp(0.0, 1.0),
        }
    }

    pub(crate) fn to_svg(&self) -> io::Result<String> {
        let points = || self.lines.iter().flat_map(|(points, _)| points);
        let right = points().fold(1.0, |right, point| point.x.max(right));
        let (mut bottom, mut top) =
            if self.scale == Scale::Share { (0.0, 10.0) } else { (f64::MAX, f64::MIN) };
        for point in points() {
            (bottom, top) =
                (bottom.min(self.level(point.low).floor()), top.max(self.level(point.high).ceil()));
        }
        let bottom = bottom.min(top - 1.0);
        let across = |x: f64| (x / right * WIDTH * 10.0).round() / 10.0;
        let down = |level: f64| ((top - level) / (top - bottom) * HEIGHT * 10.0).round() / 10.0;
        let position = |x, y| format!("{},{} ", across(x), down(self.level(y)));

        let mut steps = [1, 2, 5, 10, 20, 50, 100, 200, 500].into_iter();
        let step = steps.find(|&step| right <= 7.0 * step as f64).unwrap_or(1000);
        let x_ticks: Vec<_> =
            (0..=right as usize).step_by(step).map(|x| (across(x as f64), x)).collect();
        let label = |level: i32| match self.scale {
            Scale::Logarithmic => format!("{}", 10_f32.powi(level)),
            Scale::Percent => format!("{level}%"),
            _ => format!("{:.1}", f64::from(level) / 10.0),
        };
        let levels = (bottom as i32..=top as i32).step_by((top - bottom) as usize / 13 + 1);
        let y_ticks = Vec::from_iter(levels.map(|level| (down(level.into()), label(level))));
        let line = |(points, look): &(Vec<Point>, Look)| {
            let upper = points.iter().map(|p| position(p.x, p.high));
            let band =
                String::from_iter(upper.chain(points.iter().rev().map(|p| position(p.x, p.low))));
            (String::from_iter(points.iter().map(|p| position(p.x, p.y))), band, look.attributes())
        };
        let values = context! {
            title => self.title, labels => self.labels, width => WIDTH, height => HEIGHT, x_ticks, y_ticks,
            lines => self.lines.iter().map(line).collect::<Vec<_>>(),
            keys => self.keys.iter().map(|(text, look)| (text, look.attributes())).collect::<Vec<_>>(),
        };
        fill("plot.svg", values)
    }
}
