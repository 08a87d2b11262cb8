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
    /// SHA-1 or SHA-256, of the contents or of them as a git blob.
    Object(&'a str),
    /// An ETag that looks like one of those, but need not be a hash at all. A file that arrives twice alike is taken.
    Tag(&'a str),
}

impl Checksum<'_> {
    /// How the file differs, if it does.
    pub(crate) fn mismatch(self, file: &mut File) -> io::Result<Option<String>> {
        let (name, expected, found) = match self {
            Self::Sha256(expected) => ("sha256", expected, vec![hash(Sha256::new(), file)?]),
            Self::Object(expected) | Self::Tag(expected) => {
                let blob = format!("blob {}\0", file.metadata()?.len());
                if expected.len() == 40 {
                    (
                        "sha1",
                        expected,
                        vec![hash(Sha1::new_with_prefix(blob), file)?, hash(Sha1::new(), file)?],
                    )
                } else if hash(Sha256::new(), file)? == expected {
                    return Ok(None);
                } else {
                    (
                        "sha256",
                        expected,
                        vec![
                            hash(Sha256::new(), file)?,
                            hash(Sha256::new_with_prefix(blob), file)?,
                        ],
                    )
                }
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
