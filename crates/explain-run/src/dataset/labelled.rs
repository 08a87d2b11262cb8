//! Labelled pictures to judge a trained model on.

use std::path::Path;

use image_sets::{Picture, class_key};

use super::classes::name_in;
use itertools::Itertools;

use super::concept_columns::of_columns;
use super::groups::{Grouping, column};
use super::listing::{columns_of, warn_of_left_out};
use crate::config::{DataConfig, DataKind};
use explain_base::files::read_lines;
use explain_model::Lesson;
use explain_numeric::select;
use crate::{Context, Result};

/// Each list has an entry per picture.
pub struct Labelled {
    pub pictures: Vec<Picture>,
    /// One each, unless the data or the model has several.
    pub labels: Vec<Vec<String>>,
    pub grouping: Option<Grouping>,
    /// What its columns say of the concepts that the model was taught.
    pub lessons: Vec<Lesson>,
}

impl Labelled {
    /// The test split if there is one, and else all. A label that is none of the model's `classes` is
    /// looked up in the file of `names`.
    pub fn read(
        data: &DataConfig,
        (classes, taught): (&[String], &[String]),
        names: Option<&Path>,
        context: &Context,
    ) -> Result<Self> {
        let source = data.test.as_deref().or(data.train.as_deref()).unwrap_or(Path::new(""));
        let dataset = match data.kind {
            Some(DataKind::Csv) => data.reader().table(source, None, None)?,
            _ => data.reader().labelled_folders(source)?,
        };
        dataset.notes.iter().for_each(|note| context.note(note));

        let has_tests = !dataset.test.labels.is_empty();
        if has_tests || data.test.is_some() {
            context.note("Only the test split is evaluated");
        }
        warn_of_left_out(&dataset.left_out, context);
        let lines = names.map(read_lines).transpose()?.unwrap_or_default();
        let is_known =
            |name: &String| classes.iter().any(|class| class_key(class) == class_key(name));
        let named = |id: &String| {
            // Two classes of one name are told apart by their ids.
            let spellings = name_in(id, &lines)
                .into_iter()
                .flat_map(|name| [format!("{name} ({id})"), name.into()]);
            spellings.chain([id.clone()]).find(is_known).unwrap_or(id.clone())
        };
        let names = Vec::from_iter(dataset.classes.iter().map(named));
        let split = if has_tests { dataset.test } else { dataset.train };
        let columns = columns_of(&[(&split, &Vec::from_iter(0..split.labels.len()))]);
        let kinds = if dataset.has_several {
            (0..split.labels.len()).collect()
        } else {
            split.labels.clone()
        };
        let grouping = Grouping::of(data, (&split.pictures, &kinds), &columns, context)?;
        let known = Vec::from_iter(
            taught
                .iter()
                .filter_map(|text| {
                    column(&columns, text).or_else(|| column(&columns, text.rsplit_once(": ")?.0))
                })
                .map(|(title, _)| title.clone())
                .unique(),
        );
        let lessons = of_columns(
            &known,
            &columns,
            (&split.pictures, &vec![0; split.labels.len()]),
            &context.silent(),
        )?;
        let sets = if dataset.has_several {
            split.label_sets
        } else {
            split.labels.iter().map(|&label| vec![label]).collect()
        };
        Ok(Self {
            labels: sets.iter().map(|set| select(&names, set)).collect(),
            pictures: split.pictures,
            grouping,
            lessons,
        })
    }
}
