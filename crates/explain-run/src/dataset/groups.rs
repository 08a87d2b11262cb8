//! Finds which pictures belong together, such as those of one patient or one video.
//!
//! A group must stay on one side of every split. Otherwise its training pictures leak information
//! about its test pictures, and the measured accuracy is too high.

mod names;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use disjoint::DisjointSet;
use explain_base::files::some_of;
use explain_base::{Error, Progress, Result};
use fancy_regex::Regex;
use image_sets::Picture;
use itertools::Itertools;

pub use self::names::group_key;
pub(super) use self::names::note_joined_spellings;
use crate::config::DataConfig;

/// The data's columns other than pictures and labels, by title. Each has a cell for every picture.
pub type Columns = BTreeMap<String, Vec<String>>;

/// The thresholds by which groups are recognised when the user names none.
///
/// A "repeat" is any picture of a group but its first. Only repeats are evidence of groups.
struct GroupingParams {
    /// A column needs this many values for each class. With fewer, it is probably the label under
    /// another name.
    min_groups_per_class: usize,
    /// A column with one of these words in its title need not predict the label, since one patient
    /// may have pictures of two classes.
    title_words: [&'static str; 5],
    /// The fewest groups that a column with such a title must give.
    min_groups_by_title: usize,
    /// In any other column, this share of the repeats must have their group's commonest label.
    min_purity: f64,
    /// Such a column must have this many repeats, since fewer could agree by chance.
    min_repeats: usize,
    /// It must also have a repeat for every so many pictures.
    max_pictures_per_repeat: usize,
    /// A set of near-copies that is larger than this, and is also over half of its class, is taken
    /// for a fixed camera's view. It does not become a group.
    max_copies: usize,
}

const PARAMS: GroupingParams = GroupingParams {
    min_groups_per_class: 2,
    title_words: ["patient", "group", "video", "participant", "specimen"],
    min_groups_by_title: 10,
    min_purity: 0.97,
    min_repeats: 5,
    max_pictures_per_repeat: 20,
    max_copies: 8,
};

/// The groups that the data declares.
#[derive(Clone)]
pub struct Grouping {
    /// Where the groups come from, in words for a message, such as "the column patient".
    pub source: String,
    /// The name of each picture's group, as it was typed. Names are compared by [`group_key`], and
    /// a picture whose key is empty is in no group.
    pub names: Vec<String>,
}

impl Grouping {
    /// Groups the pictures as the config says, or else by a column that looks like one of groups.
    pub(crate) fn of(
        data: &DataConfig,
        pictures: &[Picture],
        labels: &[usize],
        columns: &Columns,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let grouping = match (&data.group_pattern, data.group.as_deref()) {
            (Some(pattern), _) => Some(Self::by_pattern(pattern, pictures)?),
            (None, None) => Self::guess(columns, labels, progress),
            (None, Some("none")) => None,
            (None, Some(asked)) => match column(columns, asked) {
                Some((title, cells)) => Some(Self::by_column(title, cells)),
                None => return Err(no_such_column("data.group", asked, columns)),
            },
        };

        if let Some(grouping) = &grouping {
            note_joined_spellings(&grouping.names, progress);
        }
        Ok(grouping)
    }

    fn by_column(title: &str, cells: &[String]) -> Self {
        // For a folder of pictures, the reader supplies this column.
        let source = match title {
            "subfolder" => "the subfolders".into(),
            _ => format!("the column {title}"),
        };
        Self { source, names: cells.to_vec() }
    }

    /// Groups by the column that gives the fewest groups, of those that look like groups, and tells
    /// the user. The coarsest grouping is the safest against leakage.
    fn guess(columns: &Columns, labels: &[usize], progress: &Progress) -> Option<Self> {
        let likely = columns.iter().filter_map(|(title, cells)| {
            let count = count_likely_groups(title, cells, labels)?;
            Some((count, title))
        });
        let (_, title) = likely.min()?;

        let grouping = Self::by_column(title, &columns[title]);
        progress.note(&format!(
            "Pictures are grouped by {}, and each group stays on one side of every split; use \
             --group to name another column, or none",
            grouping.source
        ));
        Some(grouping)
    }

