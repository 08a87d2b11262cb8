#![doc = include_str!("../README.md")]

mod dictionary;
mod error;
mod list;

pub use dictionary::{ConceptDictionary, TextEmbedder};
pub use error::Error;
pub use list::{ClassConcepts, ConceptList, MAX_CONCEPTS, Repeat, comparison_key};
