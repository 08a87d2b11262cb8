//! Data that comes as pictures: which ones there are, and what is known about each.

use std::path::PathBuf;
use std::sync::Arc;

use explain_base::files::some_of;
use explain_base::{Error, Progress, Result, Unusable};
use explain_model::{EncoderConfig, Lesson, Truth, map_pictures};
use explain_numeric::select;
use image_sets::{Picture, Split, Tones};
use itertools::Itertools;

use super::classes::Classes;
use super::concept_columns::of_columns;
use super::folds::{check_groups_are_whole, given_folds};
use super::groups::{Columns, Grouping, numbered};
use super::sampling::{Limiter, Population};
use crate::config::{Config, DataConfig, DataKind};
use crate::context::Context;

/// If the data has no test split, one picture in this many is held out for testing.
const HELD_OUT_ONE_IN: usize = 5;

/// The pictures that a config's `[data]` section names, before they are embedded. Each list has an
/// entry for each picture, with the training split first.
#[derive(Clone)]
pub struct Listing {
    pub(super) config: Config,
    pub(super) classes: Classes,
    pub(super) pictures: Vec<Picture>,
    pub(super) truth: Truth,
    /// The table's other columns.
    pub(super) columns: Columns,
    pub(super) grouping: Option<Grouping>,
    pub(super) lessons: Arc<[Lesson]>,
    /// Each picture's fold, if the data gives them.
    pub(super) folds: Option<Vec<usize>>,
    pub(super) tones: Tones,
    /// Where the test pictures start, unless they are yet to be drawn.
    pub(super) first_test: Option<usize>,
    /// Where the data's own test pictures start, even if folds are to pool them with the others.
    pub(super) first_listed_test: usize,
    /// The number of training pictures before any limit.
    pub(super) listed_count: usize,
}

/// How a listing is expected to be split. Near-copies, which it takes the encoder to find, may
/// later move a few pictures.
pub struct Plan {
    /// Each picture's true classes.
    pub truth: Truth,
    /// Whether each picture is trained on. In a cross-validation, all are.
    pub is_trained: Vec<bool>,
}

impl Listing {
    /// Reads the labels and applies the limits. Pictures are not decoded, except for a sample of
    /// any that have over 8 bits.
    pub fn read(config: &Config, context: &Context) -> Result<Self> {
        config.check().map_err(Error::Config)?;
        let data = &config.data;

        let found = open_dataset(config, context)?.with_attributes(&config.concepts.columns)?;
        for note in &found.notes {
            context.note(note);
        }
        warn_of_left_out(&found.left_out, context);

        let names_file = data.names.as_deref().or(found.names.as_deref());
        let classes = Classes::read(found.classes.clone(), names_file, context)?;
        let has_test_split = !found.test.labels.is_empty();
        if !has_test_split && let Some(official) = data.official() {
            return Err(Unusable::NoTestSplit(official.name()).into());
        }

        let truths =
            [&found.train, &found.test].map(|split| truth_of(split, &found, &classes.names));
        let [train_rows, test_rows] = limited_rows(&found, &truths, config, context)?;
        let splits = [(&found.train, train_rows.as_slice()), (&found.test, test_rows.as_slice())];
        let pictures = splits.map(|(split, rows)| select(&split.pictures, rows)).concat();
        let truth = truths[0].select(&train_rows).joined(&truths[1].select(&test_rows));
        let columns = columns_of(&splits);

        // Asking for folds pools the splits.
        let first_test = (has_test_split && data.folds.is_none()).then_some(train_rows.len());
        let folds =
            if first_test.is_none() { given_folds(&columns, config, context) } else { None };
        let trainable = ..first_test.unwrap_or(pictures.len());
        if !found.has_several {
            classes.check_trained(&truth.answers(0)[trainable], config)?;
        }

        let names = pictures.iter().map(|picture| picture.name().to_owned()).collect_vec();
        let kinds = truth.combinations();
        let lessons = of_columns(&config.concepts.columns, &columns, &names, &kinds, context)?;
        if first_test.is_none() && truth.strata().iter().all_unique() {
            return Err(Unusable::NothingToTest.into());
        }

        let grouping = Grouping::of(data, &pictures, &kinds, &columns, context)?;
        if let (Some(folds), Some(grouping)) = (&folds, &grouping) {
            check_groups_are_whole(&folds.iter().copied().map(Some).collect_vec(), grouping)?;
        }

        let tones = settle_tones(data, &pictures[trainable], context);
        Ok(Self {
            config: config.clone(),
            classes,
            pictures: with_tones(&pictures, tones),
            truth,
            columns,
            grouping,
            lessons: lessons.into(),
            folds,
            tones,
            first_test,
            first_listed_test: train_rows.len(),
            listed_count: found.train.labels.len(),
        })
    }

    /// The encoder that the config names.
    pub fn encoder(&self) -> EncoderConfig {
        self.config.settled_encoder()
    }

    /// All the pictures that must be embedded, for both splits.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// Splits the pictures as far as can be done without embedding them.
    pub fn plan(&self, progress: &Progress) -> Result<Plan> {
        let count = self.pictures.len();
        let is_folded = self.folds.is_some() || self.config.data.folds.is_some();

        let test_rows = match self.first_test {
            Some(first) => (first..count).collect(),
            None if is_folded => Vec::new(),
            None => {
                let names = self.grouping.as_ref().map_or(&[][..], |given| &given.names);
                let contents = content_hashes(&self.pictures, progress)?;
                let groups = numbered(names, &[], contents.clone(), &self.truth.strata());

                let all = Population { truth: &self.truth, groups: &groups, contents: &contents };
                let test_count = held_out_count(self.listed_count, &self.config);
                all.draw_test_split(test_count, self.config.seed).held
            }
        };

        let mut is_trained = vec![true; count];
        for row in test_rows {
            is_trained[row] = false;
        }
        Ok(Plan { truth: self.truth.clone(), is_trained })
    }
}

