//! Traces each region back to the patches that its content came from.
//!
//! A token's place in the image does not tell what it describes, because the encoder stores what it
//! knows about an object in tokens of the background. Attention rollout (Abnar and Zuidema, 2020)
//! follows the attention back through the layers to find the source.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

use crate::patches::REGION_PARAMS;

/// Returns the index of the first layer whose attention is followed.
pub(crate) fn first_traced_layer(layers: usize) -> usize {
    layers / REGION_PARAMS.untraced_layers_divisor
}

/// Returns one row per region, with the share of the region's content that comes from each patch.
///
/// The average token's shares are subtracted from each row, because they mostly show a few patches
/// that all tokens attend to.
///
/// `flows` has one square matrix per traced layer. Its entry `(i, j)` is the attention of token `i`
/// to token `j` times the norm of `j`'s value vector, summed over the heads.
pub(crate) fn trace_regions(flows: &[f32], region_of_patch: &[u8], regions: usize) -> Vec<f32> {
    let tokens = region_of_patch.len();
    let mut traces = traces_at_last_layer(region_of_patch, regions);

    let isa = Isa::best();
    let mut flow_matrix = Linear::empty(isa);
    let mut operand = Operand::new(isa);

    for flow in flows.chunks(tokens * tokens).rev() {
        // Half of a token's content comes through the residual connection, and stays where it is.
        for share in &mut traces {
            *share /= 2.0;
        }

        // The other half is spread over the tokens that it attended to, in proportion to the flow.
        let totals = row_totals(flow, tokens);
        let shares = traces.iter().zip(totals.iter().cycle());
        let share_per_flow: Vec<f32> = shares.map(|(share, total)| share / total).collect();

        operand.fill(Format::F32, Rows::dense(&share_per_flow, tokens), Prelude::None);
        flow_matrix.set_columns(Format::F32, Rows::dense(flow, tokens));
        flow_matrix.apply(&operand, &mut traces, tokens, Write::Add);
    }
    traces
}

/// Returns a row per region: equal shares for its own tokens, less equal shares for all tokens.
fn traces_at_last_layer(region_of_patch: &[u8], regions: usize) -> Vec<f32> {
    let tokens = region_of_patch.len();
    let average_share = (tokens as f32).recip();

    let mut traces = vec![-average_share; regions * tokens];
    for (token, &region) in region_of_patch.iter().enumerate() {
        let region_size = region_of_patch.iter().filter(|&&other| other == region).count();
        traces[usize::from(region) * tokens + token] += (region_size as f32).recip();
    }
    traces
}

/// Returns the sum of each row, kept above zero so that it can be a divisor.
fn row_totals(matrix: &[f32], width: usize) -> Vec<f32> {
    matrix.chunks(width).map(|row| row.iter().sum::<f32>().max(f32::MIN_POSITIVE)).collect()
}
