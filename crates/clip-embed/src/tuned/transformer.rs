//! The stack of transformer blocks in either tower.

use candle_core::Result;
use rayon::prelude::*;

use super::Loader;
use super::attention::AttentionMode;
use super::block::{Block, PooledToken};
use super::buffer::add_assign;
use super::params::SCHEDULING;
use super::workspace::{Workspace, WorkspacePool};
use crate::architecture::TransformerShape;
use crate::rollout::first_traced_layer;

/// What the caller needs from the transformer.
#[derive(Clone, Copy)]
pub(super) enum Outputs {
    /// The caller needs every token's output.
    AllTokens,
    /// The caller needs every token's output, and the attention flows of the traced layers. The
    /// stream must hold a single sequence.
    AllTokensAndFlows,
    /// The caller needs one token's output for each sequence, so the last block skips the others.
    OneToken(PooledToken),
}

pub(super) struct Transformer {
    blocks: Vec<Block>,
    mode: AttentionMode,
}

impl Transformer {
    /// Loads and packs a tower's blocks, in parallel.
    pub(super) fn load(
        tower: &Loader,
        shape: &TransformerShape,
        mode: AttentionMode,
    ) -> Result<Self> {
        let indices = (0..shape.layers).into_par_iter();
        let blocks =
            indices.map(|index| Block::load(tower, index, shape)).collect::<Result<_>>()?;
        Ok(Self { blocks, mode })
    }

    /// Runs all blocks on the stream, which holds sequences of these `lengths`.
    ///
    /// The wanted tokens' outputs are left in the stream. The result has one square matrix of
    /// attention flow per traced layer, or is empty if the flows are not wanted.
    pub(super) fn apply(
        &self,
        pool: &WorkspacePool,
        workspace: &mut Workspace,
        lengths: &[usize],
        outputs: Outputs,
    ) -> Vec<f32> {
        let layers = self.blocks.len();
        let mut flows = Vec::new();

        for (layer, block) in self.blocks.iter().enumerate() {
            match outputs {
                Outputs::OneToken(token) if layer + 1 == layers => {
                    block.apply_pooled(workspace, lengths, token);
                }
                Outputs::AllTokensAndFlows if layer >= first_traced_layer(layers) => {
                    let start = flows.len();
                    flows.resize(start + lengths[0].pow(2), 0.0);
                    self.apply_block(block, pool, workspace, lengths, &mut flows[start..]);
                }
                _ => self.apply_block(block, pool, workspace, lengths, &mut []),
            }
        }
        flows
    }

    /// Runs one block, on several threads if they have no other input to work on.
    ///
    /// The block's attention flow is added to `flow`, unless that is empty.
    fn apply_block(
        &self,
        block: &Block,
        pool: &WorkspacePool,
        workspace: &mut Workspace,
        lengths: &[usize],
        flow: &mut [f32],
    ) {
        let threads = rayon::current_num_threads().min(SCHEDULING.max_threads_per_input);
        if threads == 1 || !pool.has_single_input() {
            start_recording_flow(workspace, flow.len());
            block.apply(workspace, lengths, self.mode);
            collect_flow(workspace, flow);
            return;
        }

        pool.with_workspaces(threads, |helpers| {
            for helper in helpers.iter_mut() {
                start_recording_flow(helper, flow.len());
            }

            block.apply_in_parallel(&mut workspace.stream, helpers, lengths, self.mode);

            for helper in helpers {
                collect_flow(helper, flow);
            }
        });
    }
}

/// Makes attention record its flow in a matrix of `length` values, or nothing if that is zero.
fn start_recording_flow(workspace: &mut Workspace, length: usize) {
    workspace.scratch.flow.resize(length, 0.0);
}

/// Adds the flow that a workspace has recorded to `total`, and stops the recording.
fn collect_flow(workspace: &mut Workspace, total: &mut [f32]) {
    add_assign(total, &workspace.scratch.flow);
    workspace.scratch.flow.clear();
}
