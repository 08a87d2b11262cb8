//! One pre-norm transformer block, which runs on one thread or is split among several.

use std::ops::Range;

use candle_core::Result;
use encoder_kernels::{Norm, Operand, Prelude, Rows};
use rayon::prelude::*;

use super::Loader;
use super::attention::{Attention, AttentionMode};
use super::buffer::add_assign;
use super::mlp::Mlp;
use super::threads::run_round;
use super::workspace::Workspace;
use crate::architecture::TransformerShape;

pub(super) struct Block {
    norm: Norm,
    attention: Attention,
    mlp: Mlp,
}

/// The one token of each sequence whose output becomes the sequence's embedding.
#[derive(Clone, Copy)]
pub(super) enum PooledToken {
    First,
    Last,
}

impl Block {
    /// Loads block number `index` of a tower.
    pub(super) fn load(tower: &Loader, index: usize, shape: &TransformerShape) -> Result<Self> {
        let loader = tower.at("encoder.layers").at(index);

        // In int8, the first block's MLP alone would cause half of the embedding's error.
        let mlp_loader = if index == 0 { loader.without_int8() } else { loader.clone() };

        Ok(Self {
            norm: loader.norm("layer_norm1", shape)?,
            attention: Attention::load(&loader.at("self_attn"), shape)?,
            mlp: Mlp::load(&mlp_loader, "layer_norm2", shape)?,
        })
    }

    /// Runs the block on this thread. The stream holds sequences of these `lengths`.
    pub(super) fn apply(&self, workspace: &mut Workspace, lengths: &[usize], mode: AttentionMode) {
        self.normalise_into(&mut workspace.scratch.input, &workspace.stream);
        self.attention.apply(workspace, lengths, mode);
        self.mlp.apply(&mut workspace.stream, &mut workspace.scratch);
    }

    /// Runs the block for one `token` of each sequence, and leaves only those rows in the stream.
    ///
    /// The other tokens still give keys and values, but their own outputs are not computed.
    pub(super) fn apply_pooled(
        &self,
        workspace: &mut Workspace,
        lengths: &[usize],
        token: PooledToken,
    ) {
        let Workspace { stream, scratch } = workspace;
        let width = self.attention.width();
        self.normalise_into(&mut scratch.input, stream);

        let mut first_row = 0;
        for (sequence, length) in lengths.iter().enumerate() {
            let row = match token {
                PooledToken::First => first_row,
                PooledToken::Last => first_row + length - 1,
            };
            stream.copy_within(row * width..(row + 1) * width, sequence * width);
            first_row += length;
        }
        stream.resize(lengths.len() * width);
        self.normalise_into(&mut scratch.pooled_input, stream);

        self.attention.apply(workspace, lengths, AttentionMode::Pooled);
        self.mlp.apply(&mut workspace.stream, &mut workspace.scratch);
    }

    /// Computes the same bits as [`apply`](Self::apply), with one thread for each of `helpers`.
    ///
    /// The threads first split the attention heads among them, and then the rows of the stream.
    pub(super) fn apply_in_parallel(
        &self,
        stream: &mut [f32],
        helpers: &mut [Workspace],
        lengths: &[usize],
        mode: AttentionMode,
    ) {
        self.mix_values_by_head(stream, helpers, lengths, mode);
        self.finish_by_row(stream, helpers);

        if self.mlp.sums_in_halves() {
            self.apply_mlp_by_half(stream, helpers);
        }
    }

    /// Has each helper compute its share of the heads, and leave their mixed values in its stream.
    fn mix_values_by_head(
        &self,
        stream: &[f32],
        helpers: &mut [Workspace],
        lengths: &[usize],
        mode: AttentionMode,
    ) {
        let threads = helpers.len();

        run_round(helpers.par_iter_mut(), |thread, helper| {
            let heads = self.heads_of(thread, threads);
            self.normalise_into(&mut helper.scratch.input, stream);
            self.attention.mix_values(heads, &mut helper.scratch, lengths, mode);

            // A helper's own stream is unused. With the result there, the other threads can read
            // it in the next round while this helper writes to its scratch space.
            std::mem::swap(&mut helper.stream, &mut helper.scratch.mixed);
        });
    }

    /// Has each helper add attention's output to its share of the rows, and then the MLP's output
    /// too, unless the MLP is summed in halves.
    fn finish_by_row(&self, stream: &mut [f32], helpers: &mut [Workspace]) {
        let chunk_length = self.values_per_thread(stream, helpers.len());
        let (mixed_by_thread, scratches): (Vec<&[f32]>, Vec<_>) =
            helpers.iter_mut().map(|helper| (&*helper.stream, &mut helper.scratch)).unzip();

        let jobs = stream.par_chunks_mut(chunk_length).zip(scratches);
        run_round(jobs, |chunk, (rows, scratch)| {
            let mixed = scratch.mixed.resize(rows.len());
            self.gather_heads(&mixed_by_thread, chunk * chunk_length, mixed);
            self.attention.add_output(rows, scratch);

            if !self.mlp.sums_in_halves() {
                self.mlp.apply(rows, scratch);
            }
        });
    }

    /// Fills `mixed` with whole rows from offset `start` on. Each head's columns are copied from
    /// the thread that computed that head.
    fn gather_heads(&self, mixed_by_thread: &[&[f32]], start: usize, mixed: &mut [f32]) {
        let width = self.attention.width();
        let head_width = self.attention.head_width();

        for (thread, source) in mixed_by_thread.iter().enumerate() {
            let heads = self.heads_of(thread, mixed_by_thread.len());
            let columns = heads.start * head_width..heads.end * head_width;

            for (row, source_row) in mixed.chunks_mut(width).zip(source[start..].chunks(width)) {
                row[columns.clone()].copy_from_slice(&source_row[columns.clone()]);
            }
        }
    }

    /// Has two helpers each compute half of the MLP, and then adds both halves to the stream.
    fn apply_mlp_by_half(&self, stream: &mut [f32], helpers: &mut [Workspace]) {
        let chunk_length = self.values_per_thread(stream, helpers.len());
        let halves = &mut helpers[..2];

        run_round(halves.par_iter_mut(), |half, helper| {
            let output = helper.stream.resize(stream.len());
            self.mlp.fill_input(stream, &mut helper.scratch);
            self.mlp.write_half(half, output, &mut helper.scratch);
        });

        run_round(stream.par_chunks_mut(chunk_length), |chunk, rows| {
            for half in halves.iter() {
                add_assign(rows, &half.stream[chunk * chunk_length..]);
            }
        });
    }

    /// Fills `operand` with the rows of `stream` after the block's first layer norm.
    fn normalise_into(&self, operand: &mut Operand, stream: &[f32]) {
        let rows = Rows::dense(stream, self.attention.width());
        operand.fill(self.attention.format(), rows, Prelude::Norm(&self.norm));
    }

    /// Returns the attention heads that one `thread` of `threads` computes.
    fn heads_of(&self, thread: usize, threads: usize) -> Range<usize> {
        let heads = self.attention.head_count();
        thread * heads / threads..(thread + 1) * heads / threads
    }

    /// Returns the length of each thread's share of `stream`, which is a whole number of rows.
    fn values_per_thread(&self, stream: &[f32], threads: usize) -> usize {
        let width = self.attention.width();
        let rows = stream.len() / width;
        rows.div_ceil(threads) * width
    }
}
