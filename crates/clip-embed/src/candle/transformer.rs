//! The stack of transformer blocks in either tower of either family, built from candle's layers.

use candle_core::{Result, Tensor};
use candle_nn::ops::{sigmoid, softmax_last_dim};
use candle_nn::{LayerNorm, Linear, VarBuilder, layer_norm, linear};
use encoder_kernels::Activation;

use crate::architecture::TransformerShape;
use crate::rollout::first_traced_layer;

/// Every tensor here has the axes (sequences, tokens, width), unless it says otherwise.
pub(super) struct Transformer {
    blocks: Vec<Block>,
}

impl Transformer {
    pub(super) fn load(tower: &VarBuilder, shape: &TransformerShape) -> Result<Self> {
        let load_block = |index| Block::load(&tower.pp("encoder.layers").pp(index), shape);
        Ok(Self { blocks: (0..shape.layers).map(load_block).collect::<Result<_>>()? })
    }

    /// Returns the stream after all blocks. A `mask` is added to the attention scores.
    pub(super) fn forward(&self, tokens: &Tensor, mask: Option<&Tensor>) -> Result<Tensor> {
        let mut stream = tokens.contiguous()?;
        for block in &self.blocks {
            let attention = block.attend(&stream, mask)?;
            stream = block.finish(&stream, &attention)?;
        }
        Ok(stream)
    }

    /// Returns the stream after all blocks, and the attention flows of the traced layers. The flows
    /// have the axes (sequences, layers, tokens, tokens).
    pub(super) fn forward_with_flows(&self, tokens: &Tensor) -> Result<(Tensor, Tensor)> {
        let mut stream = tokens.contiguous()?;
        let mut flows = Vec::new();

        for (layer, block) in self.blocks.iter().enumerate() {
            let attention = block.attend(&stream, None)?;
            if layer >= first_traced_layer(self.blocks.len()) {
                flows.push(attention.flow()?);
            }
            stream = block.finish(&stream, &attention)?;
        }
        Ok((stream, Tensor::stack(&flows, 1)?))
    }
}

/// A pre-norm transformer block.
struct Block {
    shape: TransformerShape,
    norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    mlp: Mlp,
}

/// What a block's attention found. The first two axes of each tensor are the sequence and the head.
struct Attention {
    /// Each token's attention to each token.
    weights: Tensor,
    /// Each token's value vector.
    values: Tensor,
}

impl Attention {
    /// Returns the attention weights times the norms of the value vectors, summed over the heads.
    fn flow(&self) -> Result<Tensor> {
        let value_norms = self.values.sqr()?.sum(3)?.sqrt()?.unsqueeze(2)?;
        self.weights.broadcast_mul(&value_norms)?.sum(1)
    }
}

impl Block {
    fn load(weights: &VarBuilder, shape: &TransformerShape) -> Result<Self> {
        let projection = |name| linear(shape.width, shape.width, weights.pp("self_attn").pp(name));

        Ok(Self {
            shape: *shape,
            norm: layer_norm(shape.width, shape.norm_epsilon, weights.pp("layer_norm1"))?,
            query: projection("q_proj")?,
            key: projection("k_proj")?,
            value: projection("v_proj")?,
            output: projection("out_proj")?,
            mlp: Mlp::load(weights, "layer_norm2", shape)?,
        })
    }

    fn attend(&self, stream: &Tensor, mask: Option<&Tensor>) -> Result<Attention> {
        let input = stream.apply(&self.norm)?;
        let queries = self.split_heads(&input.apply(&self.query)?)?;
        let keys = self.split_heads(&input.apply(&self.key)?)?;
        let values = self.split_heads(&input.apply(&self.value)?)?;

        let mut scores = (queries.matmul(&keys.t()?)? / (self.shape.head_width() as f64).sqrt())?;
        if let Some(mask) = mask {
            scores = scores.broadcast_add(mask)?;
        }
        Ok(Attention { weights: softmax_last_dim(&scores)?, values })
    }

    /// Adds attention's output to the stream, and then the MLP's.
    fn finish(&self, stream: &Tensor, attention: &Attention) -> Result<Tensor> {
        let mixed_by_head = attention.weights.matmul(&attention.values)?;
        let mixed = mixed_by_head.transpose(1, 2)?.reshape(stream.shape())?;

        let stream = (stream + mixed.apply(&self.output)?)?;
        self.mlp.add_to(&stream)
    }

    /// Reshapes (sequences, tokens, width) to (sequences, heads, tokens, head width).
    fn split_heads(&self, vectors: &Tensor) -> Result<Tensor> {
        let (sequences, tokens, _) = vectors.dims3()?;
        vectors.reshape((sequences, tokens, self.shape.heads, ()))?.transpose(1, 2)?.contiguous()
    }
}

/// A layer norm and a two-layer perceptron, with a residual connection around them.
pub(super) struct Mlp {
    up: Linear,
    down: Linear,
    norm: LayerNorm,
    activation: Activation,
}

impl Mlp {
    pub(super) fn load(
        weights: &VarBuilder,
        norm_name: &str,
        shape: &TransformerShape,
    ) -> Result<Self> {
        Ok(Self {
            up: linear(shape.width, shape.mlp_width, weights.pp("mlp.fc1"))?,
            down: linear(shape.mlp_width, shape.width, weights.pp("mlp.fc2"))?,
            norm: layer_norm(shape.width, shape.norm_epsilon, weights.pp(norm_name))?,
            activation: shape.activation,
        })
    }

    /// Returns `stream` plus the MLP's output for it.
    pub(super) fn add_to(&self, stream: &Tensor) -> Result<Tensor> {
        let hidden = stream.apply(&self.norm)?.apply(&self.up)?;
        let activated = match self.activation {
            Activation::QuickGelu => (&hidden * sigmoid(&(&hidden * 1.702)?)?)?,
            Activation::TanhGelu => hidden.gelu()?,
            _ => hidden.gelu_erf()?,
        };
        stream + activated.apply(&self.down)?
    }
}
