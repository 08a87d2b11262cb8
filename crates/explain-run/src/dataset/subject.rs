//! Chooses what the pictures are cropped to, and looks at that again.

use std::sync::Arc;

use clip_embed::Regions;
use image_sets::{Edges, Picture, WHOLE};
use itertools::Itertools;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::{CachedEncoder, Examples};
use explain_model::{Calibration, Crops, RegionSource, Signals, Subject};
use explain_numeric::{Scorer, centred, parallel, quantile, rng, select, stratified, top};
use crate::{Error, Result};

/// The training pictures that the choice is made on.
const PICTURES: usize = 400;
/// Class names mean something to the encoder if the usual picture has a region that scores this much.
const LEAST_CLARITY: f32 = 0.15;
/// A subject is worth a crop if its box usually takes under this share of a picture. On scenes, textures and
/// things that fill the frame it takes over half, and a crop loses accuracy.
const LARGEST_AREA: f32 = 0.45;
/// Without names, the subject is this many general words that this share of every class resembles this much.
const SHARED_WORDS: usize = 5;
const SHARED_BY: f32 = 0.8;
const LEAST_COSINE: f32 = 0.18;

/// Pictures up to this long have no pixels to spare.
const SMALL_SIDE: u32 = 96;

/// What a run took its pictures to be of.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SubjectChoice {
    /// What each picture is cropped to. With none, the whole is judged.
    pub words: Vec<String>,
    /// How that was decided, in a sentence.
    pub reason: String,
    /// It may be known though nothing is cropped, and then serves the audit.
    #[serde(skip)]
    pub found: Option<Subject>,
}

impl SubjectChoice {
    /// `setting` is `seen.subject`, and `names` are the classes' as one would say them.
    pub fn new(
        setting: &str,
        train: &Examples,
        names: Vec<String>,
        encoder: Option<&CachedEncoder>,
        calibration: Option<&Calibration>,
    ) -> Result<Self> {
        let given = setting
            .split(',')
            .map(str::trim)
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect_vec();
        let (is_whole, whole) = (given == ["whole"], |cause: &str| Self {
            reason: format!("The whole picture is judged: {cause}."),
            ..Self::default()
        });
        let is_given = !is_whole && given != ["auto"];
        let Some((encoder, calibration)) = encoder.zip(calibration) else {
            let problem = "seen.subject needs the seen method, and the pictures themselves; set it to \"whole\"";
            return if is_given {
                Err(Error::Config(problem.into()))
            } else {
                Ok(whole("only the seen method on pictures finds a subject"))
            };
        };
        if !is_given && small_side(&train.pictures).is_some() {
            return Ok(whole("the pictures are too small to crop"));
        }
        let rows = stratified(&train.labels, PICTURES, &mut rng(0, "subject"));
        let sample: Vec<Regions> =
            parallel::try_map(&rows, |&row| train.signals.regions()?.get(row))?;
        let usual = |subject: &Subject, measure: fn(&Subject, &Regions) -> f32| {
            quantile(parallel::map(&sample, |regions| measure(subject, regions)), 0.5)
        };
        let words = if is_given { given } else { names };
        let named = Subject::new(words.clone(), encoder.texts(&words)?.view(), calibration);
        let (found, source) = match usual(&named, Subject::clarity) {
            _ if is_given => (Some(named), "as you asked"),
            clarity if !words.is_empty() && clarity >= LEAST_CLARITY => {
                (Some(named), "from the classes' names")
            }
            _ => (
                shared_subject(&sample, &select(&train.labels, &rows), calibration),
                "which every class shows",
            ),
        };
        let found = found
            .filter(|subject| is_given || usual(subject, Subject::area) < LARGEST_AREA)
            .map(|subject| subject.fitted(&sample));
        Ok(match found.as_ref().map(|subject| subject.words.clone()) {
            _ if is_whole => Self { found, ..whole("you asked for that") },
            Some(words) => Self {
                reason: format!(
                    "Each picture is cropped to its subject, {source}: {}.",
                    explain_base::files::some_of(&words)
                ),
                words,
                found,
            },
            None => whole("no subject stands out from its surroundings"),
        })
    }

