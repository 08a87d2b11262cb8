//! What the requests share. All of it goes by a name that cannot come to mean something else.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use image_sets::{Edges, Picture};
use tokio::sync::Semaphore;

use super::thumbnails::{Drawing, Fault, ThumbnailCache};
use crate::config::DataKind;
use crate::files::digest;
use crate::run::Prepared;
use crate::views::Painter;
use crate::web::{Refusal, Reply};
use crate::{Audit, Context, Edits, Error, Explanation, Predictor, Result, Run};

pub(super) const TILE_SIDE: u32 = 240;
pub(super) const PICTURE_SIDE: u32 = 640;

pub(super) struct InspectorState {
    /// Tells this run from another that is served on the same port later.
    pub id: String,
    pub folder: PathBuf,
    pub run: Run,
    pub thumbnails: ThumbnailCache,
    pub uploads: Uploads,
    /// The last few refits, newest first.
    pub drafts: Mutex<VecDeque<Arc<Draft>>>,
    /// Held during a refit or a save. It has the folder of the last save.
    pub refitting: Mutex<Option<PathBuf>>,
    /// Each is made when it is first asked for.
    pub prepared: Mutex<Option<Arc<Prepared>>>,
    pub audit: Mutex<Option<Arc<Audit>>>,
    pub painter: OnceLock<Painter>,
    pub context: Context,
}

impl InspectorState {
    pub(super) fn open(folder: &Path, encoder: Option<&str>, context: &Context) -> Result<Self> {
        let run = Run::open(folder, context)?;
        let names = Vec::from_iter(run.outcomes.iter().map(|outcome| &outcome.why.image));
        // The run's config has followed an encoder's folder that moved with it.
        let followed =
            run.model.preprocessing.encoder.as_ref().and(run.config.encoder.folder(Path::new("")));
        let encoder =
            encoder.map(String::from).or(followed.map(|folder| folder.display().to_string()));
        let (predictor, kept, what_ifs) = Default::default();
        Ok(Self {
            id: digest((run.model.hash(), names, &run.metrics.provenance.contents)),
            folder: folder.canonicalize().map_err(Error::reading(folder))?,
            run,
            thumbnails: ThumbnailCache::default(),
            uploads: Uploads { encoder, turn: Semaphore::new(1).into(), predictor, kept, what_ifs },
            drafts: Mutex::default(),
            refitting: Mutex::default(),
            prepared: Mutex::default(),
            audit: Mutex::default(),
            painter: OnceLock::new(),
            context: context.clone(),
        })
    }

    pub(super) fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().display().to_string()
    }

    /// A picture is always decoded and drawn again, so no file's bytes are ever passed on.
    pub(super) fn draw(
        &self,
        picture: Option<&Picture>,
        content: Option<u64>,
        edges: Edges,
        side: u32,
    ) -> Result<Drawing, Fault> {
        // A run on ready embeddings noted those, and not its pictures.
        let content = content.filter(|_| self.run.config.data.kind != Some(DataKind::Npy));
        self.thumbnails.draw(picture.ok_or(Fault::Missing)?, content, edges, side)
    }
}

/// A test image or an upload.
#[derive(Clone)]
pub(super) struct Case {
    pub why: Explanation,
    pub picture: Option<Picture>,
    /// The hash that its picture had.
    pub content: Option<u64>,
}

impl Case {
    /// With several labels, its answer for this one, or else for its likeliest.
    pub(super) fn about(self, label: Option<usize>) -> Self {
        let answer =
            label.or(self.why.label_index).and_then(|label| self.why.decisions.get(label)).cloned();
        Self { why: answer.unwrap_or(self.why), ..self }
    }
}

/// The user's own pictures, which are kept only in memory.
pub(super) struct Uploads {
    pub encoder: Option<String>,

    /// Taken before a body is read, so that many large ones wait and are not refused.
    pub turn: Arc<Semaphore>,
    /// Loaded at the first upload.
    pub predictor: Mutex<Option<Predictor>>,
    /// By id, newest first.
    pub kept: Mutex<VecDeque<(String, Case)>>,
    pub what_ifs: Mutex<VecDeque<(String, Case)>>,
}

/// A refit, and where it is saved once it is.
pub(super) struct Draft {
    /// A hash of its edits.
    pub id: String,
    pub edits: Edits,
    pub run: Run,
    pub prepared: Prepared,
    pub folder: Mutex<Option<PathBuf>>,
}

/// Does slow work on threads of its own, so that no page queues behind it.
pub(super) fn on_own_threads<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Reply<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
    Ok(pool.map_err(Refusal::failure)?.install(work)?)
}
