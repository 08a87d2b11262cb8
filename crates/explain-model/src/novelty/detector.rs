//! Ranks a picture's novelty score among the scores of held-out training pictures.

use explain_numeric::{Splitter, mean_row, parallel, rng, select, shuffled_classes};
use ndarray::{Array1, ArrayView2, Axis};

use super::class_statistics::ClassStatistics;
use super::nearest_picture::NearestPicture;
use crate::format::{ANY, Fault, ModelFile};
use crate::grounding::outside_cone;

/// The tuned numbers of novelty detection.
struct NoveltyParams {
    /// The detector learns from a sample of about this many training pictures.
    sample_size: usize,
    /// The sample has at least this many pictures of each class that has as many.
    min_per_class: usize,
    /// The number of folds in which a large sample's held-out scores are computed.
    min_folds: usize,
    /// A fit to fewer pictures finds more of the others novel. So a small sample gets more folds,
    /// up to this many.
    max_folds: usize,
    /// About one ordinary picture in this many is flagged as unfamiliar.
    false_alarm_one_in: usize,
}

const PARAMS: NoveltyParams = NoveltyParams {
    sample_size: 4000,
    min_per_class: 20,
    min_folds: 5,
    max_folds: 12,
    false_alarm_one_in: 100,
};

/// The way in which a picture's novelty is scored.
#[derive(Debug, Clone)]
enum Score {
    Statistics(ClassStatistics),
    /// Only models that were stored in format 1 or 2 have this.
    Nearest(NearestPicture),
}

/// Flags the pictures that are more novel than nearly all held-out training pictures.
#[derive(Debug, Clone)]
pub struct NoveltyDetector {
    score: Score,
    /// The scores of held-out training pictures, from the lowest up. A model of format 1 has one
    /// value here, which is its threshold.
    held_out: Array1<f32>,
}

impl NoveltyDetector {
    /// Learns from training embeddings, whose classes and groups are in `splitter`. Returns `None`
    /// if there are too few pictures to hold some out.
    pub fn fit(embeddings: ArrayView2<f32>, splitter: Splitter, seed: u64) -> Option<Self> {
        let rows = sample_rows(splitter.labels, seed);
        let embeddings = embeddings.select(Axis(0), &rows);
        let labels = select(splitter.labels, &rows);
        let groups = select(splitter.groups, &rows);

        let splitter = Splitter { labels: &labels, groups: &groups };
        let held_out = held_out_scores(embeddings.view(), splitter, seed);
        if held_out.len() <= 1 {
            return None;
        }

        let statistics = ClassStatistics::fit(embeddings.view(), &labels);
        Some(Self { score: Score::Statistics(statistics), held_out })
    }

    /// Adds pictures that were left out of the `training_count` that it learnt from to its scale.
    ///
    /// Users leave out the odd pictures. A scale without those would flag more ordinary new
    /// pictures than it promises to.
    pub fn count_as_ordinary(&mut self, embeddings: ArrayView2<f32>, training_count: usize) {
        let Score::Statistics(statistics) = &self.score else { return };
        if embeddings.nrows() == 0 {
            return;
        }

        // The scale holds only a sample of a large set, so it gets the same share of these.
        let step = (training_count / self.held_out.len()).max(1);
        let mut scores = statistics.scores(embeddings.slice(ndarray::s![..;step, ..]));
        scores.extend(&self.held_out);
        scores.sort_by(f32::total_cmp);
        self.held_out = Array1::from(scores);
    }

    /// Replaces its scale with the scores of pictures that it did not learn from, if there are
    /// enough of those to make one.
    pub fn take_scale_from(&mut self, embeddings: ArrayView2<f32>) {
        let Score::Statistics(statistics) = &self.score else { return };
        if embeddings.nrows() > 1 {
            let mut scores = statistics.scores(embeddings);
            scores.sort_by(f32::total_cmp);
            self.held_out = Array1::from(scores);
        }
    }

    /// Returns whether the detector can say how novel a picture is, and not only flag it.
    pub fn has_scale(&self) -> bool {
        self.held_out.len() > 1
    }

