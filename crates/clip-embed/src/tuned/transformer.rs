use candle_core::Result;
use encoder_kernels::{Format, Norm, Prelude, Rows};
use rayon::prelude::*;

use super::Loader;
use super::attention::{Attention, Queries};
use super::mlp::Mlp;
use super::workspace::Workspace;
use crate::architecture::Stack;

/// The tokens whose output is wanted. The last block skips the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    All,
    First,
    Last,
}

struct Block {
    norm: Norm,
    attention: Attention,
    mlp: Mlp,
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
            let mlp = if index == 0 && layer.format == Format::Int8 {
                layer.exact()
            } else {
                layer.clone()
            };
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
    pub(super) fn apply(
        &self,
        workspace: &mut Workspace,
        lengths: &[usize],
        mut queries: Queries,
        keep: Keep,
    ) {
        for (index, block) in self.blocks.iter().enumerate() {
            let Workspace { stream, scratch } = workspace;
            let (format, norm) = (block.attention.format(), Prelude::Norm(&block.norm));
            scratch.input.fill(format, Rows::dense(stream, self.width), norm);
            if index + 1 == self.blocks.len() && keep != Keep::All {
                self.keep_one_row_each(stream, lengths, keep);
                scratch.askers.fill(format, Rows::dense(stream, self.width), norm);
                queries = Queries::Pooled;
            }
            block.attention.apply(workspace, lengths, queries);
            block.mlp.apply(workspace);
        }
    }

    fn keep_one_row_each(&self, stream: &mut Vec<f32>, lengths: &[usize], keep: Keep) {
        let mut first = 0;
        for (sequence, length) in lengths.iter().enumerate() {
            let row = if keep == Keep::First { first } else { first + length - 1 };
            stream.copy_within(row * self.width..(row + 1) * self.width, sequence * self.width);
            first += length;
        }
        stream.truncate(lengths.len() * self.width);
    }
}
