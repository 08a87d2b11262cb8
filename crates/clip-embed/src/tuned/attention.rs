use candle_core::Result;
use encoder_kernels::{Format, Linear, Prelude, Rows, Write};

use super::Loader;
use super::loader::Dense;
use super::workspace::{Scratch, Workspace, room};
use crate::architecture::Stack;

/// Which rows of a sequence ask, and what they see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Queries {
    /// Each token sees all tokens.
    All,
    /// Each token sees itself and those before it.
    Causal,
    /// One row per sequence, from [`Scratch::askers`], sees all tokens.
    Pooled,
}

/// Multi-head attention, one head at a time so that its values stay in the cache.
pub(super) struct Attention {
    /// Per head, its queries' layer, and one layer for its keys and values.
    heads: Vec<(Linear, Linear)>,
    output: Linear,
}

impl Attention {
    /// A block's attention, with a tensor per projection.
    pub(super) fn load(loader: &Loader, stack: &Stack) -> Result<Self> {
        let dense = |name| loader.dense(name, stack.width, stack.width);
        Self::pack(loader, stack, [dense("q_proj")?, dense("k_proj")?, dense("v_proj")?])
    }

    /// PyTorch's `MultiheadAttention`, with the three projections in one tensor.
    pub(super) fn load_joined(loader: &Loader, stack: &Stack) -> Result<Self> {
        let width = stack.width;
        let weights = loader.values("in_proj_weight", (3 * width, width))?;
        let bias = loader.values("in_proj_bias", 3 * width)?;
        let third = |part: usize| Dense {
            weights: weights[part * width * width..][..width * width].to_vec(),
            bias: bias[part * width..][..width].to_vec(),
        };
        Self::pack(loader, stack, [0, 1, 2].map(third))
    }

    fn pack(loader: &Loader, stack: &Stack, [mut query, key, value]: [Dense; 3]) -> Result<Self> {
        let (width, size) = (stack.width, stack.width / stack.heads);
        let scale = (size as f32).sqrt().recip();
        query.weights.iter_mut().for_each(|weight| *weight *= scale);
        query.bias.iter_mut().for_each(|bias| *bias *= scale);
        let head = |index: usize| {
            let (biases, weights) = (
                index * size..(index + 1) * size,
                index * size * width..(index + 1) * size * width,
            );
            let pair_weights =
                [&key.weights[weights.clone()], &value.weights[weights.clone()]].concat();
            let pair_bias = [&key.bias[biases.clone()], &value.bias[biases.clone()]].concat();
            (
                loader.pack(&query.weights[weights], width, &query.bias[biases]),
                loader.pack(&pair_weights, width, &pair_bias),
            )
        };
        let output = loader.dense("out_proj", width, width)?;
        Ok(Self {
            heads: (0..stack.heads).map(head).collect(),
            output: loader.pack(&output.weights, width, &output.bias),
        })
    }

    pub(super) fn format(&self) -> Format {
        self.output.format()
    }

    /// Attends over [`Scratch::input`], sequences of these `lengths`, and adds the result to the stream.
    pub(super) fn apply(
        &self,
        Workspace { stream, scratch }: &mut Workspace,
        lengths: &[usize],
        mode: Queries,
    ) {
        let Scratch { input, askers, inner, changing, hidden, queries, scores, mixed } = scratch;
        let (width, tokens) = (self.output.outputs(), lengths.iter().sum::<usize>());
        let size = width / self.heads.len();
        let (pairs, queries) = (room(hidden, tokens * 2 * size), room(queries, tokens * size));
        let mixed = room(mixed, stream.len());
        let softmax =
            if mode == Queries::Causal { Prelude::CausalSoftmax } else { Prelude::Softmax };
        for (head, (query, pair)) in self.heads.iter().enumerate() {
            query.apply(
                if mode == Queries::Pooled { askers } else { input },
                queries,
                size,
                Write::Replace,
            );
            pair.apply(input, pairs, 2 * size, Write::Replace);
            let (mut first_token, mut first_asker) = (0, 0);
            for &length in lengths {
                let asking = if mode == Queries::Pooled { 1 } else { length };
                let (pairs, scores) =
                    (&pairs[first_token * 2 * size..], room(scores, asking * length));
                inner.fill(
                    Format::F32,
                    Rows::strided(&queries[first_asker * size..], asking, size, size),
                    Prelude::None,
                );
                changing.set_rows(Rows::strided(pairs, length, size, 2 * size));
                changing.apply(inner, scores, length, Write::Replace);
                inner.fill(Format::F32, Rows::dense(scores, length), softmax);
                changing.set_columns(Rows::strided(&pairs[size..], length, size, 2 * size));
                changing.apply(
                    inner,
                    &mut mixed[first_asker * width + head * size..],
                    width,
                    Write::Replace,
                );
                (first_token, first_asker) = (first_token + length, first_asker + asking);
            }
        }
        inner.fill(self.format(), Rows::dense(mixed, width), Prelude::None);
        self.output.apply(inner, stream, width, Write::Add);
    }
}
