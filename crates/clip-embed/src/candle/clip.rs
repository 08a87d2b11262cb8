//! CLIP's two towers, built around transformer blocks from candle-transformers.

use candle_core::{Device, IndexOp, Result, Tensor};
use candle_nn::{
    Conv2d, Conv2dConfig, Embedding, LayerNorm, Linear, VarBuilder, conv2d_no_bias, embedding,
    layer_norm, linear_no_bias,
};
use candle_transformers::models::chinese_clip;
use candle_transformers::models::chinese_clip::vision_model::{
    ChineseClipVisionConfig, ChineseClipVisionEncoder,
};
use encoder_kernels::Activation;

use crate::architecture::{Architecture, TransformerShape};

pub(super) struct ClipVision {
    patch_embedding: Conv2d,
    class_token: Tensor,
    positions: Tensor,
    first_norm: LayerNorm,
    last_norm: LayerNorm,
    blocks: ChineseClipVisionEncoder,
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
            blocks: load_blocks(shape, &tower)?,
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

        let outputs = self.blocks.forward(&tokens.apply(&self.first_norm)?, None)?;
        let class_outputs = outputs.i((.., 0))?.contiguous()?;
        class_outputs.apply(&self.last_norm)?.apply(&self.projection)
    }
}

pub(super) struct ClipText {
    token_embedding: Embedding,
    positions: Tensor,
    blocks: ChineseClipVisionEncoder,
    last_norm: LayerNorm,
    projection: Linear,
}

impl ClipText {
    pub(super) fn load(architecture: &Architecture, weights: &VarBuilder) -> Result<Self> {
        let shape = &architecture.text;
        let width = shape.width;
        let tower = weights.pp("text_model");
        let embeddings = tower.pp("embeddings");

        let token_weights = embeddings.pp("token_embedding");
        let projection_weights = weights.pp("text_projection");
        let tokens = architecture.context_length;

        Ok(Self {
            token_embedding: embedding(architecture.vocabulary_size, width, token_weights)?,
            positions: embeddings.get((tokens, width), "position_embedding.weight")?,
            blocks: load_blocks(shape, &tower)?,
            last_norm: layer_norm(width, shape.norm_epsilon, tower.pp("final_layer_norm"))?,
            projection: linear_no_bias(width, architecture.dimensions, projection_weights)?,
        })
    }

    /// Embeds texts of equal length. An embedding is a projection of the last token's output.
    pub(super) fn embed(&self, ids: &Tensor) -> Result<Tensor> {
        let length = ids.dim(1)?;
        let positions = self.positions.narrow(0, 0, length)?;
        let tokens = ids.apply(&self.token_embedding)?.broadcast_add(&positions)?;

        let mask = causal_mask(length, ids.device())?;
        let outputs = self.blocks.forward(&tokens, Some(&mask))?;

        let last_outputs = outputs.i((.., length - 1))?.contiguous()?;
        last_outputs.apply(&self.last_norm)?.apply(&self.projection)
    }
}

/// Returns the matrix that is added to attention scores so that no token sees a later one.
fn causal_mask(length: usize, device: &Device) -> Result<Tensor> {
    let mut mask = Vec::with_capacity(length * length);
    for query in 0..length {
        mask.extend((0..length).map(|key| if key > query { f32::MIN } else { 0.0 }));
    }
    Tensor::from_vec(mask, (length, length), device)
}

/// Loads the transformer blocks of either tower.
///
/// candle's own CLIP supports only QuickGELU. The vision encoder of its Chinese CLIP has the same
/// blocks with any activation, so that one is used.
fn load_blocks(shape: &TransformerShape, tower: &VarBuilder) -> Result<ChineseClipVisionEncoder> {
    let config = chinese_clip::EncoderConfig::Vision(ChineseClipVisionConfig {
        hidden_size: shape.width,
        intermediate_size: shape.mlp_width,
        num_hidden_layers: shape.layers,
        num_attention_heads: shape.heads,
        layer_norm_eps: shape.norm_epsilon,
        hidden_act: match shape.activation {
            Activation::QuickGelu => chinese_clip::Activation::QuickGelu,
            Activation::TanhGelu => chinese_clip::Activation::GeluNew,
            _ => chinese_clip::Activation::Gelu,
        },
        ..Default::default()
    });
    ChineseClipVisionEncoder::new(tower.pp("encoder"), &config)
}
