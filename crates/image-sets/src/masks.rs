//! Finds segmentation masks that lie among a dataset's pictures, so that they are not trained on.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::Picture;
use crate::sample::sample_by_content;

/// The thresholds by which a file is judged to be a mask.
struct MaskParams {
    /// This many files of a group are decoded, and the whole group is judged by them.
    inspected_files: usize,
    /// A file's twin is looked for among this many files of the same name. Without a limit, a name
    /// that occurs in every folder would take quadratic time.
    max_twin_candidates: usize,
    /// Colours are counted in about this many pixels, which is enough to estimate their shares.
    sampled_pixels: usize,
    /// A mask has a background and a few classes of object, so this many colours nearly fill it.
    max_colours: usize,
    /// Those colours cover at least this percentage. The rest allows for edges that JPEG blurred.
    min_covered_percent: usize,
}

const PARAMS: MaskParams = MaskParams {
    inspected_files: 4,
    max_twin_candidates: 64,
    sampled_pixels: 10_000,
    max_colours: 4,
    min_covered_percent: 90,
};

/// Datasets mark their masks with one of these words, in the name of the file or of its folder.
const MASK_WORDS: [&str; 9] = [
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

/// Files that agree in all these fields are judged together, as all masks or all pictures.
#[derive(PartialEq, Eq, Hash)]
struct FileGroup<'a> {
    folder: Option<&'a Path>,
    extension: Option<&'a OsStr>,
    has_mask_word: bool,
}

impl<'a> FileGroup<'a> {
    fn of(path: &'a Path) -> Self {
        Self {
            folder: path.parent(),
            extension: path.extension(),
            has_mask_word: stem_words(path).iter().any(|word| is_mask_word(word)),
        }
    }
}

/// A file that may be a mask, and the picture of the same name that it would belong to.
struct Candidate<'a> {
    file: &'a Path,
    twin: &'a Path,
}

/// Returns those of the files that are masks.
///
/// A mask has a twin, which is a file of the same name apart from a word such as "mask". The mask
/// has only a few colours, and its twin has more.
pub(crate) fn find_masks<'a>(files: impl Iterator<Item = &'a Path>) -> HashSet<PathBuf> {
    let files_by_name = files.into_group_map_by(|path| name_without_mask_words(path));

    let mut candidates = Vec::new();
    for namesakes in files_by_name.values() {
        candidates.extend(namesakes.iter().filter_map(|file| pair_with_twin(file, namesakes)));
    }

    let groups = candidates.into_iter().into_group_map_by(|found| FileGroup::of(found.file));
    let masks = groups.into_values().filter(|group| are_masks(group)).flatten();
    masks.map(|mask| mask.file.into()).collect()
}

/// Looks for a twin of `file` in another group. The twin must be in the same folder, unless the
/// name of `file`, or of one of the two folders above it, has a word for a mask.
fn pair_with_twin<'a>(file: &'a Path, namesakes: &[&'a Path]) -> Option<Candidate<'a>> {
    let group = FileGroup::of(file);
    let mut nearest_folders = file.iter().rev().skip(1).take(2);
    let is_named_as_mask = group.has_mask_word
        || nearest_folders.any(|folder| is_mask_word(&folder.to_string_lossy()));

    let twin = namesakes.iter().take(PARAMS.max_twin_candidates).find(|other| {
        FileGroup::of(other) != group && (is_named_as_mask || other.parent() == file.parent())
    })?;
    Some(Candidate { file, twin })
}

/// Returns whether a sample of a group's files all have few colours, while their twins do not all.
fn are_masks(group: &[Candidate]) -> bool {
    let files = group.iter().map(|candidate| Picture::file(candidate.file)).collect_vec();
    let sample = sample_by_content(&files, PARAMS.inspected_files, |_| true);
    let inspected = sample.into_iter().map(|index| &group[index]).collect_vec();

    inspected.iter().all(|candidate| has_few_colours(candidate.file))
        && !inspected.iter().all(|candidate| has_few_colours(candidate.twin))
}

/// Returns whether a few colours fill nearly all of a picture. It is false for an unreadable file.
fn has_few_colours(path: &Path) -> bool {
    let Ok(image) = Picture::file(path).read().and_then(|content| content.decode()) else {
        return false;
    };

    let stride = image.pixels().len() / PARAMS.sampled_pixels + 1;
    let counts = image.pixels().step_by(stride).counts_by(|pixel| pixel.0);

    let sampled: usize = counts.values().sum();
    let covered: usize = counts.into_values().sorted().rev().take(PARAMS.max_colours).sum();
    100 * covered >= PARAMS.min_covered_percent * sampled
}

/// Returns the name that a picture and its mask share, such as `cat_1` for `cat_1_mask.png`.
fn name_without_mask_words(path: &Path) -> String {
    stem_words(path).into_iter().filter(|word| !is_mask_word(word)).join("_")
}

fn stem_words(path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split(['_', '-', '.', ' ']).map(String::from).collect()
}

fn is_mask_word(text: &str) -> bool {
    let word = text.to_lowercase().replace(['_', '-', ' '], "");
    MASK_WORDS.contains(&word.trim_end_matches('s'))
}
