//! Finds a checkpoint's files by the names that transformers gives them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;
use crate::architecture::{Architecture, Family};
use crate::json::read_json;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const PREPROCESSOR: &str = "preprocessor_config.json";
pub(crate) const PROCESSOR: &str = "processor_config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";

/// The names of a file of weights or of an index of shards, in order of preference.
pub(crate) const WEIGHTS: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

/// The size of the first SigLIP's English vocabulary. SigLIP 2's is much larger.
const FIRST_SIGLIP_VOCABULARY_SIZE: usize = 32_000;

/// Returns the path of the first of `names` that exists in `folder`.
///
/// If none exists, the error says that `description` is missing.
pub(crate) fn find(
    folder: &Path,
    names: &[&str],
    description: &'static str,
) -> Result<PathBuf, Error> {
    let found = names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    found.ok_or_else(|| Error::MissingFile { folder: folder.to_owned(), file: description })
}

/// Returns the path of `tokenizer.json`.
///
/// transformers saves the first SigLIP without that file, so that case has an error of its own,
/// which says where to get it.
pub(crate) fn find_tokenizer(folder: &Path, architecture: &Architecture) -> Result<PathBuf, Error> {
    let is_first_siglip = architecture.family == Family::Siglip
        && architecture.vocabulary_size <= FIRST_SIGLIP_VOCABULARY_SIZE;

    match find(folder, &[TOKENIZER], TOKENIZER) {
        Err(_) if is_first_siglip => Err(Error::NoFastTokenizer(folder.to_owned())),
        result => result,
    }
}

/// Returns the paths of all files of weights in `folder`, after checking that each exists.
pub(crate) fn find_weights(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let file_or_index = find(folder, &WEIGHTS, "model.safetensors or pytorch_model.bin")?;
    let files = weight_files(&file_or_index)?;

    if let Some(missing) = files.iter().find(|file| !file.is_file()) {
        return Err(Error::MissingShard(missing.clone()));
    }
    Ok(files)
}

/// The index of a model whose weights are split among several files.
#[derive(Deserialize)]
struct ShardIndex {
    /// This maps each tensor's name to the file that holds it.
    weight_map: BTreeMap<String, PathBuf>,
}

/// Returns the shards that `path` lists if it is an index, and otherwise `path` itself.
pub(crate) fn weight_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_index = path.extension().is_some_and(|extension| extension == "json");
    if !is_index {
        return Ok(vec![path.to_owned()]);
    }

    let index: ShardIndex = read_json(path)?;
    let shards: BTreeSet<PathBuf> = index.weight_map.into_values().collect();

    let is_bare_name = |shard: &PathBuf| shard.file_name() == Some(shard.as_os_str());
    if shards.is_empty() || !shards.iter().all(is_bare_name) {
        return Err(Error::bad_file(path, "it lists no shards, or one outside its folder"));
    }
    Ok(shards.iter().map(|shard| path.with_file_name(shard)).collect())
}
