//! Draws a test split for data that has none, and subsets of any split.

use std::collections::HashSet;

use super::Examples;
use crate::numeric::{fingerprint, rng, select, stratified};

/// A group past this size that is also over half of its class is a fixed camera's view, not copies.
const LARGEST_GROUP: usize = 8;

/// For each picture, whether it is trained on, when about `held` are tested on. Each group of `copies`
/// stays on one side, unless that would leave a class with nothing to learn from, or nothing to test on.
pub(super) fn draw(all: &Examples, copies: &[Vec<usize>], held: usize, seed: u64) -> Vec<bool> {
    let labels = &all.labels;
    let size = |label: usize| labels.iter().filter(|&&other| other == label).count();
    let (mut leaders, classes) =
        (Vec::from_iter(0..labels.len()), HashSet::<_>::from_iter(labels).len());
    for group in copies
        .iter()
        .filter(|group| group.len() <= LARGEST_GROUP || group.len() <= size(labels[group[0]]) / 2)
    {
        group.iter().for_each(|&row| leaders[row] = group[0]);
    }
    let distinct = Vec::from_iter((0..leaders.len()).filter(|&row| leaders[row] == row));
    let tested = (held * distinct.len()).div_ceil(leaders.len().max(1));
    let count = distinct.len().saturating_sub(tested).max(classes);
    let drawn =
        select(&distinct, &stratified(&select(labels, &distinct), count, &mut rng(seed, "split")));
    let print = |row: &usize| fingerprint(all.signals.embeddings.row(*row));
    let trained: HashSet<_> = drawn.iter().map(print).collect();
    let sides = Vec::from_iter(leaders.iter().map(|leader| trained.contains(&print(leader))));
    let taught: HashSet<_> =
        (0..labels.len()).filter(|&row| sides[row]).map(|row| labels[row]).collect();
    if copies.is_empty() || taught.len() == classes && sides.contains(&false) {
        sides
    } else {
        draw(all, &[], held, seed)
    }
}

/// The rows that a limit on a split's size keeps.
pub(super) fn limited(labels: &[usize], limit: Option<usize>, seed: u64) -> Vec<usize> {
    stratified(labels, limit.unwrap_or(usize::MAX), &mut rng(seed, "limit"))
}
