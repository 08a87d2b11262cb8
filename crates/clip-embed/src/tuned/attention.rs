use std::ops::Range;

use candle_core::Result;
use encoder_kernels::{Format, Isa, Linear, Prelude, Rows, Write, add_flow};

use super::Loader;
use super::loader::Dense;
use super::workspace::{Scratch, Workspace};
use crate::architecture::Stack;

/// Which rows of a sequence ask, and what they see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Queries {
    /// Each token sees all tokens.
    All,
    /// Each token sees itself and those before it.
    Causal,
    /// One row per sequence, from [`Scratch::pooled_input`], sees all tokens.
    Pooled,
}

/// Multi-head attention, one head at a time so that its values stay in the cache.
pub(super) struct Attention {
    /// Per head, its queries' layer, and one layer for its keys and values.
    heads: Vec<(Linear, Linear)>,
    output: Linear,
    isa: Isa,
    /// Whether scores and mixes are in bf16, and not in f32.
    is_bf16: bool,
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
            isa: loader.isa,
            is_bf16: loader.finer().format == Format::Bf16,
        })
    }

    pub(super) fn format(&self) -> Format {
        self.output.format()
    }

    /// Makes the stream what attention would give if it had mixed the values into these `rows`.
    pub(super) fn start_from(&self, Workspace { stream, scratch }: &mut Workspace, rows: &[f32]) {
        let width = self.output.outputs();
        scratch.inner.fill(self.format(), Rows::dense(rows, width), Prelude::None);
        stream.room(rows.len());
        self.output.apply(&scratch.inner, stream, width, Write::Replace);
    }

    pub(super) fn heads(&self) -> usize {
        self.heads.len()
    }

    /// Attends over [`Scratch::input`], sequences of these `lengths`, and adds the result to the stream.
    pub(super) fn apply(
        &self,
        Workspace { stream, scratch }: &mut Workspace,
        lengths: &[usize],
        mode: Queries,
    ) {
        self.mix(0..self.heads(), scratch, lengths, mode);
        self.add_mixed(stream, scratch);
    }

    /// Adds what [`Scratch::mixed`] holds for these rows of the stream.
    pub(super) fn add_mixed(&self, stream: &mut [f32], Scratch { inner, mixed, .. }: &mut Scratch) {
        let width = self.output.outputs();
        inner.fill(self.format(), Rows::dense(&mixed[..stream.len()], width), Prelude::None);
        self.output.apply(inner, stream, width, Write::Add);
    }

    /// Writes these heads' columns of [`Scratch::mixed`].
    pub(super) fn mix(
        &self,
        heads: Range<usize>,
        scratch: &mut Scratch,
        lengths: &[usize],
        mode: Queries,
    ) {
        let Scratch {
            input,
            pooled_input,
            inner,
            changing,
            hidden,
            queries,
            scores,
            mixed,
            values,
            flow,
        } = scratch;
        let (width, tokens) = (self.output.outputs(), lengths.iter().sum::<usize>());
        let size = width / self.heads();
        let (pairs, queries) = (hidden.room(tokens * 2 * size), queries.room(tokens * size));
        let mixed = mixed.room(tokens * width);
        let softmax =
            if mode == Queries::Causal { Prelude::CausalSoftmax } else { Prelude::Softmax };
        let is_bf16 = self.is_bf16;
        let set_keys = if is_bf16 { Linear::set_rows_in_bf16 } else { Linear::set_rows };
        let set_values = if is_bf16 { Linear::set_columns_in_bf16 } else { Linear::set_columns };
        for head in heads {
            let (query, pair) = &self.heads[head];
            let next = self.heads.get(head + 1).map_or(&self.output, |(query, _)| query);
            let asking = if mode == Queries::Pooled { &*pooled_input } else { &*input };
            query.apply_before(Some(pair), asking, queries, size, Write::Replace);
            pair.apply_before(Some(next), input, pairs, 2 * size, Write::Replace);
            if mode == Queries::Pooled {
                values.room(tokens * width);
                for (all, pair) in values.chunks_mut(width).zip(pairs.chunks(2 * size)) {
                    all[head * size..][..size].copy_from_slice(&pair[size..]);
                }
            }
            let (mut first_token, mut first_query) = (0, 0);
            for &length in lengths {
                let query_rows = if mode == Queries::Pooled { 1 } else { length };
                let stride = length.next_multiple_of(16);
                let (pairs, scores) =
                    (&pairs[first_token * 2 * size..], scores.room(query_rows * stride));
                set_keys(changing, Rows::strided(pairs, length, size, 2 * size));
                inner.fill(
                    changing.format(),
                    Rows::strided(&queries[first_query * size..], query_rows, size, size),
                    Prelude::None,
                );
                changing.apply(inner, scores, stride, Write::Replace);
                let head_values = Rows::strided(&pairs[size..], length, size, 2 * size);
                if !flow.is_empty() {
                    add_flow(
                        self.isa,
                        Rows::strided(scores, length, length, stride),
                        head_values,
                        flow,
                    );
                }
                inner.fill(
                    changing.format(),
                    Rows::strided(scores, query_rows, length, stride),
                    softmax,
                );
                set_values(changing, head_values);
                changing.apply(
                    inner,
                    &mut mixed[first_query * width + head * size..],
                    width,
                    Write::Replace,
                );
                (first_token, first_query) = (first_token + length, first_query + query_rows);
            }
        }
    }
}
