//! Active learning: guesses the classes of unlabelled pictures, and finds those worth labelling.

mod clusters;
mod guesser;

pub use self::clusters::Clusters;
pub use self::guesser::{Guess, Guesser};
