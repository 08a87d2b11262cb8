//! The state that all requests share.
//!
//! Everything in it has an id that cannot come to mean something else, even after a restart. So an
//! old page or a bookmark never shows the wrong picture.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use explain_base::files::digest;
use explain_base::{Error, Result};
use explain_run::{Audit, Context, DataKind, Edits, Predictor, PreparedRun, Run};
use image_sets::{Edges, Picture};
use itertools::Itertools;
use ndarray::ArcArray2;

use super::case::Case;
use crate::http::Reply;
use crate::site::sync::{OnDemand, Recent, on_own_threads};
use crate::site::thumbnails::{Drawing, Fault, ThumbnailCache};
use crate::views::painter::Painter;

const KEPT_UPLOADS: usize = 200;
/// An upload is kept whole, so fewer are kept if they are large.
const MAX_UPLOAD_BYTES: usize = 512 << 20;
const KEPT_WHAT_IFS: usize = 8;
/// A draft is large, because it holds all the embeddings. One that was dropped can be made again.
const KEPT_DRAFTS: usize = 3;

pub(crate) struct InspectorState {
    /// This tells the run from another that is served on the same port later.
    pub id: String,
    pub folder: PathBuf,
    pub run: Run,
    pub context: Context,
    pub thumbnails: ThumbnailCache,
    pub painter: OnceLock<Painter>,
    /// Whether the same server has the pages on which the run's pictures are labelled.
    pub has_labeller: bool,

    /// This names the encoder for new pictures, if it is not where the model says.
    pub encoder: Option<String>,
    /// The predictor is loaded for the first new picture. It stays locked while it explains one.
    pub predictor: Mutex<Option<Predictor>>,
    /// The user's own pictures are kept only in memory.
    pub(super) uploads: Recent<Case>,
    /// These pictures were explained again, with another box or with a part painted over.
    pub(super) what_ifs: Recent<Case>,

    pub(super) drafts: Recent<Draft>,
    /// This is locked during a refit or a save. It holds the folder of the last save.
    pub refitting: Mutex<Option<PathBuf>>,

    /// These are the embeddings of an evaluation's pictures, once a search has needed them.
    pub evaluated: OnDemand<ArcArray2<f32>>,
    prepared: OnDemand<PreparedRun>,
    audit: OnDemand<Audit>,
}

/// The run as it would be with some edits.
pub(super) struct Draft {
    /// This is a hash of the edits.
    pub id: String,
    pub edits: Edits,
    pub run: Run,
    pub prepared: PreparedRun,
    /// This is where the draft is saved, once it is.
    pub folder: Mutex<Option<PathBuf>>,
}

impl InspectorState {
    pub(crate) fn open(folder: &Path, encoder: Option<&str>, context: &Context) -> Result<Self> {
        let run = Run::open(folder, context)?;
        let test_names = run.trials.all().iter().map(|trial| &trial.why.image).collect_vec();

        Ok(Self {
            id: digest((run.model.hash(), test_names, &run.metrics.provenance.contents)),
            folder: folder.canonicalize().map_err(Error::reading(folder))?,
            encoder: encoder.map(String::from).or_else(|| encoder_folder(&run)),
            run,
            context: context.clone(),
            thumbnails: ThumbnailCache::default(),
            painter: OnceLock::new(),
            has_labeller: false,
            predictor: Mutex::default(),
            uploads: Recent::new(KEPT_UPLOADS).weighing(Case::upload_bytes, MAX_UPLOAD_BYTES),
            what_ifs: Recent::new(KEPT_WHAT_IFS),
            drafts: Recent::new(KEPT_DRAFTS),
            refitting: Mutex::default(),
            evaluated: OnDemand::new(),
            prepared: OnDemand::new(),
            audit: OnDemand::new(),
        })
    }

    /// Returns the name of the run's folder.
    pub(super) fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().display().to_string()
    }

    /// Returns the run's dataset as the model saw it. The first call loads it from the cache.
    pub(super) fn prepared(&self) -> Reply<Arc<PreparedRun>> {
        self.prepared.get_or_make(|| on_own_threads(|| self.run.prepared(&self.context)))
    }

    /// Returns the run's audit. The first call makes it.
    pub(super) fn audit(&self) -> Reply<Arc<Audit>> {
        let prepared = self.prepared()?;
        self.audit.get_or_make(|| on_own_threads(|| self.run.audit_of(&prepared)))
    }

    /// Says whether the run was made from ready-made embeddings, and not from pictures.
    pub(super) fn is_from_embeddings(&self) -> bool {
        self.run.config.data.kind == Some(DataKind::Npy)
    }

    /// Draws a picture with its box, unless its file no longer has the hash that the run recorded.
    ///
    /// A picture is always decoded and drawn again, so no file's own bytes reach the browser.
    pub(super) fn draw(
        &self,
        picture: Option<&Picture>,
        file_hash: Option<u64>,
        edges: Edges,
        side: u32,
    ) -> Result<Drawing, Fault> {
        // Such a run recorded the hashes of its embeddings, and not those of its pictures.
        let file_hash = if self.is_from_embeddings() { None } else { file_hash };

        self.thumbnails.draw(picture.ok_or(Fault::Missing)?, file_hash, edges, side)
    }

    /// Returns the sentences of the run's fixes that name this picture or concept.
    pub(super) fn fixes_about(&self, subject: &str) -> Vec<String> {
        let as_concept = format!("“{subject}”");
        let as_picture = format!("Labels {subject} as ");

        let mut fixes = self.run.fixes();
        fixes.retain(|fix| fix.contains(&as_concept) || fix.contains(&as_picture));
        fixes
    }
}

/// Returns the folder of the run's encoder, if it is a local one. The config is asked and not the
/// model, because the config follows a folder that has moved along with the run.
fn encoder_folder(run: &Run) -> Option<String> {
    run.model.preprocessing().encoder.as_ref()?;

    let folder = run.config.encoder.folder(Path::new(""))?;
    Some(folder.display().to_string())
}
