//! Draws line plots with confidence bands, as SVG.

use std::io;

use serde::Serialize;

use super::templates::fill;

/// These are Okabe and Ito's colours, which colour-blind readers can tell apart.
const PALETTE: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666"];

/// This is the size of the area inside the axes. The template adds the margins.
const WIDTH: f64 = 430.0;
const HEIGHT: f64 = 290.0;

/// The horizontal axis takes the first of these steps that gives it few enough ticks.
const X_STEPS: [usize; 9] = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const LARGEST_X_STEP: usize = 1000;
const MAX_X_INTERVALS: f64 = 7.0;
const MAX_Y_TICKS: usize = 13;

/// A logarithmic axis draws any smaller value, such as zero, at this height.
const SMALLEST_LOGARITHMIC_VALUE: f64 = 1e-12;

/// One point of a line, with its confidence interval.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    /// The place on the horizontal axis, which starts at 0.
    pub x: f64,
    /// The measured value.
    pub y: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end of the interval.
    pub high: f64,
}

/// The range and the ticks of the vertical axis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    /// The axis runs from 0 to 1, in tenths.
    Share,
    /// The axis covers only the tenths that the data reaches.
    FittedShare,
    /// The axis covers the whole percents that the data reaches.
    Percent,
    /// The axis covers the powers of ten that the data reaches.
    Logarithmic,
}

impl Scale {
    /// Converts a value to a level. Levels are linear on the page, and ticks fall on whole ones.
    fn level_of(self, value: f64) -> f64 {
        match self {
            Self::Share | Self::FittedShare => 10.0 * value.clamp(0.0, 1.0),
            Self::Percent => 100.0 * value,
            Self::Logarithmic => value.max(SMALLEST_LOGARITHMIC_VALUE).log10(),
        }
    }

    fn tick_text(self, level: i32) -> String {
        match self {
            Self::Share | Self::FittedShare => format!("{:.1}", f64::from(level) / 10.0),
            Self::Percent => format!("{level}%"),
            Self::Logarithmic => 10_f32.powi(level).to_string(),
        }
    }
}

/// The way that a line is drawn.
#[derive(Debug, Clone, Copy)]
pub enum Stroke {
    /// An unbroken line.
    Solid,
    /// A line of dashes.
    Dashed,
    /// A line of dots.
    Dotted,
    /// The shaded band round a line. Only an entry of the legend uses this.
    Band,
}

/// The colour and the stroke of a line, or of an entry of the legend.
#[derive(Debug, Clone, Copy)]
pub struct Look {
    /// An index in the palette. Without one, the line is black.
    pub colour: Option<usize>,
    /// The way that the line is drawn.
    pub stroke: Stroke,
}

impl Look {
    fn to_pen(self) -> Pen {
        let colour = self.colour.map_or("#000", |index| PALETTE[index % PALETTE.len()]);
        let dashes = match self.stroke {
            Stroke::Solid | Stroke::Band => "none",
            Stroke::Dashed => "6 4",
            Stroke::Dotted => "1.5 3",
        };
        Pen { colour, dashes, is_band: matches!(self.stroke, Stroke::Band) }
    }
}