    /// Groups by the first capture of a regular expression in each picture's path.
    fn by_pattern(pattern: &str, pictures: &[Picture]) -> Result<Self> {
        let regex = Regex::new(pattern)
            .map_err(|cause| pattern_error(&format!("is no regular expression ({cause})")))?;

        let paths: Vec<&Path> = pictures.iter().map(|picture| Path::new(picture.name())).collect();
        let root = common_folder(&paths);

        let mut names = Vec::new();
        for path in paths {
            let Some(name) = capture_group(&regex, path, root) else {
                return Err(pattern_error(&format!("captures nothing in {}", path.display())));
            };
            names.push(name);
        }
        Ok(Self { source: "their paths".into(), names })
    }
}

fn pattern_error(problem: &str) -> Error {
    Error::Config(format!(
        "data.group_pattern {problem}; write one with the group in brackets, such as 'part(\\d+)_'"
    ))
}

/// Returns the deepest folder that holds all the paths.
fn common_folder<'a>(paths: &[&'a Path]) -> &'a Path {
    let Some(first) = paths.first() else { return Path::new("") };

    let mut folders = first.ancestors().skip(1);
    let common = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
    common.unwrap_or(Path::new(""))
}

/// Tries `regex` on the path from `root`, then on the file's name, then on the whole path, and
/// returns the first text that it captures.
fn capture_group(regex: &Regex, path: &Path, root: &Path) -> Option<String> {
    let spellings = [path.strip_prefix(root).ok(), path.file_name().map(Path::new), Some(path)];

    for spelling in spellings.into_iter().flatten() {
        let text = spelling.to_string_lossy();
        if let Ok(Some(captures)) = regex.captures(&text)
            && let Some(group) = captures.get(1)
        {
            return Some(group.as_str().to_owned());
        }
    }
    None
}

/// Returns the number of groups in a column, or `None` if it does not look like a column of groups.
fn count_likely_groups(title: &str, cells: &[String], labels: &[usize]) -> Option<usize> {
    let keys = cells.iter().map(|cell| group_key(cell));
    let filled = keys.zip(labels).filter(|(key, _)| !key.is_empty());
    let labels_by_group = filled.into_group_map();
    let group_count = labels_by_group.len();

    let class_count = labels.iter().unique().count();
    if title.eq_ignore_ascii_case("fold") || group_count < PARAMS.min_groups_per_class * class_count
    {
        return None;
    }

    let mut repeats = 0;
    let mut agreeing_repeats = 0;
    for group_labels in labels_by_group.values() {
        let commonest = group_labels.iter().counts().into_values().max().unwrap_or(1);
        repeats += group_labels.len() - 1;
        agreeing_repeats += commonest - 1;
    }

    let predicts_the_label = agreeing_repeats as f64 >= PARAMS.min_purity * repeats as f64
        && repeats >= PARAMS.min_repeats
        && repeats * PARAMS.max_pictures_per_repeat >= labels.len();

    let title = title.to_lowercase();
    let is_titled_as_groups = PARAMS.title_words.iter().any(|word| title.contains(word))
        && repeats > 0
        && group_count >= PARAMS.min_groups_by_title;

    (predicts_the_label || is_titled_as_groups).then_some(group_count)
}

/// Finds a column, and returns its own title and its cells. If no title is exactly `title`, then
/// case, spaces and punctuation are ignored.
pub(crate) fn column<'a>(
    columns: &'a Columns,
    title: &str,
) -> Option<(&'a String, &'a Vec<String>)> {
    if let Some(exact) = columns.get_key_value(title) {
        return Some(exact);
    }

    let wanted = simplified(title);
    columns.iter().find(|(known, _)| simplified(known) == wanted)
}

