//! The files that a review leaves.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use crate::Error;
use crate::files::text::cell;
use crate::output::{FileSet, Kind, ProtectedInputs};

const KEPT: &str = "kept.txt";
const DROPPED: &str = "dropped.csv";
const COLUMNS: &str = "concept,reason,resembles,cosine";
/// The hashes of the last lists that reviews wrote here, a line each.
const WRITTEN: &str = ".explain-kept";

pub(super) fn check(folder: &Path, concepts: &[String], inputs: &[PathBuf]) -> Result<(), Error> {
    ProtectedInputs::new(inputs.iter().map(PathBuf::as_path)).check(&[
        (folder.join(KEPT), Kind::Unedited(&unedited(folder, concepts))),
        (folder.join(DROPPED), Kind::Table(COLUMNS)),
    ])
}

pub(super) fn save<'a>(
    folder: &Path,
    concepts: &[String],
    kept: impl Iterator<Item = &'a String>,
    dropped: impl Iterator<Item = [String; 4]>,
) -> Result<[PathBuf; 2], Error> {
    let (kept, mut files) = (lines(kept), FileSet::new(folder)?);
    let unedited = unedited(folder, concepts);
    // With the hash of the list that is replaced, in case the program is killed in between.
    files.add(WRITTEN, Kind::Private, |file| {
        let hashes = [xxh3_128(kept.as_bytes())].into_iter().chain(unedited.first().copied());
        hashes.into_iter().try_for_each(|hash| writeln!(file, "{hash}"))
    })?;
    files.add(KEPT, Kind::Unedited(&unedited), |file| file.write_all(kept.as_bytes()))?;
    files.add(DROPPED, Kind::Table(COLUMNS), |file| {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(COLUMNS.split(','))?;
        dropped.into_iter().try_for_each(|row| table.write_record(row))?;
        table.flush()
    })?;
    files.commit().map(|()| [KEPT, DROPPED].map(|name| folder.join(name)))
}

fn lines<'a>(texts: impl Iterator<Item = &'a String>) -> String {
    texts.map(|text| format!("{text}\n")).collect()
}

/// The hashes that the folder's list may have if nobody edited it.
fn unedited(folder: &Path, concepts: &[String]) -> Vec<u128> {
    let written = std::fs::read_to_string(folder.join(WRITTEN)).unwrap_or_default();
    let hashes = written.lines().filter_map(|line| line.parse().ok());
    hashes.chain(undropped(folder, concepts)).collect()
}

/// Where no hash was kept, a review's list is still all that it did not drop.
fn undropped(folder: &Path, concepts: &[String]) -> Option<u128> {
    let table = Some(folder.join(DROPPED)).filter(|path| path.is_file())?;
    let table = csv::Reader::from_path(table).ok()?;
    let dropped: HashSet<String> =
        table.into_records().flatten().filter_map(|row| row.get(0).map(String::from)).collect();
    let kept = concepts.iter().filter(|text| !dropped.contains(&cell(text)));
    Some(xxh3_128(lines(kept).as_bytes()))
}
