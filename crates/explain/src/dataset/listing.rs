//! Data that comes as pictures: which to embed, and how their rows become two splits.

use std::collections::HashSet;
use std::path::PathBuf;

use image_sets::{Picture, Split};

use super::classes::Classes;
use super::copies::find_copies;
use super::{CachedEncoder, Dataset, Examples, Needs, SkippedImage, split};
use crate::config::DataKind;
use crate::files::some_of;
use crate::model::Signals;
use crate::numeric::select;
use crate::{Config, Context, Error, Result, Unusable};

/// With no test data, one picture in this many is held out.
const HELD_OUT_ONE_IN: usize = 5;
/// Unreadable pictures past this many are listed only in `metrics.json`.
const LISTED_UNREADABLE: usize = 50;

/// The pictures that a config's `[data]` names, before they are embedded.
pub struct Listing {
    pub(super) config: Config,
    pub(super) classes: Classes,
    pictures: Vec<Picture>,
    labels: Vec<usize>,
    white: Option<u32>,
    /// Where the test pictures start, unless they are to be drawn.
    first_test: Option<usize>,
    /// The training pictures before any limit.
    listed: usize,
}

pub(crate) fn open_dataset(config: &Config, context: &Context) -> Result<image_sets::Dataset> {
    let data = &config.data;
    let (train, test, root) = (data.train.as_deref(), data.test.as_deref(), data.root.as_deref());
    Ok(match (data.official(), data.kind.zip(train)) {
        (Some(official), _) => official.open(root, &context.datasets(), context)?,
        (_, Some((DataKind::Folder, train))) => image_sets::folders(train, test)?,
        (_, Some((DataKind::Csv, train))) => image_sets::table(train, test, root)?,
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

/// One value of white for all pictures of over 8 bits: the one `given`, or else what the training pictures suggest.
pub(crate) fn settle_white(
    given: Option<u32>,
    pictures: &[Picture],
    context: &Context,
) -> Option<u32> {
    let white = given.or_else(|| image_sets::usual_white(pictures))?;
    let is_whole_bits = white > 1 && (u64::from(white) + 1).is_power_of_two();
    let bits =
        if is_whole_bits { format!(" ({} bits)", white.count_ones()) } else { String::new() };
    context.note(&format!("Pictures of over 8 bits are read as running from 0 to {white}{bits}; data.white sets another range"));
    Some(white)
}

pub(crate) fn with_white(pictures: &[Picture], white: Option<u32>) -> Vec<Picture> {
    pictures.iter().map(|picture| picture.clone().with_white(white)).collect()
}

fn held_out(pictures: usize, config: &Config) -> usize {
    (pictures / HELD_OUT_ONE_IN).clamp(1, config.data.test_limit.unwrap_or(usize::MAX))
}

impl Listing {
    /// Reads the labels and applies the limits. Only a sample of any pictures of over 8 bits is decoded.
    pub fn read(config: &Config, context: &Context) -> Result<Self> {
        config.check().map_err(Error::Config)?;
        let image_sets::Dataset { classes, train, test, left_out, names, notes, .. } =
            open_dataset(config, context)?;
        notes.iter().for_each(|note| context.note(note));
        warn_of_left_out(&left_out, context);
        let (data, listed, holds_out) = (&config.data, train.labels.len(), test.labels.is_empty());
        let classes = Classes::read(classes, data.names.as_deref().or(names.as_deref()), context)?;
        if let Some(official) = data.official().filter(|_| holds_out) {
            return Err(Unusable::NoTestSplit(official.name()).into());
        }
        let subset = |split: &Split, limit| {
            let rows = split::limited(&split.labels, limit, config.seed);
            (select(&split.pictures, &rows), select(&split.labels, &rows))
        };
        let spare = if holds_out { held_out(listed, config) } else { 0 };
        let train = subset(&train, data.train_limit.map(|limit| limit.saturating_add(spare)));
        let test = subset(&test, data.test_limit);
        classes.check_trained(&train.1, config)?;
        let (white, first_test) =
            (settle_white(data.white, &train.0, context), (!holds_out).then_some(train.1.len()));
        let (pictures, labels) =
            (with_white(&[train.0, test.0].concat(), white), [train.1, test.1].concat());
        Ok(Self { config: config.clone(), classes, pictures, labels, white, first_test, listed })
    }

    /// The encoder that the config names.
    pub fn encoder(&self) -> crate::EncoderConfig {
        self.config.settled_encoder()
    }

    /// All that must be embedded, for both splits.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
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

    /// An official split is what it is, and may be huge.
    fn may_hold_copies(&self) -> bool {
        self.config.data.official().is_none()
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
        let lost: HashSet<_> = unreadable.iter().map(|(row, _)| *row).collect();
        let readable = Vec::from_iter((0..self.labels.len()).filter(|row| !lost.contains(row)));
        let all = Examples::of_pictures(signals, self.labels.clone(), &self.pictures, contents)
            .keep(&readable);
        let find = || find_copies(all.signals.embeddings.view(), &all.pictures, context);
        let copies = self.may_hold_copies().then(find).transpose()?;
        let is_trained = match self.first_test {
            Some(first) => readable.iter().map(|&row| row < first).collect(),
            None => self.recorded_split(&all).unwrap_or_else(|| {
                let held = held_out(self.listed - lost.len(), &self.config);
                split::draw(&all, copies.as_deref().unwrap_or_default(), held, self.config.seed)
            }),
        };
        let (train, test): (Vec<usize>, Vec<usize>) =
            (0..all.len()).partition(|&row| is_trained[row]);
        self.classes.check_trained(&select(&all.labels, &train), &self.config)?;
        if test.is_empty() {
            return Err(Unusable::NothingToTest.into());
        }
        let skipped = |(row, problem): &(usize, String)| SkippedImage {
            image: self.pictures[*row].name().into(),
            problem: problem.clone(),
        };
        Ok(Dataset {
            description: self.describe(train.len(), test.len()),
            classes: self.classes.clone(),
            copies: copies
                .map(|groups| groups.iter().map(|group| select(&all.names, group)).collect()),
            test: all.subset(&test),
            train: all.keep(&train),
            class_embeddings: None,
            white: self.white,
            skipped: unreadable.iter().map(skipped).collect(),
        })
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
