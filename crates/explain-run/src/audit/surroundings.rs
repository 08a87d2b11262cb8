//! Tests whether a picture's class can be told with its subject painted over, and whether the model
//! leans on those surroundings.

use concept_dict::ClassWords;
use explain_base::Result;
use explain_model::{Calibration, Embedder, Examples, Subject, Task, argmax};
use explain_numeric::{
    Ridge, centred, mean_row, parallel, rng, select, share, stratified, top, wilson,
};
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis};
use serde::Serialize;

use crate::marks::MarkAudit;
use crate::origins::Reliance;

struct SurroundingsParams {
    /// This many pictures of each class are painted over, in each split.
    pictures_per_class: usize,
    /// That number of pictures is raised to this, if there are as many.
    min_pictures: usize,
    /// It is also cut to this, since each picture takes another pass of the encoder.
    max_pictures: usize,
    /// An accuracy is well above chance if its whole confidence interval is this far above.
    margin: f64,
    /// Where chance is high already, the margin is at most one in this many of what is left.
    margin_divisor: f64,
    /// A class's surroundings are described by this many words.
    words: usize,
    /// Those are picked from this many of the nearest, since some may be names of classes.
    word_candidates: usize,
}

const PARAMS: SurroundingsParams = SurroundingsParams {
    pictures_per_class: 10,
    min_pictures: 200,
    max_pictures: 1000,
    margin: 0.1,
    margin_divisor: 5.0,
    words: 2,
    word_candidates: 20,
};

/// What the pictures tell with their subject painted over. It is measured on a sample. With several
/// labels, each combination of labels counts as a class.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Surroundings {
    /// How often the surroundings alone give a training picture's class, in a cross-validation.
    pub accuracy: f64,
    /// How often guessing the commonest class does.
    pub chance: f64,
    /// The number of training pictures in the sample.
    pub images: usize,
    /// Whether the accuracy is well above chance. The fields below are filled only if it is.
    pub tell_the_class: bool,
    /// The classes that have surroundings of their own, clearest first.
    pub classes: Vec<ClassSurroundings>,
    /// The sampled training pictures whose surroundings are typical of another class.
    pub against: Vec<String>,
    /// How the model does on the sampled test pictures whose surroundings are typical of another
    /// class, and on the others.
    #[serde(flatten)]
    pub reliance: Reliance,
}

/// The surroundings that go with one class.
#[derive(Debug, Clone, Serialize)]
pub struct ClassSurroundings {
    /// The class.
    pub class: String,
    /// General words that its surroundings resemble more than those of the other classes do.
    pub words: Vec<String>,
    /// The share of its pictures that have such surroundings.
    pub share: f64,
}

/// A sample of pictures with their subject painted over.
struct Painted {
    /// The rows of the pictures in their split.
    rows: Vec<usize>,
    embeddings: Array2<f32>,
}

/// A classifier that sees only the surroundings of the sampled training pictures.
struct Guesser {
    sample: Painted,
    /// The answers that it chooses from. Each has a class for every head.
    answers: Vec<Vec<usize>>,
    /// The index of each sampled picture's true answer.
    labels: Vec<usize>,
    ridge: Ridge,
    /// Whether it gets each sampled picture right when that picture's group is held out.
    hits: Vec<bool>,
}

impl Surroundings {
    /// Measures the surroundings. Without a known subject there are none.
    pub(super) fn of(run: &MarkAudit) -> Result<Option<Self>> {
        let recipe = &run.inputs.recipe;
        let Some(subject) = &run.prepared.subject.found else { return Ok(None) };
        let (Some(encoder), Some(calibration)) = (&recipe.encoder, &recipe.calibration) else {
            return Ok(None);
        };

        let train = &run.prepared.unprojected;
        let sample = Painted::of(train, subject, encoder.as_ref())?;
        if sample.rows.is_empty() {
            return Ok(None);
        }

        let guesser = Guesser::fit(sample, train);
        let mut found = Self::accuracy_of(&guesser);
        if !found.tell_the_class {
            return Ok(Some(found));
        }

        found.classes = guesser.typical_surroundings(train.truth.task(), calibration);
        let misses = guesser.hits.iter().positions(|is_hit| !is_hit);
        found.against =
            misses.map(|index| train.names[guesser.sample.rows[index]].clone()).collect();

        let test_sample = Painted::of(&run.inputs.dataset.test, subject, encoder.as_ref())?;
        found.reliance = guesser.reliance(&test_sample, run);
        Ok(Some(found))
    }

