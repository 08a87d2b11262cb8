//! Finds and checks a model's files, and identifies them by a hash.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use crate::Error;
use crate::architecture::{Architecture, Family};
use crate::files::{CONFIG, PREPROCESSOR, find, find_tokenizer, find_weights};
use crate::preprocess::Preprocessor;

const HASH_BUFFER_BYTES: usize = 1 << 18;

/// A model's files on disk, with its configuration checked. No weights are loaded yet.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    pub(crate) architecture: Architecture,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) tokenizer: PathBuf,
    /// The one file of weights, or all of its shards.
    pub(crate) weights: Vec<PathBuf>,
    fingerprint: String,
    /// The fingerprint that classifiers of format 1 stored. It covers `preprocessor_config.json`
    /// whenever that file exists, even if `processor_config.json` overrides it.
    legacy_fingerprint: String,
    commit: Option<String>,
}

impl Checkpoint {
    /// Opens a folder as transformers' `save_pretrained` writes it.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let config = find(folder, &[CONFIG], CONFIG)?;
        let architecture = Architecture::read(&config)?;
        let (preprocessor, preprocessor_file) = Preprocessor::find(folder, &architecture)?;
        let tokenizer = find_tokenizer(folder, &architecture)?;
        let weights = find_weights(folder)?;

        let hash_with = |preprocessor_file| {
            hash_files([&config, preprocessor_file, &tokenizer].into_iter().chain(&weights))
        };
        let legacy_file =
            find(folder, &[PREPROCESSOR], PREPROCESSOR).unwrap_or(preprocessor_file.clone());
        let legacy_fingerprint = hash_with(&legacy_file)?;

        // If both files give the same preprocessing, the legacy fingerprint is still right.
        let legacy_file_agrees = Preprocessor::read(&legacy_file, &architecture)
            .is_ok_and(|legacy| legacy == preprocessor);
        let fingerprint = if legacy_file_agrees {
            legacy_fingerprint.clone()
        } else {
            hash_with(&preprocessor_file)?
        };

        Ok(Self {
            architecture,
            preprocessor,
            tokenizer,
            weights,
            fingerprint,
            legacy_fingerprint,
            commit: None,
        })
    }

    /// Records the hub commit that the files came from.
    pub(crate) fn at_commit(self, commit: &str) -> Self {
        Self { commit: Some(commit.into()), ..self }
    }

    /// Returns a hash of the contents of every file that affects an embedding.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Returns whether this version of the crate, or an earlier one, gives these files that
    /// fingerprint.
    pub fn has_had_fingerprint(&self, fingerprint: &str) -> bool {
        self.fingerprint == fingerprint || self.legacy_fingerprint == fingerprint
    }

    /// Returns the hub commit that the files came from, if they came from the hub.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// Returns whether `text` is so short that it cannot be truncated, without tokenising it.
    ///
    /// If this is false the text may still fit, and only the tokenizer can tell.
    pub fn surely_reads(&self, text: &str) -> bool {
        // A token covers at least one byte, and the start and end tokens add two. Lower-casing and
        // Unicode normalisation can lengthen other text than ASCII, though seldom by half.
        let max_tokens = if text.is_ascii() { text.len() + 2 } else { 2 * text.len() };
        max_tokens <= self.architecture.context_length
    }

    /// Returns whether the model gives [`Regions`](crate::Regions).
    ///
    /// Regions need SigLIP's pooling head, and preprocessing that keeps the whole image.
    pub fn has_regions(&self) -> bool {
        self.architecture.family == Family::Siglip && self.preprocessor.never_crops()
    }

    /// Returns the length of an embedding.
    pub fn dimensions(&self) -> usize {
        self.architecture.dimensions
    }
}

/// Hashes the contents of the files, in order, to 32 hexadecimal digits.
fn hash_files<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<String, Error> {
    let mut hasher = Xxh3::new();
    for path in paths {
        let unreadable = |cause| Error::unreadable(path, cause);
        let file = File::open(path).map_err(unreadable)?;
        let mut reader = BufReader::with_capacity(HASH_BUFFER_BYTES, file);
        std::io::copy(&mut reader, &mut hasher).map_err(unreadable)?;
    }
    Ok(format!("{:032x}", hasher.digest128()))
}
