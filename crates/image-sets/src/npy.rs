//! Opens NumPy's `.npy` arrays safely, and reads numbers of any type from them.

use std::io::{self, BufRead, Read};

use npyz::{DType, NpyFile, TypeChar};

const MAX_HEADER_BYTES: usize = 4096;
/// The header of a plain array opens only two brackets, one for itself and one for the shape.
const MAX_HEADER_BRACKETS: usize = 4;
/// A file starts with `\x93NUMPY`, which takes this many bytes.
const MAGIC_BYTES: usize = 6;

/// Reads an array's header, unless the source holds no array or one whose header is unsafe.
pub fn open<R: BufRead>(mut source: R) -> Option<NpyFile<R>> {
    let start = source.fill_buf().ok()?;
    if has_plain_header(start) { NpyFile::new(source).ok() } else { None }
}

/// Whether a file's first bytes hold a header that is safe to parse. npyz allocates whatever length
/// a header claims, and takes exponential time over nested brackets.
fn has_plain_header(start: &[u8]) -> bool {
    // The format's version comes first. Version 1 gives the length in two bytes, and later in four.
    let (length, header) = match start.get(MAGIC_BYTES..).unwrap_or_default() {
        [1, _, low, high, header @ ..] | [2 | 3, _, low, high, 0, 0, header @ ..] => {
            (usize::from(u16::from_le_bytes([*low, *high])), header)
        }
        _ => return false,
    };

    let brackets = header.iter().take(length).filter(|byte| b"([{".contains(byte));
    length <= MAX_HEADER_BYTES && brackets.count() <= MAX_HEADER_BRACKETS
}

/// Returns the kind of number in an array and its size in bytes, unless it holds records.
pub fn element_of<R: Read>(array: &NpyFile<R>) -> Option<(TypeChar, u64)> {
    let DType::Plain(plain) = array.dtype() else { return None };
    Some((plain.type_char(), plain.size_field()))
}

/// Reads every element in the order in which it is stored. It is `None` if they are not numbers.
pub fn numbers<R: Read>(array: NpyFile<R>) -> Option<io::Result<Vec<f64>>> {
    Some(match element_of(&array)? {
        (TypeChar::Bool, _) => converted(array, <f64 as From<bool>>::from),
        (TypeChar::Int, 1) => converted(array, <f64 as From<i8>>::from),
        (TypeChar::Int, 2) => converted(array, <f64 as From<i16>>::from),
        (TypeChar::Int, 4) => converted(array, <f64 as From<i32>>::from),
        (TypeChar::Int, 8) => converted(array, |value: i64| value as f64),
        (TypeChar::Uint, 1) => converted(array, <f64 as From<u8>>::from),
        (TypeChar::Uint, 2) => converted(array, <f64 as From<u16>>::from),
        (TypeChar::Uint, 4) => converted(array, <f64 as From<u32>>::from),
        (TypeChar::Uint, 8) => converted(array, |value: u64| value as f64),
        (TypeChar::Float, 2) => converted(array, npyz::half::f16::to_f64),
        (TypeChar::Float, 4) => converted(array, <f64 as From<f32>>::from),
        (TypeChar::Float, 8) => converted(array, |value: f64| value),
        _ => return None,
    })
}

fn converted<R: Read, S: npyz::Deserialize>(
    array: NpyFile<R>,
    convert: impl Fn(S) -> f64,
) -> io::Result<Vec<f64>> {
    let stored = array.data().map_err(io::Error::other)?;
    stored.map(|value| value.map(&convert)).collect()
}
