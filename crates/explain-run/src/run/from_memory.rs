//! Fits a model to embeddings or pictures that a program holds, with no run around it.

use std::sync::Arc;

use concept_dict::ConceptDictionary;
use explain_base::{Error, Result, Unusable};
use explain_model::{
    Embedder, Examples, Model, PatternExamples, Purpose, Recipe, Signals, Truth, Vocabulary,
};
use explain_numeric::fingerprint;
use image_sets::Picture;
use itertools::Itertools;
use ndarray::ArrayView2;

use super::folds::examples_of;
use crate::config::Config;
use crate::context::Context;
use crate::dataset::{
    CachedEncoder, MethodChoice, Needs, configured_lessons, numbered, of_cells, settle_tones,
    spoken_names, with_tones,
};

/// What a model learns from.
#[derive(Clone, Copy)]
pub enum TrainingData<'a> {
    /// A row for each picture, and the encoder that made the rows if the model is to know it.
    Embeddings(ArrayView2<'a, f32>, Option<&'a CachedEncoder>),
    /// The pictures themselves, which allow the seen method.
    Pictures(&'a [Picture], &'a CachedEncoder),
}

/// What is known of each picture.
#[derive(Clone, Copy, Default)]
pub struct Targets<'a> {
    /// The names of the classes, or of the labels if a picture may have several.
    pub classes: &'a [String],
    /// Each picture's index in `classes`. It is not read if there are `label_sets`.
    pub labels: &'a [usize],
    /// Each picture's indices in `classes`, if a picture may have several labels.
    pub label_sets: &'a [Vec<usize>],
    /// A number for each picture's group, such as its patient. It is empty if there are no groups.
    pub groups: &'a [usize],
    /// The concepts to teach.
    pub concepts: &'a [ConceptAnswers],
    /// The signs to teach, whose values exclude each other.
    pub signs: &'a [SignValues],
}

/// A concept to teach, and which pictures show it.
#[derive(Debug, Clone, Default)]
pub struct ConceptAnswers {
    /// The concept's name.
    pub text: String,
    /// For each picture, whether it shows the concept, if that is known.
    pub answers: Vec<Option<bool>>,
}

/// A sign to teach, and its value in each picture.
#[derive(Debug, Clone, Default)]
pub struct SignValues {
    /// The sign's name.
    pub name: String,
    /// Each picture's value, if that is known. They are read as the cells of a table's column are.
    pub values: Vec<Option<String>>,
}

/// Fits a model as a run would, and also returns example pictures of its patterns.
///
/// The words are exactly those of `dictionary`. Of `config`, this reads `seed`, `data.black`,
/// `data.white`, the keys of `[concepts]` that teach, and the sections `[coding]`, `[seen]`,
/// `[grounding]`, `[classifier]` and `[fixes]`. Those name a picture by its path, or as `#ROW` if
/// it has no file.
pub fn fit(
    data: TrainingData,
    targets: Targets,
    dictionary: &ConceptDictionary,
    config: &Config,
    context: &Context,
) -> Result<(Model, PatternExamples)> {
    config.check_method().map_err(Error::Config)?;
    let (rows, pictures, encoder) = match data {
        TrainingData::Embeddings(rows, encoder) => (Some(rows), &[][..], encoder),
        TrainingData::Pictures(pictures, encoder) => (None, pictures, Some(encoder)),
    };
    let truth = targets.truth(rows.map_or(pictures.len(), |rows| rows.nrows()))?;
    // Nothing has its name yet, but a faulty column should be refused before any embedding.
    let columns = targets.columns();
    of_cells(&columns, &[], &[], &context.silent())?;
    if let Some(encoder) = encoder {
        encoder.check_made(rows, Some(dictionary.atoms()))?;
    }

    let has_pictures = rows.is_none();
    let method = MethodChoice::new(config, encoder, has_pictures)?.announce(has_pictures, context);
    let tones = settle_tones(&config.data, pictures, context);
    let pictures = with_tones(pictures, tones);

    let width = dictionary.atoms().ncols();
    let (signals, contents) = embed(data, &pictures, method.name.needs_regions, width)?;
    let examples = examples(signals, truth, &pictures, contents, targets.groups);

    let mut lessons = of_cells(&columns, &examples.names, &examples.truth.combinations(), context)?;
    lessons.extend(configured_lessons(&config.concepts, &[&examples], tones)?);

    let recipe = Recipe {
        method: method.name,
        calibration: method.calibration,
        settings: config.settings(),
        vocabulary: Vocabulary::exactly(dictionary.clone().into()),
        class_words: spoken_names(targets.classes).into_iter().zip(0..).collect(),
        lessons: lessons.into(),
        only_taught: config.concepts.only_taught,
        fixes: config.fixes.clone(),
        encoder: encoder.map(|encoder| Arc::new(encoder.clone()) as Arc<dyn Embedder>),
        random_sample: None,
        may_crop: has_pictures,
        tones,
        purpose: Purpose::Prediction,
    };

    let fitted = explain_model::fit(&examples, &recipe, context)?;
    for warning in &fitted.warnings {
        context.warn(warning);
    }
    let pattern_examples = examples_of(&fitted);
    Ok((fitted.model, pattern_examples))
}

