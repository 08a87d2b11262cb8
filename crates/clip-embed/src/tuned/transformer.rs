use candle_core::Result;
use encoder_kernels::{Norm, Prelude, Rows};
use rayon::prelude::*;

use super::Loader;
use super::attention::{Attention, Queries};
use super::buffer::Buffer;
use super::mlp::{Mlp, add};
use super::together::together;
use super::workspace::{Scratch, Workspace, Workspaces};
use crate::architecture::Stack;
use crate::rollout::first_traced_layer;

/// Each sharer reads most of the weights, so more would only wait for the memory.
const MOST_SHARERS: usize = 4;

/// The tokens whose output is wanted. The last block skips the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    All,
    First,
    Last,
    /// All, and the flows of the traced layers too.
    Flows,
}

struct Block {
    norm: Norm,
    attention: Attention,
    mlp: Mlp,
}

impl Block {
    /// The same sums on several threads: each takes some heads, and then some rows.
    fn apply_shared(
        &self,
        stream: &mut [f32],
        helpers: &mut [Workspace],
        lengths: &[usize],
        queries: Queries,
    ) {
        let (tokens, heads, sharers) =
            (lengths.iter().sum::<usize>(), self.attention.heads(), helpers.len());
        let width = stream.len() / tokens;
        let heads_of = |sharer: usize| sharer * heads / sharers..(sharer + 1) * heads / sharers;
        together(helpers.par_iter_mut(), |sharer, helper| {
            helper.scratch.input.fill(
                self.attention.format(),
                Rows::dense(stream, width),
                Prelude::Norm(&self.norm),
            );
            self.attention.mix(heads_of(sharer), &mut helper.scratch, lengths, queries);
            // A helper's own stream is idle, and so holds its heads for the others to read.
            std::mem::swap(&mut helper.stream, &mut helper.scratch.mixed);
        });
        let (mixes, scratches): (Vec<_>, Vec<_>) =
            helpers.iter_mut().map(|helper| (&*helper.stream, &mut helper.scratch)).unzip();
        let share = tokens.div_ceil(sharers) * width;
        together(stream.par_chunks_mut(share).zip(scratches), |part, (rows, scratch)| {
            for (sharer, mix) in mixes.iter().enumerate() {
                let columns =
                    heads_of(sharer).start * width / heads..heads_of(sharer).end * width / heads;
                for (to, from) in scratch
                    .mixed
                    .room(rows.len())
                    .chunks_mut(width)
                    .zip(mix[part * share..].chunks(width))
                {
                    to[columns.clone()].copy_from_slice(&from[columns.clone()]);
                }
            }
            self.attention.add_mixed(rows, scratch);
            if !self.mlp.has_halves() {
                self.mlp.apply(rows, scratch);
            }
        });
        if self.mlp.has_halves() {
            together(helpers[..2].par_iter_mut(), |half, helper| {
                self.mlp.read(stream, &mut helper.scratch);
                self.mlp.write_half(half, helper.stream.room(stream.len()), &mut helper.scratch);
            });
            together(stream.par_chunks_mut(share), |part, rows| {
                helpers[..2].iter().for_each(|helper| add(rows, &helper.stream[part * share..]))
            });
        }
    }
}

/// A stack of pre-norm blocks.
pub(super) struct Transformer {
    blocks: Vec<Block>,
    width: usize,
}

impl Transformer {
    pub(super) fn load(tower: &Loader, stack: &Stack) -> Result<Self> {
        let block = |index: usize| {
            let layer = tower.at("encoder.layers").at(index);
            // The first MLP alone causes half of int8's error.
            let mlp = if index == 0 { layer.finer() } else { layer.clone() };
            Ok(Block {
                norm: layer.norm("layer_norm1", stack)?,
                attention: Attention::load(&layer.at("self_attn"), stack)?,
                mlp: Mlp::load(&mlp, "layer_norm2", stack)?,
            })
        };
        let blocks = (0..stack.layers).into_par_iter().map(block).collect::<Result<_>>()?;
        Ok(Self { blocks, width: stack.width })
    }

    /// Runs the stream, which holds sequences of these `lengths`, and leaves the kept rows in it.
    /// Returns the flows, if they are kept.
    pub(super) fn apply(
        &self,
        workspaces: &Workspaces,
        workspace: &mut Workspace,
        lengths: &[usize],
        mut queries: Queries,
        keep: Keep,
    ) -> Vec<f32> {
        let mut flows = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let pools = index + 1 == self.blocks.len() && matches!(keep, Keep::First | Keep::Last);
            let is_traced = keep == Keep::Flows && index >= first_traced_layer(self.blocks.len());
            let (start, cells) = (flows.len(), if is_traced { lengths[0].pow(2) } else { 0 });
            flows.resize(start + cells, 0.0);
            let mut collect =
                |scratch: &mut Scratch| add(&mut flows[start..], scratch.flow.drain(..).as_slice());
            let threads = rayon::current_num_threads().min(MOST_SHARERS);
            if threads > 1 && !pools && workspaces.is_alone() {
                workspaces.with_helpers(threads, |helpers| {
                    helpers.iter_mut().for_each(|helper| helper.scratch.flow.resize(cells, 0.0));
                    block.apply_shared(&mut workspace.stream, helpers, lengths, queries);
                    helpers.iter_mut().for_each(|helper| collect(&mut helper.scratch));
                });
                continue;
            }
            let Workspace { stream, scratch } = workspace;
            let (format, norm) = (block.attention.format(), Prelude::Norm(&block.norm));
            scratch.input.fill(format, Rows::dense(stream, self.width), norm);
            if pools {
                self.keep_one_row_each(stream, lengths, keep);
                scratch.pooled_input.fill(format, Rows::dense(stream, self.width), norm);
                queries = Queries::Pooled;
            }
            scratch.flow.resize(cells, 0.0);
            block.attention.apply(workspace, lengths, queries);
            collect(&mut workspace.scratch);
            block.mlp.apply(&mut workspace.stream, &mut workspace.scratch);
        }
        flows
    }

    fn keep_one_row_each(&self, stream: &mut Buffer, lengths: &[usize], keep: Keep) {
        let mut first = 0;
        for (sequence, length) in lengths.iter().enumerate() {
            let row = if keep == Keep::First { first } else { first + length - 1 };
            stream.copy_within(row * self.width..(row + 1) * self.width, sequence * self.width);
            first += length;
        }
        stream.room(lengths.len() * self.width);
    }
}
