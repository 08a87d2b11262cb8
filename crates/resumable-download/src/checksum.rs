//! Checks a downloaded file against its published hash.

use std::fs::File;
use std::io::{self, BufReader, Seek, Write};

use sha1::Sha1;
use sha2::{Digest, Sha256};

const SHA1_HEX_DIGITS: usize = 40;
const SHA256_HEX_DIGITS: usize = 64;
const READ_BUFFER_BYTES: usize = 1 << 18;

/// A file's published hash, in hexadecimal.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Checksum<'a> {
    /// The SHA-256 of the file's contents.
    Sha256(&'a str),
    /// The file's id in a git repository. It is a SHA-1 or a SHA-256, either of the contents alone
    /// (as in git LFS) or of git's blob header and the contents.
    GitObject(&'a str),
    /// An ETag that looks like a git object's id, but may be no hash at all. A file that does not
    /// match it is still accepted if a second download gives the same bytes.
    ETag(&'a str),
}

impl Checksum<'_> {
    /// Whether `text` has the form of a SHA-1 or a SHA-256.
    pub fn looks_like_hash(text: &str) -> bool {
        let has_hash_length = matches!(text.len(), SHA1_HEX_DIGITS | SHA256_HEX_DIGITS);
        has_hash_length && text.chars().all(|digit| digit.is_ascii_hexdigit())
    }

    /// Describes how the file's hash differs from this one, or returns `None` if they match.
    pub(crate) fn mismatch(self, file: &mut File) -> io::Result<Option<String>> {
        let blob_header = format!("blob {}\0", file.metadata()?.len());

        // The likelier prefix comes first, so that a good file is usually read only once.
        match self {
            Self::Sha256(expected) => compare::<Sha256>(file, "sha256", expected, &[""]),
            Self::GitObject(id) | Self::ETag(id) if id.len() == SHA1_HEX_DIGITS => {
                compare::<Sha1>(file, "sha1", id, &[&blob_header, ""])
            }
            Self::GitObject(id) | Self::ETag(id) => {
                compare::<Sha256>(file, "sha256", id, &["", &blob_header])
            }
        }
    }
}

/// Hashes the file behind each of `prefixes` in turn. If none of the hashes is `expected`, this
/// returns a description of the first.
fn compare<Hasher: Digest + Write>(
    file: &mut File,
    algorithm: &str,
    expected: &str,
    prefixes: &[&str],
) -> io::Result<Option<String>> {
    let mut mismatch = None;
    for prefix in prefixes {
        let found = hex_digest(Hasher::new_with_prefix(prefix), file)?;
        if found.eq_ignore_ascii_case(expected) {
            return Ok(None);
        }
        mismatch.get_or_insert(format!("its {algorithm} is {found}, not {expected}"));
    }
    Ok(mismatch)
}

fn hex_digest(mut hasher: impl Digest + Write, file: &mut File) -> io::Result<String> {
    file.rewind()?;
    io::copy(&mut BufReader::with_capacity(READ_BUFFER_BYTES, file), &mut hasher)?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
