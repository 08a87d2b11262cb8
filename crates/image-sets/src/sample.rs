//! Samples pictures in a way that depends neither on their names nor on their order.

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use crate::Picture;

/// Samples up to `count` pictures, and returns the indices of those that `is_wanted` accepts.
///
/// The sample is evenly spaced in the order of the files' sizes, which are known without opening
/// them. Only files of a sampled size are given to `is_wanted`. Those that it accepts are read only
/// if they share their size, since it then takes their contents to choose among them.
pub(crate) fn sample_by_content(
    pictures: &[Picture],
    count: usize,
    is_wanted: impl Fn(&Picture) -> bool,
) -> Vec<usize> {
    let sizes = pictures.iter().map(Picture::file_size).collect_vec();
    let by_size = sizes.iter().flatten().sorted_unstable().collect_vec();

    // Each place in the sample takes the size in the middle of its share of the files.
    let count = count.min(by_size.len());
    let middles = (0..count).map(|place| (2 * place + 1) * by_size.len() / (2 * count));
    let places_by_size = middles.map(|middle| by_size[middle]).counts();

    let mut candidates = Vec::new();
    for (index, size) in sizes.iter().enumerate() {
        if let Some(size) = size
            && places_by_size.contains_key(size)
            && is_wanted(&pictures[index])
        {
            candidates.push((size, index));
        }
    }

    let mut sample = Vec::new();
    for (size, mut indices) in candidates.into_iter().into_group_map() {
        let places = places_by_size[size];
        if indices.len() > places {
            indices.sort_by_cached_key(|&index| hash_of_bytes(&pictures[index]));
        }
        sample.extend(indices.into_iter().take(places));
    }
    sample.sort_unstable();
    sample
}

/// An unreadable file gets the highest hash, so that it is chosen last.
fn hash_of_bytes(picture: &Picture) -> u128 {
    picture.read().map_or(u128::MAX, |content| xxh3_128(content.bytes()))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn sampled_bytes(files: &[Vec<u8>]) -> Vec<&Vec<u8>> {
        let pictures = files.iter().map(|bytes| Picture::from_bytes("", bytes)).collect_vec();
        let sample = sample_by_content(&pictures, 10, |_| true);
        sample.into_iter().map(|index| &files[index]).sorted().collect()
    }

    #[test]
    fn order_does_not_change_the_sample_even_among_files_of_one_size() {
        let files = (0..100).map(|byte| vec![byte; usize::from(byte % 3) + 1]).collect_vec();
        let reversed = files.iter().rev().cloned().collect_vec();

        assert_eq!(sampled_bytes(&files).len(), 10);
        assert_eq!(sampled_bytes(&files), sampled_bytes(&reversed));
    }

    #[test]
    fn files_of_other_sizes_are_not_opened() {
        let pictures = (0..100).map(|size| Picture::from_bytes("", &vec![0; size])).collect_vec();
        let opened = Cell::new(0);

        let sample = sample_by_content(&pictures, 10, |_| {
            opened.set(opened.get() + 1);
            false
        });

        assert!(sample.is_empty());
        assert_eq!(opened.get(), 10);
    }
}
