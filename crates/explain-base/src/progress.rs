//! How a library tells its caller what it is doing, and how the caller stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::{Error, Result};

/// What a stage counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// The stage counts images, texts, fits or trials.
    Items,
    /// The stage counts bytes.
    Bytes,
}

/// Something that a user may want to see while waiting.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A stage has advanced. It ends when `done` reaches `total`.
    #[non_exhaustive]
    Progress {
        /// What is being done.
        stage: &'a str,
        /// How much is finished.
        done: u64,
        /// How much there is.
        total: u64,
        /// What is counted.
        unit: Unit,
    },
    /// A fact about the run.
    Note(&'a str),
    /// Something that may not be what the user meant.
    Warning(&'a str),
}

/// A listener for events, and a flag that stops the work. The default one is silent.
#[derive(Clone)]
pub struct Progress {
    listener: Arc<dyn Fn(Event) + Send + Sync>,
    stop: Arc<AtomicBool>,
}

impl Default for Progress {
    fn default() -> Self {
        Self { listener: Arc::new(|_| {}), stop: Arc::default() }
    }
}

impl Progress {
    /// Sends every event to `listener`, which any thread may call.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self }
    }

    /// Ends embedding, coding and fitting with [`Error::Stopped`] soon after `stop` is set.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Returns a copy that passes on only the events that `is_wanted` accepts.
    pub fn filtered(&self, is_wanted: impl Fn(&Event) -> bool + Send + Sync + 'static) -> Self {
        let listener = self.listener.clone();
        self.clone().on_event(move |event| {
            if is_wanted(&event) {
                listener(event);
            }
        })
    }

    /// Returns a copy that reports nothing, and can still be stopped.
    pub fn silent(&self) -> Self {
        self.filtered(|_| false)
    }

    /// Fails with [`Error::Stopped`] if the caller has asked for the work to stop.
    pub fn go_on(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Tells the user a fact about the run.
    pub fn note(&self, message: &str) {
        (self.listener)(Event::Note(message));
    }

    /// Tells the user of something that may not be what they meant.
    pub fn warn(&self, message: &str) {
        (self.listener)(Event::Warning(message));
    }

    /// Reports that a stage which counts bytes has handled `done` of its `total`.
    pub fn report_bytes(&self, stage: &str, done: u64, total: u64) {
        (self.listener)(Event::Progress { stage, done, total, unit: Unit::Bytes });
    }

    /// Reports how much of a file has been downloaded.
    pub fn downloading(&self, file: &str, done: u64, total: u64) {
        self.report_bytes(&format!("downloading {file}"), done, total);
    }

    /// Begins a stage of `total` items, and reports that none is finished yet.
    pub fn stage(&self, name: impl Into<String>, total: usize) -> Stage<'_> {
        let stage = Stage {
            progress: self,
            name: name.into(),
            done: AtomicU64::new(0),
            total: total as u64,
        };
        stage.report(0);
        stage
    }
}

/// A count of finished items that several threads may add to.
pub struct Stage<'a> {
    progress: &'a Progress,
    name: String,
    done: AtomicU64,
    total: u64,
}

impl Stage<'_> {
    /// Reports that `count` more items are finished. It fails if the work is to stop.
    pub fn advance(&self, count: usize) -> Result<()> {
        self.report(count);
        self.progress.go_on()
    }

    fn report(&self, count: usize) {
        let before = self.done.fetch_add(count as u64, Ordering::Relaxed);
        (self.progress.listener)(Event::Progress {
            stage: &self.name,
            done: before + count as u64,
            total: self.total,
            unit: Unit::Items,
        });
    }
}
