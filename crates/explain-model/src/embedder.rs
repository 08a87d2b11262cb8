//! The encoder, as far as fitting and explaining need it.

use std::sync::Arc;

use explain_base::Result;
use image_sets::Picture;
use ndarray::Array2;

use crate::encoder::EncoderIdentity;
use crate::signals::Signals;

/// A picture, and the ways in which parts of it are to be hidden from the encoder.
pub struct Occluded {
    /// The picture.
    pub picture: Picture,
    /// Each mask has a flag for each patch, row by row, which is set if the patch is hidden.
    pub masks: Vec<Vec<bool>>,
}

/// Embeds what only comes up during a fit, such as a crop or a subject's words. The caller decides
/// where the weights and any cache are.
pub trait Embedder: Send + Sync {
    /// Returns a unit row for each text.
    fn embed_texts(&self, texts: &[String]) -> Result<Array2<f32>>;

    /// Embeds pictures, and fails at the first that cannot be read.
    fn embed_pictures(&self, pictures: &[Picture], with_regions: bool) -> Result<Signals>;

    /// Embeds pictures and their regions with some patches left out. The result has a row for each
    /// mask of each picture, in order.
    fn embed_occluded(&self, pictures: &[Occluded]) -> Result<Signals>;

    /// Whether this encoder can embed a picture's regions.
    fn has_regions(&self) -> bool;

    /// What a model stores in order to recognise this encoder later.
    fn description(&self) -> EncoderIdentity;

    /// The same encoder, reporting no progress.
    fn silent(&self) -> Arc<dyn Embedder>;
}
