use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use crate::Error;
use crate::architecture::{Architecture, Family};
use crate::files::{CONFIG, PREPROCESSOR, WEIGHTS, find, find_tokenizer, weight_files};
use crate::preprocess::Preprocessor;

/// A model's files on disk, with its configuration checked. No weights are loaded yet.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    pub(crate) architecture: Architecture,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) tokenizer: PathBuf,
    /// One file, or its shards.
    pub(crate) weights: Vec<PathBuf>,
    fingerprint: String,
    /// What models of format 1 know it by, which counts `preprocessor_config.json` whenever it is there.
    first_fingerprint: String,
    commit: Option<String>,
}

impl Checkpoint {
    /// Opens a folder as transformers' `save_pretrained` writes it.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let config = find(folder, &[CONFIG], CONFIG)?;
        let architecture = Architecture::read(&config)?;
        let (preprocessor, preprocessing) = Preprocessor::find(folder, &architecture)?;
        let tokenizer = find_tokenizer(folder, &architecture)?;
        let weights =
            weight_files(&find(folder, &WEIGHTS, "model.safetensors or pytorch_model.bin")?)?;
        if let Some(shard) = weights.iter().find(|shard| !shard.is_file()) {
            return Err(Error::MissingShard(shard.clone()));
        }
        let hash = |preprocessing| {
            fingerprint([&config, preprocessing, &tokenizer].into_iter().chain(&weights))
        };
        let older = find(folder, &[PREPROCESSOR], PREPROCESSOR).unwrap_or(preprocessing.clone());
        let first_fingerprint = hash(&older)?;
        let agrees =
            Preprocessor::read(&older, &architecture).is_ok_and(|older| older == preprocessor);
        let fingerprint = if agrees { first_fingerprint.clone() } else { hash(&preprocessing)? };
        Ok(Self {
            architecture,
            preprocessor,
            tokenizer,
            weights,
            fingerprint,
            first_fingerprint,
            commit: None,
        })
    }

    pub(crate) fn at_commit(self, commit: &str) -> Self {
        Self { commit: Some(commit.into()), ..self }
    }

    /// A hash of the contents of every file that affects an embedding.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether this or an earlier version gave these files that fingerprint.
    pub fn has_had_fingerprint(&self, fingerprint: &str) -> bool {
        self.fingerprint == fingerprint || self.first_fingerprint == fingerprint
    }

    /// The hub commit that the files came from, if they came from the hub.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// Whether `text` is too short to be cut, whatever its tokens. A token takes at least a byte,
    /// and lower case and normal forms seldom lengthen other scripts by half.
    pub fn surely_reads(&self, text: &str) -> bool {
        text.len() + if text.is_ascii() { 2 } else { text.len() } <= self.architecture.context
    }

    /// Whether it gives [`Regions`](crate::Regions), as SigLIP's pooling head allows.
    pub fn has_regions(&self) -> bool {
        self.architecture.family == Family::Siglip && self.preprocessor.never_crops()
    }

    /// The length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.architecture.dimensions
    }
}

fn fingerprint<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<String, Error> {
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