    fn accuracy_of(guesser: &Guesser) -> Self {
        let images = guesser.hits.len();
        let accuracy = share(guesser.hits.iter().copied());
        let commonest = guesser.labels.iter().counts().into_values().max().unwrap_or(0);
        let chance = commonest as f64 / images as f64;

        let margin = PARAMS.margin.min((1.0 - chance) / PARAMS.margin_divisor);
        let [lower_bound, _] = wilson(accuracy, images);
        let tell_the_class = lower_bound > chance + margin;
        Self { accuracy, chance, images, tell_the_class, ..Self::default() }
    }
}

impl Painted {
    /// Samples a split, and keeps the pictures in which the subject is found.
    fn of(split: &Examples, subject: &Subject, encoder: &dyn Embedder) -> Result<Self> {
        let strata = split.truth.strata();
        let wanted = PARAMS.pictures_per_class * strata.iter().unique().count();
        let count = wanted.clamp(PARAMS.min_pictures, PARAMS.max_pictures);
        let sampled = stratified(&strata, count, &mut rng(0, "surroundings"));

        let source = split.signals.whole().regions()?;
        let covered = parallel::try_map(sampled, |row| -> Result<_> {
            let extent = subject.extent(&source.get(row)?);
            Ok(extent.map(|edges| (row, split.pictures[row].covered(edges))))
        })?;

        let (rows, pictures): (Vec<_>, Vec<_>) = covered.into_iter().flatten().unzip();
        let embeddings = encoder.embed_pictures(&pictures, false)?.embeddings.into_owned();
        Ok(Self { rows, embeddings })
    }
}

impl Guesser {
    fn fit(sample: Painted, train: &Examples) -> Self {
        let answer_of = |&row: &usize| train.truth.classes(row);
        let answers = sample.rows.iter().map(answer_of).sorted().dedup().collect_vec();
        let index_of = |row| answers.partition_point(|answer| *answer < answer_of(row));
        let labels = sample.rows.iter().map(index_of).collect_vec();
        let groups = select(&train.groups, &sample.rows);

        let embeddings = sample.embeddings.view();
        let ridge = Ridge::fit(embeddings, &labels, answers.len());
        let hits = ridge.held_out((embeddings, &labels, &groups), |index, scores| {
            top(&scores, 1) == [labels[index]]
        });
        Self { sample, answers, labels, ridge, hits }
    }

    /// Compares the model's accuracy on test pictures whose surroundings fit their class with its
    /// accuracy on the others.
    fn reliance(&self, test: &Painted, run: &MarkAudit) -> Reliance {
        let scores = self.ridge.scores(test.embeddings.view());
        let outcome = |(&row, scores): (&usize, _)| {
            let trial = &run.trials[row];
            (!trial.accepts(&self.answers[argmax(scores)]), trial.is_right())
        };
        Reliance::of(test.rows.iter().zip(scores.outer_iter()).map(outcome))
    }

    /// Describes the surroundings of each class that is guessed rightly more often than not.
    fn typical_surroundings(
        &self,
        task: &Task,
        calibration: &Calibration,
    ) -> Vec<ClassSurroundings> {
        let embeddings = &self.sample.embeddings;
        let mut typical = Vec::new();

        for (label, answer) in self.answers.iter().enumerate() {
            let members = self.labels.iter().positions(|&other| other == label).collect_vec();
            let share = share(members.iter().map(|&index| self.hits[index]));
            if share <= 0.5 {
                continue;
            }

            let class_mean = mean_row(embeddings.select(Axis(0), &members).view());
            let words =
                nearest_words(&(class_mean - mean_row(embeddings.view())), calibration, task);
            let class = task.describe(answer.iter().copied());
            typical.push(ClassSurroundings { class, words, share });
        }
        typical.sort_by(|a, b| b.share.total_cmp(&a.share));
        typical
    }
}

/// The general words that lie nearest to a direction, other than the classes' names.
fn nearest_words(direction: &Array1<f32>, calibration: &Calibration, task: &Task) -> Vec<String> {
    let words = centred(calibration.vocabulary.view(), calibration.text_mean.view());
    let nearest = top(&words.dot(direction).to_vec(), PARAMS.word_candidates);

    let class_names = task.names();
    let class_words = ClassWords::new(&class_names);
    let texts = select(&calibration.words, &nearest).into_iter();
    texts.filter(|text| class_words.found_in(text).is_none()).take(PARAMS.words).collect()
}
