//! What a run's pictures were, so that a later change to them is noticed.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::dataset::Inputs;

const DIGITS: usize = 16;

/// Hashes in hexadecimal: of all the data before any fix, and of each picture in a row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    all: String,
    train: String,
    test: String,
}

fn digits(hashes: &[u64]) -> String {
    hashes.iter().map(|hash| format!("{hash:0DIGITS$x}")).collect()
}

fn hash_at(digits: &str, index: usize) -> Option<u64> {
    u64::from_str_radix(digits.get(DIGITS * index..DIGITS * (index + 1))?, 16).ok()
}

impl Contents {
    pub(crate) fn of(Inputs { dataset, digest, .. }: &Inputs) -> Self {
        let [train, test] = [&dataset.train, &dataset.test].map(|split| digits(&split.contents));
        Self { all: digits(&[*digest]), train, test }
    }

    pub(crate) fn has_digest(&self, digest: u64) -> bool {
        hash_at(&self.all, 0) == Some(digest)
    }

    pub(crate) fn train(&self, index: usize) -> Option<u64> {
        hash_at(&self.train, index)
    }

    pub(crate) fn test(&self, index: usize) -> Option<u64> {
        hash_at(&self.test, index)
    }

    pub(crate) fn of_tests(hashes: &[u64]) -> Self {
        Self { all: String::new(), train: String::new(), test: digits(hashes) }
    }

    pub(crate) fn training(&self) -> HashSet<u64> {
        (0..).map_while(|index| self.train(index)).collect()
    }
}
