//! Puts the near-copies that matter first.

use std::collections::HashMap;

use crate::gather::Data;

/// Sorts the groups, and returns how many lie across splits or classes.
pub(super) fn rank(groups: &mut [Vec<String>], data: &Data) -> usize {
    let mut homes = HashMap::<String, Vec<(bool, usize)>>::new();
    for (is_test, split) in [(false, &data.train), (true, &data.test)] {
        split.labels.iter().enumerate().for_each(|(row, &label)| {
            homes.entry(split.name(row)).or_default().push((is_test, label))
        });
    }
    let is_at_home = |group: &Vec<String>| {
        let all = Vec::from_iter(group.iter().filter_map(|name| homes.get(name)).flatten());
        all.iter().all(|home| *home == all[0])
    };
    groups.sort_by_cached_key(is_at_home);
    groups.partition_point(|group| !is_at_home(group))
}
