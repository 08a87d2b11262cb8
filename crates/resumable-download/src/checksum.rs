use std::fs::File;
use std::io::{self, Seek, Write};

use sha1::Sha1;
use sha2::{Digest, Sha256};

/// A file's hash, in hexadecimal.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Checksum<'a> {
    /// SHA-256 of the contents.
    Sha256(&'a str),
    /// SHA-1 of the contents as a git blob, or of them alone, which some mirrors give.
    Sha1(&'a str),
}

impl Checksum<'_> {
    /// How the file differs, if it does.
    pub(crate) fn mismatch(self, file: &mut File) -> io::Result<Option<String>> {
        let (name, expected, found) = match self {
            Self::Sha256(expected) => ("sha256", expected, vec![hash(Sha256::new(), file)?]),
            Self::Sha1(expected) => {
                let blob = Sha1::new_with_prefix(format!("blob {}\0", file.metadata()?.len()));
                ("sha1", expected, vec![hash(blob, file)?, hash(Sha1::new(), file)?])
            }
        };
        let is_right = found.iter().any(|found| found.eq_ignore_ascii_case(expected));
        Ok((!is_right).then(|| format!("its {name} is {}, not {expected}", found[0])))
    }
}

fn hash(mut hasher: impl Digest + Write, file: &mut File) -> io::Result<String> {
    file.rewind()?;
    io::copy(&mut io::BufReader::with_capacity(1 << 18, file), &mut hasher)?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
