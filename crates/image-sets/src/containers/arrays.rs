//! Reads pictures from the arrays of a NumPy archive (`.npz`).

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use npyz::{NpyFile, Order, TypeChar};
use zip::ZipArchive;

use crate::npy;
use crate::walk::read_at;

/// An array of pictures must be smaller than this. MedMNIST's largest has 14 GB.
const MAX_ARRAY_BYTES: u64 = 32 << 30;
/// A picture in an array has at most this many pixels a side.
const MAX_SIDE: u64 = 1 << 13;

pub(crate) type Archive = ZipArchive<BufReader<File>>;

pub(crate) fn open_archive(path: &Path) -> io::Result<Archive> {
    Ok(ZipArchive::new(BufReader::new(File::open(path)?))?)
}

/// Reads the header of the array that has this name.
pub(crate) fn open_array<'a>(
    archive: &'a mut Archive,
    name: &str,
) -> io::Result<NpyFile<impl Read + use<'a>>> {
    let member = archive.by_name(&format!("{name}.npy"))?;
    let array = npy::open(BufReader::new(member));
    array.ok_or_else(|| io::Error::other(format!("\"{name}\" is not an array of plain numbers")))
}

/// How an array holds its pictures.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub count: usize,
    height: usize,
    width: usize,
    channels: usize,
    /// Whether each channel is stored whole, as PyTorch has it, and not pixel by pixel.
    is_planar: bool,
}

impl Shape {
    /// An error is a clause about the array, with what to do.
    pub(crate) fn of(array: &NpyFile<impl Read>) -> Result<Self, String> {
        if npy::element_of(array) != Some((TypeChar::Uint, 1)) || array.order() != Order::C {
            return Err("does not hold bytes in C order; scale it to 0 to 255, and save \
                        numpy.ascontiguousarray(array, numpy.uint8)"
                .into());
        }

        let (sides, is_planar) = match *array.shape() {
            [count, height, width] => ([count, height, width, 1], false),
            [count, height, width, channels @ (1 | 3)] => ([count, height, width, channels], false),
            [count, channels @ (1 | 3), height, width] => ([count, height, width, channels], true),
            ref other => {
                return Err(format!(
                    "has the shape {other:?}, which is not one of flat pictures with 1 or 3 \
                     channels; save one slice or view of each"
                ));
            }
        };

        let bytes = sides.into_iter().try_fold(1, u64::checked_mul);
        let has_sides = sides[1..3].iter().all(|side| (1..=MAX_SIDE).contains(side));
        if !has_sides || bytes.is_none_or(|bytes| bytes >= MAX_ARRAY_BYTES) {
            return Err(format!(
                "is past the limits of 32 GiB and {MAX_SIDE} pixels a side; save them as files"
            ));
        }

        let [count, height, width, channels] = sides.map(|side| side as usize);
        Ok(Self { count, height, width, channels, is_planar })
    }

    fn picture_bytes(self) -> usize {
        self.height * self.width * self.channels
    }

    /// Puts a Netpbm header before the pixels, so that they are decoded like any other file.
    fn as_file(self, pixels: Vec<u8>) -> Vec<u8> {
        let kind = if self.channels == 1 { "P5" } else { "P6" };
        let mut file = format!("{kind}\n{} {}\n255\n", self.width, self.height).into_bytes();

        if self.is_planar {
            let plane = self.height * self.width;
            let planar_index = |index: usize| index % self.channels * plane + index / self.channels;
            file.extend((0..pixels.len()).map(|index| pixels[planar_index(index)]));
        } else {
            file.extend(pixels);
        }
        file
    }
}

/// An array in its temporary file, or the reason why it could not be put there.
type Inflated = Result<(Shape, File), String>;

/// An archive whose arrays are inflated on first use. A compressed array can only be read from its
/// start, so each goes into a temporary file, which the system removes when the program ends.
pub(super) struct Arrays {
    path: PathBuf,
    inflated: Mutex<HashMap<String, Inflated>>,
}

impl Arrays {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), inflated: Mutex::default() }
    }

    /// Reads the picture whose key is an array's name, a slash and an index.
    pub(super) fn read(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let Some((name, Ok(index))) =
            key.rsplit_once('/').map(|(name, it)| (name, it.parse::<usize>()))
        else {
            return Ok(None);
        };

        // A failure is remembered too, or each of the array's pictures would inflate it again.
        let mut inflated = self.inflated.lock().unwrap_or_else(PoisonError::into_inner);
        let inflate = || self.inflate(name).map_err(|cause| cause.to_string());
        let array = inflated.entry(name.into()).or_insert_with(inflate);
        let (shape, file) = array.as_ref().map_err(|cause| io::Error::other(cause.clone()))?;
        if index >= shape.count {
            return Ok(None);
        }

        let length = shape.picture_bytes();
        Ok(Some(shape.as_file(read_at(file, (index * length) as u64, length)?)))
    }

    fn inflate(&self, name: &str) -> io::Result<(Shape, File)> {
        let mut archive = open_archive(&self.path)?;
        let array = open_array(&mut archive, name)?;
        let shape =
            Shape::of(&array).map_err(|problem| io::Error::other(format!("it {problem}")))?;

        // Asking for one byte more makes the reader reach the member's end and verify its checksum.
        let size = (shape.count * shape.picture_bytes()) as u64;
        let mut file = tempfile::tempfile()?;
        io::copy(&mut array.into_inner().take(size + 1), &mut file)?;
        Ok((shape, file))
    }
}
