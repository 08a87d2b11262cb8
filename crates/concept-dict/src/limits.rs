/// The most concepts that a list may hold.
pub const MAX_CONCEPTS: usize = 200_000;
