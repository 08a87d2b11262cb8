//! Taught concepts, which are learnt from pictures with and without them, as concept activation
//! vectors are (Kim et al., 2018).
//!
//! `sample` gathers the examples of one lesson, `concept` fits them, `quality` measures the fit,
//! and `fitted` holds all the concepts of a model.

mod concept;
mod fitted;
mod params;
mod quality;
mod sample;

pub use self::fitted::Taught;
pub use self::quality::ConceptQuality;
