//! Finds patterns: clusters of similar pictures within a class. A pattern's atom is their mean.

use std::collections::HashMap;

use explain_numeric::{
    Splitter, centred, fingerprint, k_means, map_products, parallel, rng, select, stratified, top,
};
use itertools::Itertools;
use ndarray::{ArrayView2, Axis};

use super::params::PARAMS;
use crate::anonymity::FEWEST_AVERAGED;
use crate::training_set::TrainingSet;

/// The training pictures that atoms are learnt from.
pub(super) struct Sample {
    /// Their rows in the training set, in ascending order. The other fields refer to a picture by
    /// its index in this list.
    pub rows: Vec<usize>,
    /// Each picture's fold. A picture that could not be held out has none.
    pub folds: Vec<Option<usize>>,
    /// The patterns, in the order of their classes.
    pub patterns: Vec<Pattern>,
}

/// A cluster of one class's pictures.
pub(super) struct Pattern {
    pub class: usize,
    /// The head that the class belongs to. The cluster was found in that head's view.
    pub head: usize,
    /// Indices in the sample, in ascending order.
    pub members: Vec<usize>,
}

impl Sample {
    /// Draws the sample, and clusters each class within it.
    pub fn of(training: &TrainingSet) -> Self {
        if let Some(unfixed) = training.unfixed {
            return Self::of(unfixed).after_fixes(unfixed, training);
        }

        let seed = training.settings.seed;
        let rows = stratified(training.strata, PARAMS.max_pictures, &mut rng(seed, "anchors"));
        let strata = select(training.strata, &rows);
        let groups = select(training.groups, &rows);

        let splitter = Splitter { labels: &strata, groups: &groups };
        let mut folds = vec![None; rows.len()];
        for (fold, held) in splitter.deal(PARAMS.folds, &mut rng(seed, "atoms")).iter().enumerate()
        {
            for &index in held {
                folds[index] = Some(fold);
            }
        }

        let has_patterns = training.settings.seen.patterns > 0;
        let patterns = if has_patterns { find_patterns(training, &rows) } else { Vec::new() };
        Self { rows, folds, patterns }
    }

    /// Carries a sample of the `unfixed` pictures over to the `fixed` ones.
    ///
    /// A picture that is left out leaves the sample, and one that is relabelled leaves its pattern.
    /// A pattern that is then too small to average stands for its whole class.
    fn after_fixes(self, unfixed: &TrainingSet, fixed: &TrainingSet) -> Self {
        let row_now: HashMap<_, _> = fixed.names.iter().zip(0..).collect();
        let survivors = self
            .rows
            .iter()
            .enumerate()
            .filter_map(|(index, &row)| Some((index, *row_now.get(&unfixed.names[row])?)));
        let (earlier_indices, rows): (Vec<usize>, Vec<usize>) =
            survivors.unique_by(|&(_, row)| row).unzip();

        let mut patterns = Vec::new();
        for pattern in self.patterns {
            let of_class = rows.iter().positions(|&row| fixed.truth.has(row, pattern.class));
            let of_class = of_class.collect_vec();

            let mut members = of_class.clone();
            members.retain(|&index| pattern.members.binary_search(&earlier_indices[index]).is_ok());
            if members.len() < FEWEST_AVERAGED {
                members = of_class;
            }
            if !members.is_empty() {
                patterns.push(Pattern { members, ..pattern });
            }
        }
        Self { folds: select(&self.folds, &earlier_indices), rows, patterns }
    }
}

/// Clusters the pictures of each class among these rows, as the class's head sees them.
fn find_patterns(training: &TrainingSet, rows: &[usize]) -> Vec<Pattern> {
    let task = training.truth.task();
    let centre = training.views.mean();

    let patterns_of = |class: usize| {
        let indices = rows.iter().positions(|&row| training.truth.has(row, class)).collect_vec();
        if indices.is_empty() {
            return Vec::new();
        }
        let class_rows = select(rows, &indices);

        let head = task.head_of(class);
        let embeddings = training.views.of_head(head).select(Axis(0), &class_rows);
        let images = centred(embeddings.view(), centre.view());

        let group_count = class_rows.iter().map(|&row| training.groups[row]).unique().count();
        let affordable = group_count / PARAMS.groups_per_pattern;
        let max_clusters = affordable.min(training.settings.seen.patterns_per_class);

        let clusters = clusters(images.view(), max_clusters, training.settings.seed);
        let pattern =
            |cluster: &Vec<usize>| Pattern { class, head, members: select(&indices, cluster) };
        clusters.iter().map(pattern).collect()
    };
    parallel::map(0..task.classes().len(), patterns_of).into_iter().flatten().collect()
}

/// Splits the pictures into as many clusters as it can, up to `max_clusters`, such that each is
/// large enough to average. The members of each cluster ascend.
fn clusters(images: ArrayView2<f32>, max_clusters: usize, seed: u64) -> Vec<Vec<usize>> {
    // A cluster needs one picture to spare, so that it outlasts a fix that takes one from it.
    let is_large = |members: &Vec<usize>| {
        let distinct = members.iter().unique_by(|&&row| fingerprint(images.row(row)));
        distinct.count() > FEWEST_AVERAGED
    };

    for count in (2..=max_clusters).rev() {
        let centres = k_means(images, count, &mut rng(seed, "patterns"));
        if centres.is_empty() {
            continue;
        }

        let nearest = map_products(images, centres.view(), |_, cosines| top(cosines, 1).pop());
        let by_centre = nearest.into_iter().zip(0..).into_group_map();
        let clusters = by_centre.into_values().sorted().collect_vec();
        if clusters.iter().all(is_large) {
            return clusters;
        }
    }
    vec![(0..images.nrows()).collect()]
}
