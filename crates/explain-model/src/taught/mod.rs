//! Taught concepts, which are learnt from pictures with and without them, as concept activation
//! vectors are (Kim et al., 2018).
//!
//! A sign is one thing that an expert looks at. It is a concept that is there or not, or a set of
//! concepts that exclude each other, which are its values. `concept` fits a sign of the first kind,
//! and `values` one of the second. `quality` and `sign_quality` grade the fits, and `fitted` holds
//! all the signs of a model.

mod concept;
mod fitted;
mod next_pictures;
mod params;
mod quality;
mod regression;
mod sample;
mod sign;
mod sign_quality;
mod teaching_set;
mod values;

pub(crate) use self::fitted::Taught;
pub use self::quality::ConceptQuality;
pub use self::sign::{Sign, SignTruth};
pub use self::sign_quality::SignQuality;
pub(crate) use self::teaching_set::TeachingSet;

#[cfg(test)]
mod tests;
