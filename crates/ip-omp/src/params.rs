//! The numerical tolerances of the pursuits, and the sizes by which their work is divided.

use ndarray::NdFloat;

/// The thresholds that guard a pursuit against rounding error. They apply to unit-norm signals.
pub(crate) struct ToleranceParams {
    /// A residual or a correlation of at most this many machine epsilons counts as zero, since a
    /// dot product gathers about that much error.
    pub rounding_epsilons: f64,
    /// The squared residual is updated by subtraction while it stays above this. A smaller one has
    /// lost too many digits that way, so it is recomputed from the signal.
    pub min_updated_square: f64,
    /// A non-negative pursuit gets this many extra rounds for each candidate, for atoms that leave
    /// the code. In exact arithmetic it always ends, but rounding could make it cycle.
    pub extra_rounds_per_candidate: usize,
}

pub(crate) const TOLERANCES: ToleranceParams = ToleranceParams {
    rounding_epsilons: 32.0,
    min_updated_square: 1e-3,
    extra_rounds_per_candidate: 4,
};

/// Returns the squared norm that an atom must have outside the span of the chosen atoms to be
/// chosen itself. A smaller remainder would be mostly rounding error.
pub(crate) fn span_guard<T: NdFloat>() -> T {
    T::epsilon().sqrt()
}

/// The sizes by which the work is divided. They affect only speed and memory, and never a result.
pub(crate) struct BlockingParams {
    /// One matrix product and one parallel task take this many signals. More would reuse the atoms
    /// better, but would leave fewer tasks to share among the threads.
    pub signals_per_block: usize,
    /// A thread may hold this many bytes of state for signals that advance in lockstep.
    pub lockstep_bytes: usize,
    /// Room for this many steps is reserved at the start, since the sparsity may be huge.
    pub reserved_steps: usize,
    /// A shortlist of up to this length always gets a Gram matrix of its own if the dictionary has
    /// none, because one so small is cheap.
    pub max_short_list: usize,
    /// This many atoms are kept in the CPU's cache while all the signals are multiplied with them.
    pub cached_atoms: usize,
    /// The Gram matrix is transposed in strips of this many rows, which keeps both the source and
    /// the destination in the CPU's cache.
    pub transpose_strip: usize,
}

pub(crate) const BLOCKING: BlockingParams = BlockingParams {
    signals_per_block: 120,
    lockstep_bytes: 128 << 20,
    reserved_steps: 64,
    max_short_list: 128,
    cached_atoms: 128,
    transpose_strip: 64,
};
