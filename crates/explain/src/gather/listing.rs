//! Data that comes as pictures: which to embed, and how their rows become two splits.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image_sets::{Dataset, Picture, Split};
use ndarray::{Array2, Axis};

use super::classes::Classes;
use super::copies::find_copies;
use super::data::{Data, Examples, Origin, given, limited, names_of, warn_of_left_out};
use super::hold_out::HoldOut;
use super::regions::{CachedRegions, RegionFile, SelectedRegions};
use super::seeing::calibration_for;
use super::tally::{Needs, RegionsWanted};
use super::white::{settle_white, with_white};
use super::{CachedEncoder, export};
use crate::config::DataKind;
use crate::model::{MethodName, RegionSource};
use crate::numeric::rows;
use crate::numeric::sampling::select;
use crate::{Config, Context, Error, SkippedImage, Unusable};

/// With no test data, one picture in this many is held out.
const HELD_OUT_ONE_IN: usize = 5;
/// Unreadable pictures past this many are listed only in `metrics.json`.
const LISTED_UNREADABLE: usize = 50;

/// The pictures that a config's `[data]` names, before they are embedded.
pub struct Listing {
    config: Config,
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
    /// Reads the labels and applies the limits. Only a sample of any pictures of over 8 bits is decoded.
    pub fn read(config: &Config, context: &Context) -> Result<Self, Error> {
        config.check().map_err(Error::Config)?;
        let Dataset { classes, train, test, left_out, names, notes, .. } =
            open_dataset(config, context)?;
        notes.iter().for_each(|note| context.note(note));
        warn_of_left_out(&left_out, context);
        let (data, listed) = (&config.data, train.labels.len());
        let classes = Classes::read(classes, data.names.as_deref().or(names.as_deref()), context)?;
        let subset = |split: &Split, limit| {
            let rows = limited(&split.labels, limit, config.seed);
            (select(&split.pictures, &rows), select(&split.labels, &rows))
        };
        let holds_out = test.labels.is_empty();
        if let Some(official) = data.kind.and_then(DataKind::official).filter(|_| holds_out) {
            return Err(Unusable::NoTestSplit(official.name()).into());
        }
        let spare = if holds_out { held_out(listed, config) } else { 0 };
        let (mut pictures, mut labels) =
            subset(&train, data.train_limit.map(|limit| limit.saturating_add(spare)));
        classes.check_trained(&labels, config)?;
        let division =
            if holds_out { Division::HoldOut(listed) } else { Division::At(labels.len()) };
        let (test_pictures, test_labels) = subset(&test, data.test_limit);
        let mut config = config.clone();
        config.data.white = settle_white(data.white, &pictures, context);
        pictures.extend(test_pictures);
        labels.extend(test_labels);
        Ok(Self {
            pictures: with_white(pictures, config.data.white),
            config,
            classes,
            labels,
            division,
        })
    }

    /// The encoder that the config names.
    pub fn encoder(&self) -> &crate::EncoderConfig {
        &self.config.encoder
    }

    /// All that must be embedded, for both splits.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// Fails if [`save_embedded`](Self::save_embedded) could not write into `folder`.
    pub fn check_folder(&self, folder: &Path) -> Result<(), Error> {
        export::check_folder(folder, &self.config)
    }

    /// Writes the splits as arrays into `folder`, with a config that runs on them, and returns its path.
    /// `rows` and `unreadable` are what `embedder` would give for [`pictures`](Self::pictures).
    pub fn save_embedded(
        &self,
        embedder: &CachedEncoder,
        rows: Array2<f32>,
        unreadable: &[(usize, String)],
        folder: &Path,
        context: &Context,
    ) -> Result<PathBuf, Error> {
        self.save_with_regions(embedder, (rows, None), unreadable, folder, context)
    }

    /// Whether a run on these pictures with this encoder would use their regions.
    pub fn needs_regions(&self, embedder: &CachedEncoder) -> Result<bool, Error> {
        Ok(calibration_for(&self.config, Some(embedder), true)?.is_some())
    }

