//! The MLP of a transformer block, computed in slices so that its hidden units stay in the cache.

use candle_core::Result;
use encoder_kernels::{Activation, Format, Linear, Norm, Prelude, Rows, Write};

use super::Loader;
use super::buffer::add_assign;
use super::params::SCHEDULING;
use super::workspace::Scratch;
use crate::architecture::TransformerShape;

/// A layer norm and a two-layer perceptron, whose output is added to the stream.
pub(super) struct Mlp {
    norm: Norm,
    /// The MLP's output is the sum of the outputs of these slices.
    slices: Vec<Slice>,
    activation: Activation,
    width: usize,
}

/// The weights into and out of a range of hidden units.
struct Slice {
    up: Linear,
    down: Linear,
}

impl Mlp {
    pub(super) fn load(loader: &Loader, norm_name: &str, shape: &TransformerShape) -> Result<Self> {
        let TransformerShape { width, mlp_width, activation, .. } = *shape;
        let up = loader.linear("mlp.fc1", mlp_width, width)?;
        let down = loader.linear("mlp.fc2", width, mlp_width)?;

        let slice_units = match loader.format {
            Format::RotatedInt8 | Format::Int16 => SCHEDULING.mlp_slice_units_in_spans,
            _ => SCHEDULING.mlp_slice_units,
        };

        let mut slices = Vec::new();
        for start in (0..mlp_width).step_by(slice_units) {
            let units = start..mlp_width.min(start + slice_units);
            let down_weights = Rows::strided(&down.weights[start..], width, units.len(), mlp_width);

            // The slices' outputs are summed, so only the first one adds the bias.
            let down_bias = if start == 0 { &down.bias[..] } else { &[] };

            slices.push(Slice {
                up: loader.pack(up.weights_of(&units), width, up.bias_of(&units)),
                down: Linear::new(loader.isa, loader.format, down_weights, down_bias),
            });
        }

        Ok(Self { norm: loader.norm(norm_name, shape)?, slices, activation, width })
    }

    /// Returns whether the two halves of the hidden units are summed separately.
    ///
    /// On tile registers, bf16 products are limited by reading the weights. So two threads that
    /// share an input each take half of the weights, instead of half of the rows. A single thread
    /// sums in halves too, so that it gets the same bits.
    pub(super) fn sums_in_halves(&self) -> bool {
        self.format() == Format::Bf16 && self.slices.len() > 1
    }

    /// Adds the MLP's output for each row of `stream` to that row.
    pub(super) fn apply(&self, stream: &mut [f32], scratch: &mut Scratch) {
        self.fill_input(stream, scratch);
        if !self.sums_in_halves() {
            self.write_slices(&self.slices, stream, Write::Add, scratch);
            return;
        }

        // Attention has finished with `mixed`, so that buffer is borrowed for each half's output.
        let mut half_output = std::mem::take(&mut scratch.mixed);
        for half in 0..2 {
            self.write_half(half, half_output.resize(stream.len()), scratch);
            add_assign(stream, &half_output);
        }
        scratch.mixed = half_output;
    }

    /// Normalises the rows of `stream` into [`Scratch::input`].
    pub(super) fn fill_input(&self, stream: &[f32], scratch: &mut Scratch) {
        let rows = Rows::dense(stream, self.width);
        scratch.input.fill(self.format(), rows, Prelude::Norm(&self.norm));
    }

    /// Overwrites `output` with the part that comes from half 0 or 1 of the hidden units.
    ///
    /// [`fill_input`](Self::fill_input) must have been called first.
    pub(super) fn write_half(&self, half: usize, output: &mut [f32], scratch: &mut Scratch) {
        let (first_half, second_half) = self.slices.split_at(self.slices.len() / 2);
        let slices = if half == 0 { first_half } else { second_half };
        self.write_slices(slices, output, Write::Replace, scratch);
    }

    /// Writes the first slice's output as `first_write` says, and adds the others' to it.
    fn write_slices(
        &self,
        slices: &[Slice],
        output: &mut [f32],
        first_write: Write,
        scratch: &mut Scratch,
    ) {
        let rows = output.len() / self.width;

        for (index, Slice { up, down }) in slices.iter().enumerate() {
            let units = up.outputs();
            let hidden = scratch.hidden.resize(rows * units);
            up.apply_before(Some(down), &scratch.input, hidden, units, Write::Replace);

            let activation = Prelude::Activation(self.activation);
            scratch.operand.fill(down.format(), Rows::dense(hidden, units), activation);

            let next_layer = slices.get(index + 1).map(|next| &next.up);
            let write = if index == 0 { first_write } else { Write::Add };
            down.apply_before(next_layer, &scratch.operand, output, self.width, write);
        }
    }

    fn format(&self) -> Format {
        self.slices[0].up.format()
    }
}
