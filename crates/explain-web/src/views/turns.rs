//! Orders pictures so that the start of a list shows every class.

use std::collections::HashMap;
use std::hash::Hash;

/// Puts the first item of each class first, then the second item of each class, and so on.
pub(crate) fn take_turns<T, Class: Hash + Eq>(items: &mut Vec<T>, class_of: impl Fn(&T) -> Class) {
    let mut counts: HashMap<Class, usize> = HashMap::new();
    let mut with_turns = Vec::new();

    for item in items.drain(..) {
        let count = counts.entry(class_of(&item)).or_default();
        with_turns.push((*count, item));
        *count += 1;
    }

    with_turns.sort_by_key(|(turn, _)| *turn);
    items.extend(with_turns.into_iter().map(|(_, item)| item));
}
