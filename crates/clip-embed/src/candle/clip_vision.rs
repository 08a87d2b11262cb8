//! CLIP's image tower.

use candle_core::{IndexOp, Result, Tensor};
use candle_nn::{
    Conv2d, Conv2dConfig, LayerNorm, Linear, VarBuilder, conv2d_no_bias, layer_norm, linear_no_bias,
};

use super::transformer::Transformer;
use crate::architecture::Architecture;

pub(super) struct ClipVision {
    patch_embedding: Conv2d,
    class_token: Tensor,
    positions: Tensor,
    first_norm: LayerNorm,
    last_norm: LayerNorm,
    transformer: Transformer,
    projection: Linear,
}

impl ClipVision {
    pub(super) fn load(architecture: &Architecture, weights: &VarBuilder) -> Result<Self> {
        let shape = &architecture.vision;
        let width = shape.width;
        let tower = weights.pp("vision_model");
        let embeddings = tower.pp("embeddings");

        let patch_size = architecture.patch_size;
        let strided = Conv2dConfig { stride: patch_size, ..Default::default() };
        let patch_weights = embeddings.pp("patch_embedding");
        let projection_weights = weights.pp("visual_projection");
        let tokens = architecture.patches() + 1;

        Ok(Self {
            patch_embedding: conv2d_no_bias(3, width, patch_size, strided, patch_weights)?,
            class_token: embeddings.get(width, "class_embedding")?,
            positions: embeddings.get((tokens, width), "position_embedding.weight")?,
            // The checkpoints misspell this name.
            first_norm: layer_norm(width, shape.norm_epsilon, tower.pp("pre_layrnorm"))?,
            last_norm: layer_norm(width, shape.norm_epsilon, tower.pp("post_layernorm"))?,
            transformer: Transformer::load(&tower, shape)?,
            projection: linear_no_bias(width, architecture.dimensions, projection_weights)?,
        })
    }

    /// Embeds a batch of images. An embedding is a projection of the class token's output.
    pub(super) fn embed(&self, pixels: &Tensor) -> Result<Tensor> {
        let patches = pixels.apply(&self.patch_embedding)?.flatten_from(2)?.transpose(1, 2)?;
        let (images, _, width) = patches.dims3()?;

        let class_tokens = self.class_token.expand((images, 1, width))?;
        let tokens = Tensor::cat(&[class_tokens, patches], 1)?;
        let tokens = tokens.broadcast_add(&self.positions)?.contiguous()?;

        let outputs = self.transformer.forward(&tokens.apply(&self.first_norm)?, None)?;
        let class_outputs = outputs.i((.., 0))?.contiguous()?;
        class_outputs.apply(&self.last_norm)?.apply(&self.projection)
    }
}
