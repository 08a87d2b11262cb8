use candle_core::Result;
use encoder_kernels::{Linear, Norm, Prelude};

use super::Loader;
use super::attention::Queries;
use super::transformer::{Keep, Transformer};
use super::workspace::Workspaces;
use crate::architecture::{Architecture, Family};

pub(crate) struct Text {
    width: usize,
    words: Vec<f32>,
    positions: Vec<f32>,
    queries: Queries,
    transformer: Transformer,
    last_norm: Norm,
    projection: Linear,
    workspaces: Workspaces,
}

impl Text {
    pub(crate) fn load(architecture: &Architecture, root: &Loader) -> Result<Self> {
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
            words: tower
                .values("embeddings.token_embedding.weight", (architecture.vocabulary, width))?,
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
    pub(crate) fn embed(&self, texts: &[Vec<u32>]) -> Vec<f32> {
        let lengths: Vec<usize> = texts.iter().map(Vec::len).collect();
        self.workspaces.with(|workspace| {
            workspace.stream.clear();
            for (&id, position) in
                texts.iter().flat_map(|ids| ids.iter().zip(self.positions.chunks(self.width)))
            {
                let word = &self.words[id as usize * self.width..];
                workspace
                    .stream
                    .extend(word.iter().zip(position).map(|(word, position)| word + position));
            }
            self.transformer.apply(workspace, &lengths, self.queries, Keep::Last);
            workspace.project(&self.projection, self.width, Prelude::Norm(&self.last_norm))
        })
    }
}