/// A line plot with a legend.
#[derive(Debug, Clone)]
pub struct Plot {
    /// The name of the plot's file, without its extension.
    pub name: String,
    title: String,
    axis_labels: [&'static str; 2],
    scale: Scale,
    lines: Vec<Line>,
    keys: Vec<Key>,
}

#[derive(Debug, Clone)]
struct Line {
    points: Vec<Point>,
    pen: Pen,
}

/// An entry of the legend.
#[derive(Debug, Clone, Serialize)]
struct Key {
    text: String,
    pen: Pen,
}

/// A [`Look`] as SVG attributes.
#[derive(Debug, Clone, Copy, Serialize)]
struct Pen {
    colour: &'static str,
    dashes: &'static str,
    is_band: bool,
}

impl Plot {
    /// Starts an empty plot. `axis_labels` names the horizontal axis, and then the vertical one.
    pub fn new(name: String, title: String, axis_labels: [&'static str; 2], scale: Scale) -> Self {
        Self { name, title, axis_labels, scale, lines: Vec::new(), keys: Vec::new() }
    }

    /// Adds a line with its band. A line with no points is left out.
    pub fn add_line(&mut self, points: Vec<Point>, look: Look) {
        if !points.is_empty() {
            self.lines.push(Line { points, pen: look.to_pen() });
        }
    }

    /// Adds an entry to the legend.
    pub fn add_key(&mut self, text: String, look: Look) {
        self.keys.push(Key { text, pen: look.to_pen() });
    }

    /// Draws the plot, with axes that fit all of its lines and bands.
    pub fn to_svg(&self) -> io::Result<String> {
        let axes = Axes::fitting(&self.lines, self.scale);
        let [x_label, y_label] = self.axis_labels;

        let drawing = Drawing {
            title: &self.title,
            x_label,
            y_label,
            width: WIDTH,
            height: HEIGHT,
            x_ticks: axes.x_ticks(),
            y_ticks: axes.y_ticks(),
            lines: self.lines.iter().map(|line| axes.draw(line)).collect(),
            keys: &self.keys,
        };
        fill("plot.svg", drawing)
    }
}

/// The values of the template `plot.svg`. All places are in the SVG's own units.
#[derive(Serialize)]
struct Drawing<'a> {
    title: &'a str,
    x_label: &'a str,
    y_label: &'a str,
    width: f64,
    height: f64,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    lines: Vec<DrawnLine>,
    keys: &'a [Key],
}

#[derive(Serialize)]
struct Tick {
    place: f64,
    text: String,
}

/// A line and the outline of its band, each as the `points` attribute of an SVG shape.
#[derive(Serialize)]
struct DrawnLine {
    path: String,
    band: String,
    pen: Pen,
}

/// The ranges of the two axes, which turn values into places.
struct Axes {
    scale: Scale,
    max_x: f64,
    bottom_level: f64,
    top_level: f64,
}

impl Axes {
    fn fitting(lines: &[Line], scale: Scale) -> Self {
        let mut axes = Self { scale, max_x: 1.0, bottom_level: f64::MAX, top_level: f64::MIN };
        if scale == Scale::Share {
            axes.include(0.0, 1.0);
        }

        for point in lines.iter().flat_map(|line| &line.points) {
            axes.max_x = axes.max_x.max(point.x);
            axes.include(point.low, point.high);
        }

        // A flat line still needs an axis of some height.
        axes.bottom_level = axes.bottom_level.min(axes.top_level - 1.0);
        axes
    }

    /// Extends the vertical axis to the whole levels on either side of an interval.
    fn include(&mut self, low: f64, high: f64) {
        self.bottom_level = self.bottom_level.min(self.scale.level_of(low).floor());
        self.top_level = self.top_level.max(self.scale.level_of(high).ceil());
    }

    fn across(&self, x: f64) -> f64 {
        round_to_tenth(x / self.max_x * WIDTH)
    }

    fn down(&self, level: f64) -> f64 {
        let share = (self.top_level - level) / (self.top_level - self.bottom_level);
        round_to_tenth(share * HEIGHT)
    }

    fn x_ticks(&self) -> Vec<Tick> {
        let is_wide_enough = |step: &usize| self.max_x <= MAX_X_INTERVALS * *step as f64;
        let step = X_STEPS.into_iter().find(is_wide_enough).unwrap_or(LARGEST_X_STEP);

        let values = (0..=self.max_x as usize).step_by(step);
        values.map(|x| Tick { place: self.across(x as f64), text: x.to_string() }).collect()
    }

    fn y_ticks(&self) -> Vec<Tick> {
        let step = (self.top_level - self.bottom_level) as usize / MAX_Y_TICKS + 1;
        let levels = (self.bottom_level as i32..=self.top_level as i32).step_by(step);

        levels
            .map(|level| Tick { place: self.down(level.into()), text: self.scale.tick_text(level) })
            .collect()
    }

    fn draw(&self, line: &Line) -> DrawnLine {
        let vertex = |x, y| format!("{},{} ", self.across(x), self.down(self.scale.level_of(y)));
        let path = line.points.iter().map(|point| vertex(point.x, point.y));

        // The band's outline runs out along the upper ends, and back along the lower ones.
        let upper = line.points.iter().map(|point| vertex(point.x, point.high));
        let lower = line.points.iter().rev().map(|point| vertex(point.x, point.low));

        DrawnLine { path: path.collect(), band: upper.chain(lower).collect(), pen: line.pen }
    }
}

fn round_to_tenth(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
