//! Made-up pictures with signs, for the tests of teaching and of asking questions.

use std::sync::Arc;

use concept_dict::{ConceptDictionary, ConceptList};
use explain_base::Progress;
use explain_numeric::{random_atoms, unit};
use ndarray::Array2;

use crate::{
    Detail, Examples, Explanation, Lesson, MethodName, Model, Purpose, Recipe, Settings, Signals,
    Truth, Vocabulary, fit,
};

const WIDTH: usize = 48;
/// Each sign has this many axes of the embedding to itself, one for each value.
const AXES_PER_SIGN: usize = 4;

/// A picture's class, and its value of each sign.
#[derive(Debug, Clone)]
pub(crate) struct Specimen {
    pub class: usize,
    pub values: Vec<usize>,
}

/// Some specimens, of which the encoder sees what `shown` gives: a value for each set of axes.
pub(crate) fn examples(
    specimens: &[Specimen],
    shown: impl Fn(&Specimen) -> Vec<usize>,
    noise: f32,
) -> Examples {
    let count = specimens.len();
    let mut rows: Array2<f32> = random_atoms((count, WIDTH), count as u64) * noise;
    for (mut row, specimen) in rows.outer_iter_mut().zip(specimens) {
        for (sign, value) in shown(specimen).into_iter().enumerate() {
            row[sign * AXES_PER_SIGN + value] += 1.0;
        }
    }

    let labels = Vec::from_iter(specimens.iter().map(|specimen| specimen.class));
    let classes = (0..=*labels.iter().max().unwrap()).map(|class| format!("class {class}"));
    Examples {
        signals: Signals::new(unit(rows), None),
        truth: Truth::multi_class(classes.collect(), labels),
        groups: (0..count).collect(),
        names: (0..count).map(|row| row.to_string()).collect(),
        pictures: Arc::default(),
        contents: (0..count as u64).collect(),
    }
}

/// The lessons of a column for each sign. They are named "sign 0: value 0" and so on.
pub(crate) fn columns(specimens: &[Specimen]) -> Vec<Lesson> {
    let mut lessons = Vec::new();
    for sign in 0..specimens[0].values.len() {
        let last_value = specimens.iter().map(|specimen| specimen.values[sign]).max().unwrap();
        for value in 0..=last_value {
            let answer =
                |(row, it): (usize, &Specimen)| (row.to_string(), it.values[sign] == value);
            lessons.push(Lesson {
                text: format!("sign {sign}: value {value}"),
                sign: Some(format!("sign {sign}")),
                answers: specimens.iter().enumerate().map(answer).collect(),
                is_column: true,
                ..Lesson::default()
            });
        }
    }
    lessons
}

/// A recipe whose words lie along the first axes.
pub(crate) fn recipe(method: MethodName, lessons: Vec<Lesson>) -> Recipe {
    let words = ConceptList::new((0..8).map(|word| format!("word {word}"))).unwrap();
    let atoms = Array2::eye(WIDTH).slice_move(ndarray::s![..8, ..]);
    Recipe {
        method,
        calibration: None,
        settings: Settings::default(),
        vocabulary: Vocabulary::exactly(
            ConceptDictionary::from_rows(&words, atoms.view()).unwrap().into(),
        ),
        class_words: Vec::new(),
        lessons: lessons.into(),
        only_taught: false,
        fixes: Default::default(),
        encoder: None,
        random_sample: None,
        may_crop: false,
        tones: Default::default(),
        purpose: Purpose::Prediction,
    }
}

pub(crate) fn model(examples: &Examples, method: MethodName, lessons: Vec<Lesson>) -> Model {
    fit(examples, &recipe(method, lessons), &Progress::default()).unwrap().model
}

pub(crate) fn explain(model: &Model, examples: &Examples) -> Vec<Explanation> {
    let progress = Progress::default();
    model.explain_signals(&examples.signals, &examples.names, Detail::Full, &progress).unwrap()
}
