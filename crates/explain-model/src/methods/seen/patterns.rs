//! Unnamed atoms: the kinds of picture that each class has, each known by its examples.

use std::collections::HashMap;

use concept_dict::{ClassWords, ConceptList};
use itertools::Itertools;
use ndarray::{ArrayView2, Axis};

use crate::methods::anchor::means;
use crate::{Anchor, FEWEST_AVERAGED, PatternName, TrainingSet};
use explain_numeric::{
    Splitter, best_of, centred, fingerprint, k_means, map_products, mean_row, parallel, rng,
    select, stratified, top,
};
use crate::{Result, Unusable};

/// Atoms are learned from at most this many pictures.
const PICTURES: usize = 20_000;
const FOLDS: usize = 5;
/// A class gets at most one pattern for this many of its groups, so that no pattern is one patient or one part.
const GROUPS_PER_PATTERN: usize = 8;
/// The training pictures that a pattern is known by, and the words that describe it.
const EXAMPLES: usize = 12;
const LIKENESSES: usize = 2;
const NEAREST: usize = 12;

/// The training pictures that atoms are learned from. The other fields are by index in `rows`.
pub(super) struct Draw {
    pub rows: Vec<usize>,
    pub folds: Vec<Option<usize>>,
    /// Each pattern's members.
    pub patterns: Vec<Vec<usize>>,
}

impl Draw {
    pub(super) fn of(training: &TrainingSet) -> Self {
        if let Some(unfixed) = training.unfixed {
            return Self::of(unfixed).fixed(unfixed, training);
        }
        let (seed, seen) = (training.settings.seed, &training.settings.seen);
        let rows = stratified(training.labels, PICTURES, &mut rng(seed, "anchors"));
        let (labels, groups) = (select(training.labels, &rows), select(training.groups, &rows));
        let mut folds = vec![None; rows.len()];
        let dealt =
            Splitter { labels: &labels, groups: &groups }.deal(FOLDS, &mut rng(seed, "atoms"));
        for (fold, held) in dealt.into_iter().enumerate() {
            held.into_iter().for_each(|index| folds[index] = Some(fold));
        }
        let (embeddings, centre) =
            (&training.signals.embeddings, mean_row(training.signals.embeddings.view()));
        let cluster = |(_, members): (usize, Vec<usize>)| {
            let images =
                centred(embeddings.select(Axis(0), &select(&rows, &members)).view(), centre.view());
            let most =
                members.iter().map(|&index| groups[index]).unique().count() / GROUPS_PER_PATTERN;
            let clusters = clusters(images.view(), most.min(seen.patterns_per_class), seed);
            clusters.iter().map(|cluster| select(&members, cluster)).collect_vec()
        };
        let classes = labels.iter().copied().zip(0..).into_group_map().into_iter().sorted();
        let patterns = parallel::map(classes.filter(|_| seen.patterns > 0), cluster).concat();
        Self { rows, folds, patterns }
    }

    /// Without the pictures that are left out. One that is relabelled is in no pattern. A pattern that
    /// is then too small to keep stands for its whole class.
    fn fixed(self, unfixed: &TrainingSet, training: &TrainingSet) -> Self {
        let now: HashMap<_, _> = training.names.iter().zip(0..).collect();
        let kept = self
            .rows
            .iter()
            .enumerate()
            .filter_map(|(index, &row)| Some((index, *now.get(&unfixed.names[row])?)));
        let (earlier, rows): (Vec<usize>, Vec<usize>) = kept.unique_by(|(_, row)| *row).unzip();
        let update = |members: &Vec<usize>| {
            let class = unfixed.labels[self.rows[members[0]]];
            let of_class = (0..rows.len()).filter(|&index| training.labels[rows[index]] == class);
            let left = of_class
                .clone()
                .filter(|&index| members.binary_search(&earlier[index]).is_ok())
                .collect_vec();
            if left.len() < FEWEST_AVERAGED { of_class.collect() } else { left }
        };
        let patterns = self.patterns.iter().map(update).collect();
        Self { folds: select(&self.folds, &earlier), rows, patterns }
    }
}

