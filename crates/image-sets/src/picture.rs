//! A reference to a picture, whose bytes are read and decoded only when they are needed.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::{Rgb, RgbImage};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use crate::Error;
use crate::area::Area;
use crate::containers::Place;
use crate::decode::{
    FileTraits, MAX_FILE_BYTES, Reduction, decode, decode_upright, has_late_profile,
    has_overlooked_orientation, is_jpeg, may_be_deep, may_differ_if_literal, may_exceed_8_bits,
    measure_levels, reduction_for, size_of,
};
use crate::kept_pixels::{Decoding, KeptPixels};
use crate::painting::{Fill, Painting};
use crate::tones::{Levels, Tones};
use crate::view::{Edges, View, WHOLE};
use crate::walk::{read_at, read_start};
use crate::window;

/// Most pictures' headers lie within this many bytes.
const HEADER_BYTES: usize = 1 << 15;
/// A CIFAR record holds a square picture with this many pixels a side.
const RECORD_SIDE: usize = 32;
pub(crate) const RECORD_PIXEL_BYTES: usize = 3 * RECORD_SIDE * RECORD_SIDE;

/// A named picture: a file of its own, a part of a larger file, or a file's bytes in memory.
///
/// Its serialised form is for passing between processes of one version, and not for storage.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Picture {
    name: String,
    source: Source,
    #[serde(default)]
    tones: Tones,
    #[serde(default)]
    view: Option<Arc<View>>,
    #[serde(skip)]
    kept_pixels: Option<Arc<KeptPixels>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Source {
    File(PathBuf),
    /// The pixels lie in this CIFAR batch file, at this offset in bytes.
    Record(Arc<Path>, u64),
    /// The picture is a row of a Parquet file, a member of a tar file, or a part of an array.
    Inside(Arc<Place>),
    Memory(Arc<[u8]>),
}

/// A picture's bytes, which have been read but not decoded.
#[derive(Debug)]
pub struct Content<'a> {
    picture: &'a Picture,
    bytes: Cow<'a, [u8]>,
}

impl Picture {
    fn new(name: String, source: Source) -> Self {
        Self { name, source, tones: Tones::default(), view: None, kept_pixels: None }
    }

    /// Refers to the picture at a path, which is also its name. A picture inside a Parquet, tar or
    /// NumPy file has a path such as `train.parquet#17`.
    pub fn file(path: &Path) -> Self {
        let source = match Place::of(path) {
            Some(place) => Source::Inside(place.into()),
            None => Source::File(path.into()),
        };
        Self::new(path.display().to_string(), source)
    }

