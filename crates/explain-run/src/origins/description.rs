//! Puts a rule into words and counts that a person can check against the files.

use std::cmp::Reverse;

use explain_numeric::Scale;
use itertools::Itertools;

use super::finding::ClassCount;
use super::params::PARAMS;
use super::sample::Sample;
use super::traits::{Readings, Trait};

/// At most this many of a trait's values are named.
const NAMED_VALUES: usize = 3;

/// Says how many training pictures of a class, and how many others, lie inside a rule's region.
pub(super) fn describe(
    tested: &Trait,
    class: usize,
    sample: &Sample,
    is_inside: &[bool],
) -> String {
    let name = &sample.truth.task().classes()[class];
    let inside = sample.training().filter(|&row| is_inside[row]).collect_vec();

    let predicate = match &tested.readings {
        Readings::Values { wording: [before, after], .. } => {
            format!("{before}{}{after}", values_of(tested, &inside).unwrap_or_default())
        }
        Readings::Pixels { view, .. } => {
            format!("are taken for “{name}” by a classifier that sees only {view}")
        }
    };

    let count_among = |is_member: bool| {
        let is_counted = |&row: &usize| {
            if is_member { sample.truth.has(row, class) } else { sample.truth.lacks(row, class) }
        };
        [
            inside.iter().copied().filter(is_counted).count(),
            sample.training().filter(is_counted).count(),
        ]
    };
    let in_words = |[count, total]: [usize; 2]| match count {
        0 => format!("none of the {total}"),
        _ if count == total => format!("all {total}"),
        _ => format!("{count} of the {total}"),
    };
    let of_class = count_among(true);
    let of_others = count_among(false);
    let sampled = if sample.is_complete { "" } else { " sampled" };
    let members = format!("{}{sampled} “{name}” pictures", in_words(of_class));

    // The side that mostly has the trait comes first.
    if of_class[0] * of_others[1] >= of_others[0] * of_class[1] {
        format!("{members} {predicate}, against {} others", in_words(of_others))
    } else {
        format!("{} other pictures {predicate}, against {members}", in_words(of_others))
    }
}

/// Counts the pictures inside a rule's region in each class, starting with the finding's own.
pub(super) fn by_class(
    tested: &Trait,
    class: usize,
    sample: &Sample,
    is_inside: &[bool],
) -> Vec<ClassCount> {
    let task = sample.truth.task();
    let head = task.head_of(class);
    let count = |name: String, rows: &[usize]| ClassCount {
        class: name,
        images: rows.len(),
        matching: rows.iter().filter(|&&row| is_inside[row]).count(),
        values: values_of(tested, rows),
    };

    let rows_by_class = sample.training().into_group_map_by(|&row| sample.truth.class(row, head));
    let mut classes = rows_by_class.into_iter().collect_vec();
    classes.sort_by_key(|&(other, _)| (other != class, other));

    let rest = classes.split_off(classes.len().min(PARAMS.plotted_classes));
    let named = classes.iter().map(|(class, rows)| count(task.classes()[*class].clone(), rows));
    let mut counts = named.collect_vec();
    if !rest.is_empty() {
        let name = format!("{} more", rest.len());
        counts.push(count(name, &rest.into_iter().flat_map(|(_, rows)| rows).collect_vec()));
    }
    counts
}

/// Writes the range of some pictures' values, or lists the commonest ones.
fn values_of(tested: &Trait, rows: &[usize]) -> Option<String> {
    let Readings::Values { feature, scale, texts, .. } = &tested.readings else { return None };

    let present = rows.iter().filter_map(|&row| Some((feature.value(row)?, texts[row].as_ref()?)));
    let (lowest, highest) = present.clone().minmax_by(|a, b| a.0.total_cmp(&b.0)).into_option()?;
    if *scale == Scale::Ordinal && lowest.0 < highest.0 {
        return Some(format!("{} to {}", lowest.1, highest.1));
    }

    let counted = present.map(|(_, text)| text).counts().into_iter();
    let commonest = counted.sorted_by_key(|&(text, count)| (Reverse(count), text)).collect_vec();
    let named = commonest.iter().take(NAMED_VALUES).map(|(text, _)| text).join(" or ");
    Some(match commonest.len().saturating_sub(NAMED_VALUES) {
        0 => named,
        more => format!("{named} or one of {more} more"),
    })
}
