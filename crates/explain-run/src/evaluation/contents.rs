//! What a run's pictures were, so that a later change to them is noticed.

use std::collections::HashSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::dataset::Inputs;

const DIGITS: usize = 16;

/// Hashes in hexadecimal: of all the data before any fix, and of each picture in a row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    all: String,
    train: String,
    test: String,
    /// The names of the training pictures' groups.
    #[serde(default)]
    groups: String,
}

fn digits(hashes: &[u64]) -> String {
    hashes.iter().map(|hash| format!("{hash:0DIGITS$x}")).collect()
}

fn hash_at(digits: &str, index: usize) -> Option<u64> {
    u64::from_str_radix(digits.get(DIGITS * index..DIGITS * (index + 1))?, 16).ok()
}

impl Contents {
    pub fn of(Inputs { dataset, digest, .. }: &Inputs) -> Self {
        let [train, test] = [&dataset.train, &dataset.test].map(|split| digits(&split.contents));
        let names =
            dataset.grouping.iter().flat_map(|given| &given.names).filter(|name| !name.is_empty());
        let groups = digits(&names.map(|name| xxh3_64(name.as_bytes())).unique().collect_vec());
        Self { all: digits(&[*digest]), train, test, groups }
    }

    pub fn has_digest(&self, digest: u64) -> bool {
        hash_at(&self.all, 0) == Some(digest)
    }

    pub fn train(&self, index: usize) -> Option<u64> {
        hash_at(&self.train, index)
    }

    pub fn test(&self, index: usize) -> Option<u64> {
        hash_at(&self.test, index)
    }

    pub fn of_tests(hashes: &[u64]) -> Self {
        Self {
            all: String::new(),
            train: String::new(),
            test: digits(hashes),
            groups: String::new(),
        }
    }

    /// Tells whether a group of this name was trained on.
    pub fn knows_group(&self) -> impl Fn(&str) -> bool + use<> {
        let known: HashSet<u64> = (0..).map_while(|index| hash_at(&self.groups, index)).collect();
        move |name| known.contains(&xxh3_64(name.as_bytes()))
    }

    pub fn training(&self) -> HashSet<u64> {
        (0..).map_while(|index| self.train(index)).collect()
    }
}
