//! Configs that are compiled in, with the files that they name.

use std::path::{Path, PathBuf};

use explain_base::output::Staged;
use crate::{Error, Result};

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_bytes!(concat!(env!("BUNDLED"), "/", $path)))),*] };
}

pub const VOCABULARY: &str = include_str!(concat!(env!("BUNDLED"), "/concepts/general.txt"));

const FILES: &[(&str, &[u8])] = files![
    "configs/cifar10.toml",
    "configs/cifar10-full.toml",
    "configs/cifar100.toml",
    "configs/paper/cifar10.toml",
    "configs/paper/cifar100.toml",
    "configs/paper/cub.toml",
    "configs/paper/places365.toml",
    "configs/paper/imagenet.toml",
    "concepts/cifar100.txt",
    "concepts/cifar100.relevant.json",
    "concepts/cifar10.txt",
    "concepts/cifar10.relevant.json",
    "data/cifar10-sample/batches.meta.txt",
    "data/cifar10-sample/data_batch_1.bin",
    "data/cifar10-sample/test_batch.bin",
];

/// Writes the files under `cache`, laid out as in the repository, and returns the config's path.
pub(super) fn unpack(name: &Path, cache: &Path) -> Result<PathBuf> {
    let names = FILES.iter().filter_map(|(path, _)| path.strip_prefix("configs/"));
    if !names.clone().any(|known| Path::new(known) == name) {
        let (name, known) = (name.display(), names.collect::<Vec<_>>().join(", "));
        return Err(Error::Config(format!(
            "there is no config {name}, here or in configs/; the built-in ones are {known}"
        )));
    }
    // Another version's files get another folder, so that its runs can still be repeated.
    let version =
        FILES.iter().fold(0, |seed, (_, bytes)| xxhash_rust::xxh3::xxh3_64_with_seed(bytes, seed));
    let root = cache.join(format!("builtin/{version:016x}"));
    for (path, bytes) in FILES {
        if !std::fs::read(root.join(path)).is_ok_and(|found| found == *bytes) {
            Staged::write(&root.join(path), |file| file.write_all(bytes))?.commit()?;
        }
    }
    Ok(root.join("configs").join(name))
}
