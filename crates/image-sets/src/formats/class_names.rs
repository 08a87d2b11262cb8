//! Names the classes of a format that gives only their numbers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::entries::letters_of;
use crate::rows::Rows;
use crate::splits::SplitKind;
use crate::text::filled_lines;
use crate::walk::has_picture_extension;
use crate::{Error, class_key, read_text};

/// The letters in the usual names of a file of class names, with the likeliest first.
const FILE_NAMES: [&str; 8] = [
    "classestxt",
    "classnamestxt",
    "objnames",
    "classesnames",
    "darknetlabels",
    "namestxt",
    "labelstxt",
    "labelmaptxt",
];

/// The name of each class, by its number.
pub(super) struct ClassNames {
    /// Messages name this file.
    source: PathBuf,
    by_number: HashMap<i64, String>,
}

impl ClassNames {
    /// Two classes of one name are kept apart by their numbers, as ImageNet's two cranes must be.
    pub(super) fn new(source: &Path, names: Vec<(i64, String)>) -> Self {
        let uses = names.iter().map(|(_, name)| class_key(name)).counts();
        let distinct = |(number, name): (i64, String)| match uses[&class_key(&name)] {
            1 => (number, name),
            _ => (number, format!("{name} ({number})")),
        };
        Self { source: source.into(), by_number: names.into_iter().map(distinct).collect() }
    }

    /// Reads a file such as `classes.txt` that lies beside `labels`, or in it if that is a folder.
    /// For the folder of one split, it may also lie beside that.
    pub(super) fn near(labels: &Path) -> Result<Option<Self>, Error> {
        let folder = if labels.is_dir() { labels.into() } else { labels.with_file_name("") };
        let folder = if folder.as_os_str().is_empty() { PathBuf::from(".") } else { folder };
        let outer = SplitKind::in_name(&folder).map(|_| folder.join(".."));

        let entries = [folder].into_iter().chain(outer).flat_map(|folder| folder.read_dir());
        let files = entries.flatten().flatten().map(|entry| entry.path()).collect_vec();
        Self::among(&files)
    }

    /// Reads the file of class names among some files, if there is one.
    pub(super) fn among(files: &[PathBuf]) -> Result<Option<Self>, Error> {
        let rank = |file: &Path| FILE_NAMES.iter().position(|name| *name == letters_of(file));
        let ranked = files.iter().filter_map(|file| Some((rank(file)?, file)));

        for (_, file) in ranked.sorted() {
            let text = read_text(file)?;
            let lines = filled_lines(&text).map(|(_, line)| line).collect_vec();

            // A file of that name may instead be the list of pictures.
            let mut words = lines.iter().flat_map(|line| line.split([' ', '\t', ',', ';']));
            if !lines.is_empty() && !words.any(|word| has_picture_extension(Path::new(word))) {
                return Ok(Some(Self::of_lines(file, &lines)));
            }
        }
        Ok(None)
    }

    /// Each line has a number and a name, or else only a name, and the lines then count from 0.
    fn of_lines(file: &Path, lines: &[&str]) -> Self {
        let numbered = |line: &&str| {
            let (number, name) = line.split_once([' ', '\t', ',', ';', ':'])?;
            Some((number.parse::<i64>().ok()?, name.trim().to_owned()))
        };
        let given: Option<Vec<_>> = lines.iter().map(numbered).collect();

        // Names such as "10 dollars" and "50 dollars" are not numbered.
        let is_numbering = |names: &Vec<(i64, String)>| {
            let numbers = names.iter().map(|(number, _)| *number).sorted().collect_vec();
            [0, 1]
                .into_iter()
                .any(|first| numbers.iter().copied().eq((first..).take(numbers.len())))
        };
        let by_position = || (0..).zip(lines.iter().map(|&line| line.to_owned())).collect();
        Self::new(file, given.filter(is_numbering).unwrap_or_else(by_position))
    }

    /// Returns the name for a label that is a number. Any other label stays as it is.
    pub(super) fn name(&self, label: &str) -> Result<String, Error> {
        let Ok(number @ 0..) = class_key(label).parse::<i64>() else { return Ok(label.into()) };

        self.by_number.get(&number).cloned().ok_or_else(|| {
            let problem = format!(
                "it does not name the class {number}, which some picture has; add it, or start \
                 each name with its number if they do not count from 0"
            );
            Error::layout(&self.source, problem)
        })
    }

    /// Replaces the numbers in the rows' labels by names.
    pub(super) fn apply(&self, rows: &mut Rows) -> Result<(), Error> {
        let mut has_renamed = false;
        for row in &mut rows.rows {
            for label in row.labels.iter_mut().chain(&mut row.unknown_labels) {
                let name = self.name(label)?;
                has_renamed |= name != *label;
                *label = name;
            }
        }

        if has_renamed && self.source != rows.source {
            rows.notes.push(format!("The classes' names are read from {}", self.source.display()));
        }
        Ok(())
    }
}

/// Names the rows' classes from a file near their source, if there is one.
pub(super) fn with_names_nearby(mut rows: Rows) -> Result<Rows, Error> {
    if let Some(names) = ClassNames::near(&rows.source)? {
        names.apply(&mut rows)?;
    }
    Ok(rows)
}
