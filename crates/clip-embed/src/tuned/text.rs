use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use candle_core::Result;
use encoder_kernels::{Linear, Norm, Prelude};

use super::Loader;
use super::attention::Queries;
use super::mlp::add;
use super::transformer::{Keep, Transformer};
use super::words::WordTable;
use super::workspace::Workspaces;
use crate::architecture::{Architecture, Family};

pub(crate) struct Text {
    width: usize,
    words: WordTable,
    positions: Vec<f32>,
    queries: Queries,
    transformer: Transformer,
    last_norm: Norm,
    projection: Linear,
    workspaces: Workspaces,
}

impl Text {
    pub(crate) fn load(
        architecture: &Architecture,
        root: &Loader,
        files: &[PathBuf],
    ) -> Result<Self> {
        let (stack, tower) = (&architecture.text, root.at("text_model"));
        let (width, dimensions) = (stack.width, architecture.dimensions);
        let (queries, weights, bias) = match architecture.family {
            Family::Clip => (
                Queries::Causal,
                root.values("text_projection.weight", (dimensions, width))?,
                Vec::new(),
            ),
            Family::Siglip => {
                let head = tower.dense("head", dimensions, width)?;
                (Queries::All, head.weights, head.bias)
            }
        };
        Ok(Self {
            width,
            words: WordTable::open(root, files, (architecture.vocabulary, width))?,
            positions: tower
                .values("embeddings.position_embedding.weight", (architecture.context, width))?,
            queries,
            transformer: Transformer::load(&tower, stack)?,
            last_norm: tower.norm("final_layer_norm", stack)?,
            projection: root.exact().pack(&weights, width, &bias),
            workspaces: Workspaces::new(root.isa),
        })
    }

    /// Embeds a few texts on the calling thread. Their ids are inside the vocabulary and the context.
    pub(crate) fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let mut words = HashMap::new();
        for &id in texts.iter().flatten() {
            if let Entry::Vacant(slot) = words.entry(id) {
                slot.insert(self.words.row(id)?);
            }
        }
        let lengths: Vec<usize> = texts.iter().map(Vec::len).collect();
        Ok(self.workspaces.with(|workspace| {
            let rows = workspace
                .stream
                .room(lengths.iter().sum::<usize>() * self.width)
                .chunks_mut(self.width);
            let tokens =
                texts.iter().flat_map(|ids| ids.iter().zip(self.positions.chunks(self.width)));
            for (row, (id, position)) in rows.zip(tokens) {
                row.copy_from_slice(&words[id]);
                add(row, position);
            }
            self.transformer.apply(&self.workspaces, workspace, &lengths, self.queries, Keep::Last);
            workspace.project(&self.projection, self.width, Prelude::Norm(&self.last_norm))
        }))
    }
}
