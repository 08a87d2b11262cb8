//! The configs that are compiled into the program, with the files that they name.

use std::path::{Path, PathBuf};

use explain_base::output::Staged;
use explain_base::{Error, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The general vocabulary, from which concepts are picked when the user gives no list.
pub const VOCABULARY: &str = include_str!(concat!(env!("BUNDLED"), "/concepts/general.txt"));

/// A file of the repository that is compiled in.
struct BundledFile {
    /// Its path from the repository's root.
    path: &'static str,
    bytes: &'static [u8],
}

/// Compiles a file in. The build script sets `BUNDLED` to the folder that its path starts from.
macro_rules! bundled {
    ($path:literal) => {
        BundledFile { path: $path, bytes: include_bytes!(concat!(env!("BUNDLED"), "/", $path)) }
    };
}

const FILES: &[BundledFile] = &[
    bundled!("configs/cifar10.toml"),
    bundled!("configs/cifar10-full.toml"),
    bundled!("configs/cifar100.toml"),
    bundled!("configs/paper/cifar10.toml"),
    bundled!("configs/paper/cifar100.toml"),
    bundled!("configs/paper/cub.toml"),
    bundled!("configs/paper/places365.toml"),
    bundled!("configs/paper/imagenet.toml"),
    bundled!("concepts/cifar100.txt"),
    bundled!("concepts/cifar100.relevant.json"),
    bundled!("concepts/cifar10.txt"),
    bundled!("concepts/cifar10.relevant.json"),
    bundled!("data/cifar10-sample/batches.meta.txt"),
    bundled!("data/cifar10-sample/data_batch_1.bin"),
    bundled!("data/cifar10-sample/test_batch.bin"),
];

/// Writes the files under `cache`, laid out as in the repository, and returns the path of the
/// config that is called `name`.
pub(super) fn unpack(name: &Path, cache: &Path) -> Result<PathBuf> {
    check_is_built_in(name)?;

    // Each version of the files gets its own folder, so that another version's runs still repeat.
    let version = FILES.iter().fold(0, |seed, file| xxh3_64_with_seed(file.bytes, seed));
    let root = cache.join(format!("builtin/{version:016x}"));

    for file in FILES {
        let path = root.join(file.path);
        let is_intact = std::fs::read(&path).is_ok_and(|found| found == file.bytes);
        if !is_intact {
            Staged::write(&path, |out| out.write_all(file.bytes))?.commit()?;
        }
    }
    Ok(root.join("configs").join(name))
}

fn check_is_built_in(name: &Path) -> Result<()> {
    let configs: Vec<&str> =
        FILES.iter().filter_map(|file| file.path.strip_prefix("configs/")).collect();
    if configs.iter().any(|config| Path::new(config) == name) {
        return Ok(());
    }

    Err(Error::Config(format!(
        "there is no config {}, here or in configs/; the built-in ones are {}",
        name.display(),
        configs.join(", ")
    )))
}
