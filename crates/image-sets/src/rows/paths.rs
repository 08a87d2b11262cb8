//! Finds a table's pictures, even if its paths are from another computer or leave out a folder or
//! an extension.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::index::{PictureIndex, SuffixMatch};
use super::row::Row;
use crate::error::quoted;
use crate::splits::SplitKind;
use crate::{Error, Reader};

/// A path that exists as written counts as a suffix of this length, so it outranks every guess.
const EXACT: usize = usize::MAX;
/// If a name occurs in several folders, one that holds more than this percentage of the table's
/// pictures is preferred. It is below 100 because a few pictures may be missing.
const MAIN_FOLDER_PERCENT: usize = 90;

/// Sets the `file` of each row that has none.
///
/// A row whose picture is not found keeps the path as written, and is reported when it is read.
pub(super) fn locate_pictures(
    rows: &mut [Row],
    table: &Path,
    root: &Path,
    reader: &Reader,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    if rows.iter().all(Row::is_located) {
        return Ok(());
    }
    for row in rows.iter_mut().filter(|row| !row.is_located()) {
        row.file = root.join(&row.written_path);
    }

    let absent = rows.iter().filter(|row| !row.file.is_file()).collect_vec();
    let most_exist = 2 * absent.len() < rows.len();
    if absent.iter().all(|row| is_simply_missing(row, most_exist)) {
        return Ok(());
    }

    let index = PictureIndex::build(root, reader)?;
    let matches = rows.iter().map(|row| match_row(row, &index, most_exist)).collect_vec();
    if matches.iter().all(Option::is_none) {
        return Err(none_found_error(table, &rows[0].file));
    }

    let files = assign_files(rows, &matches, table, root)?;
    if matches.iter().flatten().any(|found| found.length != EXACT) {
        let table = table.display();
        notes.push(format!("The pictures of {table} are found by the ends of their paths"));
    }

    for (row, file) in rows.iter_mut().zip(files) {
        if let Some(file) = file {
            row.file = file;
        }
    }
    Ok(())
}

/// Returns the files that a row could mean. `most_exist` says that most paths are right as written.
fn match_row<'a>(
    row: &'a Row,
    index: &'a PictureIndex,
    most_exist: bool,
) -> Option<SuffixMatch<'a>> {
    if row.file.is_file() {
        return Some(SuffixMatch { length: EXACT, files: std::slice::from_ref(&row.file) });
    }

    if is_simply_missing(row, most_exist) {
        return None;
    }
    index.look_up(&row.written_path)
}

/// Where most relative paths are right, a picture that is not at its own is simply missing. A file
/// of the same name in another folder would be a different picture.
fn is_simply_missing(row: &Row, most_exist: bool) -> bool {
    let is_relative =
        !row.written_path.contains(':') && !Path::new(&row.written_path).is_absolute();
    most_exist && is_relative
}

/// A row's claim to be a file. Claims are ordered by the length of the suffix that matched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim<'a> {
    length: usize,
    written_path: &'a str,
}

/// Picks at most one file for each row. It fails if a row could be two files, or if two different
/// paths match one file equally well.
fn assign_files(
    rows: &[Row],
    matches: &[Option<SuffixMatch>],
    table: &Path,
    root: &Path,
) -> Result<Vec<Option<PathBuf>>, Error> {
    let ranking = FolderRanking::new(rows, matches, table, root);
    let mut strongest_claims = HashMap::<&Path, Claim>::new();
    let mut claims = Vec::new();

    for (index, (row, found)) in rows.iter().zip(matches).enumerate() {
        let Some(found) = found else { continue };
        let file = match found.files.iter().max_set_by_key(|file| ranking.rank(file, row))[..] {
            [] => continue,
            [only] => only.as_path(),
            [first, second, ..] => return Err(two_files_error(table, row, first, second)),
        };

        let claim = Claim { length: found.length, written_path: &row.written_path };
        let strongest = strongest_claims.entry(file).or_insert(claim);
        *strongest = claim.max(*strongest);
        claims.push((index, file, claim));
    }

    // A row loses its file to any other row that matches a longer suffix of it.
    let mut files = vec![None; rows.len()];
    for (index, file, claim) in claims {
        let strongest = strongest_claims[file];
        if claim.length < strongest.length {
            continue;
        }
        if claim != strongest && claim.length != EXACT {
            return Err(two_rows_error(table, claim.written_path, strongest.written_path, file));
        }
        files[index] = Some(file.to_owned());
    }
    Ok(files)
}

