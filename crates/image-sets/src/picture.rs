use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::{Rgb, RgbImage};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::decode::{
    MAX_FILE_BYTES, decode, has_notes, is_turned_by_a_rare_note, levels, may_be_deep, upright,
};
use crate::tones::{Levels, Tones};
use crate::view::{Edges, View, WHOLE};

const RECORD_SIDE: usize = 32;
pub(crate) const RECORD_PIXELS: usize = 3 * RECORD_SIDE * RECORD_SIDE;

/// A named picture: a file of its own, a record in a CIFAR batch, or a file's bytes in memory.
/// Its serialised form is for passing between processes of one version, not for keeping.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Picture {
    name: String,
    source: Source,
    #[serde(default)]
    tones: Tones,
    #[serde(default)]
    view: Option<Arc<View>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Source {
    File(PathBuf),
    Record(Arc<Path>, u64),
    Memory(Arc<[u8]>),
}

/// A picture's bytes, read but not decoded.
#[derive(Debug)]
pub struct Content<'a> {
    picture: &'a Picture,
    bytes: Cow<'a, [u8]>,
}

impl Picture {
    /// A picture in a file of its own, named by its path.
    pub fn file(path: &Path) -> Self {
        Self {
            name: path.display().to_string(),
            source: Source::File(path.into()),
            tones: Tones::default(),
            view: None,
        }
    }

    /// A picture whose file has been read already.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self {
            name: name.into(),
            source: Source::Memory(bytes.into()),
            tones: Tones::default(),
            view: None,
        }
    }

    pub(crate) fn record(name: String, file: Arc<Path>, offset: u64) -> Self {
        Self { name, source: Source::Record(file, offset), tones: Tones::default(), view: None }
    }

    /// Reads its values so.
    pub fn with_tones(self, tones: Tones) -> Self {
        Self { tones, ..self }
    }

    /// Only this box of it, cut from the file's own pixels.
    pub fn cropped(&self, edges: Edges) -> Self {
        self.with_view(|view| view.crop = Some(edges).filter(|&edges| edges != WHOLE))
    }

    /// With this box painted grey.
    pub fn covered(&self, edges: Edges) -> Self {
        self.with_view(|view| view.covers.push(edges))
    }

    fn with_view(&self, change: impl FnOnce(&mut View)) -> Self {
        let mut view = self.view.as_deref().cloned().unwrap_or_default();
        change(&mut view);
        let view = (view.crop.is_some() || !view.covers.is_empty()).then(|| view.into());
        Self { view, ..self.clone() }
    }

    pub(crate) fn levels(&self) -> Option<Levels> {
        if let Source::File(path) = &self.source {
            let mut start = [0; 32];
            File::open(path)
                .and_then(|mut file| file.read_exact(&mut start))
                .ok()
                .filter(|()| may_be_deep(&start))?;
        }
        let content =
            self.read().ok().filter(|content| !self.is_record() && may_be_deep(&content.bytes))?;
        levels(&upright(&content.bytes).ok()?)
    }

    /// A line of text from which [`from_line`](Self::from_line) finds it again: its path, or for a record
    /// or an odd path, JSON `[name, path, offset]`. A picture in memory has none.
    pub fn to_line(&self) -> Option<String> {
        let (name, path) = (&self.name, self.path()?.to_string_lossy());
        let is_plain = path.trim() == path
            && !path.starts_with(['[', '#'])
            && !path.contains(char::is_control);
        match self.source {
            Source::Record(_, offset) => serde_json::to_string(&(name, path, offset)).ok(),
            _ if is_plain => Some(path.into()),
            _ => serde_json::to_string(&(name, path, ())).ok(),
        }
    }

    /// A relative path starts from `folder`.
    pub fn from_line(line: &str, folder: &Path) -> Option<Self> {
        if !line.starts_with("[\"") {
            return Some(Self::file(&folder.join(line)));
        }
        let (name, path, offset): (String, PathBuf, Option<u64>) =
            serde_json::from_str(line).ok()?;
        let path = folder.join(path);
        Some(offset.map_or_else(
            || Self::file(&path),
            |offset| Self::record(name, path.as_path().into(), offset),
        ))
    }

    /// The file that holds it, if one does.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) => Some(path),
            Source::Record(path, _) => Some(path),
            Source::Memory(_) => None,
        }
    }

    /// The path, or `batch#index` for a record.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the bytes.
    pub fn read(&self) -> Result<Content<'_>, Error> {
        let bytes = match &self.source {
            Source::File(path) => read_file(path).map(Cow::Owned),
            Source::Record(path, offset) => read_record(path, *offset).map(Cow::Owned),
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
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is past the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

fn read_record(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, vec![0; RECORD_PIXELS]);
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

impl Content<'_> {
    /// A hash that is equal for equal contents that are read alike, whatever their names.
    pub fn hash(&self) -> u128 {
        let seed = if self.picture.is_record() {
            1
        } else {
            let white =
                self.picture.tones.white.filter(|_| may_be_deep(&self.bytes)).unwrap_or(0.0);
            (white as u64) << 2 | u64::from(is_turned_by_a_rare_note(&self.bytes)) << 1
        };
        let mut hash = xxhash_rust::xxh3::xxh3_128_with_seed(&self.bytes, seed);
        // Runs know a file by the lower half, which therefore stays.
        let Tones { black, white, is_literal } = self.picture.tones;
        if !is_literal && !self.picture.is_record() && has_notes(&self.bytes) {
            let range =
                if may_be_deep(&self.bytes) { [black, white.unwrap_or(0.0)] } else { [0.0; 2] };
            hash ^=
                u128::from(xxhash_rust::xxh3::xxh3_64(range.map(f32::to_le_bytes).as_flattened()))
                    << 64;
        }
        let Some(view) = &self.picture.view else { return hash };
        let edges = view
            .covers
            .iter()
            .chain([&view.crop.unwrap_or(WHOLE)])
            .flatten()
            .flat_map(|edge| edge.to_le_bytes())
            .collect();
        xxhash_rust::xxh3::xxh3_128(&[hash.to_le_bytes().to_vec(), edges].concat())
    }

    /// The pixels as a person sees them.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        Ok(self.picture.view.iter().fold(self.pixels()?, |image, view| view.apply(image)))
    }

    fn pixels(&self) -> Result<RgbImage, Error> {
        if !self.picture.is_record() {
            return decode(&self.bytes, self.picture.tones)
                .map_err(|problem| self.picture.unreadable(problem));
        }
        Ok(RgbImage::from_fn(RECORD_SIDE as u32, RECORD_SIDE as u32, |x, y| {
            Rgb([0, 1, 2].map(|plane| {
                self.bytes[(plane * RECORD_SIDE + y as usize) * RECORD_SIDE + x as usize]
            }))
        }))
    }
}
