//! Data that comes as pictures: which to embed, and how their rows become two splits.

use std::collections::HashSet;

use image_sets::{Dataset, Picture, Split};
use ndarray::{Array2, Axis};

use super::Classes;
use super::data::{Data, Examples, Origin, fingerprint, given, limited, some_of};
use crate::config::DataKind;
use crate::sampling::{pick, rng, stratified};
use crate::{Config, Context, Error, SkippedImage, rows};

/// With no test data, one picture in this many is held out.
const HELD_OUT_ONE_IN: usize = 5;
/// Unreadable pictures past this many are listed only in `metrics.json`.
const LISTED_UNREADABLE: usize = 50;

/// The pictures that a config's `[data]` names, before they are embedded.
pub struct Listing {
    pub(super) config: Config,
    classes: Classes,
    pictures: Vec<Picture>,
    labels: Vec<usize>,
    division: Division,
}

enum Division {
    /// The test pictures start at this place.
    At(usize),
    /// They are to be drawn. This many pictures were listed, before any limit.
    HoldOut(usize),
}

pub(crate) fn open_dataset(config: &Config, context: &Context) -> Result<Dataset, Error> {
    let data = &config.data;
    let (train, test, root) = (given(&data.train), data.test.as_deref(), data.root.as_deref());
    Ok(match (data.kind, data.kind.and_then(DataKind::official)) {
        (_, Some(official)) => official.open(root, &context.datasets(), context)?,
        (Some(DataKind::Folder), _) => image_sets::folders(train, test)?,
        (Some(DataKind::Csv), _) => image_sets::table(train, test, root)?,
        _ => {
            return Err(Error::Config(
                "this data is embedded already; name pictures in [data]".into(),
            ));
        }
    })
}

fn held_out(pictures: usize, config: &Config) -> usize {
    (pictures / HELD_OUT_ONE_IN).clamp(1, config.data.test_limit.unwrap_or(usize::MAX))
}

impl Listing {
    /// Reads the labels and applies the limits. No picture is opened.
    pub fn read(config: &Config, context: &Context) -> Result<Self, Error> {
        config.check().map_err(Error::Config)?;
        let Dataset { classes, train, test, left_out, names, .. } = open_dataset(config, context)?;
        if !left_out.is_empty() {
            let paths: Vec<_> = left_out.iter().map(|path| path.display().to_string()).collect();
            context.warn(&format!(
                "these are not pictures in a class's folder, and are left out: {}",
                some_of(&paths)
            ));
        }
        let (data, listed) = (&config.data, train.labels.len());
        let classes = Classes::read(classes, data.names.as_deref().or(names.as_deref()), context)?;
        let subset = |split: &Split, limit| {
            let rows = limited(&split.labels, limit, config.seed);
            (pick(&split.pictures, &rows), pick(&split.labels, &rows))
        };
        let holds_out = test.labels.is_empty();
        if let Some(official) = data.kind.and_then(DataKind::official).filter(|_| holds_out) {
            return Err(Error::Data(format!(
                "this copy of {} has no test images; fetch it again",
                official.name()
            )));
        }
        let spare = if holds_out { held_out(listed, config) } else { 0 };
        let (mut pictures, mut labels) =
            subset(&train, data.train_limit.map(|limit| limit.saturating_add(spare)));
        classes.check_trained(&labels, config)?;
        let division =
            if holds_out { Division::HoldOut(listed) } else { Division::At(labels.len()) };
        let (test_pictures, test_labels) = subset(&test, data.test_limit);
        pictures.extend(test_pictures);
        labels.extend(test_labels);
        Ok(Self { config: config.clone(), classes, pictures, labels, division })
    }

    /// The encoder that the config names.
    pub fn encoder(&self) -> &crate::EncoderConfig {
        &self.config.encoder
    }

    /// All that must be embedded, for both splits.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// From a row per picture, and the places of those that could not be read with the reason for each.
    pub(super) fn assemble(
        &self,
        embeddings: Array2<f32>,
        unreadable: &[(usize, String)],
        context: &Context,
    ) -> Result<Data, Error> {
        for (_, problem) in unreadable.iter().take(LISTED_UNREADABLE) {
            context.warn(&format!("skipped: {problem}"));
        }
        let lost: HashSet<_> = unreadable.iter().map(|(row, _)| *row).collect();
        let readable: Vec<usize> =
            (0..self.labels.len()).filter(|row| !lost.contains(row)).collect();
        let (train, test): (Vec<usize>, Vec<usize>) = match self.division {
            Division::At(start) => readable.iter().partition(|&&row| row < start),
            Division::HoldOut(listed) => {
                let count =
                    readable.len().saturating_sub(held_out(listed - lost.len(), &self.config));
                let count = count.max(self.classes.names.len());
                let drawn = stratified(
                    &pick(&self.labels, &readable),
                    count,
                    &mut rng(self.config.seed, "split"),
                );
                // A copy of a training picture would be no test.
                let print = |&row: &usize| fingerprint(embeddings.row(row));
                let trained: HashSet<_> = pick(&readable, &drawn).iter().map(print).collect();
                readable.iter().partition(|row| trained.contains(&print(row)))
            }
        };
        self.classes.check_trained(&pick(&self.labels, &train), &self.config)?;
        if test.is_empty() {
            return Err(Error::Data(
                "no readable picture is left to test on; add more pictures".into(),
            ));
        }
        let examples = |embeddings, rows: &[usize]| Examples {
            embeddings,
            labels: pick(&self.labels, rows),
            origin: Origin::Pictures(pick(&self.pictures, rows)),
        };
        let skipped = |(row, problem): &(usize, String)| SkippedImage {
            image: self.pictures[*row].name().into(),
            problem: problem.clone(),
        };
        Ok(Data {
            description: self.describe(train.len(), test.len()),
            classes: self.classes.clone(),
            test: examples(embeddings.select(Axis(0), &test), &test),
            train: examples(rows::keep(embeddings, &train), &train),
            class_embeddings: None,
            skipped: unreadable.iter().map(skipped).collect(),
        })
    }

    fn describe(&self, train: usize, test: usize) -> String {
        let official = self.config.data.kind.and_then(DataKind::official);
        match (official.map(|official| (official.name(), official.sizes())), &self.division) {
            (Some((name, sizes)), _) if sizes == [train, test] => {
                format!("{name}: {train} training and {test} test images")
            }
            (Some((name, [all_train, all_test])), _) => format!(
                "A sample of {name}: {train} of its {all_train} training images and {test} of its {all_test} test images"
            ),
            (None, division) => {
                let held = if matches!(division, Division::HoldOut(_)) { "held-out " } else { "" };
                format!(
                    "{} classes, with {train} training and {test} {held}test images",
                    self.classes.names.len()
                )
            }
        }
    }
}
