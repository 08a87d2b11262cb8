//! Reads labelled pictures on which a trained model is to be judged.

use std::path::Path;

use explain_base::Result;
use explain_base::files::read_lines;
use explain_model::{Lesson, Model};
use image_sets::Picture;
use itertools::Itertools;

use super::classes::name_in;
use super::concept_columns::of_columns;
use super::groups::{Columns, Grouping, column};
use super::listing::{columns_of, truth_of, warn_of_left_out};
use crate::config::{DataConfig, DataKind};
use crate::context::Context;

/// Pictures and what the data says of them. The labels need not be ones that the model knows.
pub(crate) struct Labelled {
    pub pictures: Vec<Picture>,
    /// The names of each picture's labels.
    pub labels: Vec<Vec<String>>,
    pub grouping: Option<Grouping>,
    /// What the data's columns say of the concepts that the model was taught.
    pub lessons: Vec<Lesson>,
}

impl Labelled {
    /// Reads the test split if there is one, and otherwise all the pictures. A label that is not
    /// one of the model's classes is looked up in the file of `names`.
    pub fn read(
        data: &DataConfig,
        model: &Model,
        names: Option<&Path>,
        context: &Context,
    ) -> Result<Self> {
        let source = data.test.as_deref().or(data.train.as_deref()).unwrap_or(Path::new(""));
        let dataset = match data.kind {
            Some(DataKind::Csv) => data.reader().table(source, None, None)?,
            _ => data.reader().labelled_folders(source)?,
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

        let lines = names.map(read_lines).transpose()?.unwrap_or_default();
        let names = dataset.classes.iter().map(|id| as_the_model_says(id, &lines, model));
        let truth = truth_of(split, &dataset, &names.collect_vec());
        let labels_of = |row: usize| {
            let classes = truth.named_classes(row);
            explain_numeric::select(truth.task().classes(), &classes)
        };

        let columns = columns_of(&[(split, &(0..truth.len()).collect_vec())]);
        let pictures = &split.pictures;
        Ok(Self {
            pictures: pictures.clone(),
            labels: (0..truth.len()).map(labels_of).collect(),
            grouping: Grouping::of(data, pictures, &truth.combinations(), &columns, context)?,
            lessons: answers_to_taught_concepts(model, pictures, &columns, context)?,
        })
    }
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
    pictures: &[Picture],
    columns: &Columns,
    context: &Context,
) -> Result<Vec<Lesson>> {
    // A column of 0 and 1 teaches its title. Any other teaches "TITLE: VALUE" for each value.
    let title_for = |text: &String| {
        let found = column(columns, text).or_else(|| column(columns, text.rsplit_once(": ")?.0));
        found.map(|(title, _)| title.clone())
    };
    let taught = &model.concepts()[model.taught_atoms()];
    let titles = taught.iter().filter_map(title_for).unique().collect_vec();

    // Nothing is learnt here, so it does not matter if a column restates the label.
    let one_class = vec![0; pictures.len()];
    let names = pictures.iter().map(|picture| picture.name().to_owned()).collect_vec();
    of_columns(&titles, columns, &names, &one_class, &context.silent())
}
