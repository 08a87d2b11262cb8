//! Data that comes as pictures: which to embed, and how their rows become two splits.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use image_sets::{Picture, Split, Tones};

use super::classes::Classes;
use super::copies::find_copies;
use super::folds::{dealt, given_folds};
use super::groups::{Columns, Grouping, numbered};
use super::several_labels::LabelSets;
use super::{CachedEncoder, Dataset, Examples, Needs, SkippedImage};
use crate::config::{DataConfig, DataKind};
use explain_base::files::some_of;
use explain_model::{Lesson, Signals};
use explain_numeric::{Splitter, fingerprint, rng, select, stratified};
use crate::{Config, Context, Error, Result, Unusable};
use itertools::Itertools;

/// With no test data, one picture in this many is held out.
const HELD_OUT_ONE_IN: usize = 5;
/// A named dataset with more pictures is searched only for exact copies.
const MOST_SEARCHED: usize = 100_000;
/// Unreadable pictures past this many are listed only in `metrics.json`.
const LISTED_UNREADABLE: usize = 50;

/// The pictures that a config's `[data]` names, before they are embedded.
#[derive(Clone)]
pub struct Listing {
    pub(super) config: Config,
    pub(super) classes: Classes,
    pictures: Vec<Picture>,
    labels: Vec<usize>,
    grouping: Option<Grouping>,
    lessons: Arc<[Lesson]>,
    /// Present if a picture may have several labels. `labels` is then all 0.
    pub(super) label_sets: Option<Arc<LabelSets>>,
    /// Each picture's fold, if the data gives them.
    pub(super) folds: Option<Vec<usize>>,
    tones: Tones,
    /// Where the test pictures start, unless they are to be drawn.
    first_test: Option<usize>,
    /// The training pictures before any limit.
    listed: usize,
}

pub fn open_dataset(config: &Config, context: &Context) -> Result<image_sets::Dataset> {
    let data = &config.data;
    let (train, test, root) = (data.train.as_deref(), data.test.as_deref(), data.root.as_deref());
    Ok(match (data.official(), data.kind.zip(train)) {
        (Some(official), _) => official.open(root, &context.datasets(), context)?,
        (_, Some((DataKind::Folder, train))) => data.reader().folders(train, test)?,
        (_, Some((DataKind::Csv, train))) => data.reader().table(train, test, root)?,
        _ => return Err(Error::Config("[data] is embedded already; name pictures".into())),
    })
}

pub(super) fn warn_of_left_out(paths: &[PathBuf], context: &Context) {
    if !paths.is_empty() {
        let paths = some_of(&Vec::from_iter(paths.iter().map(|path| path.display().to_string())));
        context.warn(&format!(
            "these are not pictures in a class's folder, and are left out: {paths}"
        ));
    }
}

/// One range for all pictures of over 8 bits: the one that is given, or else what the training pictures suggest.
pub fn settle_tones(data: &DataConfig, pictures: &[Picture], context: &Context) -> Tones {
    let tones @ Tones { black, white, .. } = data.tones().unwrap_or_else(|| Tones::usual(pictures));
    if let Some(white) = white {
        let depth = [8, 10, 12, 14, 16]
            .into_iter()
            .find(|&bits| black == 0.0 && white + 1.0 == 2_f32.powi(bits));
        let bits = depth.map_or(String::new(), |bits| format!(" ({bits} bits)"));
        context.note(&format!("Pictures of over 8 bits are read as running from {black} to {white}{bits}; data.black and data.white set another range"));
    }
    tones
}

pub fn with_tones(pictures: &[Picture], tones: Tones) -> Vec<Picture> {
    pictures.iter().map(|picture| picture.clone().with_tones(tones)).collect()
}

/// The rows that a limit on a split's size keeps.
pub(super) fn limited(labels: &[usize], limit: Option<usize>, seed: u64) -> Vec<usize> {
    stratified(labels, limit.unwrap_or(usize::MAX), &mut rng(seed, "limit"))
}

/// The other columns of some rows of each split, one after the other.
pub(super) fn columns_of(splits: &[(&Split, &[usize])]) -> Columns {
    let column = |title: &String| {
        let cells = splits.iter().flat_map(|(split, rows)| {
            rows.iter().map(|&row| split.columns.get(title).and_then(|cells| cells.get(row)))
        });
        (title.clone(), cells.map(|cell| cell.cloned().unwrap_or_default()).collect())
    };
    splits.iter().flat_map(|(split, _)| split.columns.keys()).unique().map(column).collect()
}

fn held_out(pictures: usize, config: &Config) -> usize {
    (pictures / HELD_OUT_ONE_IN).clamp(1, config.data.test_limit.unwrap_or(usize::MAX))
}