/// Decides between files that match a row equally well, by the folder under the root they are in.
struct FolderRanking<'a> {
    root: &'a Path,
    row_count: usize,
    /// This counts the rows that have a match in each folder. `None` stands for the root itself.
    rows_by_folder: HashMap<Option<&'a OsStr>, usize>,
    /// This is the first word of the table's name, such as "train" for `train_labels.csv`.
    table_word: String,
    /// This is the split that the table is named after.
    table_split: Option<SplitKind>,
    /// Whether the rows themselves say which split they are in.
    has_splits: bool,
}

/// A folder's rank. A greater one is better, and an earlier field counts before a later.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FolderRank {
    is_in_own_split: bool,
    /// This is the number of rows that match in the folder, if nearly all the rows do.
    matched_rows: Option<usize>,
    is_named_after_table: bool,
}

impl<'a> FolderRanking<'a> {
    fn new(
        rows: &[Row],
        matches: &[Option<SuffixMatch<'a>>],
        table: &Path,
        root: &'a Path,
    ) -> Self {
        let rows_by_folder = matches
            .iter()
            .flatten()
            .flat_map(|found| found.files.iter().map(|file| top_folder(file, root)).unique())
            .counts();

        let stem = table.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let table_word = stem.split(['_', '-', ' ']).next().unwrap_or_default().into();
        let has_splits = rows.iter().any(|row| row.split != SplitKind::Train);
        let table_split = SplitKind::in_name(table);
        Self { root, row_count: matches.len(), rows_by_folder, table_word, table_split, has_splits }
    }

    fn rank(&self, file: &'a Path, row: &Row) -> FolderRank {
        let folder = top_folder(file, self.root);
        let rows = self.rows_by_folder[&folder];
        let has_nearly_all = 100 * rows > MAIN_FOLDER_PERCENT * self.row_count;

        let name = folder.map(|name| name.to_string_lossy().to_lowercase());
        let own_split = self.table_split.unwrap_or(row.split);
        let folders_split = SplitKind::in_path(&file.with_file_name(""), self.root);
        let has_split = self.table_split.is_some() || self.has_splits;
        FolderRank {
            is_in_own_split: has_split && folders_split == Some(own_split),
            matched_rows: has_nearly_all.then_some(rows),
            is_named_after_table: name.is_some_and(|name| name.contains(&self.table_word)),
        }
    }
}

/// Returns the name of the folder directly under `root` that contains the file.
fn top_folder<'a>(file: &'a Path, root: &Path) -> Option<&'a OsStr> {
    // An empty root is searched as ".", which is one component.
    let root_depth = root.iter().count().max(1);
    file.parent()?.iter().nth(root_depth)
}

fn none_found_error(table: &Path, example: &Path) -> Error {
    let problem = format!(
        "its pictures, such as {}, are not there or in a folder beside it; name their folder",
        example.display()
    );
    Error::unclear(table, problem, "--set data.root=FOLDER")
}

fn two_files_error(table: &Path, row: &Row, first: &Path, second: &Path) -> Error {
    let problem = format!(
        "\"{}\" is in both {} and {}; write more of its path, or leave one out",
        row.written_path,
        first.display(),
        second.display()
    );
    let pattern = if first.parent() == second.parent() {
        format!("*.{}", second.extension().unwrap_or_default().display())
    } else {
        second.with_file_name("").display().to_string()
    };
    Error::unclear(table, problem, format!("--exclude {}", quoted(pattern)))
}

fn two_rows_error(table: &Path, first: &str, second: &str, file: &Path) -> Error {
    let problem = format!(
        "both \"{first}\" and \"{second}\" could be {}; write the paths as they are here",
        file.display()
    );
    Error::layout(table, problem)
}
