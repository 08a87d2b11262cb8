//! Traces each region back to the patches that it got its content from (attention rollout, Abnar and
//! Zuidema, 2020). The encoder parks what it knows of a thing in tokens of the background.

use encoder_kernels::{Format, Isa, Linear, Operand, Prelude, Rows, Write};

/// The first third of the layers is left out, since its flow is nearly even and only blurs a trace.
pub(crate) fn first_traced_layer(layers: usize) -> usize {
    layers / 3
}

/// A row per region, less the mean token's, which is mostly a few patches that all tokens attend to.
/// `flows` has a square matrix per layer, from the first traced one:
/// for each token, the heads' attention to each other token times that one's value's norm.
pub(crate) fn trace(flows: &[f32], owners: &[u8], regions: usize) -> Vec<f32> {
    let (tokens, isa) = (owners.len(), Isa::best());
    let mut traces = vec![-(tokens as f32).recip(); regions * tokens];
    for (token, &owner) in owners.iter().enumerate() {
        let size = owners.iter().filter(|&&other| other == owner).count();
        traces[usize::from(owner) * tokens + token] += (size as f32).recip();
    }
    let (mut layer, mut operand) = (Linear::empty(isa), Operand::new(isa));
    for flow in flows.chunks(tokens * tokens).rev() {
        let totals = flow.chunks(tokens).map(|row| row.iter().sum::<f32>().max(f32::MIN_POSITIVE));
        let totals = Vec::from_iter(totals);
        traces.iter_mut().for_each(|weight| *weight /= 2.0);
        let scaled = traces.iter().zip(totals.iter().cycle()).map(|(weight, total)| weight / total);
        operand.fill(Format::F32, Rows::dense(&Vec::from_iter(scaled), tokens), Prelude::None);
        layer.set_columns(Rows::dense(flow, tokens));
        layer.apply(&operand, &mut traces, tokens, Write::Add);
    }
    traces
}