    /// As [`save_embedded`](Self::save_embedded). `regions` is a `.npy` file with a row per picture, each
    /// from [`Regions::to_bytes`](clip_embed::Regions::to_bytes).
    pub fn save_with_regions(
        &self,
        embedder: &CachedEncoder,
        (rows, regions): (Array2<f32>, Option<&Path>),
        unreadable: &[(usize, String)],
        folder: &Path,
        context: &Context,
    ) -> Result<PathBuf, Error> {
        let shape = (self.pictures.len(), embedder.checkpoint().dimensions());
        if rows.dim() != shape || unreadable.iter().any(|(row, _)| *row >= shape.0) {
            return Err(Unusable::Shape(shape).into());
        }
        if let Some((_, problem)) = unreadable.first().filter(|_| self.config.data.strict) {
            return Err(Unusable::UnreadablePicture(problem.clone()).into());
        }
        self.check_folder(folder)?;
        let mut config = Config { encoder: embedder.settings().clone(), ..self.config.clone() };
        config.coding.method.take_if(|method| *method == MethodName::Seen && regions.is_none());
        let regions = regions
            .map(|path| RegionFile::open(path, shape))
            .transpose()?
            .map(|file| Arc::new(file) as _);
        export::save(&self.assemble((rows, &[]), regions, unreadable, context)?, config, folder)
    }

    pub(super) fn prompts(&self) -> Option<Vec<String>> {
        self.classes.prompts()
    }

    /// What the review of the general vocabulary will embed.
    pub(super) fn class_words(&self, config: &Config) -> Vec<String> {
        let words = self.classes.words.iter().filter(|_| config.concepts.is_general());
        words.map(|(word, _)| word.clone()).collect()
    }

    /// With `regions`, the splits have them too.
    pub(super) fn embed(
        &self,
        embedder: &CachedEncoder,
        regions: bool,
        context: &Context,
    ) -> Result<Data, Error> {
        let embedded = embedder.embed_pictures(
            &self.pictures,
            Needs {
                strict: self.config.data.strict,
                regions: if regions { RegionsWanted::InCache } else { RegionsWanted::None },
                sketches: self.may_hold_copies(),
            },
        )?;
        let problems: Vec<_> =
            embedded.unreadable.iter().map(|(row, error)| (*row, error.to_string())).collect();
        let regions =
            regions.then(|| Arc::new(CachedRegions(embedder.clone(), self.pictures.clone())) as _);
        self.assemble((embedded.rows, &embedded.contents), regions, &problems, context)
    }

    /// An official split is what it is, and may be huge.
    fn may_hold_copies(&self) -> bool {
        self.config.data.kind.and_then(DataKind::official).is_none()
    }

    /// From a row per picture, and the places of those that could not be read with the reason for each.
    fn assemble(
        &self,
        (embeddings, contents): (Array2<f32>, &[u64]),
        regions: Option<Arc<dyn RegionSource>>,
        unreadable: &[(usize, String)],
        context: &Context,
    ) -> Result<Data, Error> {
        for (_, problem) in unreadable.iter().take(LISTED_UNREADABLE) {
            context.warn(&format!("skipped: {problem}"));
        }
        let lost: HashSet<_> = unreadable.iter().map(|(row, _)| *row).collect();
        let readable: Vec<usize> =
            (0..self.labels.len()).filter(|row| !lost.contains(row)).collect();
        let embeddings = rows::keep(embeddings, &readable);
        let (pictures, labels) =
            (select(&self.pictures, &readable), select(&self.labels, &readable));
        let copies = self
            .may_hold_copies()
            .then(|| find_copies(embeddings.view(), &pictures, context))
            .transpose()?;
        let is_trained = match self.division {
            Division::At(start) => readable.iter().map(|&row| row < start).collect(),
            Division::HoldOut(listed) => HoldOut {
                embeddings: embeddings.view(),
                labels: &labels,
                classes: self.classes.names.len(),
                held: held_out(listed - lost.len(), &self.config),
                seed: self.config.seed,
            }
            .draw(copies.as_deref().filter(|_| !self.config.data.split_copies).unwrap_or_default()),
        };
        let (train, test): (Vec<usize>, Vec<usize>) =
            (0..labels.len()).partition(|&row| is_trained[row]);
        self.classes.check_trained(&select(&labels, &train), &self.config)?;
        if test.is_empty() {
            return Err(Unusable::NothingToTest.into());
        }
        let examples = |embeddings, rows: &[usize]| Examples {
            embeddings,
            labels: select(&labels, rows),
            origin: Origin::Pictures(select(&pictures, rows)),
            contents: select(&readable, rows)
                .iter()
                .filter_map(|&row| contents.get(row).copied())
                .collect(),
            regions: regions
                .clone()
                .map(|all| Arc::new(SelectedRegions(all, select(&readable, rows))) as _),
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
            white: self.config.data.white,
            blind: None,
            copies: copies.map(|groups| names_of(&groups, |row| pictures[row].name().into())),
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
