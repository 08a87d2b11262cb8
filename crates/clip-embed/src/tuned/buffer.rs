//! Values that start on a cache line, since a store that spans two lines costs twice as much.

use std::ops::{Deref, DerefMut, Range};

const LINE: usize = 16;

#[derive(Default)]
pub(super) struct Buffer {
    values: Vec<f32>,
    used: Range<usize>,
}

impl Buffer {
    /// Becomes this long. If it shrinks, it keeps its first values.
    pub(super) fn room(&mut self, length: usize) -> &mut [f32] {
        self.values.resize(self.values.len().max(length + LINE), 0.0);
        let start = self.values.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        self.used = start..start + length;
        self
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.used.clone()]
    }
}
