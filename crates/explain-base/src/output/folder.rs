//! Writes files that belong together into one folder, along with a manifest that lists them.

use std::fs::{DirEntry, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::manifest::{MANIFEST, VERSION, hash_of};
use super::overwrite::check_not_input;
use super::staged::{PARTIAL_PREFIX, check_writable, partial_prefix};
use super::{Manifest, Staged};
use crate::{Error, Result};

/// A folder is created and locked at most this many times, if other writers keep removing it.
const MAX_LOCK_ATTEMPTS: usize = 3;

/// A folder that is open for writing. No old file is replaced until all the new ones are on disk,
/// and [`commit`](Self::commit) is called.
pub struct OutputFolder {
    path: PathBuf,
    manifest: Manifest,
    /// The new files, which wait under temporary names.
    staged: Vec<Staged>,
    /// This makes the writers of one folder take turns. Some systems cannot lock a folder.
    lock: Option<File>,
    /// Whether opening the folder created it.
    is_new: bool,
}

impl Drop for OutputFolder {
    /// Removes a newly created folder if it is still empty, so that failed work leaves no trace.
    fn drop(&mut self) {
        self.staged.clear();
        if self.is_new {
            let _ = std::fs::remove_dir(&self.path);
        }
    }
}

impl OutputFolder {
    /// Creates the folder if it does not exist, and waits until no other process is writing to it.
    pub fn open(path: &Path) -> Result<Self> {
        let is_new = !path.exists();
        let lock = create_and_lock(path)?;

        let mut manifest = Manifest::read(path)?.unwrap_or_default();
        manifest.version = VERSION;
        Ok(Self { path: path.into(), manifest, staged: Vec::new(), lock, is_new })
    }

    /// Returns the folder's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lists an existing file in the manifest as this program's own, so that it may be replaced.
    /// This serves folders from releases that wrote no manifest.
    pub fn adopt(&mut self, name: &str) {
        if let Some(hash) = hash_of(&self.path.join(name)) {
            self.manifest.files.insert(name.into(), hash);
        }
    }

    /// Fails now if files with these names could not be written later, or would replace `inputs`.
    /// Calling it first spares the user a long computation whose results cannot be saved.
    pub fn check(&self, names: &[impl AsRef<str>], inputs: &[PathBuf]) -> Result<()> {
        let outputs = names.iter().map(|name| self.path.join(name.as_ref()));
        check_not_input(outputs, inputs)?;

        for name in names {
            self.manifest.check_replaceable(&self.path, name.as_ref())?;
        }
        check_writable(&self.path.join(MANIFEST))
    }

    /// Writes a file with `fill`. It keeps a temporary name until the folder is committed.
    pub fn add(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.manifest.check_replaceable(&self.path, name)?;
        let path = self.path.join(name);
        let file = Staged::write(&path, fill)?;

        if let Some(old_hash) = hash_of(&path) {
            self.manifest.replaced.insert(name.into(), old_hash);
        }
        if let Some(new_hash) = file.temporary_path().and_then(hash_of) {
            self.manifest.files.insert(name.into(), new_hash);
        }

        self.staged.push(file);
        Ok(())
    }

    /// Gives all the added files their real names, and returns the folder's path.
    ///
    /// The manifest is written first, with the hashes of both the old and the new files. If the
    /// process is killed halfway, the next one recognises every file and can see the mixture.
    pub fn commit(mut self) -> Result<PathBuf> {
        let json = serde_json::json!(self.manifest);
        let manifest = Staged::write(&self.path.join(MANIFEST), |file| writeln!(file, "{json:#}"))?;
        manifest.commit()?;

        for file in self.staged.drain(..) {
            file.commit()?;
        }

        // Without the lock, a temporary file could belong to a writer that is still running.
        if self.lock.is_some() {
            self.remove_abandoned_files();
        }
        Ok(self.path.clone())
    }

    /// Records the hash of the data and the settings that the new files are made from.
    pub(super) fn set_made_from(&mut self, made_from: &str) {
        self.manifest.made_from = Some(made_from.into());
    }

    /// Whether writing results made from `made_from` here would lose nothing.
    pub(super) fn is_free_for(&self, made_from: &str) -> bool {
        let has_same_source = self.manifest.made_from.as_deref() == Some(made_from);
        (has_same_source && self.is_unedited()) || self.is_empty()
    }

    /// Whether all the files in the manifest are still as this program wrote them.
    fn is_unedited(&self) -> bool {
        let mut names = self.manifest.files.keys();
        names.all(|name| self.manifest.check_replaceable(&self.path, name).is_ok())
    }

    /// Whether the folder holds nothing but temporary files.
    fn is_empty(&self) -> bool {
        let is_temporary = |entry: DirEntry| {
            entry.file_name().as_encoded_bytes().starts_with(PARTIAL_PREFIX.as_bytes())
        };
        self.path.read_dir().is_ok_and(|entries| entries.flatten().all(is_temporary))
    }

    /// Removes the temporary copies of this folder's files that a killed writer left behind.
    fn remove_abandoned_files(&self) {
        let Ok(entries) = self.path.read_dir() else { return };
        let names = self.manifest.files.keys().map(String::as_str).chain([MANIFEST]);
        let prefixes = Vec::from_iter(names.map(|name| partial_prefix(name.as_ref())));

        for entry in entries.flatten() {
            let name = entry.file_name().display().to_string();
            if name.starts_with('.') && prefixes.iter().any(|prefix| name.starts_with(prefix)) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

/// Creates a folder and waits for its lock. It returns `None` if the system cannot lock a folder.
fn create_and_lock(path: &Path) -> Result<Option<File>> {
    let mut lock = None;
    for _ in 0..MAX_LOCK_ATTEMPTS {
        std::fs::create_dir_all(path).map_err(Error::writing(path))?;
        lock = File::open(path).ok().filter(|folder| folder.lock().is_ok());

        // The writer that held the lock may have removed the folder while this one waited.
        if path.is_dir() {
            break;
        }
    }
    Ok(lock)
}