    /// Holds a copy of a picture file that has been read already, such as an upload.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self::new(name.into(), Source::Memory(bytes.into()))
    }

    /// Refers to the pixels that start at `offset` in a CIFAR batch file.
    pub(crate) fn record(name: String, file: Arc<Path>, offset: u64) -> Self {
        Self::new(name, Source::Record(file, offset))
    }

    /// Sets how the file's values become colours when the picture is decoded.
    pub fn with_tones(self, tones: Tones) -> Self {
        Self { tones, ..self }
    }

    /// Returns a copy that is cropped to this box at full resolution, in place of any earlier crop.
    pub fn cropped(&self, edges: Edges) -> Self {
        self.with_view(|view| view.crop = (edges != WHOLE).then_some(edges))
    }

    /// Returns a copy in which this box is painted grey.
    pub fn covered(&self, edges: Edges) -> Self {
        self.with_view(|view| view.covers.push(edges))
    }

    /// Returns a copy in which this area is filled in from what lies round it, in place of any
    /// earlier such area.
    pub fn painted_over(&self, area: Area, fill: Fill) -> Self {
        self.with_view(|view| view.painting = Some(Painting { area, fill }))
    }

    /// Returns copies that keep their pixels once they are decoded, so that their crops need not
    /// decode them again. The copies keep at most 256 MiB together, until they are dropped.
    pub fn keeping_pixels(pictures: &[Self]) -> Vec<Self> {
        let with_place =
            |(picture, place): (&Self, _)| Self { kept_pixels: Some(place), ..picture.clone() };
        pictures.iter().zip(KeptPixels::for_list()).map(with_place).collect()
    }

    fn with_view(&self, change: impl FnOnce(&mut View)) -> Self {
        let mut view = self.view.as_deref().cloned().unwrap_or_default();
        change(&mut view);

        // A view that changes nothing is dropped, so that the picture keeps its hash.
        let changes_pixels =
            view.crop.is_some() || view.painting.is_some() || !view.covers.is_empty();
        Self { view: changes_pixels.then(|| view.into()), ..self.clone() }
    }

    /// Returns the size of the picture's own file in bytes, if it has one, without opening it. That
    /// of a picture inside another file is not known until it is read, and counts as zero.
    pub(crate) fn file_size(&self) -> Option<u64> {
        match &self.source {
            Source::File(path) => path.metadata().ok().map(|file| file.len()),
            Source::Memory(bytes) => Some(bytes.len() as u64),
            Source::Inside(_) => Some(0),
            Source::Record(..) => None,
        }
    }

    /// Returns whether the picture may have more than 8 bits a channel. It reads only the header.
    pub(crate) fn may_be_deep(&self) -> bool {
        match &self.source {
            Source::File(path) => File::open(path).map(BufReader::new).is_ok_and(may_be_deep),
            Source::Memory(bytes) => may_be_deep(Cursor::new(&**bytes)),
            Source::Inside(_) => self.read().is_ok_and(|it| may_be_deep(Cursor::new(it.bytes()))),
            Source::Record(..) => false,
        }
    }

    /// Returns the part of a very long picture that holds its content, or else the whole picture.
    pub fn window(&self) -> Edges {
        if !self.size().is_some_and(|[width, height]| window::is_long(width, height)) {
            return WHOLE;
        }
        let decoded = self.read().and_then(|content| content.decode());
        decoded.map_or(WHOLE, |image| window::of(&image))
    }

    /// Reads the width and the height from the file's header, which is usually at its start.
    fn size(&self) -> Option<[u32; 2]> {
        let from_start = match &self.source {
            Source::Record(..) => return Some([RECORD_SIDE as u32; 2]),
            Source::File(path) => size_of(&read_start(path, HEADER_BYTES).ok()?),
            _ => None,
        };
        from_start.or_else(|| size_of(self.read().ok()?.bytes()))
    }

    /// Returns a key by which pictures are sorted for reading. Many rows of a Parquet file are
    /// decompressed at once, so reading them in any other order takes many times as long.
    pub fn reading_order(&self) -> Option<(&Path, Option<usize>)> {
        let Source::Inside(place) = &self.source else { return None };
        Some((&place.container, place.row()))
    }

    /// Measures the range of the values, if the picture is readable and has more than 8 bits.
    pub(crate) fn levels(&self) -> Option<Levels> {
        let content = self.read().ok()?;
        measure_levels(&decode_upright(&content.bytes, None).ok()?)
    }

    /// Returns a line of text from which [`from_line`](Self::from_line) finds the picture again.
    ///
    /// The line is usually the path. For a CIFAR record, or a path that would be misread as a line,
    /// it is the JSON array `[name, path, offset]`. A picture in memory has no line.
    pub fn to_line(&self) -> Option<String> {
        let path = match self.source {
            Source::Inside(_) => Cow::from(&self.name),
            _ => self.path()?.to_string_lossy(),
        };
        let offset = match self.source {
            Source::Record(_, offset) => Some(offset),
            _ => None,
        };

        let is_plain_path = path.trim() == path
            && !path.starts_with(['[', '#'])
            && !path.contains(char::is_control);
        if is_plain_path && offset.is_none() {
            return Some(path.into());
        }
        serde_json::to_string(&(&self.name, path, offset)).ok()
    }

    /// Reads a line that [`to_line`](Self::to_line) wrote. A relative path starts from `folder`.
    pub fn from_line(line: &str, folder: &Path) -> Option<Self> {
        if !line.starts_with("[\"") {
            return Some(Self::file(&folder.join(line)));
        }

        let (name, path, offset): (String, PathBuf, Option<u64>) =
            serde_json::from_str(line).ok()?;
        let path = folder.join(path);
        Some(match offset {
            Some(offset) => Self::record(name, path.into(), offset),
            None => Self::file(&path),
        })
    }

    /// Returns the file that holds the picture, unless the picture is in memory.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) => Some(path),
            Source::Record(path, _) => Some(path),
            Source::Inside(place) => Some(&place.container),
            Source::Memory(_) => None,
        }
    }

    /// Returns the picture's name, which is its path for a file and `batch#index` for a record.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the picture's bytes, so that they can be hashed or decoded.
    pub fn read(&self) -> Result<Content<'_>, Error> {
        let bytes = match &self.source {
            Source::File(path) => read_file(path).map(Cow::Owned),
            Source::Record(path, offset) => read_record(path, *offset).map(Cow::Owned),
            Source::Inside(place) => place.read().map(Cow::Owned),
            Source::Memory(bytes) => Ok(Cow::Borrowed(&**bytes)),
        };
        let bytes = bytes.map_err(|cause| self.unreadable(format!("{cause}; check the file")))?;
        Ok(Content { picture: self, bytes })
    }

    fn is_record(&self) -> bool {
        matches!(self.source, Source::Record(..))
    }

    fn unreadable(&self, problem: String) -> Error {
        Error::Unreadable { name: self.name.clone(), problem }
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::other(format!("it is past the limit of {limit} MiB")));
    }

    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_record(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    read_at(&File::open(path)?, offset, RECORD_PIXEL_BYTES)
}