impl Listing {
    /// Reads the labels and applies the limits. Only a sample of any pictures of over 8 bits is decoded.
    pub fn read(config: &Config, context: &Context) -> Result<Self> {
        config.check().map_err(Error::Config)?;
        let image_sets::Dataset {
            classes, train, test, left_out, names, notes, has_several, ..
        } = open_dataset(config, context)?.with_attributes(&config.concepts.columns)?;
        notes.iter().for_each(|note| context.note(note));
        warn_of_left_out(&left_out, context);

        let (data, listed, holds_out) = (&config.data, train.labels.len(), test.labels.is_empty());
        let classes = Classes::read(classes, data.names.as_deref().or(names.as_deref()), context)?;
        if let Some(official) = data.official().filter(|_| holds_out) {
            return Err(Unusable::NoTestSplit(official.name()).into());
        }
        let spare = if holds_out && data.folds.is_none() { held_out(listed, config) } else { 0 };
        let trained = limited(
            &train.labels,
            data.train_limit.map(|limit| limit.saturating_add(spare)),
            config.seed,
        );
        let splits =
            [(&train, &*trained), (&test, &*limited(&test.labels, data.test_limit, config.seed))];
        let pictures = splits.map(|(split, rows)| select(&split.pictures, rows)).concat();
        let (labels, columns) =
            (splits.map(|(split, rows)| select(&split.labels, rows)).concat(), columns_of(&splits));
        let folds = given_folds(&columns).filter(|_| holds_out || data.folds.is_some());
        let first_test = (!holds_out && data.folds.is_none()).then_some(trained.len());
        let learned = ..first_test.unwrap_or(labels.len());
        let sets = splits
            .iter()
            .flat_map(|(split, rows)| {
                rows.iter().filter_map(|&row| split.label_sets.get(row).cloned())
            })
            .collect_vec();
        // Pictures with the same labels stand for a class, where one is needed to read other columns by.
        let numbers: HashMap<_, _> = sets.iter().unique().zip(0..).collect();
        let kinds = if has_several {
            sets.iter().map(|set| numbers[set]).collect()
        } else {
            labels.clone()
        };
        let label_sets = has_several.then(|| {
            Arc::new(
                pictures.iter().map(|picture| picture.name().into()).zip(sets.clone()).collect(),
            )
        });
        if !has_several {
            classes.check_trained(&labels[learned], config)?;
        }
        let lessons = super::concept_columns::of_columns(
            &config.concepts.columns,
            &columns,
            (&pictures, &kinds),
            context,
        )?
        .into();
        if first_test.is_none() && labels.iter().all_unique() {
            return Err(Unusable::NothingToTest.into());
        }
        let (grouping, tones) = (
            Grouping::of(data, (&pictures, &kinds), &columns, context)?,
            settle_tones(data, &pictures[learned], context),
        );
        let pictures = with_tones(&pictures, tones);
        Ok(Self {
            config: config.clone(),
            classes,
            pictures,
            labels,
            grouping,
            lessons,
            label_sets,
            folds,
            tones,
            first_test,
            listed,
        })
    }

    /// The encoder that the config names.
    pub fn encoder(&self) -> crate::EncoderConfig {
        self.config.settled_encoder()
    }

    /// All that must be embedded, for both splits.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// Each picture's labels and whether it is trained on. Near-copies, which take the encoder to find, may move a few.
    pub fn planned(&self) -> (&[String], Vec<(Vec<usize>, bool)>) {
        let (count, names) =
            (self.labels.len(), self.grouping.as_ref().map_or(&[][..], |given| &given.names));
        let tested: HashSet<_> = match self.first_test {
            Some(first) => (first..count).collect(),
            None if self.folds.is_some() || self.config.data.folds.is_some() => HashSet::new(),
            None => {
                let groups = numbered(names, &[], (0..count as u64).collect(), &self.labels);
                self.draw(
                    Splitter { labels: &self.labels, groups: &groups },
                    held_out(self.listed, &self.config),
                )
                .1
                .into_iter()
                .collect()
            }
        };
        (
            &self.classes.names,
            (0..count)
                .map(|row| {
                    (
                        self.label_sets.as_ref().map_or(vec![self.labels[row]], |sets| {
                            sets[self.pictures[row].name()].clone()
                        }),
                        !tested.contains(&row),
                    )
                })
                .collect(),
        )
    }

    /// With `regions`, the splits have them too.
    pub(super) fn embed(
        &self,
        encoder: &CachedEncoder,
        regions: bool,
        context: &Context,
    ) -> Result<Dataset> {
        let needs = Needs {
            strict: self.config.data.strict,
            regions,
            untraced: false,
            sketches: self.may_hold_copies(),
        };
        let embedded = encoder.embed(&self.pictures, needs)?;
        let problems = Vec::from_iter(
            embedded.unreadable.iter().map(|(row, error)| (*row, error.to_string())),
        );
        self.assemble(embedded.signals, embedded.contents, &problems, context)
    }

    fn may_hold_copies(&self) -> bool {
        self.config.data.official().is_none() || self.pictures.len() <= MOST_SEARCHED
    }

