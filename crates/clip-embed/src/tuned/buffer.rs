//! A reusable buffer of f32 values that starts on a cache line.
//!
//! The alignment matters because a store that spans two cache lines costs twice as much.

use std::ops::{Deref, DerefMut, Range};

const CACHE_LINE_BYTES: usize = 64;
pub(super) const CACHE_LINE_VALUES: usize = CACHE_LINE_BYTES / size_of::<f32>();

/// An aligned slice whose length can change. Its memory only ever grows.
#[derive(Default)]
pub(super) struct Buffer {
    values: Vec<f32>,
    /// The aligned part of `values` that the buffer dereferences to.
    used: Range<usize>,
}

impl Buffer {
    /// Sets the buffer's length, and returns its values.
    ///
    /// A buffer that shrinks keeps its first values. One that grows holds arbitrary values.
    pub(super) fn resize(&mut self, length: usize) -> &mut [f32] {
        let needed = length + CACHE_LINE_VALUES;
        self.values.resize(self.values.len().max(needed), 0.0);

        let start = self.values.as_ptr().align_offset(CACHE_LINE_BYTES).min(CACHE_LINE_VALUES);
        self.used = start..start + length;
        self
    }
}

/// Adds each of `values` to the same place in `sums`, up to the end of the shorter one.
pub(super) fn add_assign(sums: &mut [f32], values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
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
