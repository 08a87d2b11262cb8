//! The errors of this crate.

/// Why a dictionary or a batch of signals was refused. Rows count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The dictionary has no rows or no columns.
    #[error("the dictionary is empty; give it at least one atom")]
    EmptyDictionary,
    /// An atom is all zeros, so it cannot be scaled to unit norm.
    #[error("the atom in row {0} is all zeros; remove it")]
    ZeroAtom(usize),
    /// An atom holds a NaN or an infinity.
    #[error("the atom in row {0} holds a NaN or an infinity; remove or recompute it")]
    NonFiniteAtom(usize),
    /// A signal holds a NaN or an infinity.
    #[error("the signal in row {0} holds a NaN or an infinity; remove or recompute it")]
    NonFiniteSignal(usize),
    /// The atoms and the signals have different lengths.
    #[error(
        "atoms have {atoms} dimensions but signals have {signals}; both must be rows of one length"
    )]
    DimensionMismatch {
        /// The length of an atom.
        atoms: usize,
        /// The length of a signal.
        signals: usize,
    },
    /// A shortlist does not have one list per signal, or names a row that the dictionary lacks.
    #[error("a shortlist must give each signal a list of rows of the dictionary")]
    BadShortlist,
    /// The sparsity is zero.
    #[error("the sparsity must be at least 1")]
    ZeroSparsity,
    /// The tolerance is negative or not finite.
    #[error("the tolerance is {0}; it must be a finite number, zero or more")]
    BadTolerance(f64),
}
