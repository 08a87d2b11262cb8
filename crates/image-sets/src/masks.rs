//! Masks: files that only outline a thing in another picture.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::Picture;

const WORDS: [&str; 9] = [
    "mask",
    "gt",
    "groundtruth",
    "seg",
    "segmentation",
    "label",
    "annotation",
    "trimap",
    "outline",
];
const LOOKED_AT: usize = 4;

fn is_word(text: &str) -> bool {
    WORDS.contains(&text.to_lowercase().replace(['_', '-', ' '], "").trim_end_matches('s'))
}

/// The name that a picture and its mask share, and whether a word for a mask was taken from it.
fn bare_name(path: &Path) -> (String, bool) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let (words, rest): (Vec<_>, Vec<_>) =
        stem.split(['_', '-', '.', ' ']).partition(|part| is_word(part));
    (rest.join("_"), !words.is_empty())
}

/// Whether a few colours fill nearly all of it.
fn is_plain(path: &Path) -> bool {
    Picture::file(path).read().and_then(|content| content.decode()).is_ok_and(|image| {
        let sample = image.pixels().step_by(image.len() / 30_000 + 1);
        let counts = sample.counts_by(|pixel| pixel.0).into_values().sorted().rev().collect_vec();
        10 * counts.iter().take(4).sum::<usize>() >= 9 * counts.iter().sum::<usize>()
    })
}

/// Those of these files that have a twin by name, and are plain where it is not. Files of one kind in one folder are judged together.
pub(crate) fn outlines<'a>(files: impl Iterator<Item = &'a Path>) -> HashSet<PathBuf> {
    let by_name = files.into_group_map_by(|path| bare_name(path).0);
    let kind = |path: &'a Path| (path.parent(), path.extension(), bare_name(path).1);
    let with_twin = |all: &Vec<&'a Path>, path: &'a Path| {
        let is_named = kind(path).2
            || path.iter().rev().skip(1).take(2).any(|folder| is_word(&folder.to_string_lossy()));
        let is_twin = |other: &&&'a Path| {
            kind(other) != kind(path) && (is_named || other.parent() == path.parent())
        };
        Some((path, *all.iter().take(64).find(is_twin)?))
    };
    let pairs =
        by_name.values().flat_map(|all| all.iter().filter_map(move |path| with_twin(all, path)));
    let are_outlines = |pairs: &Vec<(&Path, &Path)>| {
        pairs.iter().take(LOOKED_AT).all(|(path, _)| is_plain(path))
            && !pairs.iter().take(LOOKED_AT).all(|(_, twin)| is_plain(twin))
    };
    let kinds = pairs.sorted().into_group_map_by(|(path, _)| kind(path));
    kinds.into_values().filter(are_outlines).flatten().map(|(path, _)| path.into()).collect()
}
