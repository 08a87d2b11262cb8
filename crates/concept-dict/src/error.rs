//! The errors of this crate.

/// Why a list or its embeddings were refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list has no concept.
    #[error("the list holds no concepts; write one concept a line")]
    Empty,
    /// The list has more than [`MAX_CONCEPTS`](crate::MAX_CONCEPTS) concepts.
    #[error("the list holds more than {} concepts; shorten it", crate::MAX_CONCEPTS)]
    TooMany,
    /// A concept holds a character that is not text.
    #[error("entry {0} holds a control character; save the list as plain UTF-8 text")]
    ControlCharacter(usize),
    /// The lines hold several cells each, and no title says which are the concepts.
    #[error(
        "line {line} (\"{text}\") and the others hold several cells each; \
         write one concept a line, or title their column \"concept\""
    )]
    #[non_exhaustive]
    Unclear {
        /// The number of the first such line, counted from 1.
        line: usize,
        /// The start of that line.
        text: String,
    },
    /// The JSON does not have the expected shape.
    #[error("{0}; a JSON list looks like {{\"class\": [\"concept\", \"concept\"]}}")]
    Json(#[from] serde_json::Error),
    /// The embeddings do not line up with the list.
    #[error(
        "the list has {entries} entries but there are {rows} embeddings; give one row per entry"
    )]
    RowCount {
        /// The number of entries in the list, with its repeats.
        entries: usize,
        /// The number of rows of embeddings.
        rows: usize,
    },
    /// This concept's embedding is zero or not finite, so it cannot be scaled to unit norm.
    #[error("the embedding of {0:?} is zero or holds a NaN or an infinity; remove or recompute it")]
    BadEmbedding(String),
}
