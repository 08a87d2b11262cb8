//! What embedding many pictures is asked for beside their rows, and where threads collect it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use clip_embed::Regions;

use crate::Error;

/// What a caller needs beside the rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// The first unreadable picture ends the work.
    pub strict: bool,
    pub regions: RegionsWanted,
    /// Each new picture is sketched into the cache while it is decoded.
    pub sketches: bool,
}

impl Needs {
    pub(super) fn regions_in_memory(strict: bool) -> Self {
        Self { strict, regions: RegionsWanted::InMemory, sketches: false }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum RegionsWanted {
    #[default]
    None,
    InCache,
    InMemory,
}

/// Each entry is with its picture's place.
pub(super) struct Tally {
    pub needs: Needs,
    pub unreadable: Mutex<Vec<(usize, image_sets::Error)>>,
    pub regions: Mutex<Vec<(usize, Regions)>>,
    /// A hash of each picture's file.
    pub contents: Vec<AtomicU64>,
}

impl Tally {
    pub(super) fn new(needs: Needs, pictures: usize) -> Self {
        let contents = (0..pictures).map(|_| AtomicU64::new(0)).collect();
        Self { needs, unreadable: Mutex::default(), regions: Mutex::default(), contents }
    }

    /// Notes the picture's content, and returns its hash.
    pub(super) fn hash(&self, index: usize, content: &image_sets::Content) -> u128 {
        let hash = content.hash();
        self.contents[index].store(hash as u64, Ordering::Relaxed);
        hash
    }

    pub(super) fn refuse(&self, index: usize, error: image_sets::Error) -> Result<(), Error> {
        if self.needs.strict {
            return Err(error.into());
        }
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).push((index, error));
        Ok(())
    }

    pub(super) fn offer(&self, index: usize, regions: Regions) {
        if self.needs.regions == RegionsWanted::InMemory {
            self.regions.lock().unwrap_or_else(PoisonError::into_inner).push((index, regions));
        }
    }
}

pub(super) fn in_order<T>(entries: Mutex<Vec<(usize, T)>>) -> Vec<(usize, T)> {
    let mut entries = entries.into_inner().unwrap_or_else(PoisonError::into_inner);
    entries.sort_by_key(|(index, _)| *index);
    entries
}
