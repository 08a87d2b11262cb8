//! Reads the members of a tar file where they lie.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::decode::MAX_FILE_BYTES;
use crate::walk::{is_litter, read_at};

/// A file inside a tar file.
pub(crate) struct Member<'a> {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub content: &'a mut dyn Read,
}

/// Calls `visit` for each file of a tar file but litter. Content that it does not read is skipped.
pub(crate) fn visit_members(
    path: &Path,
    mut visit: impl FnMut(Member) -> io::Result<ControlFlow<()>>,
) -> io::Result<()> {
    let file = File::open(path)?;
    let file_size = file.metadata()?.len();

    let mut archive = tar::Archive::new(file);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let offset = entry.raw_file_position();
        let size = entry.size();
        if offset.saturating_add(size) > file_size {
            return Err(io::Error::other("it is cut short"));
        }

        let path = entry.path()?;
        let name = path.to_string_lossy().trim_start_matches("./").to_owned();
        let is_wanted =
            entry.header().entry_type().is_file() && !Path::new(&name).iter().any(is_litter);
        if is_wanted && visit(Member { name, offset, size, content: &mut entry })?.is_break() {
            break;
        }
    }
    Ok(())
}

/// A tar file, with the offset and the size of each of its members.
pub(super) struct Shard {
    path: PathBuf,
    members: HashMap<String, (u64, u64)>,
}

impl Shard {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut members = HashMap::new();
        visit_members(path, |member| {
            members.insert(member.name, (member.offset, member.size));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(Self { path: path.into(), members })
    }

    pub(super) fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(&(offset, size)) = self.members.get(name) else { return Ok(None) };
        if size > MAX_FILE_BYTES {
            return Err(io::Error::other("it is past the limit of 1 GiB"));
        }
        read_at(&File::open(&self.path)?, offset, size as usize).map(Some)
    }
}
