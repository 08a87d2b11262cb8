//! Reads what a user has taught by folders of examples, or in the inspector.

use std::collections::HashMap;
use std::path::Path;

use explain_base::{Error, Result};
use explain_model::{Examples, Lesson};
use image_sets::{Reader, Tones};
use itertools::Itertools;

use crate::config::{ConceptsConfig, TaughtConcept};

/// The lessons of `concepts.examples` and `concepts.taught`.
///
/// An example that is a copy of a picture in one of the `splits` counts as that picture. It then
/// teaches only the models that train on that picture, so a test picture never teaches.
pub(crate) fn configured_lessons(
    config: &ConceptsConfig,
    splits: &[&Examples],
    tones: Tones,
) -> Result<Vec<Lesson>> {
    let mut lessons = match &config.examples {
        Some(folder) => of_folders(folder, splits, tones)?,
        None => Vec::new(),
    };
    lessons.extend(config.taught.iter().map(lesson_of));
    Ok(lessons)
}

/// The lesson of a concept that was taught by naming the dataset's pictures.
pub(crate) fn lesson_of(taught: &TaughtConcept) -> Lesson {
    let mut answers = HashMap::new();
    for name in &taught.no {
        answers.insert(name.clone(), false);
    }
    for name in taught.yes.iter().chain(taught.boxes.iter().map(|drawn| &drawn.image)) {
        answers.insert(name.clone(), true);
    }

    let text = taught.text.split_whitespace().join(" ");
    Lesson { text, answers, boxes: taught.boxes.clone(), is_interactive: true, ..Lesson::default() }
}

/// Reads a folder that has a subfolder of examples for each concept. A subfolder that is named
/// "not CONCEPT" holds counterexamples.
fn of_folders(folder: &Path, splits: &[&Examples], tones: Tones) -> Result<Vec<Lesson>> {
    let found = Reader::default().labelled_folders(folder)?;
    if found.classes.is_empty() {
        let problem = "it has no folders of pictures; give each concept a folder of its examples";
        return Err(Error::file(folder, problem));
    }

    let known = splits.iter().flat_map(|split| split.contents.iter().zip(&*split.names));
    let name_by_content: HashMap<&u64, &String> = known.collect();
    let mut lessons: Vec<Lesson> = Vec::new();

    for (picture, &subfolder) in found.train.pictures.iter().zip(&found.train.labels) {
        let title = found.classes[subfolder].replace('_', " ");
        let (text, is_there) = match title.strip_prefix("not ") {
            Some(text) => (text, false),
            None => (title.as_str(), true),
        };

        let index = lessons.iter().position(|lesson| lesson.text == text).unwrap_or_else(|| {
            lessons.push(Lesson { text: text.into(), ..Lesson::default() });
            lessons.len() - 1
        });
        let lesson = &mut lessons[index];

        let picture = picture.clone().with_tones(tones);
        let content = picture.read()?.hash() as u64;
        if let Some(&name) = name_by_content.get(&content) {
            lesson.answers.insert(name.clone(), is_there);
        } else {
            lesson.pictures.push((picture, is_there));
        }
    }
    Ok(lessons)
}
