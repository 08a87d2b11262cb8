//! Lends the cached encoder to a fit.

use std::sync::Arc;

use explain_base::Result;
use explain_model::{Embedder, EncoderIdentity, Signals};
use image_sets::Picture;
use ndarray::Array2;

use super::cached_encoder::CachedEncoder;

impl Embedder for CachedEncoder {
    fn embed_texts(&self, texts: &[String]) -> Result<Array2<f32>> {
        self.texts(texts)
    }

    fn embed_pictures(&self, pictures: &[Picture], with_regions: bool) -> Result<Signals> {
        self.signals(pictures, with_regions)
    }

    fn has_regions(&self) -> bool {
        self.checkpoint().has_regions()
    }

    fn description(&self) -> EncoderIdentity {
        self.for_model()
    }

    fn silent(&self) -> Arc<dyn Embedder> {
        Arc::new(self.with_context(&self.context.silent()))
    }
}
