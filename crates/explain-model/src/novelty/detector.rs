//! Sets a picture's novelty score against those of held-out training pictures.

use itertools::Itertools;
use ndarray::{Array1, ArrayView2, Axis};

use super::class_statistics::ClassStatistics;
use super::nearest_picture::NearestPicture;
use crate::format::{ANY, Fault, ModelFile};
use crate::grounding::outside_cone;

use explain_numeric::{Fold, Splitter, mean_row, parallel, rng, select, shuffled_classes};

/// It learns from about this many pictures, and from at least this many of each class that has them.
const PICTURES: usize = 4000;
const PER_CLASS: usize = 20;
/// About one ordinary picture in this many is flagged.
const FALSE_ALARM_ONE_IN: usize = 100;

#[derive(Debug, Clone)]
enum Score {
    Statistics(ClassStatistics),
    Nearest(NearestPicture),
}

#[derive(Debug, Clone)]
pub struct NoveltyDetector {
    score: Score,
    /// Of held-out training pictures, from the lowest up. Format 1 has only the threshold.
    held_out: Array1<f32>,
}

impl NoveltyDetector {
    /// Nothing, if there are too few pictures to hold some out.
    pub fn fit(
        embeddings: ArrayView2<f32>,
        Splitter { labels, groups }: Splitter,
        seed: u64,
    ) -> Option<Self> {
        let drawn = |rows: Vec<usize>| {
            let count = PER_CLASS.max(rows.len() * PICTURES / labels.len());
            rows.into_iter().take(count)
        };
        let rows = shuffled_classes(labels, &mut rng(seed, "novelty"))
            .into_iter()
            .flat_map(drawn)
            .collect_vec();
        let (embeddings, labels) = (embeddings.select(Axis(0), &rows), select(labels, &rows));
        let hold_out = |Fold { rest, held }| {
            let fitted = ClassStatistics::fit(
                embeddings.select(Axis(0), &rest).view(),
                &select(&labels, &rest),
            );
            fitted.scores(embeddings.select(Axis(0), &held).view())
        };
        // A fit on fewer pictures finds more of them novel, so a small set gets more folds.
        let count = (PICTURES / labels.len()).clamp(5, 12);
        let folds = Splitter { labels: &labels, groups: &select(groups, &rows) }.folds(
            count,
            usize::MAX,
            &mut rng(seed, "validation"),
        );
        let scores = parallel::map(folds, hold_out).concat();
        let held_out = Array1::from_iter(scores.into_iter().sorted_by(f32::total_cmp));
        let score = Score::Statistics(ClassStatistics::fit(embeddings.view(), &labels));
        (held_out.len() > 1).then_some(Self { score, held_out })
    }

    pub(crate) fn load(file: &ModelFile) -> Result<Option<Self>, Fault> {
        if !file.tensors.contains_key("novelty.scores") {
            return Ok(None);
        }
        let score = match file.tensors.contains_key("familiar_images") {
            true => Score::Nearest(NearestPicture::load(file)?),
            false => Score::Statistics(ClassStatistics::load(file)?),
        };
        Ok(Some(Self { score, held_out: file.tensor("novelty.scores", ANY)? }))
    }

    /// No embedding is ever written, so an older model's are made into statistics.
    pub(crate) fn store(&self, file: &mut ModelFile) {
        match &self.score {
            Score::Statistics(statistics) => {
                statistics.store(file);
                file.put("novelty.scores", self.held_out.view());
            }
            Score::Nearest(old) => {
                let (labels, groups) =
                    (&old.likely_labels(), &Vec::from_iter(0..old.references.nrows()));
                let new = Self::fit(old.references.view(), Splitter { labels, groups }, 0);
                new.iter().for_each(|detector| detector.store(file));
            }
        }
    }

    pub fn has_scale(&self) -> bool {
        self.held_out.len() > 1
    }

    /// How many of these unit rows lie outside the cone that an encoder's pictures all lie in.
    pub fn foreign_rows(&self, embeddings: ArrayView2<f32>) -> usize {
        match &self.score {
            Score::Statistics(statistics) => outside_cone(statistics.centre.view(), embeddings),
            Score::Nearest(old) => outside_cone(mean_row(old.references.view()).view(), embeddings),
        }
    }

    /// For each row, whether it is unfamiliar, and the share of held-out training pictures that are less novel.
    pub fn detect(&self, embeddings: ArrayView2<f32>) -> Vec<(bool, Option<f32>)> {
        let scores = match &self.score {
            Score::Statistics(statistics) => statistics.scores(embeddings),
            Score::Nearest(old) => old.scores(embeddings),
        };
        let rank = |score: f32| {
            let (below, count) = (
                self.held_out.iter().take_while(|&&known| known < score).count(),
                self.held_out.len(),
            );
            let is_rare = FALSE_ALARM_ONE_IN * (count - below) < count;
            (is_rare, self.has_scale().then(|| below as f32 / count as f32))
        };
        scores.into_iter().map(rank).collect()
    }
}
