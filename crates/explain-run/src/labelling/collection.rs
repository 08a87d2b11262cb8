//! A folder of pictures that are embedded bit by bit, and can be used in the meantime.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use explain_base::files::naming_some;
use explain_base::{Error, Result, Unusable};
use explain_numeric::{best_matches, select};
use image_sets::{Picture, Tones};
use ndarray::{Array1, Array2, ArrayView1};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::image_cells::fits_a_cell;
use crate::config::Config;
use crate::context::Context;
use crate::dataset::{CachedEncoder, Needs, lots_of, settle_tones, with_tones};

/// Each thread embeds this many pictures before they are made available, which takes seconds.
const CHUNK_PER_THREAD: usize = 16;
/// The user is warned of this many unreadable pictures.
const MAX_WARNINGS: usize = 20;

/// The pictures under a folder, in the order of their paths. A picture's id is its index there.
pub struct Collection {
    folder: PathBuf,
    pictures: Vec<Picture>,
    tones: Tones,
    pub(super) seed: u64,
    pub(super) encoder: CachedEncoder,
    context: Context,
    embedded: RwLock<Embedded>,
}

/// The pictures that are embedded so far. Rows are only ever added.
pub(super) struct Embedded {
    pub rows: Array2<f32>,
    /// Each row's picture.
    pub pictures: Vec<usize>,
    /// Each row's [lot](crate::dataset::lots_of).
    pub lots: Vec<usize>,
    /// Each picture's row, if it has one yet.
    pub row_of: Vec<Option<usize>>,
    pub unreadable_count: usize,
}

impl Embedded {
    pub fn is_complete(&self) -> bool {
        self.pictures.len() + self.unreadable_count == self.row_of.len()
    }
}

/// A picture that a search has found.
#[derive(Debug, Clone, Copy)]
pub struct Found {
    /// The picture's id.
    pub picture: usize,
    /// The cosine similarity of its embedding to that of the query.
    pub similarity: f32,
}

impl Collection {
    /// Lists the pictures and opens the encoder. The `config` gives the encoder, the seed, and the
    /// range of pictures of over 8 bits.
    pub fn open(folder: &Path, config: &Config, context: &Context) -> Result<Self> {
        let mut pictures = image_sets::pictures_at(folder)?;
        if !folder.is_dir() {
            return Err(Error::file(
                folder,
                "it is a file; name the folder that holds the pictures",
            ));
        }

        let is_odd = |picture: &mut Picture| {
            let path = picture.path().and_then(|path| path.strip_prefix(folder).ok());
            path.is_some_and(|path| !fits_a_cell(path))
        };
        let odd = pictures.extract_if(.., is_odd).map(|picture| picture.name().to_owned());
        let problem =
            "some pictures are left out, since a table could not hold their names; rename";
        if let Some(warning) = naming_some(problem, odd) {
            context.warn(&warning);
        }

        let tones = settle_tones(&config.data, &pictures, context);
        let encoder = CachedEncoder::with_optional_cache(&config.settled_encoder(), context)?;
        let embedded = Embedded {
            rows: Array2::zeros((0, encoder.checkpoint().dimensions())),
            pictures: Vec::new(),
            lots: Vec::new(),
            row_of: vec![None; pictures.len()],
            unreadable_count: 0,
        };

        Ok(Self {
            folder: folder.into(),
            pictures: with_tones(&pictures, tones),
            tones,
            seed: config.seed,
            encoder: encoder.with_context(&context.only_progress(false)),
            context: context.clone(),
            embedded: RwLock::new(embedded),
        })
    }

    /// The folder, as it was named.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// All the pictures, embedded or not.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// The encoder.
    pub fn encoder(&self) -> &CachedEncoder {
        &self.encoder
    }

    /// Each picture's path below the folder.
    pub(super) fn relative_paths(&self) -> impl Iterator<Item = &Path> {
        let paths = self.pictures.iter().filter_map(Picture::path);
        paths.map(|path| path.strip_prefix(&self.folder).unwrap_or(path))
    }

    /// The numbers of pictures that are embedded so far, and that could not be read.
    pub fn counts(&self) -> [usize; 2] {
        let embedded = self.embedded();
        [embedded.pictures.len(), embedded.unreadable_count]
    }

    pub(super) fn embedded(&self) -> RwLockReadGuard<'_, Embedded> {
        self.embedded.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The ids of all the pictures in a seeded random order. Adding pictures to the folder leaves
    /// the others in the same order.
    pub(super) fn shuffled(&self) -> Vec<usize> {
        let key = |path: &Path| xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), self.seed);
        let mut keyed = Vec::from_iter(self.relative_paths().map(key).zip(0..));
        keyed.sort_unstable();
        keyed.into_iter().map(|(_, picture)| picture).collect()
    }

    /// Embeds all the pictures, and calls `on_chunk` whenever more are available. Call it once.
    ///
    /// Those that `is_urgent` come first. The others come in random order, so that those which are
    /// embedded are at any time a random sample.
    pub fn embed(&self, is_urgent: impl Fn(usize) -> bool, on_chunk: impl Fn()) -> Result<()> {
        let mut order = self.shuffled();
        order.sort_by_key(|&picture| !is_urgent(picture));

        let stage = self.context.stage("embedding images", order.len());
        for chunk in order.chunks(CHUNK_PER_THREAD * rayon::current_num_threads()) {
            self.embed_chunk(chunk)?;
            on_chunk();
            stage.advance(chunk.len())?;
        }

        if self.embedded().pictures.is_empty() {
            let problem = format!("no picture in {} can be read", self.folder.display());
            return Err(Unusable::UnreadablePicture(problem).into());
        }
        Ok(())
    }

    fn embed_chunk(&self, chunk: &[usize]) -> Result<()> {
        let pictures = select(&self.pictures, chunk);
        let result = self.encoder.embed(&pictures, Needs::default())?;
        let lots = lots_of(&pictures, &result.contents, self.tones, &self.context)?;

        let mut embedded = self.embedded.write().unwrap_or_else(PoisonError::into_inner);
        for index in result.readable() {
            let row = result.signals.embeddings.row(index);
            embedded.rows.push_row(row).expect("all rows come from one encoder");
            embedded.row_of[chunk[index]] = Some(embedded.pictures.len());
            embedded.pictures.push(chunk[index]);
            embedded.lots.push(lots[index]);
        }

        for (_, error) in &result.unreadable {
            embedded.unreadable_count += 1;
            if embedded.unreadable_count <= MAX_WARNINGS {
                self.context.warn(&format!("skipped: {error}"));
            }
        }
        Ok(())
    }

    /// The embedding of one of the pictures, if it has one yet.
    pub fn embedding(&self, picture: usize) -> Option<Array1<f32>> {
        let embedded = self.embedded();
        let row = (*embedded.row_of.get(picture)?)?;
        Some(embedded.rows.row(row).to_owned())
    }

    /// Embeds a picture from elsewhere, as the collection's own are embedded.
    pub fn embed_other(&self, file: &Path) -> Result<Array1<f32>> {
        let picture = Picture::file(file).with_tones(self.tones);
        Ok(self.encoder.pictures(&[picture])?.row(0).to_owned())
    }

    /// Finds the `count` embedded pictures that are most like the embedding of some words or of a
    /// picture, best first.
    pub fn search(&self, query: ArrayView1<f32>, count: usize) -> Vec<Found> {
        let embedded = self.embedded();
        let found = |(row, similarity)| Found { picture: embedded.pictures[row], similarity };
        let count = count.min(embedded.pictures.len());
        best_matches(embedded.rows.view(), query, count).into_iter().map(found).collect()
    }
}
