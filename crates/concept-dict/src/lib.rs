#![doc = include_str!("../README.md")]

mod dictionary;
mod error;
mod limits;
mod list;
mod markup;
mod pasted;
mod wording;

pub use dictionary::ConceptDictionary;
pub use error::Error;
pub use limits::MAX_CONCEPTS;
pub use list::{ClassConcepts, ConceptList, Repeat, comparison_key};
pub use pasted::is_comment;
pub use wording::{ClassWords, are_contrasted, is_denial, search_among, share_in_lexicon};
