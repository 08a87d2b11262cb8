//! Whether a picture's label can be told with its subject painted over, and whether the model leans on that.

use concept_dict::ClassWords;
use itertools::Itertools;
use ndarray::{Array2, Axis};
use serde::Serialize;

use crate::Result;
use crate::dataset::{CachedEncoder, Examples};
use crate::marks::MarkAudit;
use explain_model::{Calibration, Subject, argmax};
use explain_numeric::{
    Ridge, centred, mean_row, parallel, rng, select, share, stratified, top, wilson,
};

/// The pictures of each split that are painted over: this many, or this many of each class.
const PICTURES: usize = 200;
const PER_CLASS: usize = 10;
const MOST_PICTURES: usize = 1000;
/// An accuracy is well above chance if all its interval is this far above.
const MARGIN: f64 = 0.1;
const WORDS: usize = 2;

/// What the pictures tell with their subject painted over. It is measured on a sample.
#[derive(Debug, Clone, Serialize)]
pub struct Surroundings {
    /// How often that alone gives a training picture's label, cross-validated.
    pub accuracy: f64,
    /// How often the commonest class does.
    pub chance: f64,
    /// The training pictures of the sample.
    pub images: usize,
    /// Whether the accuracy is well above chance. The other fields are filled only then.
    pub tell_the_class: bool,
    /// The classes that have surroundings of their own, clearest first.
    pub classes: Vec<ClassSurroundings>,
    /// The training pictures whose surroundings are another class's.
    pub against: Vec<String>,
    /// The sampled test pictures of which that is so.
    pub test_images_against: usize,
    /// The model's accuracy on those.
    pub accuracy_against: Option<f64>,
    /// Its accuracy on the other sampled test pictures.
    pub accuracy_with: Option<f64>,
    /// Whether the first is lower by more than chance.
    pub leans: Option<bool>,
}

/// What goes with a class.
#[derive(Debug, Clone, Serialize)]
pub struct ClassSurroundings {
    /// The class.
    pub class: String,
    /// General words that its surroundings resemble more than the other classes' do.
    pub words: Vec<String>,
    /// The share of its pictures that have such surroundings.
    pub share: f64,
}

/// The rows of a sample in which the subject is found, and their embeddings with it painted over.
fn painted(
    split: &Examples,
    subject: &Subject,
    encoder: &CachedEncoder,
) -> Result<(Vec<usize>, Array2<f32>)> {
    let count = (PER_CLASS * split.labels.iter().unique().count()).clamp(PICTURES, MOST_PICTURES);
    let (rows, regions) = (
        stratified(&split.labels, count, &mut rng(0, "surroundings")),
        split.signals.whole().regions()?,
    );
    let cover = |row: usize| {
        regions
            .get(row)
            .map(|regions| Some((row, split.pictures[row].covered(subject.extent(&regions)?))))
    };
    let (rows, pictures): (Vec<_>, Vec<_>) =
        parallel::try_map(rows, cover)?.into_iter().flatten().unzip();
    Ok((rows, encoder.signals(&pictures, false)?.embeddings.into_owned()))
}

impl Surroundings {
    /// There are none without a subject.
    pub(super) fn of(
        MarkAudit { inputs, unprojected, predictions, .. }: &MarkAudit,
    ) -> Result<Option<Self>> {
        let (Some(subject), Some(encoder), Some(calibration)) =
            (&inputs.subject.found, &inputs.encoder, &inputs.method.calibration)
        else {
            return Ok(None);
        };
        let (train, test, names) =
            (&unprojected.train, &unprojected.test, &unprojected.classes.names);
        let (rows, embeddings) = painted(train, subject, encoder)?;
        let (labels, groups) = (select(&train.labels, &rows), select(&train.groups, &rows));
        let Some(commonest) = labels.iter().counts().into_values().max() else { return Ok(None) };
        let ridge = Ridge::fit(embeddings.view(), &labels, names.len());
        let fits = ridge.held_out((embeddings.view(), &labels, &groups), |at, scores| {
            top(&scores, 1) == [labels[at]]
        });
        let (accuracy, chance) =
            (share(fits.iter().copied()), commonest as f64 / rows.len() as f64);
        let tell_the_class =
            wilson(accuracy, rows.len())[0] > chance + MARGIN.min((1.0 - chance) / 5.0);
        let (mut classes, mut against, mut outcomes) =
            (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        if tell_the_class {
            for (label, members) in labels.iter().zip(0..).into_group_map().into_iter().sorted() {
                let found = share(members.iter().map(|&at| fits[at]));
                let offset = mean_row(embeddings.select(Axis(0), &members).view())
                    - mean_row(embeddings.view());
                let words = likenesses(&offset, calibration, names);
                classes.extend((found > 0.5).then(|| ClassSurroundings {
                    class: names[*label].clone(),
                    words,
                    share: found,
                }));
            }
            classes.sort_by(|a, b| b.share.total_cmp(&a.share));
            against.extend(
                fits.iter().positions(|fits| !fits).map(|at| train.names[rows[at]].clone()),
            );
            let (rows, embeddings) = painted(test, subject, encoder)?;
            for (row, scores) in rows.into_iter().zip(ridge.scores(embeddings.view()).outer_iter())
            {
                outcomes[usize::from(argmax(scores) == test.labels[row])]
                    .push(predictions[row] == test.labels[row]);
            }
        }
        let [accuracy_against, accuracy_with] = outcomes
            .each_ref()
            .map(|right| (!right.is_empty()).then(|| share(right.iter().copied())));
        let test_images_against = outcomes[0].len();
        let leans = accuracy_against.zip(accuracy_with).map(|(against, with)| {
            // Newcombe's interval for a difference.
            with - against
                > (wilson(against, test_images_against)[1] - against)
                    .hypot(with - wilson(with, outcomes[1].len())[0])
        });
        Ok(Some(Self {
            accuracy,
            chance,
            images: rows.len(),
            tell_the_class,
            classes,
            against,
            test_images_against,
            accuracy_against,
            accuracy_with,
            leans,
        }))
    }
}

fn likenesses(
    offset: &ndarray::Array1<f32>,
    calibration: &Calibration,
    classes: &[String],
) -> Vec<String> {
    let cosines = centred(calibration.vocabulary.view(), calibration.text_mean.view()).dot(offset);
    let (best, classes) =
        (select(&calibration.words, &top(&cosines.to_vec(), 10 * WORDS)), ClassWords::new(classes));
    best.into_iter().filter(|word| classes.found_in(word).is_none()).take(WORDS).collect()
}
