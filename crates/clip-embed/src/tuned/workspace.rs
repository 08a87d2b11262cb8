use std::sync::{Mutex, PoisonError};

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

/// One thread's buffers. They grow to size on the first layer and are then reused.
pub(super) struct Workspace {
    /// The residual stream: one row per token.
    pub stream: Vec<f32>,
    pub scratch: Scratch,
}

pub(super) struct Scratch {
    /// The normalised stream.
    pub input: Operand,
    /// The pooled rows alone, when only they ask.
    pub askers: Operand,
    pub inner: Operand,
    /// One head's keys or values.
    pub changing: Linear,
    pub hidden: Vec<f32>,
    pub queries: Vec<f32>,
    pub scores: Vec<f32>,
    pub mixed: Vec<f32>,
}

/// Lends a workspace to each thread that is at work.
pub(super) struct Workspaces {
    isa: Isa,
    idle: Mutex<Vec<Workspace>>,
}

impl Workspaces {
    pub(super) fn new(isa: Isa) -> Self {
        Self { isa, idle: Mutex::default() }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut workspace = idle().pop().unwrap_or_else(|| Workspace {
            stream: Vec::new(),
            scratch: Scratch {
                input: Operand::new(self.isa),
                askers: Operand::new(self.isa),
                inner: Operand::new(self.isa),
                changing: Linear::empty(self.isa),
                hidden: Vec::new(),
                queries: Vec::new(),
                scores: Vec::new(),
                mixed: Vec::new(),
            },
        });
        let result = work(&mut workspace);
        idle().push(workspace);
        result
    }
}

/// The first `length` values of a buffer, which are about to be overwritten.
pub(super) fn room(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(length.max(buffer.len()), 0.0);
    &mut buffer[..length]
}

impl Workspace {
    /// The stream, through `prelude` and a last f32 layer.
    pub(super) fn project(&mut self, layer: &Linear, width: usize, prelude: Prelude) -> Vec<f32> {
        self.scratch.input.fill(Format::F32, Rows::dense(&self.stream, width), prelude);
        let mut output = vec![0.0; self.stream.len() / width * layer.outputs()];
        layer.apply(&self.scratch.input, &mut output, layer.outputs(), Write::Replace);
        output
    }
}
