//! Decides which of a model's files to download, and in which order.

use std::fs;
use std::path::{Path, PathBuf};

use candle_core::Device;

use super::remote::RemoteModel;
use crate::architecture::Architecture;
use crate::files::{
    CONFIG, PREPROCESSOR, PROCESSOR, TOKENIZER, WEIGHTS, find_tokenizer, weight_files,
};
use crate::preprocess::Preprocessor;
use crate::tokenize::Tokenizer;
use crate::{Error, weights};

/// Downloads the files that the cache lacks for the model at `commit`, and checks that they load.
pub(super) fn complete_snapshot(remote: &mut RemoteModel, commit: &str) -> Result<(), Error> {
    let snapshot = remote.cached.snapshot(commit);
    let earlier_files = files_in(&snapshot);

    // The small files come first, so that an unusable model is refused before its weights arrive.
    let outcome = fetch_settings(remote, commit, &snapshot)
        .and_then(|()| fetch_weights(remote, commit, &snapshot));

    // A server that gives no hash may have sent anything, so a new file that does not load is
    // deleted. The next run then downloads it again.
    if let Err(Error::BadFile { path, .. }) = &outcome
        && !earlier_files.contains(path)
    {
        let _ = fs::remove_file(path);
    }
    outcome
}

/// Downloads and checks the model's architecture, image preprocessing and tokenizer.
fn fetch_settings(remote: &mut RemoteModel, commit: &str, snapshot: &Path) -> Result<(), Error> {
    remote.fetch_first_of(&[CONFIG], commit)?;
    let architecture = Architecture::read(&snapshot.join(CONFIG))?;

    remote.fetch_if_present(PROCESSOR, commit)?;
    remote.fetch_if_present(PREPROCESSOR, commit)?;
    Preprocessor::find(snapshot, &architecture)?;

    remote.fetch_if_present(TOKENIZER, commit)?;
    Tokenizer::load(&find_tokenizer(snapshot, &architecture)?, &architecture)?;
    Ok(())
}

/// Downloads and checks the weights, which are either one file or an index and its shards.
fn fetch_weights(remote: &mut RemoteModel, commit: &str, snapshot: &Path) -> Result<(), Error> {
    let weights_or_index = remote.fetch_first_of(&WEIGHTS, commit)?;

    for shard in weight_files(&snapshot.join(weights_or_index))? {
        let shard_name = shard.file_name().unwrap_or_default().to_string_lossy();
        remote.fetch_first_of(&[&shard_name], commit)?;
        weights::load(&[shard], &Device::Cpu, |_| Ok(()))?;
    }
    Ok(())
}

/// Lists a folder. One that does not exist counts as empty.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}
