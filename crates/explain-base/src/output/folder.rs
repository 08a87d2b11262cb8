//! Files that belong together, in a folder with a manifest.

use std::fs::{DirEntry, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::manifest::{MANIFEST, VERSION, hash_of};
use super::overwrite::check_not_input;
use super::staged::partial_prefix;
use super::{Manifest, Staged};
use crate::{Error, Result};

/// No earlier file is replaced until all the new ones are on disk.
pub struct OutputFolder {
    path: PathBuf,
    manifest: Manifest,
    staged: Vec<Staged>,
    /// Makes writers of one folder take turns, where the system can lock a folder.
    lock: Option<File>,
    is_new: bool,
}

/// Work that fails leaves no empty folder.
impl Drop for OutputFolder {
    fn drop(&mut self) {
        self.staged.clear();
        if self.is_new {
            let _ = std::fs::remove_dir(&self.path);
        }
    }
}

impl OutputFolder {
    /// Makes the folder if need be, and waits for its other writers.
    pub fn open(path: &Path) -> Result<Self> {
        let (is_new, mut lock) = (!path.exists(), None);
        // The writer that held the lock may have removed the folder.
        for _ in (0..3).take_while(|&attempt| attempt == 0 || !path.is_dir()) {
            std::fs::create_dir_all(path).map_err(Error::writing(path))?;
            lock = File::open(path).ok().filter(|folder| folder.lock().is_ok());
        }
        let manifest = Manifest { version: VERSION, ..Manifest::read(path)?.unwrap_or_default() };
        Ok(Self { path: path.into(), manifest, staged: Vec::new(), lock, is_new })
    }

    fn first_free(wanted: &Path, made_from: &str) -> Result<Self> {
        let later = (2_u32..).map(|number| PathBuf::from(format!("{}-{number}", wanted.display())));
        let paths = std::iter::once(wanted.to_owned()).chain(later);
        for path in paths.filter(|path| path.is_dir() || path.symlink_metadata().is_err()) {
            // One that cannot be opened is someone's, unless it does not even exist.
            let is_new = !path.exists();
            match Self::open(&path) {
                Ok(folder) if folder.is_free_for(made_from) => return Ok(folder),
                Err(error) if is_new => return Err(error),
                _ => {}
            }
        }
        Err(Error::file(wanted, "all its numbered names are taken; give --out"))
    }

    fn is_free_for(&self, made_from: &str) -> bool {
        let is_scrap =
            |entry: DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".partial-");
        let is_same = self.manifest.made_from.as_deref() == Some(made_from);
        is_same
            && self
                .manifest
                .files
                .keys()
                .all(|name| self.manifest.check_ours(&self.path, name).is_ok())
            || self.path.read_dir().is_ok_and(|entries| entries.flatten().all(is_scrap))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes a file as ours, though no manifest lists it.
    pub fn adopt(&mut self, name: &str) {
        self.manifest.files.extend(hash_of(&self.path.join(name)).map(|hash| (name.into(), hash)));
    }

    /// Fails now if these files could not be written later, so that no long work is done in vain.
    pub fn check(&self, names: &[impl AsRef<str>], inputs: &[PathBuf]) -> Result<()> {
        check_not_input(names.iter().map(|name| self.path.join(name.as_ref())), inputs)?;
        names.iter().try_for_each(|name| self.manifest.check_ours(&self.path, name.as_ref()))?;
        Staged::write(&self.path.join(MANIFEST), |_| Ok(())).map(drop)
    }

    pub fn add(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.manifest.check_ours(&self.path, name)?;
        let path = self.path.join(name);
        let file = Staged::write(&path, fill)?;
        let entry = |path| Some((name.into(), hash_of(path)?));
        self.manifest.replaced.extend(entry(&path));
        self.manifest.files.extend(file.waiting().and_then(entry));
        self.staged.push(file);
        Ok(())
    }

    /// The manifest goes first, so that a kill leaves files that it knows, and a mixture that it shows.
    pub fn commit(mut self) -> Result<PathBuf> {
        let write = |file: &mut dyn Write| writeln!(file, "{:#}", serde_json::json!(self.manifest));
        Staged::write(&self.path.join(MANIFEST), write)?.commit()?;
        self.staged.drain(..).try_for_each(Staged::commit)?;
        // What a killed writer left behind.
        let names = self.manifest.files.keys().map(String::as_str).chain([MANIFEST]);
        let prefixes = Vec::from_iter(names.map(|name| partial_prefix(name.as_ref())));
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|_| self.lock.is_some()) {
            let name = entry.file_name().display().to_string();
            if name.starts_with('.') && prefixes.iter().any(|prefix| name.starts_with(prefix)) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
        Ok(self.path.clone())
    }
}

/// Where a command writes its folder.
#[derive(Debug, Clone)]
pub enum Destination {
    /// The folder that the user named. Unedited files of ours there are replaced.
    Named(PathBuf),
    /// This folder, or the first of `-2`, `-3` and so on that is empty or holds the same work.
    Numbered(PathBuf),
}

impl Destination {
    /// `made_from` is a hash of the data and the settings.
    pub fn open(&self, made_from: &str) -> Result<OutputFolder> {
        let mut folder = match self {
            Self::Named(path) => OutputFolder::open(path)?,
            Self::Numbered(wanted) => OutputFolder::first_free(wanted, made_from)?,
        };
        folder.manifest.made_from = Some(made_from.into());
        Ok(folder)
    }

    /// As [`OutputFolder::check`].
    pub fn check(&self, names: &[impl AsRef<str>], inputs: &[PathBuf]) -> Result<()> {
        match self {
            Self::Named(path) => OutputFolder::open(path)?.check(names, inputs),
            Self::Numbered(wanted) => {
                Staged::write(&wanted.with_file_name(MANIFEST), |_| Ok(())).map(drop)
            }
        }
    }
}
