//! SigLIP's image tower.

use candle_core::{Result, Tensor};
use candle_nn::ops::softmax;
use candle_nn::{Conv2d, Conv2dConfig, LayerNorm, Linear, VarBuilder, conv2d, layer_norm, linear};

use super::transformer::{Mlp, Transformer};
use crate::architecture::{Architecture, TransformerShape};
use crate::patches::{ImageFeatures, cluster_patches, patch_detail};

pub(super) struct SiglipVision {
    shape: TransformerShape,
    patch_embedding: Conv2d,
    positions: Tensor,
    transformer: Transformer,
    last_norm: LayerNorm,
    head: PoolingHead,
}

/// What the pooling head makes of a batch. The first axis of each tensor is the image.
struct Pooled {
    embeddings: Tensor,
    /// Each patch's value vector.
    values: Tensor,
}

impl SiglipVision {
    pub(super) fn load(architecture: &Architecture, weights: &VarBuilder) -> Result<Self> {
        let shape = &architecture.vision;
        let width = shape.width;
        let tower = weights.pp("vision_model");
        let embeddings = tower.pp("embeddings");

        let patch_size = architecture.patch_size;
        let strided = Conv2dConfig { stride: patch_size, ..Default::default() };
        let patch_weights = embeddings.pp("patch_embedding");
        let tokens = architecture.patches();

        Ok(Self {
            shape: *shape,
            patch_embedding: conv2d(3, width, patch_size, strided, patch_weights)?,
            positions: embeddings.get((tokens, width), "position_embedding.weight")?,
            transformer: Transformer::load(&tower, shape)?,
            last_norm: layer_norm(width, shape.norm_epsilon, tower.pp("post_layernorm"))?,
            head: PoolingHead::load(&tower.pp("head"), shape)?,
        })
    }

    /// Embeds a batch of images.
    pub(super) fn embed(&self, pixels: &Tensor) -> Result<Tensor> {
        let tokens = self.embed_patches(pixels)?.broadcast_add(&self.positions)?;
        let stream = self.transformer.forward(&tokens, None)?;
        Ok(self.pool(&stream)?.embeddings)
    }

    /// Embeds a batch of images, and keeps everything that their regions are made from.
    pub(super) fn features(&self, pixels: &Tensor) -> Result<Vec<ImageFeatures>> {
        let width = self.shape.width;
        let patches = self.embed_patches(pixels)?;
        let tokens = patches.broadcast_add(&self.positions)?;
        let (stream, flows) = self.transformer.forward_with_flows(&tokens)?;
        let output = self.pool(&stream)?;

        let mut features = Vec::new();
        for image in 0..pixels.dim(0)? {
            let of_image = |batch: &Tensor| batch.get(image)?.flatten_all()?.to_vec1::<f32>();

            // A region's embedding is what the head gives if it attends evenly to its patches.
            let clustering = cluster_patches(&of_image(&output.values)?, width);
            let mixed = Tensor::from_vec(clustering.mean_values, ((), width), pixels.device())?;
            let region_embeddings = self.head.embed_mixed_values(&mixed)?;

            features.push(ImageFeatures {
                embedding: of_image(&output.embeddings)?,
                region_embeddings: region_embeddings.flatten_all()?.to_vec1()?,
                region_of_patch: clustering.region_of_patch,
                detail: patch_detail(&of_image(&patches)?, width),
                flows: of_image(&flows)?,
            });
        }
        Ok(features)
    }

    /// Turns pixels into one vector per patch, with the shape (images, patches, width).
    fn embed_patches(&self, pixels: &Tensor) -> Result<Tensor> {
        pixels.apply(&self.patch_embedding)?.flatten_from(2)?.transpose(1, 2)
    }

    /// Runs the transformer's output through the last norm and the pooling head.
    fn pool(&self, stream: &Tensor) -> Result<Pooled> {
        let tokens = stream.apply(&self.last_norm)?;
        let values = tokens.apply(&self.head.value)?;

        let mixed = self.head.mix_values(&tokens, &values, self.shape.heads)?;
        Ok(Pooled { embeddings: self.head.embed_mixed_values(&mixed)?, values })
    }
}

/// SigLIP's pooling head, in which one learned token, the probe, attends to all patches.
struct PoolingHead {
    /// The probe's query, with a row per head. It is already divided by the root of their width.
    probe_query: Tensor,
    key: Linear,
    value: Linear,
    output: Linear,
    mlp: Mlp,
}

impl PoolingHead {
    fn load(weights: &VarBuilder, shape: &TransformerShape) -> Result<Self> {
        let width = shape.width;

        // PyTorch stores the projections of queries, keys and values in one tensor, in that order.
        let joined_weights = weights.get((3 * width, width), "attention.in_proj_weight")?;
        let joined_bias = weights.get(3 * width, "attention.in_proj_bias")?;
        let projection = |index: usize| -> Result<Linear> {
            let weight = joined_weights.narrow(0, index * width, width)?;
            let bias = joined_bias.narrow(0, index * width, width)?;
            Ok(Linear::new(weight, Some(bias)))
        };

        let probe = weights.get((1, 1, width), "probe")?;
        let query = probe.apply(&projection(0)?)?.reshape((shape.heads, ()))?;

        Ok(Self {
            probe_query: (query / (shape.head_width() as f64).sqrt())?,
            key: projection(1)?,
            value: projection(2)?,
            output: linear(width, width, weights.pp("attention.out_proj"))?,
            mlp: Mlp::load(weights, "layernorm", shape)?,
        })
    }

    /// Returns each image's average of `values`, weighted by the probe's attention to `tokens`.
    fn mix_values(&self, tokens: &Tensor, values: &Tensor, heads: usize) -> Result<Tensor> {
        let (images, patches, width) = tokens.dims3()?;
        let by_head = (images, patches, heads, ());

        let keys = tokens.apply(&self.key)?.reshape(by_head)?;
        let scores = keys.broadcast_mul(&self.probe_query)?.sum_keepdim(3)?;
        let attention = softmax(&scores, 1)?;

        let mixed = values.reshape(by_head)?.broadcast_mul(&attention)?.sum(1)?;
        mixed.reshape((images, width))
    }

    /// Runs the rest of the head, which turns each row of averaged values into an embedding.
    fn embed_mixed_values(&self, mixed: &Tensor) -> Result<Tensor> {
        self.mlp.add_to(&mixed.apply(&self.output)?)
    }
}
