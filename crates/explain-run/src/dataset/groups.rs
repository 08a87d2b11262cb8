//! Which pictures belong together, as one patient's or one part's do.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use disjoint::DisjointSet;
use fancy_regex::Regex;
use image_sets::Picture;
use itertools::Itertools;

use crate::config::DataConfig;
use explain_base::files::some_of;

use crate::{Context, Error, Result};

pub(super) type Columns = BTreeMap<String, Vec<String>>;

/// A column with such a word in its title needs only to repeat, since one patient may have pictures of two classes.
const GROUP_WORDS: [&str; 5] = ["patient", "group", "video", "participant", "specimen"];
/// Any other must give its pictures' label this often.
const PURITY: f64 = 0.97;
/// A set of copies past this size that is also over half of its class is a fixed camera's view.
const MOST_COPIES: usize = 8;

/// The groups that the data declares.
#[derive(Clone)]
pub struct Grouping {
    /// Where they come from, such as "the column part".
    pub source: String,
    /// One per picture. A picture with an empty one stands alone.
    pub names: Vec<String>,
}

/// The column with this title, however that is spelled.
pub(super) fn column<'a>(
    columns: &'a Columns,
    title: &str,
) -> Option<(&'a String, &'a Vec<String>)> {
    let key = |title: &str| title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    columns
        .get_key_value(title)
        .or_else(|| columns.iter().find(|(known, _)| key(known) == key(title)))
}

pub(super) fn no_such_column(key: &str, title: &str, columns: &Columns) -> Error {
    let known = if columns.is_empty() {
        "there is none".into()
    } else {
        some_of(&columns.keys().cloned().collect_vec())
    };
    Error::Config(format!(
        "{key} names \"{title}\", which is not one of the data's other columns ({known}); check its spelling"
    ))
}

impl Grouping {
    /// As the config says, or else from the column that looks most like one of groups.
    pub(super) fn of(
        data: &DataConfig,
        (pictures, labels): (&[Picture], &[usize]),
        columns: &Columns,
        context: &Context,
    ) -> Result<Option<Self>> {
        let from = |(title, cells): (&String, &Vec<String>)| {
            let source = if title == "subfolder" {
                "the subfolders".into()
            } else {
                format!("the column {title}")
            };
            Self { source, names: cells.clone() }
        };
        Ok(match (&data.group, &data.group_pattern) {
            (_, Some(pattern)) => Some(Self::by_pattern(pattern, pictures)?),
            (Some(title), _) if title == "none" => None,
            (Some(title), _) => Some(from(
                column(columns, title)
                    .ok_or_else(|| no_such_column("data.group", title, columns))?,
            )),
            (None, None) => {
                let counted =
                    columns.iter().filter_map(|column| Some((groups_in(column, labels)?, column)));
                counted.min().map(|(_, column)| from(column)).inspect(|found| {
                    context.note(&format!("Pictures are grouped by {}, and no split parts a group; --group names another column, or none", found.source));
                })
            }
        })
    }

    /// It is tried on the path from the pictures' common folder, then on the file's name, then on the whole path.
    fn by_pattern(pattern: &str, pictures: &[Picture]) -> Result<Self> {
        let refuse = |problem: String| {
            Error::Config(format!(
                "data.group_pattern {problem}; write one with the group in brackets, such as 'part(\\d+)_'"
            ))
        };
        let regex = Regex::new(pattern)
            .map_err(|cause| refuse(format!("is no regular expression ({cause})")))?;
        let paths = pictures.iter().map(|picture| Path::new(picture.name())).collect_vec();
        let mut folders = paths.iter().take(1).flat_map(|first| first.ancestors().skip(1));
        let root = folders
            .find(|folder| paths.iter().all(|path| path.starts_with(folder)))
            .unwrap_or(Path::new(""));
        let name = |path: &&Path| {
            let spellings =
                [path.strip_prefix(root).ok(), path.file_name().map(Path::new), Some(path)];
            let capture = |text: &Path| {
                Some(regex.captures(&*text.to_string_lossy()).ok()??.get(1)?.as_str().to_owned())
            };
            spellings
                .into_iter()
                .flatten()
                .find_map(capture)
                .ok_or_else(|| refuse(format!("captures nothing in {}", path.display())))
        };
        Ok(Self {
            source: "their paths".into(),
            names: paths.iter().map(name).collect::<Result<_>>()?,
        })
    }
}

/// How many groups a column gives, if it is likely to be of groups.
fn groups_in((title, cells): (&String, &Vec<String>), labels: &[usize]) -> Option<usize> {
    let groups = cells.iter().zip(labels).filter(|(cell, _)| !cell.is_empty()).into_group_map();
    let repeated = groups.values().filter(|labels| labels.len() > 1);
    // Each picture but a group's first could have had another label.
    let (repeats, alike) = repeated.fold((0, 0), |(repeats, alike), labels| {
        (
            repeats + labels.len() - 1,
            alike + labels.iter().counts().into_values().max().unwrap_or(1) - 1,
        )
    });
    let is_named = GROUP_WORDS.iter().any(|word| title.to_lowercase().contains(word));
    let decides =
        alike as f64 >= PURITY * repeats as f64 && 20 * repeats >= labels.len() && repeats >= 5;
    // With fewer values, it is the label under another name.
    let is_fine = groups.len() >= 2 * labels.iter().unique().count();
    (is_fine
        && (decides || is_named && repeats > 0 && groups.len() >= 10)
        && !title.eq_ignore_ascii_case("fold"))
    .then_some(groups.len())
}

/// A number for each picture, which it shares with those of its group, its copies, and theirs. Equal pictures have equal `prints`.
pub fn numbered(
    names: &[String],
    copies: &[Vec<usize>],
    prints: Vec<u64>,
    labels: &[usize],
) -> Vec<usize> {
    let (mut groups, sizes) = (DisjointSet::with_len(labels.len()), labels.iter().counts());
    let (mut first_named, mut first_equal) = (HashMap::new(), HashMap::new());
    for (row, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        groups.join(row, *first_named.entry(name).or_insert(row));
    }
    for (row, print) in prints.into_iter().enumerate() {
        groups.join(row, *first_equal.entry(print).or_insert(row));
    }
    for rows in
        copies.iter().filter(|rows| rows.len() <= MOST_COPIES.max(sizes[&labels[rows[0]]] / 2))
    {
        rows.iter().for_each(|&row| _ = groups.join(row, rows[0]));
    }
    (0..labels.len()).map(|row| groups.root_of(row)).collect()
}