    /// Returns the number of held-out pictures on its scale, if it has one.
    pub fn scale_size(&self) -> Option<usize> {
        self.has_scale().then_some(self.held_out.len())
    }

    /// Counts the unit rows that cannot be pictures embedded by the model's encoder.
    pub fn foreign_rows(&self, embeddings: ArrayView2<f32>) -> usize {
        match &self.score {
            Score::Statistics(statistics) => outside_cone(statistics.centre.view(), embeddings),
            Score::Nearest(old) => outside_cone(mean_row(old.references.view()).view(), embeddings),
        }
    }

    /// Returns two things for each row: whether it is unfamiliar, and the share of held-out
    /// training pictures that are less novel, if the detector [has a scale](Self::has_scale).
    pub fn detect(&self, embeddings: ArrayView2<f32>) -> Vec<(bool, Option<f32>)> {
        let scores = match &self.score {
            Score::Statistics(statistics) => statistics.scores(embeddings),
            Score::Nearest(old) => old.scores(embeddings),
        };
        scores.into_iter().map(|score| self.rank(score)).collect()
    }

    fn rank(&self, score: f32) -> (bool, Option<f32>) {
        let count = self.held_out.len();
        let less_novel = self.held_out.iter().take_while(|&&known| known < score).count();

        let is_unfamiliar = PARAMS.false_alarm_one_in * (count - less_novel) < count;
        let share = self.has_scale().then(|| less_novel as f32 / count as f32);
        (is_unfamiliar, share)
    }

    /// Reads the detector from a model's file, if the model has one.
    pub(crate) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        if !file.tensors.contains_key("novelty.scores") {
            return Ok(None);
        }

        let score = if file.tensors.contains_key("familiar_images") {
            Score::Nearest(NearestPicture::load(file)?)
        } else {
            Score::Statistics(ClassStatistics::load(file)?)
        };
        Ok(Some(Self { score, held_out: file.tensor("novelty.scores", ANY)? }))
    }

    /// Writes the detector to a model's file. No picture's embedding is ever written, so those that
    /// an old model holds are first turned into statistics.
    pub(crate) fn store(&self, file: &mut ModelFile) {
        match &self.score {
            Score::Statistics(statistics) => {
                statistics.store(file);
                file.put("novelty.scores", self.held_out.view());
            }
            Score::Nearest(old) => {
                let labels = old.likely_labels();
                let groups: Vec<usize> = (0..labels.len()).collect();
                let splitter = Splitter { labels: &labels, groups: &groups };

                if let Some(refitted) = Self::fit(old.references.view(), splitter, 0) {
                    refitted.store(file);
                }
            }
        }
    }
}

/// Draws the rows to learn from, from each class in proportion to its size.
fn sample_rows(labels: &[usize], seed: u64) -> Vec<usize> {
    let mut sample = Vec::new();

    for rows in shuffled_classes(labels, &mut rng(seed, "novelty")) {
        let proportional = rows.len() * PARAMS.sample_size / labels.len();
        sample.extend(rows.into_iter().take(proportional.max(PARAMS.min_per_class)));
    }
    sample
}

/// Scores each picture with statistics that were fitted without its fold, and sorts the scores.
fn held_out_scores(embeddings: ArrayView2<f32>, splitter: Splitter, seed: u64) -> Array1<f32> {
    let pictures = splitter.labels.len().max(1);
    let count = (PARAMS.sample_size / pictures).clamp(PARAMS.min_folds, PARAMS.max_folds);
    let folds = splitter.folds(count, usize::MAX, &mut rng(seed, "validation"));

    let scores_by_fold = parallel::map(folds, |fold| {
        let rest = embeddings.select(Axis(0), &fold.rest);
        let statistics = ClassStatistics::fit(rest.view(), &select(splitter.labels, &fold.rest));
        statistics.scores(embeddings.select(Axis(0), &fold.held).view())
    });

    let mut scores = scores_by_fold.concat();
    scores.sort_by(f32::total_cmp);
    Array1::from(scores)
}
