//! Reads labelled pictures on which a trained model is to be judged.

use std::collections::HashMap;
use std::path::Path;

use explain_base::files::read_lines;
use explain_base::{Error, Result};
use explain_model::{Lesson, Model, Signals, Truth};
use image_sets::{Picture, Reader};
use itertools::Itertools;

use super::classes::name_in;
use super::concept_columns::of_columns;
use super::groups::{Columns, Grouping, column, note_joined_spellings};
use super::listing::{columns_of, truth_of, warn_of_left_out};
use super::ready::read_test_split;
use crate::config::{Config, DataConfig, DataKind};
use crate::context::Context;

/// Pictures and what the data says of them. The labels need not be ones that the model knows.
pub(crate) struct Labelled {
    pub names: Vec<String>,
    /// This is empty for ready embeddings that came without their pictures.
    pub pictures: Vec<Picture>,
    /// The embeddings, if the data came embedded.
    pub ready: Option<Signals>,
    /// The names of each picture's labels.
    pub labels: Vec<Vec<String>>,
    /// The names of the labels that each picture is not known to have or to lack.
    pub unknown_labels: Vec<Vec<String>>,
    pub grouping: Option<Grouping>,
    /// What the data's columns say of the concepts that the model was taught.
    pub lessons: Vec<Lesson>,
}

impl Labelled {
    /// Reads the test split if there is one, and otherwise all the pictures. A label that is not
    /// one of the model's classes is looked up in the file of `names`.
    pub fn read(
        config: &Config,
        model: &Model,
        names: Option<&Path>,
        context: &Context,
    ) -> Result<Self> {
        let name_lines = names.map(read_lines).transpose()?.unwrap_or_default();
        let mut labelled = match config.data.kind {
            Some(DataKind::Npy) => Self::of_arrays(config, model, context)?,
            Some(DataKind::Csv | DataKind::Folder | DataKind::Annotated) => {
                Self::of_pictures(&config.data, model, context)?
            }
            _ => {
                let problem = "only a folder, a table or ready embeddings can be evaluated on";
                return Err(Error::Config(format!("{problem}; name one of those in [data]")));
            }
        };

        let ids = labelled.labels.iter().chain(&labelled.unknown_labels).flatten().unique();
        let name_by_id: HashMap<_, _> =
            ids.map(|id| (id.clone(), as_the_model_says(id, &name_lines, model))).collect();
        for label in labelled.labels.iter_mut().chain(&mut labelled.unknown_labels).flatten() {
            *label = name_by_id[label].clone();
        }
        Ok(labelled)
    }

    fn of_arrays(config: &Config, model: &Model, context: &Context) -> Result<Self> {
        let split = read_test_split(config)?;
        let examples = split.examples;
        let source = "the file of groups".to_owned();
        let has_groups = config.data.train_groups.is_some();
        note_joined_spellings(&split.group_names, context);

        Ok(Self {
            labels: label_names(&examples.truth),
            unknown_labels: unknown_names(&examples.truth),
            grouping: has_groups.then_some(Grouping { source, names: split.group_names }),
            lessons: answers_to_taught_concepts(model, &examples.names, &split.columns, context)?,
            names: examples.names.to_vec(),
            pictures: examples.pictures.to_vec(),
            ready: Some(examples.signals),
        })
    }

    fn of_pictures(data: &DataConfig, model: &Model, context: &Context) -> Result<Self> {
        let source = data.test.as_deref().or(data.train.as_deref()).unwrap_or(Path::new(""));

        // A label that the model does not know is reported as such, whatever it looks like.
        let mut reader = Reader { validation: None, ..data.reader() };
        reader.label_values.are_classes = true;
        let dataset = match data.kind {
            Some(DataKind::Folder) => reader.labelled_folders(source)?,
            _ => reader.table(source, None, data.root.as_deref())?,
        };
        for note in &dataset.notes {
            context.note(note);
        }

        let has_test_split = !dataset.test.labels.is_empty();
        if has_test_split || data.test.is_some() {
            context.note("Only the test split is evaluated");
        }
        warn_of_left_out(&dataset.left_out, context);
        let split = if has_test_split { &dataset.test } else { &dataset.train };

        let truth = truth_of(split, &dataset, &dataset.classes);
        let columns = columns_of(&[(split, &(0..truth.len()).collect_vec())]);
        let pictures = &split.pictures;
        let names = pictures.iter().map(|picture| picture.name().to_owned()).collect_vec();

        Ok(Self {
            labels: label_names(&truth),
            unknown_labels: unknown_names(&truth),
            grouping: Grouping::of(data, pictures, &truth.combinations(), &columns, context)?,
            lessons: answers_to_taught_concepts(model, &names, &columns, context)?,
            names,
            pictures: pictures.clone(),
            ready: None,
        })
    }
}

fn label_names(truth: &Truth) -> Vec<Vec<String>> {
    let of_row = |row| explain_numeric::select(truth.task().classes(), &truth.named_classes(row));
    (0..truth.len()).map(of_row).collect()
}

fn unknown_names(truth: &Truth) -> Vec<Vec<String>> {
    let names = truth.task().names();
    let of_row = |row| {
        let unknown = truth.task().heads().filter(|&head| !truth.is_known(row, head));
        unknown.map(|head| names[head].clone()).collect()
    };
    (0..truth.len()).map(of_row).collect()
}

/// The name that the model has for the class with this id, or else the id itself.
fn as_the_model_says(id: &str, name_lines: &[String], model: &Model) -> String {
    let Some(name) = name_in(id, name_lines) else { return id.into() };

    // Two classes of one name are told apart by their ids.
    let spellings = [format!("{name} ({id})"), name.into()];
    let known = spellings.into_iter().find(|text| model.task().class_named(text).is_some());
    known.unwrap_or(id.into())
}

fn answers_to_taught_concepts(
    model: &Model,
    names: &[String],
    columns: &Columns,
    context: &Context,
) -> Result<Vec<Lesson>> {
    // A column of 0 and 1 teaches its title. Any other teaches "TITLE: VALUE" for each value.
    let title_for = |text: &String| {
        let found = column(columns, text).or_else(|| column(columns, text.rsplit_once(": ")?.0));
        found.map(|(title, _)| title.clone())
    };
    // A value may hold a colon too, so the name of its sign goes first where the model has that.
    let taught = model.concept_quality().iter().map(|it| it.sign.as_ref().unwrap_or(&it.text));
    let titles = taught.filter_map(title_for).unique().collect_vec();
    if titles.is_empty() {
        return Ok(Vec::new());
    }

    // Nothing is learnt here, so it does not matter if a column follows the label.
    let one_class = vec![0; names.len()];
    of_columns(&titles, columns, names, &one_class, context)
}
