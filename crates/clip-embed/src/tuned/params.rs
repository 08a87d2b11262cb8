//! The numbers that fit this backend's work to a CPU's caches and threads.

use std::time::Duration;

pub(super) struct SchedulingParams {
    /// A thread embeds texts with about this many tokens at once. That is enough to pay for reading
    /// the weights, and few enough to stay in the thread's cache.
    pub tokens_per_batch: usize,
    /// An MLP computes this many hidden units at once, so that their values never leave the
    /// second-level cache. This sets the order of sums, so changing it changes their rounding.
    pub mlp_slice_units: usize,
    /// This replaces `mlp_slice_units` in the formats that have a scale for every 256 values.
    pub mlp_slice_units_in_spans: usize,
    /// At most this many threads split one input. Each of them reads most of the weights, so more
    /// threads would only wait for memory.
    pub max_threads_per_input: usize,
    /// A thread that has finished its part stays awake this long at most while others work, because
    /// waking it for the next step can take as long as the step itself.
    pub max_spin_wait: Duration,
}

pub(super) const SCHEDULING: SchedulingParams = SchedulingParams {
    tokens_per_batch: 256,
    mlp_slice_units: 384,
    mlp_slice_units_in_spans: 768,
    max_threads_per_input: 4,
    max_spin_wait: Duration::from_millis(5),
};
