//! The state that all requests and the background threads share.

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use explain_base::Result;
use explain_base::files::digest;
use explain_base::output::Destination;
use explain_run::{Accuracy, Advice, Collection, Config, Context, LabelTable};
use itertools::Itertools;

use super::seats::Seats;
use crate::inspector::InspectorState;
use crate::site::routing::Slot;
use crate::site::sync::locked;
use crate::site::thumbnails::ThumbnailCache;

/// What to label, and how to train on the result.
#[derive(Debug, Clone)]
pub struct LabellerOptions {
    /// The folder of pictures.
    pub pictures: PathBuf,
    /// The table of labels, which need not exist yet.
    pub table: PathBuf,
    /// The classes. Any others that the table has are added.
    pub classes: Vec<String>,
    /// Keys of the config, such as `encoder.model=siglip`, for embedding and for training.
    pub overrides: Vec<String>,
    /// Where a trained model is saved.
    pub destination: Destination,
}

impl LabellerOptions {
    /// Lists the pictures, and reads the table.
    pub fn open(&self, context: &Context) -> Result<(Collection, LabelTable)> {
        let config = Config::default().with_overrides(&self.overrides)?;
        let collection = Collection::open(&self.pictures, &config, context)?;
        let table = LabelTable::open(&self.table, &self.classes, &collection)?;
        Ok((collection, table))
    }
}

pub(super) struct LabellerState {
    /// This is a hash of the pictures' names, on which their ids depend.
    pub id: String,
    pub options: LabellerOptions,
    pub collection: Collection,
    pub context: Context,
    pub thumbnails: ThumbnailCache,
    /// This holds the inspector of the model that was trained last.
    pub inspector: Slot<InspectorState>,
    desk: Mutex<Desk>,
    /// This wakes the thread that keeps the advice up to date.
    pub news: Condvar,
}

/// All that changes while the user works.
pub(super) struct Desk {
    pub table: LabelTable,
    pub seats: Seats,
    /// The number of times that more pictures have been embedded.
    pub chunk_count: u64,
    pub advice: Arc<Advice>,
    /// The [`version`](Self::version) that the advice and the curve are for.
    pub advised_version: Option<u64>,
    pub curve: Vec<Accuracy>,
    /// Why a background thread has stopped, if one has.
    pub failure: Option<String>,
    pub training: Training,
}

/// How far the training of the full model has come.
pub(super) enum Training {
    Idle,
    Running {
        stage: Arc<Mutex<String>>,
    },
    Failed {
        problem: String,
    },
    /// The version is that of the table that the model was trained on, if this start has had it.
    Done {
        folder: String,
        table_version: Option<u64>,
    },
}

impl Desk {
    /// A number that grows with everything that the advice depends on.
    pub fn version(&self) -> u64 {
        self.table.version() + self.chunk_count
    }
}

impl LabellerState {
    pub fn open(options: LabellerOptions, context: &Context) -> Result<Self> {
        let (collection, table) = options.open(context)?;
        let images = (0..collection.pictures().len()).map(|it| table.image(it)).collect_vec();

        Ok(Self {
            id: digest((images, options.table.to_string_lossy())),
            options,
            collection,
            context: context.clone(),
            thumbnails: ThumbnailCache::default(),
            inspector: Slot::default(),
            news: Condvar::new(),
            desk: Mutex::new(Desk {
                table,
                seats: Seats::default(),
                chunk_count: 0,
                advice: Arc::default(),
                advised_version: None,
                curve: Vec::new(),
                failure: None,
                training: Training::Idle,
            }),
        })
    }

    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        locked(&self.desk)
    }

    /// Runs `work` on the desk, and then has the advice brought up to date if need be.
    pub fn update<T>(&self, work: impl FnOnce(&mut Desk) -> T) -> T {
        let result = work(&mut self.desk());
        self.news.notify_one();
        result
    }
}
