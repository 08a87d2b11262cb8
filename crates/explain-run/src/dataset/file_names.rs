//! Finds groups that only the files' names give away, as `0139_001.png` and `0139_003.png` do.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, is_separator};

use explain_base::files::shell_word;
use explain_numeric::{Kinship, Splitter};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::groups::group_key;
use super::splits::Dataset;

struct FileNameParams {
    /// The characters that may part a name into fields.
    separators: [char; 4],
    /// A group's name is sought in this many fields from the start, and in the last field.
    max_fields: usize,
    /// At least this many names must be shared by several pictures.
    min_shared_names: usize,
    /// There must be this many groups for each class. Fewer would be kinds of the class.
    min_groups_per_class: usize,
    /// A picture must be more like those that share its name than like this share of its class.
    min_likeness: f64,
    /// That must be this many standard errors above chance.
    min_standard_errors: f64,
}

const PARAMS: FileNameParams = FileNameParams {
    separators: ['_', '-', '.', ' '],
    max_fields: 3,
    min_shared_names: 5,
    min_groups_per_class: 3,
    min_likeness: 0.75,
    min_standard_errors: 3.5,
};

/// Groups that the files' names suggest, and that the user has not declared.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NameGroups {
    /// The value of `--group-pattern` that declares them.
    pub pattern: String,
    /// The names of two files of one group.
    pub example: [String; 2],
    /// The number of groups that have more than one picture.
    pub groups: usize,
    /// The number of test pictures that count now, although their group was trained on.
    pub leaked_images: usize,
}

/// The part of a file's name that names its group.
#[derive(Clone, Copy)]
enum Part {
    /// The first fields, as this character parts them.
    First(usize, char),
    /// The field that follows so many others, or the last one if there are fewer.
    After(usize, char),
    Last(char),
}

impl Part {
    fn all() -> impl Iterator<Item = Self> {
        PARAMS.separators.into_iter().flat_map(|separator| {
            let firsts = (1..=PARAMS.max_fields).map(move |count| Self::First(count, separator));
            let middles = (1..PARAMS.max_fields).map(move |count| Self::After(count, separator));
            firsts.chain(middles).chain([Self::Last(separator)])
        })
    }

    fn of(self, file_name: &str) -> &str {
        match self {
            Self::First(count, separator) => {
                let end = file_name.match_indices(separator).nth(count - 1);
                &file_name[..end.map_or(file_name.len(), |(index, _)| index)]
            }
            Self::After(count, separator) => {
                file_name.split(separator).take(count + 1).last().unwrap_or(file_name)
            }
            Self::Last(separator) => file_name.rsplit(separator).next().unwrap_or(file_name),
        }
    }

    /// A regular expression that captures the same part of a path.
    fn pattern(self) -> String {
        let slash = if MAIN_SEPARATOR == '/' { "/" } else { r"/\\" };
        match self {
            Self::First(1, separator) => format!("([^{slash}{separator}]*)[^{slash}]*$"),
            Self::First(count, separator) => {
                let field = format!("[^{slash}{separator}]*");
                format!("({field}(?:[{separator}]{field}){{0,{}}})[^{slash}]*$", count - 1)
            }
            Self::After(count, separator) => {
                let field = format!("[^{slash}{separator}]*");
                format!("(?:{field}[{separator}]){{0,{count}}}({field})[^{slash}]*$")
            }
            Self::Last(separator) => format!("([^{slash}{separator}]*)$"),
        }
    }
}

impl NameGroups {
    /// Finds the part of the names that best picks out pictures which look alike, if one does.
    pub(crate) fn of(dataset: &Dataset) -> Option<Self> {
        let all = dataset.pooled();
        let file_names = all.names.iter().map(|name| file_name(name)).collect_vec();
        let labels = all.truth.strata();
        let min_groups = PARAMS.min_groups_per_class * labels.iter().unique().count();

        let mut best: Option<(f64, Part, Vec<usize>)> = None;
        for part in Part::all() {
            let groups = numbered(&file_names, part);
            let group_count = groups.iter().max().map_or(0, |last| last + 1);
            if !(min_groups..all.len()).contains(&group_count) {
                continue;
            }

            let named = Splitter { labels: &labels, groups: &groups };
            let kinship = Kinship::of(all.signals.embeddings.view(), named, &all.groups);
            let evidence = kinship.standard_errors();
            let is_clear = kinship.groups >= PARAMS.min_shared_names
                && kinship.likeness >= PARAMS.min_likeness
                && evidence >= PARAMS.min_standard_errors;
            if is_clear && best.as_ref().is_none_or(|(known, ..)| evidence > *known) {
                best = Some((evidence, part, groups));
            }
        }

        let (_, part, groups) = best?;
        let members = groups.iter().zip(&file_names).into_group_map();
        let shared = members.into_values().filter(|names| names.len() > 1).collect_vec();
        let example = shared.iter().map(|names| names.iter().sorted().collect_vec()).min()?;

        Some(Self {
            pattern: part.pattern(),
            example: [example[0], example[1]].map(|name| name.to_string()),
            groups: shared.len(),
            leaked_images: count_leaks(dataset, part),
        })
    }

    /// Says what was found, and how to declare it. It is written to follow "warning:".
    pub fn in_words(&self) -> String {
        let [first, second] = &self.example;
        format!(
            "files whose names share a part, such as {first} and {second}, look alike, as if they \
             showed one patient or one scene. There are {} such groups, and {} test pictures \
             belong to one that was trained on; keep each group on one side with \
             --group-pattern {}",
            self.groups,
            self.leaked_images,
            shell_word(self.pattern.as_ref())
        )
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(is_separator).next().unwrap_or(path)
}

/// Numbers the distinct parts from 0. Names are compared as they are written, which is quick.
fn numbered(file_names: &[&str], part: Part) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let mut number_of = |name| {
        let next = numbers.len();
        *numbers.entry(part.of(name)).or_insert(next)
    };
    file_names.iter().map(|name| number_of(name)).collect()
}

/// Counts the test pictures that would be found to have leaked if these groups were declared.
fn count_leaks(dataset: &Dataset, part: Part) -> usize {
    let mut numbers = HashMap::new();
    let mut declared = dataset.clone();
    for split in [&mut declared.train, &mut declared.test] {
        for (group, name) in split.groups.iter_mut().zip(split.names.iter()) {
            let next = numbers.len();
            *group = *numbers.entry(group_key(part.of(file_name(name)))).or_insert(next);
        }
    }

    let both = declared.leaks().into_iter().zip(dataset.leaks());
    both.filter(|&(would_leak, has_leaked)| would_leak && !has_leaked).count()
}

#[cfg(test)]
mod tests {
    use fancy_regex::Regex;

    use super::*;

    #[test]
    fn each_pattern_captures_the_part_that_was_tested() {
        let paths =
            ["a_b/c-d/0139_001.png", "IMG_p7_2-x y.v1.jpg", "x/_a__b", "d.e/plain", "é é/ü_ñ"];

        for (part, path) in Part::all().cartesian_product(paths) {
            let pattern = part.pattern();
            let captures = Regex::new(&pattern).unwrap().captures(path).unwrap().unwrap();
            assert_eq!(&captures[1], part.of(file_name(path)), "{pattern} on {path}");
        }
    }
}
