//! The limits on a list of concepts.

/// A list may hold at most this many distinct concepts.
pub const MAX_CONCEPTS: usize = 200_000;
