//! Unnamed atoms for what the training pictures share, each known by its examples.

use std::cmp::Reverse;

use concept_dict::ConceptList;
use ndarray::{Array2, ArrayView2};

use super::Anchor;
use crate::Result;
use crate::model::{PatternName, TrainingSet};
use crate::numeric::{best_of, k_means, map_products, rng, select, top};

/// The training pictures that a pattern is known by.
const EXAMPLES: usize = 12;

/// At most `count` unit atoms, and for each the centred `images` that are nearest to it, nearest first.
pub(super) fn learn(
    images: ArrayView2<f32>,
    count: usize,
    seed: u64,
) -> (Array2<f32>, Vec<Anchor>) {
    let patterns = k_means(images, count, &mut rng(seed, "patterns"));
    let mut members = vec![Vec::new(); patterns.nrows()];
    if !patterns.is_empty() {
        let nearest = |row, cosines: &mut [f32]| {
            top(cosines, 1).first().map(|&best| (best, cosines[best], row))
        };
        for (pattern, cosine, row) in
            map_products(images, patterns.view(), nearest).into_iter().flatten()
        {
            members[pattern].push((cosine, row));
        }
    }
    let examples = |members| Anchor { degrees: 0.0, images: best_of(members, EXAMPLES) };
    (patterns, members.into_iter().map(examples).collect())
}

pub(crate) fn named_pattern(number: usize, name: &str) -> String {
    format!("{name} (a user's name for pattern {number})")
}

/// A user's name goes to the pattern that has most of its examples, if that is over half of them.
pub(super) fn texts(
    patterns: &[Anchor],
    names: &[PatternName],
    training: &TrainingSet,
) -> Result<Vec<String>> {
    let by_classes = |(pattern, number): (&Anchor, usize)| {
        let classes = common_classes(&select(training.labels, &pattern.images));
        let classes = select(training.classes, &classes).join(" and ");
        format!("pattern {number} (as in {classes} pictures)")
    };
    let mut texts = Vec::from_iter(patterns.iter().zip(1..).map(by_classes));
    for PatternName { name, examples } in names {
        let shared = |pattern: &Anchor| {
            pattern.images.iter().filter(|&&row| examples.contains(&training.names[row])).count()
        };
        match patterns.iter().map(shared).zip(0..).max() {
            Some((count, index)) if 2 * count > examples.len() => {
                texts[index] = named_pattern(index + 1, &ConceptList::new([name])?.concepts()[0]);
            }
            _ => training.context.warn(&format!("no pattern has the examples of \"{name}\" any more, so that name is not used; name it again in the inspector")),
        }
    }
    Ok(texts)
}

/// The one or two classes that have a quarter of these labels, or else the commonest.
fn common_classes(labels: &[usize]) -> Vec<usize> {
    let count = |class: usize| labels.iter().filter(|&&label| label == class).count();
    let mut classes = labels.to_vec();
    classes.sort_by_key(|&class| (Reverse(count(class)), class));
    classes.dedup();
    let common = classes.iter().filter(|&&class| 4 * count(class) >= labels.len()).count();
    classes.truncate(common.clamp(1, 2));
    classes
}