impl Content<'_> {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns whether the picture is a JPEG file.
    ///
    /// Earlier releases embedded a JPEG that had lost data in its middle. So a cached embedding of
    /// one does not show that it can be [decoded](Self::decode).
    pub fn is_jpeg(&self) -> bool {
        !self.picture.is_record() && is_jpeg(&self.bytes)
    }

    /// Reads how the picture was stored. `decoded` must be what it was decoded to.
    pub fn file_traits(&self, decoded: &RgbImage) -> FileTraits {
        if self.picture.is_record() {
            return FileTraits::of_raw_pixels(&self.bytes, decoded);
        }
        FileTraits::read(&self.bytes, decoded)
    }

    /// Returns a hash of the bytes and of the settings that affect how they are decoded.
    ///
    /// It does not depend on the picture's name, so it can be the key of a cached embedding.
    pub fn hash(&self) -> u128 {
        let hash = if self.picture.is_record() {
            // The seed keeps a record's raw pixels apart from a file that has the same bytes.
            xxh3_128_with_seed(&self.bytes, 1)
        } else {
            self.hash_of_file()
        };

        match &self.picture.view {
            Some(view) => hash_with_view(hash, view),
            None => hash,
        }
    }

    /// Hashes an encoded file. A setting enters the hash only if it can change this file's pixels,
    /// so that the cached embeddings of all other files stay valid.
    fn hash_of_file(&self) -> u128 {
        let tones = self.picture.tones;
        let range = if may_exceed_8_bits(&self.bytes) {
            [tones.black, tones.white.unwrap_or(0.0)]
        } else {
            [0.0; 2]
        };

        // The seed's lowest bit is left for CIFAR records.
        let [_, white] = range;
        let seed = (white as u64) << 2 | u64::from(has_overlooked_orientation(&self.bytes)) << 1;
        let hash = xxh3_128_with_seed(&self.bytes, seed);

        if tones.is_literal || !may_differ_if_literal(&self.bytes) {
            return hash;
        }

        // Saved runs identify a file by the lower 64 bits, so only the upper 64 may change here.
        let mut range_hash = xxh3_64(range.map(f32::to_le_bytes).as_flattened());
        if has_late_profile(&self.bytes) {
            range_hash = !range_hash;
        }
        hash ^ (u128::from(range_hash) << 64)
    }

    /// Decodes the pixels as a person would see them, with any crop and covered boxes applied.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        self.decode_at(None)
    }

    /// Does what [`decode`](Self::decode) does, for a caller that will shrink the picture anyway.
    ///
    /// A large JPEG is decoded at a half, a quarter or an eighth of its size, which is faster, if
    /// both sides then still have `min_side` pixels after any crop.
    pub fn decode_reduced(&self, min_side: u32) -> Result<RgbImage, Error> {
        if !self.is_jpeg() {
            return self.decode();
        }

        let crop = self.picture.view.as_ref().and_then(|view| view.crop);
        let [left, top, right, bottom] = crop.unwrap_or(WHOLE);
        let min_size = [right - left, bottom - top].map(|share| min_side as f32 / share);
        self.decode_at(reduction_for(&self.bytes, min_size))
    }

    fn decode_at(&self, reduction: Reduction) -> Result<RgbImage, Error> {
        let image = if self.picture.is_record() {
            decode_record(&self.bytes)
        } else {
            self.decode_file(Decoding { tones: self.picture.tones, reduction })?
        };

        Ok(match &self.picture.view {
            Some(view) => view.apply(image),
            None => image,
        })
    }

    fn decode_file(&self, decoding: Decoding) -> Result<RgbImage, Error> {
        let kept_pixels = self.picture.kept_pixels.as_deref();
        if let Some(image) = kept_pixels.and_then(|kept| kept.get(decoding)) {
            return Ok(image);
        }

        let image = decode(&self.bytes, decoding.tones, decoding.reduction)
            .map_err(|problem| self.picture.unreadable(problem))?;
        if let Some(kept) = kept_pixels {
            kept.offer(decoding, &image);
        }
        Ok(image)
    }
}

/// Combines a picture's hash with its covered boxes, its crop and its painted area.
fn hash_with_view(hash: u128, view: &View) -> u128 {
    let crop = view.crop.unwrap_or(WHOLE);
    let edges = view.covers.iter().chain([&crop]).flatten();

    let mut bytes = hash.to_le_bytes().to_vec();
    bytes.extend(edges.flat_map(|edge| edge.to_le_bytes()));
    if let Some(painting) = &view.painting {
        bytes.extend(painting.area.bytes());
        bytes.push(painting.fill as u8);
    }
    xxh3_128(&bytes)
}

/// Interleaves the red, green and blue planes of a CIFAR record.
fn decode_record(planes: &[u8]) -> RgbImage {
    RgbImage::from_fn(RECORD_SIDE as u32, RECORD_SIDE as u32, |x, y| {
        let position = y as usize * RECORD_SIDE + x as usize;
        Rgb([0, 1, 2].map(|plane| planes[plane * RECORD_SIDE * RECORD_SIDE + position]))
    })
}
