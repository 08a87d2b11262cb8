//! What is kept on disk, and how it gets there whole.

pub(crate) mod cache;
pub(crate) mod npy;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    std::fs::read_to_string(path).map_err(Error::reading(path))
}

/// The lines that hold something, trimmed. As in a concept list, one that starts with `# ` is a comment.
pub(crate) fn read_lines(path: &Path) -> Result<Vec<String>, Error> {
    let text = read_text(path)?;
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with("# ")).map(String::from).collect())
}

/// A file that is written in full, and waits beside its place.
pub(crate) struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    pub(crate) fn write(
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, Error> {
        let stage = || {
            let folder = std::path::absolute(path)?.with_file_name("");
            std::fs::create_dir_all(&folder)?;
            // `create_new` follows the user's umask, where a temporary file would be private.
            let file = tempfile::Builder::new()
                .prefix(".partial-")
                .make_in(folder, |path| std::fs::File::create_new(path))?;
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            let file = writer.into_inner()?;
            file.as_file().sync_all()?;
            Ok(Self { file, path: path.to_owned() })
        };
        stage().map_err(Error::writing(path))
    }

    pub(crate) fn commit(self) -> Result<(), Error> {
        self.file
            .persist(&self.path)
            .map(drop)
            .map_err(|failure| Error::writing(&self.path)(failure.error))
    }
}

/// Fails now if `path` could not be written later, so that no long work is done in vain.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    if path.is_dir() {
        return Err(Error::file(path, "it is a folder; name a file"));
    }
    Staged::write(path, |_| Ok(())).map(drop)
}

/// Writes a file whole or not at all.
pub(crate) fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    Staged::write(path, fill)?.commit()
}