/// Hashes each picture's file. One that cannot be read gets a number that is only its own.
pub(super) fn content_hashes(pictures: &[Picture], progress: &Progress) -> Result<Vec<u64>> {
    let stage = progress.stage("reading images", pictures.len());
    map_pictures(pictures, |row, picture| {
        stage.advance(1)?;
        Ok(picture.read().map_or(row as u64, |content| content.hash() as u64))
    })
}

/// Lists the pictures and labels of the config's dataset, and downloads it first if need be.
pub(crate) fn open_dataset(config: &Config, context: &Context) -> Result<image_sets::Dataset> {
    let data = &config.data;
    let test = data.test.as_deref();
    let root = data.root.as_deref();

    if let Some(official) = data.official() {
        return Ok(official.open(root, &context.datasets(), context)?);
    }

    // The labels of a saved run were accepted when it was made.
    let mut reader = data.reader();
    reader.label_values.are_classes |= config.source.run.is_some();
    match (data.kind, &data.train) {
        (Some(DataKind::Folder), Some(train)) => Ok(reader.folders(train, test)?),
        (Some(DataKind::Csv | DataKind::Annotated), Some(train)) => {
            Ok(reader.table(train, test, root)?)
        }
        _ => Err(Error::Config("[data] is embedded already; name pictures".into())),
    }
}

/// The truth of one of a dataset's splits, whose classes are called `names`.
pub(super) fn truth_of(split: &Split, dataset: &image_sets::Dataset, names: &[String]) -> Truth {
    if dataset.has_several {
        Truth::multi_label(names, &split.label_sets).with_unknown(&split.unknown_labels)
    } else {
        Truth::multi_class(names.to_vec(), split.labels.clone())
    }
}

/// The rows of the training split and of the test split that the config's limits keep.
fn limited_rows(
    dataset: &image_sets::Dataset,
    truths: &[Truth; 2],
    config: &Config,
    progress: &Progress,
) -> Result<[Vec<usize>; 2]> {
    let [train, test] = truths;
    let all_pictures = dataset.train.pictures.iter().chain(&dataset.test.pictures);
    let limiter = Limiter::new(config, all_pictures.map(Picture::name));
    let limited = |split: &Split, truth: &Truth, limit: Option<usize>| {
        let names = split.pictures.iter().map(Picture::name).collect_vec();
        limiter.kept_rows(truth, &names, limit, || content_hashes(&split.pictures, progress))
    };

    // Test pictures that are yet to be drawn from the training split do not count toward its limit.
    let will_draw = test.is_empty() && config.data.folds.is_none();
    let spare = if will_draw { held_out_count(train.len(), config) } else { 0 };
    let train_limit = config.data.train_limit.map(|limit| limit.saturating_add(spare));

    let train_rows = limited(&dataset.train, train, train_limit)?;
    Ok([train_rows, limited(&dataset.test, test, config.data.test_limit)?])
}

/// How many of this many pictures are held out for testing, if the data has no test split.
pub(super) fn held_out_count(pictures: usize, config: &Config) -> usize {
    (pictures / HELD_OUT_ONE_IN).clamp(1, config.data.test_limit.unwrap_or(usize::MAX))
}

/// Joins the other columns of some rows of each split. A split that lacks a column has blanks in
/// it.
pub(super) fn columns_of(splits: &[(&Split, &[usize])]) -> Columns {
    let mut columns = Columns::new();

    for title in splits.iter().flat_map(|(split, _)| split.columns.keys()).unique() {
        let mut cells = Vec::new();
        for (split, rows) in splits {
            let cell = |&row: &usize| split.columns.get(title)?.get(row).cloned();
            cells.extend(rows.iter().map(|row| cell(row).unwrap_or_default()));
        }
        columns.insert(title.clone(), cells);
    }
    columns
}

pub(super) fn warn_of_left_out(paths: &[PathBuf], progress: &Progress) {
    if paths.is_empty() {
        return;
    }
    let paths = some_of(&paths.iter().map(|path| path.display().to_string()).collect_vec());
    progress
        .warn(&format!("these are not pictures in a class's folder, and are left out: {paths}"));
}

/// Chooses one range of values for all pictures of over 8 bits. It is the range that the config
/// gives, or else the one that these training pictures suggest.
pub(crate) fn settle_tones(data: &DataConfig, pictures: &[Picture], progress: &Progress) -> Tones {
    let tones = data.tones().unwrap_or_else(|| Tones::usual(pictures));
    let Tones { black, white: Some(white), .. } = tones else { return tones };

    let is_full_range_of = |&bits: &i32| black == 0.0 && white + 1.0 == 2_f32.powi(bits);
    let depth = [8, 10, 12, 14, 16].into_iter().find(is_full_range_of);
    let bits = depth.map_or(String::new(), |bits| format!(" ({bits} bits)"));
    progress.note(&format!(
        "Pictures of over 8 bits are read as running from {black} to {white}{bits}; data.black and \
         data.white set another range"
    ));
    tones
}

pub(crate) fn with_tones(pictures: &[Picture], tones: Tones) -> Vec<Picture> {
    pictures.iter().map(|picture| picture.clone().with_tones(tones)).collect()
}
