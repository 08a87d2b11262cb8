use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

use super::buffer::Buffer;

/// One thread's buffers. They grow to size on the first layer and are then reused.
pub(super) struct Workspace {
    /// The residual stream: one row per token.
    pub stream: Buffer,
    pub scratch: Scratch,
}

pub(super) struct Scratch {
    /// The normalised stream.
    pub input: Operand,
    /// The pooled rows alone, when only they ask.
    pub pooled_input: Operand,
    pub inner: Operand,
    /// One head's keys or values.
    pub changing: Linear,
    pub hidden: Buffer,
    pub queries: Buffer,
    pub scores: Buffer,
    pub mixed: Buffer,
    /// After pooled attention, each token's value vector.
    pub values: Buffer,
    /// Unless it is empty, attention adds its flow between tokens to it.
    pub flow: Vec<f32>,
}

/// Lends a workspace to each thread that is at work.
pub(super) struct Workspaces {
    isa: Isa,
    idle: Mutex<Vec<Workspace>>,
    inputs_in_hand: AtomicUsize,
}

impl Workspaces {
    pub(super) fn new(isa: Isa) -> Self {
        Self { isa, idle: Mutex::default(), inputs_in_hand: 0.into() }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        self.inputs_in_hand.fetch_add(1, Relaxed);
        let result = self.with_helpers(1, |spaces| work(&mut spaces[0]));
        self.inputs_in_hand.fetch_sub(1, Relaxed);
        result
    }

    /// Whether the other threads have no input of their own.
    pub(super) fn is_alone(&self) -> bool {
        self.inputs_in_hand.load(Relaxed) == 1
    }

    pub(super) fn with_helpers<T>(
        &self,
        count: usize,
        work: impl FnOnce(&mut [Workspace]) -> T,
    ) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut lent = Vec::from_iter(
            (0..count).map(|_| idle().pop().unwrap_or_else(|| Workspace::new(self.isa))),
        );
        let result = work(&mut lent);
        idle().extend(lent.into_iter().rev());
        result
    }
}

impl Workspace {
    fn new(isa: Isa) -> Self {
        let scratch = Scratch {
            input: Operand::new(isa),
            pooled_input: Operand::new(isa),
            inner: Operand::new(isa),
            changing: Linear::empty(isa),
            hidden: Buffer::default(),
            queries: Buffer::default(),
            scores: Buffer::default(),
            mixed: Buffer::default(),
            values: Buffer::default(),
            flow: Vec::new(),
        };
        Self { stream: Buffer::default(), scratch }
    }

    /// The stream, through `prelude` and a last f32 layer.
    pub(super) fn project(&mut self, layer: &Linear, width: usize, prelude: Prelude) -> Vec<f32> {
        self.scratch.input.fill(Format::F32, Rows::dense(&self.stream, width), prelude);
        let mut output = vec![0.0; self.stream.len() / width * layer.outputs()];
        layer.apply(&self.scratch.input, &mut output, layer.outputs(), Write::Replace);
        output
    }
}
