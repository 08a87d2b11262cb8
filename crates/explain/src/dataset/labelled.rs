//! Labelled pictures to judge a trained model on.

use std::path::Path;

use image_sets::{Picture, class_key};

use super::classes::name_in;
use super::groups::Grouping;
use super::listing::{columns_of, warn_of_left_out};
use crate::config::{DataConfig, DataKind};
use crate::files::read_lines;
use crate::numeric::select;
use crate::{Context, Result};

/// Each list has an entry per picture.
pub(crate) struct Labelled {
    pub pictures: Vec<Picture>,
    pub labels: Vec<String>,
    pub grouping: Option<Grouping>,
}

impl Labelled {
    /// The test split if there is one, and else all. A label that is none of the model's `classes` is
    /// looked up in the file of `names`.
    pub(crate) fn read(
        data: &DataConfig,
        classes: &[String],
        names: Option<&Path>,
        context: &Context,
    ) -> Result<Self> {
        let source = data.test.as_deref().or(data.train.as_deref()).unwrap_or(Path::new(""));
        let dataset = match data.kind {
            Some(DataKind::Csv) => data.reader().table(source, None, None)?,
            _ => data.reader().labelled_folders(source)?,
        };
        dataset.notes.iter().for_each(|note| context.note(note));
        if dataset.has_several {
            return Err(crate::Unusable::SeveralLabels.into());
        }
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
        let grouping = Grouping::of(data, (&split.pictures, &split.labels), &columns, context)?;
        Ok(Self { labels: select(&names, &split.labels), pictures: split.pictures, grouping })
    }
}