/// The most clusters, up to `most`, of which each has enough different pictures. Their members ascend.
fn clusters(images: ArrayView2<f32>, most: usize, seed: u64) -> Vec<Vec<usize>> {
    let attempt = |count: usize| {
        let centres = Some(k_means(images, count, &mut rng(seed, "patterns")))
            .filter(|all| !all.is_empty())?;
        let owners = map_products(images, centres.view(), |_, cosines| top(cosines, 1).pop());
        let clusters =
            owners.into_iter().zip(0..).into_group_map().into_values().sorted().collect_vec();
        // One with room to spare outlasts a fix that takes a picture from it.
        let is_large = |rows: &Vec<usize>| {
            rows.iter().unique_by(|&&row| fingerprint(images.row(row))).count() > FEWEST_AVERAGED
        };
        clusters.iter().all(is_large).then_some(clusters)
    };
    (2..=most).rev().find_map(attempt).unwrap_or_else(|| vec![(0..images.nrows()).collect()])
}

/// Each pattern's members that are nearest to its atom, nearest first.
pub(super) fn examples(
    patterns: &[Vec<usize>],
    atoms: ArrayView2<f32>,
    images: ArrayView2<f32>,
) -> Vec<Anchor> {
    let nearest = |(members, atom): (&Vec<usize>, ndarray::ArrayView1<f32>)| {
        let scored = members.iter().map(|&index| (images.row(index).dot(&atom), index));
        Anchor { degrees: 0.0, images: best_of(scored.collect(), EXAMPLES) }
    };
    patterns.iter().zip(atoms.outer_iter()).map(nearest).collect()
}

pub fn named_pattern(number: usize, name: &str) -> String {
    format!("{name} (a user's name for pattern {number})")
}

/// Each is described by those of its pictures' nearest general words that tell it from the others. A user's name goes to
/// the pattern that has over half of its examples.
pub(super) fn texts(
    atoms: ArrayView2<f32>,
    members: &[Vec<usize>],
    training: &TrainingSet,
) -> Result<Vec<String>> {
    let calibration = training.calibration.ok_or(Unusable::NeedsRegions)?;
    let (directions, classes) = (
        centred(calibration.vocabulary.view(), calibration.text_mean.view()),
        ClassWords::new(training.classes),
    );
    let mut cosines = atoms.dot(&directions.t());
    for (mut column, word) in cosines.columns_mut().into_iter().zip(&calibration.words) {
        let best =
            top(&column.to_vec(), 2).into_iter().map(|pattern| column[pattern]).collect_vec();
        let rival = |cosine: f32| {
            best.get(usize::from(cosine == best[0])).map_or(0.0, |other| other.max(0.0))
        };
        // A class's name would explain the class by itself.
        let is_name = classes.found_in(word).is_some();
        column.mapv_inplace(
            |cosine| if is_name { f32::NEG_INFINITY } else { cosine - rival(cosine) / 2.0 },
        );
    }
    let usual = centred(
        means(training.signals.embeddings.view(), members).view(),
        calibration.picture_mean.view(),
    );
    let nearest = map_products(usual.view(), directions.view(), |_, cosines| top(cosines, NEAREST));
    let describe = |(scores, number): (ndarray::ArrayView1<f32>, usize)| {
        let telling = nearest[number - 1]
            .iter()
            .map(|&word| (scores[word], word))
            .filter(|(score, _)| score.is_finite());
        let words = select(&calibration.words, &best_of(telling.collect(), LIKENESSES));
        format!("pattern {number} (resembles {})", words.join(" or "))
    };
    let mut texts = cosines.outer_iter().zip(1..).map(describe).collect_vec();
    for PatternName { name, examples } in &training.settings.seen.names {
        let shared = |rows: &Vec<usize>| {
            let count = rows.iter().filter(|&&row| examples.contains(&training.names[row])).count();
            (count, std::cmp::Reverse(rows.len()))
        };
        match members.iter().map(shared).zip(0..).max() {
            Some(((count, _), index)) if 2 * count > examples.len() => {
                texts[index] = named_pattern(index + 1, &ConceptList::new([name])?.concepts()[0]);
            }
            _ => training.progress.warn(&format!("no pattern has the examples of \"{name}\" any more, so that name is not used; name it again in the inspector")),
        }
    }
    Ok(texts)
}
