//! The text tower of either family.

use candle_core::{Device, IndexOp, Result, Tensor};
use candle_nn::{
    Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear, linear_no_bias,
};

use super::transformer::Transformer;
use crate::architecture::{Architecture, Family};

pub(crate) struct Text {
    family: Family,
    token_embedding: Embedding,
    positions: Tensor,
    transformer: Transformer,
    last_norm: LayerNorm,
    projection: Linear,
}

impl Text {
    pub(crate) fn load(architecture: &Architecture, weights: VarBuilder) -> Result<Self> {
        let shape = &architecture.text;
        let width = shape.width;
        let tower = weights.pp("text_model");
        let embeddings = tower.pp("embeddings");

        let token_weights = embeddings.pp("token_embedding");
        let tokens = architecture.context_length;
        let dimensions = architecture.dimensions;

        Ok(Self {
            family: architecture.family,
            token_embedding: embedding(architecture.vocabulary_size, width, token_weights)?,
            positions: embeddings.get((tokens, width), "position_embedding.weight")?,
            transformer: Transformer::load(&tower, shape)?,
            last_norm: layer_norm(width, shape.norm_epsilon, tower.pp("final_layer_norm"))?,
            projection: match architecture.family {
                Family::Clip => linear_no_bias(width, dimensions, weights.pp("text_projection"))?,
                Family::Siglip => linear(width, dimensions, tower.pp("head"))?,
            },
        })
    }

    /// Returns the embeddings of tokenised texts, one after another and not normalised.
    pub(crate) fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let mut values = Vec::new();

        // CLIP's texts are not padded, so only neighbours of equal length can share a tensor.
        for batch in texts.chunk_by(|a, b| a.len() == b.len()) {
            let ids = Tensor::from_vec(batch.concat(), (batch.len(), ()), self.positions.device())?;
            values.extend(self.forward(&ids)?.flatten_all()?.to_vec1::<f32>()?);
        }
        Ok(values)
    }

    /// Embeds texts of equal length. An embedding is a projection of the last token's output.
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        let length = ids.dim(1)?;
        let positions = self.positions.narrow(0, 0, length)?;
        let tokens = ids.apply(&self.token_embedding)?.broadcast_add(&positions)?;

        let mask = match self.family {
            Family::Clip => Some(causal_mask(length, ids.device())?),
            Family::Siglip => None,
        };
        let outputs = self.transformer.forward(&tokens, mask.as_ref())?;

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
