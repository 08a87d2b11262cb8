//! The encoder, as far as fitting needs it.

use std::sync::Arc;

use explain_base::Result;
use image_sets::Picture;
use ndarray::Array2;

use crate::encoder::EncoderIdentity;
use crate::signals::Signals;

/// Embeds what only comes up during a fit, such as a crop or a subject's words. The caller decides
/// where the weights and any cache are.
pub trait Embedder: Send + Sync {
    /// Returns a unit row for each text.
    fn embed_texts(&self, texts: &[String]) -> Result<Array2<f32>>;

    /// Embeds pictures, and fails at the first that cannot be read.
    fn embed_pictures(&self, pictures: &[Picture], with_regions: bool) -> Result<Signals>;

    /// Whether this encoder can embed a picture's regions.
    fn has_regions(&self) -> bool;

    /// What a model stores in order to recognise this encoder later.
    fn description(&self) -> EncoderIdentity;

    /// The same encoder, reporting no progress.
    fn silent(&self) -> Arc<dyn Embedder>;
}
