//! Configures candle-transformers' SigLIP text tower from a checkpoint's architecture.

use candle_core::Result;
use candle_nn::VarBuilder;
use candle_transformers::models::siglip::{Config, TextConfig, TextModel};
use encoder_kernels::Activation;

use crate::architecture::{Architecture, TransformerShape};

pub(super) fn load_text(architecture: &Architecture, weights: &VarBuilder) -> Result<TextModel> {
    let shape = &architecture.text;
    let config = TextConfig {
        vocab_size: architecture.vocabulary_size,
        max_position_embeddings: architecture.context_length,
        hidden_size: shape.width,
        intermediate_size: shape.mlp_width,
        num_hidden_layers: shape.layers,
        num_attention_heads: shape.heads,
        hidden_act: activation(shape),
        layer_norm_eps: shape.norm_epsilon,
        ..Config::base_patch16_224().text_config
    };
    TextModel::new(&config, weights.pp("text_model"))
}

/// Returns candle's name for a SigLIP tower's activation, which is never QuickGELU.
pub(super) fn activation(shape: &TransformerShape) -> candle_nn::Activation {
    match shape.activation {
        Activation::Gelu => candle_nn::Activation::Gelu,
        _ => candle_nn::Activation::GeluPytorchTanh,
    }
}
