//! Draws a test split for data that has none.

use std::collections::HashSet;

use ndarray::ArrayView2;

use crate::numeric::rows::fingerprint;
use crate::numeric::sampling::{rng, select, stratified};

/// A group past this size that is also over half of its class is a fixed camera's view, not copies.
const LARGEST_GROUP: usize = 8;

/// Labelled pictures, of which `held` are to be tested on.
pub(super) struct HoldOut<'a> {
    pub embeddings: ArrayView2<'a, f32>,
    pub labels: &'a [usize],
    pub classes: usize,
    pub held: usize,
    pub seed: u64,
}

impl HoldOut<'_> {
    /// For each picture, whether it is trained on. Each group of `copies` stays on one side, unless
    /// that would leave a class with nothing to learn from, or nothing to test on.
    pub(super) fn draw(&self, copies: &[Vec<usize>]) -> Vec<bool> {
        let mut sizes = vec![0; self.classes];
        self.labels.iter().for_each(|&label| sizes[label] += 1);
        let mut leaders = Vec::from_iter(0..self.labels.len());
        for group in copies
            .iter()
            .filter(|group| group.len() <= LARGEST_GROUP.max(sizes[self.labels[group[0]]] / 2))
        {
            group.iter().for_each(|&row| leaders[row] = group[0]);
        }
        let distinct = Vec::from_iter((0..leaders.len()).filter(|&row| leaders[row] == row));
        let held = (self.held * distinct.len()).div_ceil(leaders.len().max(1));
        let count = distinct.len().saturating_sub(held).max(self.classes);
        let drawn = select(
            &distinct,
            &stratified(&select(self.labels, &distinct), count, &mut rng(self.seed, "split")),
        );
        let print = |row: &usize| fingerprint(self.embeddings.row(*row));
        let trained: HashSet<_> = drawn.iter().map(print).collect();
        let sides = Vec::from_iter(leaders.iter().map(|leader| trained.contains(&print(leader))));
        let taught: HashSet<_> = self
            .labels
            .iter()
            .zip(&sides)
            .filter(|(_, side)| **side)
            .map(|(label, _)| label)
            .collect();
        if copies.is_empty() || taught.len() == self.classes && sides.contains(&false) {
            sides
        } else {
            self.draw(&[])
        }
    }
}
