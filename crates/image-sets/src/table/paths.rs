//! Where a table's pictures are, when its cells are from another computer, or leave out a folder or an extension.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::rows::Row;
use crate::walk::Found;
use crate::{Error, Picture, Reader};

/// The rows that are tried as they are written.
const TRIED: usize = 100;

/// The pictures under a folder, by their names with and without the extension, and with each number of folders before that.
pub(super) struct Index(HashMap<Vec<OsString>, Vec<PathBuf>>);

impl Index {
    pub(super) fn of(root: &Path, reader: &Reader) -> Result<Self, Error> {
        let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
        let (pictures, mut tails) = (Found::under(root)?.pictures, HashMap::<_, Vec<_>>::new());
        for path in
            pictures.iter().filter_map(Picture::path).filter(|path| !reader.excludes(root, path))
        {
            let folders =
                path.strip_prefix(root).unwrap_or(path).iter().rev().skip(1).collect_vec();
            for (name, depth) in [path.file_name(), path.file_stem()]
                .into_iter()
                .flatten()
                .dedup()
                .cartesian_product(0..=folders.len())
            {
                tails
                    .entry(
                        [&[name], &folders[..depth]].concat().into_iter().map(Into::into).collect(),
                    )
                    .or_default()
                    .push(path.into());
            }
        }
        Ok(Self(tails))
    }

    /// The length of the longest tail that any picture shares with this cell, and those that do.
    pub(super) fn nearest(&self, cell: &str) -> (usize, &[PathBuf]) {
        let decoded = percent_encoding::percent_decode_str(cell)
            .decode_utf8_lossy()
            .replace("?d=", "")
            .replace('\\', "/");
        // Label Studio puts eight hexadecimal digits before an upload's name.
        let name = decoded.rsplit('/').next().and_then(|name| name.split_once('-'));
        let name = name
            .filter(|(id, _)| id.len() == 8 && u32::from_str_radix(id, 16).is_ok())
            .map(|(_, name)| name);
        let longest = |text: &str| {
            let parts = text.rsplit('/').map(OsString::from).collect_vec();
            (1..=parts.len())
                .rev()
                .find_map(|length| Some((length, &self.0.get(&parts[..length])?[..])))
        };
        [cell, &decoded].into_iter().chain(name).find_map(longest).unwrap_or_default()
    }
}

/// A file per row. One that is not found is reported when it is read.
pub(super) fn find(
    rows: &[Row],
    table: &Path,
    (root, reader): (&Path, &Reader),
    notes: &mut Vec<String>,
) -> Result<Vec<PathBuf>, Error> {
    let written = Vec::from_iter(rows.iter().map(|row| root.join(&row.file)));
    let tried = written.iter().step_by(rows.len().div_ceil(TRIED).max(1));
    if tried.clone().all(|file| file.is_file()) {
        return Ok(written);
    }
    // Where most are there, a missing one is missing, and another of its name is another picture.
    let (index, are_there) = (
        Index::of(root, reader)?,
        2 * tried.clone().filter(|file| file.is_file()).count() > tried.count(),
    );
    let is_foreign =
        |row: &Row| !are_there || row.file.contains(':') || Path::new(&row.file).is_absolute();
    let matches = rows.iter().zip(&written).map(|(row, file)| match file.is_file() {
        true => (usize::MAX, std::slice::from_ref(file)),
        false if is_foreign(row) => index.nearest(&row.file),
        false => Default::default(),
    });
    let matches = matches.collect_vec();
    if matches.iter().all(|(_, files)| files.is_empty()) {
        let problem = format!(
            "its pictures, such as {}, are not there or in a folder beside it; name their folder",
            written[0].display()
        );
        return Err(Error::unclear(table, problem, "--set data.root=FOLDER"));
    }
    // Of equal tails, the folder that has most of the table's pictures wins, and then one that is named after it.
    let home = |file: &Path| {
        file.parent()
            .and_then(|folder| folder.iter().nth(root.iter().count().max(1)))
            .map(OsString::from)
    };
    let hits =
        matches.iter().flat_map(|(_, files)| files.iter().map(|file| home(file)).unique()).counts();
    let stem = table.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let subject = stem.split(['_', '-', ' ']).next().unwrap_or_default();
    let fit = |file: &&PathBuf| {
        (
            Some(hits[&home(file)]).filter(|hits| 10 * hits > 9 * rows.len()),
            home(file).is_some_and(|name| name.to_string_lossy().to_lowercase().contains(subject)),
        )
    };
    let mut claims = HashMap::<&Path, (usize, &str)>::new();
    let mut found = Vec::new();
    for (row, &(length, files)) in rows.iter().zip(&matches) {
        let best = files.iter().max_set_by_key(fit);
        if let [first, second, ..] = best[..] {
            let problem = format!(
                "\"{}\" is in both {} and {}; write more of its path, or leave one out",
                row.file,
                first.display(),
                second.display()
            );
            let odd = if first.parent() == second.parent() {
                format!("*.{}", second.extension().unwrap_or_default().display())
            } else {
                second.with_file_name("").display().to_string()
            };
            return Err(Error::unclear(table, problem, format!("--exclude '{odd}'")));
        }
        if let Some(file) = best.first() {
            let claim = claims.entry(file).or_insert((length, &row.file));
            if claim.0 == length && claim.1 != row.file && length < usize::MAX {
                return Err(Error::layout(
                    table,
                    format!(
                        "both \"{}\" and \"{}\" could be {}; write the paths as they are here",
                        claim.1,
                        row.file,
                        file.display()
                    ),
                ));
            }
            *claim = (*claim).max((length, &row.file));
        }
        found.push(best.first().map(|file| (*file, length)));
    }
    notes.extend(matches.iter().any(|(length, _)| (1..usize::MAX).contains(length)).then(|| {
        format!("The pictures of {} are found by the ends of their paths", table.display())
    }));
    // A file that a longer tail claims is another row's.
    let settled = found
        .into_iter()
        .map(|found| found.filter(|(file, length)| claims[file.as_path()].0 == *length));
    Ok(settled
        .zip(&written)
        .map(|(found, written)| found.map_or(written, |(file, _)| file).clone())
        .collect())
}
