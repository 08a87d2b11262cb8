//! Tests that the cache survives a change of journal mode, and any damage to its file.

use std::path::Path;

use super::database::{connect, is_on_local_disk};
use super::{Cache, FILE, Key};

fn open(folder: &Path) -> Cache {
    Cache::open(folder, |_| {}).unwrap()
}

fn key(number: u8) -> Key {
    Key::of(&[&[number]])
}

fn vector(number: u8) -> Vec<f32> {
    vec![f32::from(number); 200]
}

/// Returns copies of a file with one byte changed, and copies that are cut short.
fn damaged_copies(clean: &[u8]) -> Vec<Vec<u8>> {
    let mut copies = Vec::new();

    // Every byte of the header is tried, and a sample of the others.
    for position in (0..120).chain((120..clean.len()).step_by(397)) {
        let mut bytes = clean.to_vec();
        bytes[position] ^= 0x41;
        copies.push(bytes);
    }

    for length in [50, 5000, clean.len() - 100] {
        copies.push(clean[..length].to_vec());
    }
    copies
}

#[test]
fn cache_on_a_shared_disk_leaves_wal_mode_and_keeps_its_values() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).put(key(1), vector(1)).unwrap();

    for (is_local, expected) in [(true, "wal"), (false, "delete")] {
        let connection = connect(&folder.path().join(FILE), is_local).unwrap();
        let mode: String =
            connection.query_row("PRAGMA journal_mode", [], |row| row.get(0)).unwrap();
        assert_eq!(mode, expected);
    }

    assert_eq!(open(folder.path()).get(key(1)).unwrap(), Some(vector(1)));
    assert!(cfg!(not(target_os = "linux")) || !is_on_local_disk(Path::new("/proc/cache")));
}

#[test]
fn damage_anywhere_never_gives_a_wrong_vector_and_the_cache_works_again() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(FILE);

    let cache = open(folder.path());
    for number in 0..8 {
        cache.put(key(number), vector(number)).unwrap();
    }
    drop(cache);

    let clean = std::fs::read(&file).unwrap();
    for bytes in damaged_copies(&clean) {
        std::fs::write(&file, bytes).unwrap();

        let cache = open(folder.path());
        for number in 0..8 {
            if cache.get(key(number)).unwrap().is_none() {
                cache.put(key(number), vector(number)).unwrap();
            }
            assert_eq!(cache.get(key(number)).unwrap(), Some(vector(number)));
        }
    }
}
