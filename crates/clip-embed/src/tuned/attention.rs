//! Multi-head attention, computed one head at a time so that a head's values stay in the cache.

use std::ops::Range;

use candle_core::Result;
use encoder_kernels::{Format, Isa, Linear, Prelude, Rows, Write, softmax_and_add_flow};

use super::Loader;
use super::buffer::CACHE_LINE_VALUES;
use super::loader::StoredLinear;
use super::workspace::{Scratch, Workspace};
use crate::architecture::TransformerShape;

/// Which queries there are, and which tokens of their sequence they attend to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AttentionMode {
    /// Each token attends to all tokens.
    Full,
    /// Each token attends to itself and to the tokens before it.
    Causal,
    /// One query per sequence, made from [`Scratch::pooled_input`], attends to all tokens.
    Pooled,
}

pub(super) struct Attention {
    heads: Vec<Head>,
    output: Linear,
    isa: Isa,
    /// The format of the products with keys and with values.
    attention_format: Format,
}

/// One head's part of the input projections.
struct Head {
    /// This projection includes the division of the scores by the root of the head's width.
    query: Linear,
    /// This projection gives each token's key followed by its value.
    key_and_value: Linear,
}

/// The input projections of all heads, as the checkpoint stores them.
struct StoredProjections {
    query: StoredLinear,
    key: StoredLinear,
    value: StoredLinear,
}

/// The rows that one sequence takes among the tokens and among the queries of its batch.
struct SequenceRows {
    tokens: Range<usize>,
    queries: Range<usize>,
}

impl Attention {
    /// Loads a transformer block's attention, which has a tensor for each projection.
    pub(super) fn load(loader: &Loader, shape: &TransformerShape) -> Result<Self> {
        let projections = StoredProjections {
            query: loader.linear("q_proj", shape.width, shape.width)?,
            key: loader.linear("k_proj", shape.width, shape.width)?,
            value: loader.linear("v_proj", shape.width, shape.width)?,
        };
        Self::pack(loader, shape, projections)
    }

    /// Loads PyTorch's `MultiheadAttention`, which has its three input projections in one tensor.
    pub(super) fn load_joined(loader: &Loader, shape: &TransformerShape) -> Result<Self> {
        let width = shape.width;
        let joined = StoredLinear {
            weights: loader.values("in_proj_weight", (3 * width, width))?,
            bias: loader.values("in_proj_bias", 3 * width)?,
        };

        let part = |outputs: Range<usize>| StoredLinear {
            weights: joined.weights_of(&outputs).to_vec(),
            bias: joined.bias_of(&outputs).to_vec(),
        };
        let projections = StoredProjections {
            query: part(0..width),
            key: part(width..2 * width),
            value: part(2 * width..3 * width),
        };
        Self::pack(loader, shape, projections)
    }

    /// Splits the input projections by head and packs them, and loads the output projection.
    fn pack(loader: &Loader, shape: &TransformerShape, stored: StoredProjections) -> Result<Self> {
        let StoredProjections { mut query, key, value } = stored;
        let width = shape.width;
        let head_width = shape.head_width();

        // Scaling the queries' weights once saves scaling every score.
        let scale = (head_width as f32).sqrt().recip();
        for parameter in query.weights.iter_mut().chain(&mut query.bias) {
            *parameter *= scale;
        }

        let mut heads = Vec::new();
        for head in 0..shape.heads {
            let outputs = head * head_width..(head + 1) * head_width;
            let joined_weights = [key.weights_of(&outputs), value.weights_of(&outputs)].concat();
            let joined_bias = [key.bias_of(&outputs), value.bias_of(&outputs)].concat();

            heads.push(Head {
                query: loader.pack(query.weights_of(&outputs), width, query.bias_of(&outputs)),
                key_and_value: loader.pack(&joined_weights, width, &joined_bias),
            });
        }

        let output = loader.linear("out_proj", width, width)?;
        Ok(Self {
            heads,
            output: loader.pack(&output.weights, width, &output.bias),
            isa: loader.isa,
            attention_format: loader.without_int8().format,
        })
    }

    /// Returns the format in which [`Scratch::input`] and [`Scratch::pooled_input`] must be filled.
    pub(super) fn format(&self) -> Format {
        self.output.format()
    }

    pub(super) fn head_count(&self) -> usize {
        self.heads.len()
    }

    pub(super) fn width(&self) -> usize {
        self.output.outputs()
    }

    pub(super) fn head_width(&self) -> usize {
        self.width() / self.head_count()
    }

    /// Attends over [`Scratch::input`], and adds the result to the stream.
    ///
    /// The input holds one sequence after another, and `lengths` has their numbers of tokens.
    pub(super) fn apply(&self, workspace: &mut Workspace, lengths: &[usize], mode: AttentionMode) {
        self.mix_values(0..self.head_count(), &mut workspace.scratch, lengths, mode);
        self.add_output(&mut workspace.stream, &mut workspace.scratch);
    }

