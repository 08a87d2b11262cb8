//! SigLIP's image tower.
//!
//! Regions need the attention weights and the steps of the pooling head. candle-transformers keeps
//! both private, so the tower is built here from candle's layers.

use candle_core::{Result, Tensor};
use candle_nn::ops::{softmax, softmax_last_dim};
use candle_nn::{Conv2d, Conv2dConfig, LayerNorm, Linear, VarBuilder, conv2d, layer_norm, linear};

use super::siglip;
use crate::architecture::{Architecture, TransformerShape};
use crate::patches::{ImageFeatures, cluster_patches, patch_detail};
use crate::rollout::first_traced_layer;

pub(super) struct SiglipVision {
    shape: TransformerShape,
    patch_embedding: Conv2d,
    positions: Tensor,
    blocks: Vec<Block>,
    last_norm: LayerNorm,
    head: PoolingHead,
}

/// The results of the tower for a batch. The first axis of each tensor is the image.
struct TowerOutput {
    embeddings: Tensor,
    /// Each patch's value vector in the pooling head.
    values: Tensor,
    /// The attention flow of each traced layer.
    flows: Tensor,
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
        let load_block = |index| Block::load(&tower.pp("encoder.layers").pp(index), shape);

        Ok(Self {
            shape: *shape,
            patch_embedding: conv2d(3, width, patch_size, strided, patch_weights)?,
            positions: embeddings.get((tokens, width), "position_embedding.weight")?,
            blocks: (0..shape.layers).map(load_block).collect::<Result<_>>()?,
            last_norm: layer_norm(width, shape.norm_epsilon, tower.pp("post_layernorm"))?,
            head: PoolingHead::load(&tower.pp("head"), shape)?,
        })
    }

    /// Embeds a batch of images.
    pub(super) fn embed(&self, pixels: &Tensor) -> Result<Tensor> {
        let output = self.forward(&self.embed_patches(pixels)?)?;
        Ok(output.embeddings)
    }

    /// Embeds a batch of images, and keeps everything that their regions are made from.
    pub(super) fn features(&self, pixels: &Tensor) -> Result<Vec<ImageFeatures>> {
        let width = self.shape.width;
        let patches = self.embed_patches(pixels)?;
        let output = self.forward(&patches)?;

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
                flows: of_image(&output.flows)?,
            });
        }
        Ok(features)
    }

    /// Turns pixels into one vector per patch, with the shape (images, patches, width).
    fn embed_patches(&self, pixels: &Tensor) -> Result<Tensor> {
        pixels.apply(&self.patch_embedding)?.flatten_from(2)?.transpose(1, 2)
    }

    /// Runs embedded patches through the transformer blocks and the pooling head.
    fn forward(&self, patches: &Tensor) -> Result<TowerOutput> {
        let mut stream = patches.broadcast_add(&self.positions)?.contiguous()?;
        let mut flows = Vec::new();
        for block in &self.blocks {
            let output = block.forward(&stream, &self.shape)?;
            stream = output.stream;
            flows.push(output.flow);
        }
        let flows = Tensor::stack(&flows[first_traced_layer(flows.len())..], 1)?;

        let tokens = stream.apply(&self.last_norm)?;
        let values = tokens.apply(&self.head.value)?;
        let mixed = self.head.mix_values(&tokens, &values, self.shape.heads)?;
        let embeddings = self.head.embed_mixed_values(&mixed)?;
        Ok(TowerOutput { embeddings, values, flows })
    }
}

/// A pre-norm transformer block.
struct Block {
    norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    mlp: Mlp,
}

struct BlockOutput {
    /// The residual stream after the block.
    stream: Tensor,
    /// The attention weights times the norms of the value vectors, summed over the heads.
    flow: Tensor,
}

impl Block {
    fn load(weights: &VarBuilder, shape: &TransformerShape) -> Result<Self> {
        let projection = |name| linear(shape.width, shape.width, weights.pp("self_attn").pp(name));

        Ok(Self {
            norm: layer_norm(shape.width, shape.norm_epsilon, weights.pp("layer_norm1"))?,
            query: projection("q_proj")?,
            key: projection("k_proj")?,
            value: projection("v_proj")?,
            output: projection("out_proj")?,
            mlp: Mlp::load(weights, "layer_norm2", shape)?,
        })
    }

    fn forward(&self, stream: &Tensor, shape: &TransformerShape) -> Result<BlockOutput> {
        let input = stream.apply(&self.norm)?;
        let queries = split_heads(&input.apply(&self.query)?, shape.heads)?;
        let keys = split_heads(&input.apply(&self.key)?, shape.heads)?;
        let values = split_heads(&input.apply(&self.value)?, shape.heads)?;

        let scores = (queries.matmul(&keys.t()?)? / (shape.head_width() as f64).sqrt())?;
        let attention = softmax_last_dim(&scores)?;
        let mixed = attention.matmul(&values)?.transpose(1, 2)?.reshape(stream.shape())?;

        let value_norms = values.sqr()?.sum(3)?.sqrt()?.unsqueeze(2)?;
        let flow = attention.broadcast_mul(&value_norms)?.sum(1)?;

        let stream = (stream + mixed.apply(&self.output)?)?;
        Ok(BlockOutput { stream: self.mlp.add_to(&stream)?, flow })
    }
}

/// Reshapes (images, tokens, width) to (images, heads, tokens, head width).
fn split_heads(vectors: &Tensor, heads: usize) -> Result<Tensor> {
    let (images, tokens, _) = vectors.dims3()?;
    vectors.reshape((images, tokens, heads, ()))?.transpose(1, 2)?.contiguous()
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

/// A layer norm and a two-layer perceptron, with a residual connection around them.
struct Mlp {
    up: Linear,
    down: Linear,
    norm: LayerNorm,
    activation: candle_nn::Activation,
}

impl Mlp {
    fn load(weights: &VarBuilder, norm_name: &str, shape: &TransformerShape) -> Result<Self> {
        Ok(Self {
            up: linear(shape.width, shape.mlp_width, weights.pp("mlp.fc1"))?,
            down: linear(shape.mlp_width, shape.width, weights.pp("mlp.fc2"))?,
            norm: layer_norm(shape.width, shape.norm_epsilon, weights.pp(norm_name))?,
            activation: siglip::activation(shape),
        })
    }

    /// Returns `stream` plus the MLP's output for it.
    fn add_to(&self, stream: &Tensor) -> Result<Tensor> {
        let hidden = stream.apply(&self.norm)?.apply(&self.up)?.apply(&self.activation)?;
        stream + hidden.apply(&self.down)?
    }
}
