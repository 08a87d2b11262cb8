//! The buffers that a thread needs to run the model, and a pool that reuses them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

use super::buffer::Buffer;

/// One thread's buffers. They grow to their size in the first layer, and are then reused.
pub(super) struct Workspace {
    /// The residual stream, with one row per token.
    pub stream: Buffer,
    pub scratch: Scratch,
}

/// The intermediate results of a layer.
pub(super) struct Scratch {
    /// The input of attention or of an MLP, which is the stream after a layer norm.
    pub input: Operand,
    /// In pooled attention, this holds the one row per sequence that the queries are made from.
    pub pooled_input: Operand,
    /// The input of any product that follows the first one of attention or of an MLP.
    pub operand: Operand,
    /// One head's keys or values for one sequence, packed as the weights of a product.
    pub keys_or_values: Linear,
    /// An MLP's hidden units, one head's keys and values, or an image's pixels by patch.
    pub hidden: Buffer,
    /// One head's queries.
    pub queries: Buffer,
    /// One head's attention scores for one sequence.
    pub scores: Buffer,
    /// The mixed values of all heads, side by side.
    pub mixed: Buffer,
    /// Pooled attention leaves each token's value vector here, for all heads side by side.
    pub values: Buffer,
    /// If this is not empty, attention adds its flow between tokens to it.
    pub flow: Vec<f32>,
}

impl Workspace {
    fn new(isa: Isa) -> Self {
        let scratch = Scratch {
            input: Operand::new(isa),
            pooled_input: Operand::new(isa),
            operand: Operand::new(isa),
            keys_or_values: Linear::empty(isa),
            hidden: Buffer::default(),
            queries: Buffer::default(),
            scores: Buffer::default(),
            mixed: Buffer::default(),
            values: Buffer::default(),
            flow: Vec::new(),
        };
        Self { stream: Buffer::default(), scratch }
    }

    /// Passes the stream's rows of `width` values through `prelude` and then an f32 `layer`.
    pub(super) fn project(&mut self, layer: &Linear, width: usize, prelude: Prelude) -> Vec<f32> {
        self.scratch.input.fill(Format::F32, Rows::dense(&self.stream, width), prelude);

        let rows = self.stream.len() / width;
        let mut output = vec![0.0; rows * layer.outputs()];
        layer.apply(&self.scratch.input, &mut output, layer.outputs(), Write::Replace);
        output
    }
}

/// Lends workspaces to threads, and keeps them for reuse when they come back.
pub(super) struct WorkspacePool {
    isa: Isa,
    idle: Mutex<Vec<Workspace>>,
    /// The number of images, or batches of texts, that are being embedded right now.
    active_inputs: AtomicUsize,
}

impl WorkspacePool {
    pub(super) fn new(isa: Isa) -> Self {
        Self { isa, idle: Mutex::default(), active_inputs: 0.into() }
    }

    /// Lends a workspace to `work`, which embeds one image or one batch of texts.
    pub(super) fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        self.active_inputs.fetch_add(1, Relaxed);
        let result = self.with_workspaces(1, |workspaces| work(&mut workspaces[0]));
        self.active_inputs.fetch_sub(1, Relaxed);
        result
    }

    /// Returns whether only one input is being embedded, so that other threads are free to help.
    pub(super) fn has_single_input(&self) -> bool {
        self.active_inputs.load(Relaxed) == 1
    }

    /// Lends `count` workspaces to `work`, without counting them as inputs.
    pub(super) fn with_workspaces<T>(
        &self,
        count: usize,
        work: impl FnOnce(&mut [Workspace]) -> T,
    ) -> T {
        let take_one = |_| self.lock_idle().pop().unwrap_or_else(|| Workspace::new(self.isa));
        let mut lent: Vec<Workspace> = (0..count).map(take_one).collect();

        let result = work(&mut lent);

        // They go back in reverse, so that the next loan gets them in the same order.
        self.lock_idle().extend(lent.into_iter().rev());
        result
    }

    fn lock_idle(&self) -> MutexGuard<'_, Vec<Workspace>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
