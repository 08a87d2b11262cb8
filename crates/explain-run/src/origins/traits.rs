//! The traits that are tested, and how each is read and put into words.

use std::collections::HashMap;

use explain_numeric::{Feature, Ridge, Scale};
use explain_pixels::traits::Traits;
use image_sets::{FileTraits, class_key};
use itertools::Itertools;
use ndarray::{Array2, Axis, concatenate, s};

use super::finding::TraitKind;
use super::params::PARAMS;
use super::sample::Sample;

/// The name of the trait that stands in for a picture's surroundings.
pub(crate) const BORDER: &str = "border";

/// Something about a picture that should not tell its class.
pub(super) struct Trait {
    pub name: String,
    pub kind: TraitKind,
    /// Whether only a picture's source can explain it. Otherwise it may be a real sign of a class.
    pub is_source: bool,
    pub readings: Readings,
}

/// What a trait is in each picture of a sample.
pub(super) enum Readings {
    Values {
        feature: Feature,
        scale: Scale,
        /// Each picture's value as it is written.
        texts: Vec<Option<String>>,
        /// What stands before and after a value, in a sentence about some pictures.
        wording: [String; 2],
    },
    /// It has several numbers for each picture, so a classifier turns them into a score.
    Pixels {
        rows: Array2<f32>,
        /// What that classifier sees, such as "their borders".
        view: &'static str,
    },
}

/// A number by which pictures are ordered, and how it is written.
pub(super) type Reading = Option<(f64, String)>;

/// The traits of some pictures. If two do equally well, the earlier is the likelier cause: a
/// smaller picture also has fewer bytes and another sharpness.
pub(super) fn picture_traits(all: &[Traits]) -> Vec<Trait> {
    if all.is_empty() {
        return Vec::new();
    }

    let of_file = |read: fn(&FileTraits) -> Reading| all.iter().map(|it| read(&it.file)).collect();
    let named = |read: fn(&FileTraits) -> String| categories(all.iter().map(|it| read(&it.file)));
    let level = |read: fn(&Traits) -> f32, decimals: usize| {
        all.iter().map(|traits| rounded(read(traits).into(), decimals)).collect()
    };
    let pixels = |read: fn(&Traits) -> Vec<f32>, view| {
        let levels = all.iter().map(read).collect_vec().concat();
        let rows = Array2::from_shape_vec((all.len(), levels.len() / all.len()), levels);
        Readings::Pixels { rows: rows.unwrap_or_default(), view }
    };

    let source = |name, readings| Trait::new(name, TraitKind::File, true, readings);
    let of_content = |name, readings| Trait::new(name, TraitKind::File, false, readings);
    let look = |name, readings| Trait::new(name, TraitKind::Appearance, false, readings);

    vec![
        source("size", ordinal(of_file(area), ["are ", " pixels"])),
        source("size", nominal(named(size), ["are ", " pixels"])),
        look(
            BORDER,
            ordinal(level(|it| it.edge_brightness, 0), ["have an edge whose brightness is ", ""]),
        ),
        source("format", nominal(named(|it| it.format.clone()), ["are ", " files"])),
        look("sharpness", ordinal(level(|it| it.sharpness, 2), ["have a sharpness of ", ""])),
        source("colour mode", nominal(named(|it| it.colour_mode.clone()), ["are stored as ", ""])),
        source("camera", nominal(named(camera), ["come from ", ""])),
        source("date", ordinal(of_file(date), ["are dated ", ""])),
        source("JPEG quality", ordinal(of_file(jpeg_quality), ["have a JPEG quality of ", ""])),
        of_content("shape", ordinal(of_file(shape), ["are ", " times as wide as high"])),
        of_content("bytes per pixel", ordinal(of_file(density), ["have ", " bytes per pixel"])),
        look("brightness", ordinal(level(|it| it.brightness, 0), ["have a brightness of ", ""])),
        look("contrast", ordinal(level(|it| it.contrast, 0), ["have a contrast of ", ""])),
        look("colour", pixels(|it| it.colour().into(), "their mean colour")),
        look(BORDER, pixels(Traits::border_levels, "their borders")),
        look("thumbnail", pixels(Traits::thumbnail_levels, "8 × 8 thumbnails")),
    ]
}