    /// Adds the output projection of the first rows of [`Scratch::mixed`] to the rows of `stream`.
    pub(super) fn add_output(&self, stream: &mut [f32], scratch: &mut Scratch) {
        let mixed = Rows::dense(&scratch.mixed[..stream.len()], self.width());
        scratch.operand.fill(self.format(), mixed, Prelude::None);
        self.output.apply(&scratch.operand, stream, self.width(), Write::Add);
    }

    /// Replaces the stream by the output projection of mixed values that the caller has made.
    pub(super) fn write_output(&self, mixed: &[f32], workspace: &mut Workspace) {
        let operand = &mut workspace.scratch.operand;
        operand.fill(self.format(), Rows::dense(mixed, self.width()), Prelude::None);

        let stream = workspace.stream.resize(mixed.len());
        self.output.apply(operand, stream, self.width(), Write::Replace);
    }

    /// Computes the given heads, and writes their columns of [`Scratch::mixed`].
    pub(super) fn mix_values(
        &self,
        heads: Range<usize>,
        scratch: &mut Scratch,
        lengths: &[usize],
        mode: AttentionMode,
    ) {
        let tokens: usize = lengths.iter().sum();
        scratch.queries.resize(tokens * self.head_width());
        scratch.hidden.resize(tokens * 2 * self.head_width());
        scratch.mixed.resize(tokens * self.width());

        for head in heads {
            self.project_head(head, scratch, mode);
            if mode == AttentionMode::Pooled {
                self.keep_values(head, tokens, scratch);
            }

            let mut rows = SequenceRows { tokens: 0..0, queries: 0..0 };
            for &length in lengths {
                let query_count = if mode == AttentionMode::Pooled { 1 } else { length };
                rows.tokens = rows.tokens.end..rows.tokens.end + length;
                rows.queries = rows.queries.end..rows.queries.end + query_count;

                self.attend(head, &rows, scratch, mode);
            }
        }
    }

    /// Writes a head's queries to [`Scratch::queries`], and its keys and values to
    /// [`Scratch::hidden`].
    fn project_head(&self, head: usize, scratch: &mut Scratch, mode: AttentionMode) {
        let Scratch { input, pooled_input, queries, hidden, .. } = scratch;
        let Head { query, key_and_value } = &self.heads[head];
        let head_width = self.head_width();

        let query_input = if mode == AttentionMode::Pooled { &*pooled_input } else { &*input };
        query.apply_before(Some(key_and_value), query_input, queries, head_width, Write::Replace);

        let next_layer = self.heads.get(head + 1).map_or(&self.output, |next| &next.query);
        key_and_value.apply_before(Some(next_layer), input, hidden, 2 * head_width, Write::Replace);
    }

    /// Copies a head's value vectors to its columns of [`Scratch::values`], for finding regions.
    fn keep_values(&self, head: usize, tokens: usize, scratch: &mut Scratch) {
        let head_width = self.head_width();
        let kept_rows = scratch.values.resize(tokens * self.width()).chunks_mut(self.width());

        for (kept, key_and_value) in kept_rows.zip(scratch.hidden.chunks(2 * head_width)) {
            kept[head * head_width..][..head_width].copy_from_slice(&key_and_value[head_width..]);
        }
    }

    /// Writes `softmax(queries · keysᵀ) · values` to [`Scratch::mixed`], for one head and sequence.
    fn attend(&self, head: usize, rows: &SequenceRows, scratch: &mut Scratch, mode: AttentionMode) {
        let Scratch { operand, keys_or_values, hidden, queries, scores, mixed, flow, .. } = scratch;
        let head_width = self.head_width();
        let length = rows.tokens.len();
        let query_count = rows.queries.len();

        // A token's row of `hidden` is its key followed by its value.
        let stride = 2 * head_width;
        let keys_start = rows.tokens.start * stride;
        let keys = Rows::strided(&hidden[keys_start..], length, head_width, stride);
        let values = Rows::strided(&hidden[keys_start + head_width..], length, head_width, stride);
        let queries = &queries[rows.queries.start * head_width..];
        let queries = Rows::strided(queries, query_count, head_width, head_width);

        // Each row of scores starts on a cache line.
        let scores_stride = length.next_multiple_of(CACHE_LINE_VALUES);
        let scores = scores.resize(query_count * scores_stride);
        keys_or_values.set_rows(self.attention_format, keys);
        operand.fill(self.attention_format, queries, Prelude::None);
        keys_or_values.apply(operand, scores, scores_stride, Write::Replace);

        // The flow needs the attention weights too, so it leaves them in place of the scores.
        let prelude = if !flow.is_empty() {
            softmax_and_add_flow(self.isa, scores, values, flow);
            Prelude::None
        } else if mode == AttentionMode::Causal {
            Prelude::CausalSoftmax
        } else {
            Prelude::Softmax
        };
        let scores = Rows::strided(scores, query_count, length, scores_stride);
        operand.fill(self.attention_format, scores, prelude);
        keys_or_values.set_columns(self.attention_format, values);

        let output = &mut mixed[rows.queries.start * self.width() + head * head_width..];
        keys_or_values.apply(operand, output, self.width(), Write::Replace);
    }
}
