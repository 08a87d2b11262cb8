use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use crate::Error;
use crate::architecture::Architecture;
use crate::preprocess::Preprocessor;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const PREPROCESSOR: &str = "preprocessor_config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
/// In order of preference.
pub(crate) const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

/// A model's files on disk, with its configuration checked. No weights are loaded yet.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    pub(crate) architecture: Architecture,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) tokenizer: PathBuf,
    pub(crate) weights: PathBuf,
    fingerprint: String,
    pub(crate) commit: Option<String>,
}

impl Checkpoint {
    /// Opens a folder as transformers' `save_pretrained` writes it.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let find = |names: &[&str], file| {
            let found = names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
            found.ok_or_else(|| Error::MissingFile { folder: folder.to_owned(), file })
        };
        let config = find(&[CONFIG], CONFIG)?;
        let architecture = Architecture::read(&config)?;
        let preprocessing = find(&[PREPROCESSOR, "processor_config.json"], PREPROCESSOR)?;
        let preprocessor = Preprocessor::read(&preprocessing, &architecture)?;
        let tokenizer = find(&[TOKENIZER], TOKENIZER)?;
        let weights = find(&WEIGHTS, "model.safetensors or pytorch_model.bin")?;
        let fingerprint = fingerprint([&config, &preprocessing, &tokenizer, &weights])?;
        Ok(Self { architecture, preprocessor, tokenizer, weights, fingerprint, commit: None })
    }

    /// A hash of the contents of every file that affects an embedding.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The hub commit that the files came from, if they came from the hub.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// The length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.architecture.dimensions
    }
}

fn fingerprint(paths: [&Path; 4]) -> Result<String, Error> {
    let mut hasher = Xxh3::new();
    for path in paths {
        File::open(path)
            .and_then(|file| {
                std::io::copy(&mut BufReader::with_capacity(1 << 18, file), &mut hasher)
            })
            .map_err(|cause| Error::unreadable(path, cause))?;
    }
    Ok(format!("{:032x}", hasher.digest128()))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::bad_file(path, cause))
}