impl Targets<'_> {
    /// Checks that the targets describe `count` pictures, and returns their truth.
    fn truth(&self, count: usize) -> Result<Truth> {
        let is_multi_label = !self.label_sets.is_empty();
        let used = if is_multi_label { &self.label_sets.concat() } else { self.labels };
        let labelled_count = if is_multi_label { self.label_sets.len() } else { self.labels.len() };

        let has_each_picture = labelled_count == count
            && (self.groups.is_empty() || self.groups.len() == count)
            && self.concepts.iter().all(|concept| concept.answers.len() == count)
            && self.signs.iter().all(|sign| sign.values.len() == count);
        // A label that no picture has is simply never given, but a class needs a picture.
        let has_each_class = is_multi_label || used.iter().unique().count() == self.classes.len();
        let are_in_range = used.iter().all(|&label| label < self.classes.len());
        if !(has_each_picture && has_each_class && are_in_range) {
            return Err(Unusable::Labels.into());
        }

        let truth = if is_multi_label {
            Truth::multi_label(self.classes, self.label_sets)
        } else {
            Truth::multi_class(self.classes.to_vec(), self.labels.to_vec())
        };
        if truth.task().classes().len() < 2 {
            return Err(Unusable::TooFewClasses("the data".into()).into());
        }
        Ok(truth)
    }

    /// The concepts and signs as a table's columns: each a title, and a cell for each picture.
    fn columns(&self) -> Vec<(String, Vec<String>)> {
        let column = |title: &str, cells: Vec<Option<String>>| {
            let cells = cells.into_iter().map(|cell| cell.unwrap_or("?".into()));
            (title.split_whitespace().join(" "), cells.collect())
        };
        let as_cell = |answer: &Option<bool>| answer.map(|is_there| u8::from(is_there).to_string());

        let concepts = self
            .concepts
            .iter()
            .map(|it| column(&it.text, it.answers.iter().map(as_cell).collect()));
        let signs = self.signs.iter().map(|sign| column(&sign.name, sign.values.clone()));
        concepts.chain(signs).collect()
    }
}

/// Returns the signals of the data, and a hash of each picture's file or embedding.
fn embed(
    data: TrainingData,
    pictures: &[Picture],
    with_regions: bool,
    width: usize,
) -> Result<(Signals, Vec<u64>)> {
    match data {
        TrainingData::Embeddings(rows, _) => {
            let signals = Signals::checked(rows, width)?;
            let contents = signals.embeddings.outer_iter().map(fingerprint).collect();
            Ok((signals, contents))
        }
        TrainingData::Pictures(_, encoder) => {
            let needs = Needs { strict: true, regions: with_regions, ..Needs::default() };
            let embedded = encoder.embed(pictures, needs)?;
            let checked = Signals::checked(embedded.signals.embeddings.view(), width)?;
            Ok((Signals { regions: embedded.signals.regions, ..checked }, embedded.contents))
        }
    }
}

fn examples(
    signals: Signals,
    truth: Truth,
    pictures: &[Picture],
    contents: Vec<u64>,
    given_groups: &[usize],
) -> Examples {
    let group_names = given_groups.iter().map(usize::to_string).collect_vec();
    let prints = signals.embeddings.outer_iter().map(fingerprint).collect();
    let groups = numbered(&group_names, &[], prints, &truth.strata());

    // Pictures that are only in memory may share a name, so they go by their row.
    let name = |row: usize| match pictures.get(row) {
        Some(picture) if picture.path().is_some() => picture.name().to_owned(),
        _ => format!("#{row}"),
    };
    let names = (0..truth.len()).map(name).collect();
    Examples { signals, truth, groups, names, pictures: pictures.into(), contents }
}