    /// From a row per picture, and the indices of those that could not be read with the reason for each.
    pub(super) fn assemble(
        &self,
        signals: Signals,
        contents: Vec<u64>,
        unreadable: &[(usize, String)],
        context: &Context,
    ) -> Result<Dataset> {
        for (_, problem) in unreadable.iter().take(LISTED_UNREADABLE) {
            context.warn(&format!("skipped: {problem}"));
        }
        if let Some((_, problem)) =
            unreadable.first().filter(|_| unreadable.len() == self.labels.len())
        {
            return Err(
                Unusable::UnreadablePicture(format!("no picture can be read: {problem}")).into()
            );
        }
        let lost: HashSet<_> = unreadable.iter().map(|(row, _)| *row).collect();
        let readable = Vec::from_iter((0..self.labels.len()).filter(|row| !lost.contains(row)));
        let mut all = Examples::of_pictures(signals, self.labels.clone(), &self.pictures, contents)
            .keep(&readable);
        let find = || find_copies(all.signals.embeddings.view(), &all.pictures, context);
        let copies = self.may_hold_copies().then(find).transpose()?;
        let names =
            self.grouping.as_ref().map_or(Vec::new(), |given| select(&given.names, &readable));
        all.groups = numbered(
            &names,
            copies.as_deref().unwrap_or_default(),
            all.signals.embeddings.outer_iter().map(fingerprint).collect(),
            &all.labels,
        );
        let listed =
            self.first_test.map(|first| readable.iter().map(|&row| row < first).collect_vec());
        let given = listed.or_else(|| self.recorded_split(&all));
        let folds = match (&self.folds, self.config.data.folds) {
            _ if given.is_some() => None,
            (Some(folds), _) => Some(
                select(folds, &readable)
                    .into_iter()
                    .zip(0..)
                    .into_group_map()
                    .into_iter()
                    .sorted()
                    .map(|(_, rows)| rows)
                    .collect_vec(),
            ),
            (None, count) => count.map(|count| dealt(&all, count, self.config.seed)),
        };
        let (train, test): (Vec<usize>, Vec<usize>) = match given {
            Some(is_trained) => (0..all.len()).partition(|&row| is_trained[row]),
            None if folds.is_some() => ((0..all.len()).collect(), vec![0]),
            None => self.draw(
                Splitter { labels: &all.labels, groups: &all.groups },
                held_out(self.listed - lost.len(), &self.config),
            ),
        };
        if self.label_sets.is_none() {
            self.classes.check_trained(&select(&all.labels, &train), &self.config)?;
        }
        if test.is_empty() {
            return Err(Unusable::NothingToTest.into());
        }
        let skipped = |(row, problem): &(usize, String)| SkippedImage {
            image: self.pictures[*row].name().into(),
            problem: problem.clone(),
        };
        let dataset = Dataset {
            description: self.describe(train.len(), test.len()),
            classes: self.classes.clone(),
            copies: copies
                .map(|groups| groups.iter().map(|group| select(&all.names, group)).collect()),
            test: all.subset(&test),
            train: all.keep(&train),
            class_embeddings: None,
            tones: self.tones,
            skipped: unreadable.iter().map(skipped).collect(),
            grouping: self.grouping.as_ref().map(|given| Grouping {
                source: given.source.clone(),
                names: select(&names, &train),
            }),
            folds: None,
            lessons: self.lessons.clone(),
            labels: None,
            is_drawn: self.first_test.is_none() && folds.is_none(),
        };
        let Some(folds) = folds else { return Ok(dataset) };
        let all = dataset.train.clone();
        dataset.folded(all, &folds)
    }

    /// The rows to train on, and about `count` to test on. If no group can be spared, those have leaks.
    fn draw(
        &self,
        Splitter { labels, groups }: Splitter,
        count: usize,
    ) -> (Vec<usize>, Vec<usize>) {
        let draw = |groups: &[usize]| {
            Splitter { labels, groups }.hold_out(count, &mut rng(self.config.seed, "split"))
        };
        let fold = Some(draw(groups))
            .filter(|fold| !fold.held.is_empty())
            .unwrap_or_else(|| draw(&Vec::from_iter(0..labels.len())));
        (fold.rest, fold.held)
    }

    /// A saved run keeps its split, whichever release drew it.
    fn recorded_split(&self, all: &Examples) -> Option<Vec<bool>> {
        let mut tested = self.config.recorded_split(all.len())?;
        let is_trained = all.names.iter().map(|name| !tested.remove(name)).collect();
        tested.is_empty().then_some(is_trained)
    }

    fn describe(&self, train: usize, test: usize) -> String {
        let (classes, held) =
            (self.classes.names.len(), if self.first_test.is_none() { "held-out " } else { "" });
        match self.config.data.official().map(|official| (official.name(), official.sizes())) {
            Some((name, sizes)) if sizes == [train, test] => {
                format!("{name}: {train} training and {test} test images")
            }
            Some((name, [all_train, all_test])) => format!(
                "A sample of {name}: {train} of its {all_train} training images and {test} of its {all_test} test images"
            ),
            None => {
                format!("{classes} classes, with {train} training and {test} {held}test images")
            }
        }
    }
}
