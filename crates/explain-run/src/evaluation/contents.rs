//! Hashes of a run's pictures, by which a later change to them is noticed.

use std::collections::HashSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::dataset::{Inputs, group_key};

/// The number of hexadecimal digits in a hash.
const DIGITS: usize = 16;

/// Each field is a run of hashes in hexadecimal, with nothing between them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// One hash of the whole dataset, before any fix.
    all: String,
    /// A hash for each training picture.
    train: String,
    /// A hash for each test picture.
    test: String,
    /// A hash for the name of each group that was trained on.
    #[serde(default)]
    groups: String,
}

impl Contents {
    pub(crate) fn of(inputs: &Inputs) -> Self {
        let dataset = &inputs.fixed;
        let names = dataset.grouping.iter().flat_map(|given| &given.names);
        let keys = names.map(|name| group_key(name)).filter(|key| !key.is_empty());
        let groups = keys.map(|key| xxh3_64(key.as_bytes()));

        Self {
            all: digits([inputs.digest]),
            train: digits(dataset.train.contents.iter().copied()),
            test: digits(dataset.test.contents.iter().copied()),
            groups: digits(groups.unique()),
        }
    }

    /// The contents of an evaluation, which has only test pictures.
    pub(crate) fn of_tests(hashes: &[u64]) -> Self {
        Self { test: digits(hashes.iter().copied()), ..Self::default() }
    }

    /// Keeps only the first of every `step` hashes of each split.
    pub(crate) fn thin_out(&mut self, step: usize) {
        self.train = digits(hashes(&self.train).step_by(step));
        self.test = digits(hashes(&self.test).step_by(step));
    }

    pub(crate) fn has_digest(&self, digest: u64) -> bool {
        hash_at(&self.all, 0) == Some(digest)
    }

    /// The hash of the training picture in this row.
    pub fn train(&self, row: usize) -> Option<u64> {
        hash_at(&self.train, row)
    }

    /// The hash of the test picture in this row.
    pub fn test(&self, row: usize) -> Option<u64> {
        hash_at(&self.test, row)
    }

    /// The hashes of all the training pictures.
    pub(crate) fn training(&self) -> HashSet<u64> {
        hashes(&self.train).collect()
    }

    /// Returns a function that tells whether a group of some name was trained on.
    pub(crate) fn knows_group(&self) -> impl Fn(&str) -> bool + use<> {
        let known: HashSet<u64> = hashes(&self.groups).collect();
        // The third release hashed each name as it was typed.
        move |name| {
            [name, &group_key(name)].iter().any(|it| known.contains(&xxh3_64(it.as_bytes())))
        }
    }
}

fn digits(hashes: impl IntoIterator<Item = u64>) -> String {
    hashes.into_iter().map(|hash| format!("{hash:0DIGITS$x}")).collect()
}

fn hash_at(digits: &str, index: usize) -> Option<u64> {
    u64::from_str_radix(digits.get(DIGITS * index..DIGITS * (index + 1))?, 16).ok()
}

fn hashes(digits: &str) -> impl Iterator<Item = u64> {
    (0..).map_while(|index| hash_at(digits, index))
}
