//! A checkpoint's files, as transformers names them.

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
/// In order of preference.
pub(crate) const WEIGHTS: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];
/// The size of the first SigLIP's English vocabulary.
const SIGLIP_WORDS: usize = 32_000;

/// The first of `names` that `folder` holds. An error calls it `file`.
pub(crate) fn find(folder: &Path, names: &[&str], file: &'static str) -> Result<PathBuf, Error> {
    let found = names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    found.ok_or_else(|| Error::MissingFile { folder: folder.to_owned(), file })
}

pub(crate) fn find_tokenizer(folder: &Path, architecture: &Architecture) -> Result<PathBuf, Error> {
    let is_siglip =
        architecture.family == Family::Siglip && architecture.vocabulary <= SIGLIP_WORDS;
    find(folder, &[TOKENIZER], TOKENIZER).map_err(|missing| {
        if is_siglip { Error::NoFastTokenizer(folder.to_owned()) } else { missing }
    })
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, PathBuf>,
}

/// The file itself, or the shards that it lists.
pub(crate) fn weight_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if path.extension().is_none_or(|extension| extension != "json") {
        return Ok(vec![path.to_owned()]);
    }
    let shards: BTreeSet<PathBuf> = read_json::<Index>(path)?.weight_map.into_values().collect();
    if shards.is_empty() || shards.iter().any(|shard| shard.file_name() != Some(shard.as_os_str()))
    {
        return Err(Error::bad_file(path, "it lists no shards, or one outside its folder"));
    }
    Ok(shards.iter().map(|shard| path.with_file_name(shard)).collect())
}