fn size(file: &FileTraits) -> String {
    let [width, height] = file.size;
    format!("{width} × {height}")
}

fn area(file: &FileTraits) -> Reading {
    let [width, height] = file.size.map(f64::from);
    Some((width * height, size(file)))
}

fn shape(file: &FileTraits) -> Reading {
    let [width, height] = file.size.map(f64::from);
    rounded(width / height, 2)
}

fn density(file: &FileTraits) -> Reading {
    let [width, height] = file.size.map(f64::from);
    rounded(file.length as f64 / (width * height), 3)
}

fn jpeg_quality(file: &FileTraits) -> Reading {
    rounded(file.jpeg_quality?.into(), 0)
}

fn camera(file: &FileTraits) -> String {
    file.camera.as_ref().map_or("no named camera".into(), |name| format!("the camera “{name}”"))
}

fn date(file: &FileTraits) -> Reading {
    let [year, month, day] = file.date?;
    let days = 31.0 * (12.0 * f64::from(year) + f64::from(month)) + f64::from(day);
    Some((days, format!("{year}-{month:02}-{day:02}")))
}

/// The number is rounded as its text is, so that a sentence about the texts is true.
fn rounded(value: f64, decimals: usize) -> Reading {
    let text = format!("{value:.decimals$}");
    Some((text.parse().ok()?, text))
}

/// Numbers each distinct text. Two that differ only in spelling get one number.
pub(super) fn categories(texts: impl Iterator<Item = String>) -> Vec<Reading> {
    let mut first_readings = HashMap::new();
    let mut by_text = HashMap::new();

    let read = |text: String| {
        let reading = by_text.entry(text).or_insert_with_key(|text| {
            let next = (first_readings.len() as f64, text.clone());
            first_readings.entry(class_key(text)).or_insert(next).clone()
        });
        Some(reading.clone())
    };
    texts.map(read).collect()
}

pub(super) fn ordinal(readings: Vec<Reading>, wording: [&str; 2]) -> Readings {
    values(readings, Scale::Ordinal, wording)
}

pub(super) fn nominal(readings: Vec<Reading>, wording: [&str; 2]) -> Readings {
    values(readings, Scale::Nominal, wording)
}

fn values(readings: Vec<Reading>, scale: Scale, wording: [&str; 2]) -> Readings {
    let (numbers, texts) = readings.into_iter().map(Option::unzip).unzip();
    let feature = Feature::new(numbers, scale);
    Readings::Values { feature, scale, texts, wording: wording.map(String::from) }
}

impl Trait {
    pub fn new(name: &str, kind: TraitKind, is_source: bool, readings: Readings) -> Self {
        Self { name: name.into(), kind, is_source, readings }
    }

    pub fn min_accuracy(&self) -> f64 {
        if self.is_source { PARAMS.min_source_accuracy } else { PARAMS.min_sign_accuracy }
    }
}

/// Scores each picture for each class of a head, by a classifier that never saw the picture's
/// group.
pub(super) fn blind_scores(rows: &Array2<f32>, sample: &Sample, head: usize) -> Array2<f32> {
    let (train, test) = rows.view().split_at(Axis(0), sample.train_count);
    let labels = &sample.truth.answers(head)[sample.training()];

    let ridge = Ridge::fit(train, labels, sample.truth.task().classes_per_head());
    let held_out = ridge.held_out_scores((train, labels, &sample.groups[sample.training()]));

    let mut of_test = ridge.scores(test);
    for (index, twin) in sample.twins().into_iter().enumerate() {
        if let Some(row) = twin {
            of_test.row_mut(index).assign(&held_out.slice(s![row, ..]));
        }
    }
    concatenate![Axis(0), held_out, of_test]
}
