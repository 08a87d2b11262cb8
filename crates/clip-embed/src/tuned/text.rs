//! The text tower of either family.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use candle_core::Result;
use encoder_kernels::{Linear, Norm, Prelude};

use super::Loader;
use super::attention::AttentionMode;
use super::block::PooledToken;
use super::buffer::add_assign;
use super::params::SCHEDULING;
use super::token_table::TokenTable;
use super::transformer::{Outputs, Transformer};
use super::workspace::WorkspacePool;
use crate::architecture::{Architecture, Family};

pub(crate) struct Text {
    width: usize,
    token_table: TokenTable,
    /// The position embeddings, with one row for each position in the context.
    positions: Vec<f32>,
    transformer: Transformer,
    last_norm: Norm,
    projection: Linear,
    pool: WorkspacePool,
}

impl Text {
    /// Loads the tower. `files` are the files behind `root`, where the token embeddings stay.
    pub(crate) fn load(
        architecture: &Architecture,
        root: &Loader,
        files: &[PathBuf],
    ) -> Result<Self> {
        let shape = &architecture.text;
        let width = shape.width;
        let tower = root.at("text_model");

        let positions_shape = (architecture.context_length, width);
        let mode = match architecture.family {
            Family::Clip => AttentionMode::Causal,
            Family::Siglip => AttentionMode::Full,
        };

        Ok(Self {
            width,
            projection: load_projection(architecture, root)?,
            token_table: TokenTable::open(root, files, architecture.vocabulary_size, width)?,
            positions: tower.values("embeddings.position_embedding.weight", positions_shape)?,
            transformer: Transformer::load(&tower, shape, mode)?,
            last_norm: tower.norm("final_layer_norm", shape)?,
            pool: WorkspacePool::new(root.isa),
        })
    }

    /// Returns how many of these texts to give to each call of [`embed`](Self::embed).
    pub(crate) fn batch_size(texts: &[Vec<u32>]) -> usize {
        let tokens: usize = texts.iter().map(Vec::len).sum();
        let texts_per_batch = SCHEDULING.tokens_per_batch * texts.len() / tokens.max(1);
        texts_per_batch.max(1)
    }

    /// Returns the embeddings of a few tokenised texts, one after another and not normalised.
    ///
    /// Every id must be in the vocabulary, and every text must fit the context.
    pub(crate) fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let token_embeddings = self.read_token_embeddings(texts)?;
        let lengths: Vec<usize> = texts.iter().map(Vec::len).collect();
        let tokens: usize = lengths.iter().sum();

        let embeddings = self.pool.with_workspace(|workspace| {
            let stream = workspace.stream.resize(tokens * self.width);
            self.write_inputs(texts, &token_embeddings, stream);

            let outputs = Outputs::OneToken(PooledToken::Last);
            self.transformer.apply(&self.pool, workspace, &lengths, outputs);
            workspace.project(&self.projection, self.width, Prelude::Norm(&self.last_norm))
        });
        Ok(embeddings)
    }

    /// Reads the embedding of each distinct token once, since a read may go to the disk.
    fn read_token_embeddings(&self, texts: &[Vec<u32>]) -> Result<HashMap<u32, Vec<f32>>> {
        let mut embeddings = HashMap::new();
        for &id in texts.iter().flatten() {
            if let Entry::Vacant(entry) = embeddings.entry(id) {
                entry.insert(self.token_table.row(id)?);
            }
        }
        Ok(embeddings)
    }

    /// Writes one row of `stream` per token: its embedding plus the embedding of its position.
    fn write_inputs(
        &self,
        texts: &[Vec<u32>],
        token_embeddings: &HashMap<u32, Vec<f32>>,
        stream: &mut [f32],
    ) {
        let tokens = texts.iter().flat_map(|ids| ids.iter().zip(self.positions.chunks(self.width)));

        for (row, (id, position)) in stream.chunks_mut(self.width).zip(tokens) {
            row.copy_from_slice(&token_embeddings[id]);
            add_assign(row, position);
        }
    }
}

/// Loads the layer that turns the last token's output into the embedding. CLIP's has no bias.
fn load_projection(architecture: &Architecture, root: &Loader) -> Result<Linear> {
    let width = architecture.text.width;
    let dimensions = architecture.dimensions;

    match architecture.family {
        Family::Clip => {
            let weights = root.values("text_projection.weight", (dimensions, width))?;
            Ok(root.in_f32().pack(&weights, width, &[]))
        }
        Family::Siglip => {
            let head = root.linear("text_model.head", dimensions, width)?;
            Ok(root.in_f32().pack(&head.weights, width, &head.bias))
        }
    }
}