fn simplified(title: &str) -> String {
    title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

/// Makes the error for a config whose `key` names a column that the data lacks.
pub(crate) fn no_such_column(key: &str, title: &str, columns: &Columns) -> Error {
    let titles: Vec<String> = columns.keys().cloned().collect();
    let known = if titles.is_empty() { "there is none".into() } else { some_of(&titles) };

    Error::Config(format!(
        "{key} names \"{title}\", which is not one of the data's other columns ({known}); check \
         its spelling"
    ))
}

/// Returns a group number for each picture, such that related pictures have the same number.
///
/// Two pictures are related if their `names` have the same non-empty [`group_key`], if they are in
/// one set of near-`copies`, or if they have equal `fingerprints`. Pictures that are related to a
/// third are related to each other.
pub fn numbered(
    names: &[String],
    copies: &[Vec<usize>],
    fingerprints: Vec<u64>,
    labels: &[usize],
) -> Vec<usize> {
    let mut groups = DisjointSet::with_len(labels.len());

    let mut first_with_key = HashMap::new();
    for (row, name) in names.iter().enumerate() {
        let key = group_key(name);
        if !key.is_empty() {
            groups.join(row, *first_with_key.entry(key).or_insert(row));
        }
    }

    let mut first_with_fingerprint = HashMap::new();
    for (row, fingerprint) in fingerprints.into_iter().enumerate() {
        groups.join(row, *first_with_fingerprint.entry(fingerprint).or_insert(row));
    }

    let class_sizes = labels.iter().counts();
    for rows in copies {
        // The set's class is its commonest one, and the larger of two that are equally common.
        let counts = rows.iter().counts_by(|&row| labels[row]);
        let ranked = counts.iter().map(|(label, count)| (count, class_sizes[label]));
        let half_the_class = ranked.max().map_or(0, |(_, class_size)| class_size / 2);

        let is_fixed_camera = rows.len() > PARAMS.max_copies && rows.len() > half_the_class;
        if !is_fixed_camera {
            for &row in rows {
                groups.join(row, rows[0]);
            }
        }
    }

    (0..labels.len()).map(|row| groups.root_of(row)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use explain_base::Event;

    use super::*;

    #[test]
    fn spellings_of_a_group_get_one_number_and_missing_names_get_their_own() {
        let names = ["P1", "p 01", "1", "1.0", "NA", "NA", ""].map(String::from);
        let groups = numbered(&names, &[], (0..7).collect(), &[0; 7]);

        assert_eq!(groups[0], groups[1]);
        assert_eq!(groups[2], groups[3]);
        assert_eq!(groups.iter().unique().count(), 5);
    }

    #[test]
    fn column_whose_repeats_are_all_spelt_differently_is_guessed_and_the_user_is_told() {
        let cells = (0..10).flat_map(|number| [format!("S{number}"), format!("s0{number}")]);
        let columns = Columns::from([("source".to_owned(), cells.collect())]);
        let labels = (0..20).map(|row| row / 10).collect_vec();

        let notes = Arc::new(Mutex::new(String::new()));
        let heard = notes.clone();
        let progress = Progress::default().on_event(move |event| {
            if let Event::Note(note) = event {
                heard.lock().unwrap().push_str(note);
            }
        });
        let grouping = Grouping::of(&DataConfig::default(), &[], &labels, &columns, &progress);

        assert_eq!(grouping.unwrap().unwrap().source, "the column source");
        assert!(notes.lock().unwrap().contains(r#""S0" = "s00", "S1" = "s01""#));
    }

    #[test]
    fn order_of_copies_in_two_classes_does_not_decide_whether_they_are_a_group() {
        let labels = [vec![0; 12], vec![1; 100]].concat();
        let group_count = |copies: Vec<usize>| {
            numbered(&[], &[copies], (0..112).collect(), &labels).into_iter().unique().count()
        };

        assert_eq!(group_count((2..13).collect()), group_count((2..13).rev().collect()));
    }
}
