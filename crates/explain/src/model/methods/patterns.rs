//! Unnamed atoms for what the training pictures share, each known by its examples.

use std::cmp::Reverse;

use super::Anchor;
use super::anchor::means;
use crate::Result;
use crate::model::{FEWEST_AVERAGED, PatternName, TrainingSet};
use crate::numeric::{best_of, fingerprint, k_means, map_products, rng, select, top, unit};
use concept_dict::ConceptList;
use itertools::Itertools;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

/// The training pictures that a pattern is known by.
const EXAMPLES: usize = 12;

/// At most `count` unit atoms, and for each the centred `images` that it is the mean of, nearest first.
pub(super) fn learn(
    images: ArrayView2<f32>,
    labels: &[usize],
    count: usize,
    seed: u64,
) -> (Array2<f32>, Vec<Anchor>) {
    let centres = k_means(images, count, &mut rng(seed, "patterns"));
    if centres.is_empty() {
        return (centres, Vec::new());
    }
    let owners = map_products(images, centres.view(), |_, cosines| top(cosines, 1).pop());
    let sizes = labels.iter().counts();
    // A small cluster is filled up with the nearest other pictures. Equal ones count once.
    let members = map_products(centres.view(), images, |centre, cosines| {
        let is_member = |row: &usize| owners[*row] == Some(centre);
        let ranked = best_of(cosines.iter().copied().zip(0..).collect(), usize::MAX);
        let fewest = FEWEST_AVERAGED.min(sizes[&labels[ranked[0]]]);
        let (mut members, others): (Vec<usize>, Vec<usize>) =
            ranked.into_iter().partition(is_member);
        let print = |row: &usize| fingerprint(images.row(*row));
        let distinct = members.iter().chain(&others).copied().unique_by(print).take(fewest);
        members.extend(distinct.filter(|row| !is_member(row)).collect_vec());
        members
    });
    let members = members.into_iter().unique_by(|rows| rows.iter().copied().sorted().collect_vec());
    let (members, zeros) =
        (members.collect_vec(), |row: ArrayView1<f32>| row.iter().all(|&value| value == 0.0));
    let atoms = unit(means(images, &members));
    let kept = (0..members.len()).filter(|&atom| !zeros(atoms.row(atom))).collect_vec();
    let examples = |&atom: &usize| Anchor {
        degrees: 0.0,
        images: members[atom].iter().copied().take(EXAMPLES).collect(),
    };
    (atoms.select(Axis(0), &kept), kept.iter().map(examples).collect())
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