    pub fn per_label() -> Self {
        Self {
            reason: "Each label is judged by the regions that look like it.".into(),
            ..Self::default()
        }
    }

    /// The subject, if pictures are cropped to it.
    pub fn cropped(&self) -> Option<&Subject> {
        self.found.as_ref().filter(|_| !self.words.is_empty())
    }
}

fn shared_subject(
    sample: &[Regions],
    labels: &[usize],
    calibration: &Calibration,
) -> Option<Subject> {
    let (count, directions) = (
        calibration.words.len(),
        centred(calibration.vocabulary.view(), calibration.text_mean.view()),
    );
    let scorer = Scorer::new(directions.view(), &[]);
    let best_cosines = |regions: &Regions| {
        let cosines = scorer
            .scores(centred(regions.embeddings().view(), calibration.region_mean.view()).view());
        (0..count)
            .map(|word| cosines[word..].iter().step_by(count).copied().fold(-1.0, f32::max))
            .collect_vec()
    };
    let classes = labels.iter().zip(parallel::map(sample, best_cosines)).into_group_map();
    let in_class = |pictures: &Vec<Vec<f32>>, word: usize| {
        quantile(pictures.iter().map(|all| all[word]).collect(), 1.0 - SHARED_BY)
    };
    let least = (0..count)
        .map(|word| classes.values().map(|pictures| in_class(pictures, word)).fold(1.0, f32::min))
        .collect_vec();
    let mut best = top(&least, SHARED_WORDS);
    best.retain(|&word| least[word] >= LEAST_COSINE);
    let texts = calibration.vocabulary.select(Axis(0), &best);
    (!best.is_empty())
        .then(|| Subject::new(select(&calibration.words, &best), texts.view(), calibration))
}

/// The longest side of a few of the pictures, if they are so small that a photograph is unlike them all.
pub fn small_side(pictures: &[Picture]) -> Option<u32> {
    let drawn = pictures.iter().step_by(pictures.len().div_ceil(5).max(1));
    let images = drawn.filter_map(|picture| picture.read().ok()?.decode().ok());
    let mut sides = images.map(|image| image.width().max(image.height())).peekable();
    sides.peek().filter(|&&first| first <= SMALL_SIDE)?;
    sides.max().filter(|&longest| longest <= SMALL_SIDE)
}

impl CachedEncoder {
    /// The signals that a model with this `subject` judges, from those of the `whole` pictures. A picture
    /// whose box is all of it is not embedded again.
    pub fn look_again(
        &self,
        subject: Option<&Subject>,
        pictures: &[Picture],
        whole: Signals,
    ) -> Result<Signals> {
        let Some(subject) = subject else { return Ok(whole) };
        let locate = |row| whole.regions()?.get(row).map(|regions| subject.locate(&regions));
        let boxes: Vec<Edges> = parallel::try_map(0..pictures.len(), locate)?;

        let rows = boxes.iter().positions(|&edges| edges != WHOLE).collect_vec();
        let crops = rows.iter().map(|&row| pictures[row].cropped(boxes[row])).collect_vec();
        let (cropped, mut embeddings) =
            (self.signals(&crops, whole.regions.is_some())?, whole.embeddings.to_owned());
        for (&row, embedding) in rows.iter().zip(cropped.embeddings.outer_iter()) {
            embeddings.row_mut(row).assign(&embedding);
        }
        let regions = cropped.regions.zip(whole.regions.clone()).map(|(cropped, whole)| {
            RegionSource::new(move |row| {
                rows.binary_search(&row).map_or_else(|_| whole.get(row), |index| cropped.get(index))
            })
        });
        Ok(Signals {
            crops: Some(Arc::new(Crops { boxes, whole })),
            ..Signals::new(subject.without_surroundings(embeddings), regions)
        })
    }
}
