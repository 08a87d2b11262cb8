use candle_core::Result;
use encoder_kernels::{Activation, Linear, Norm, Prelude, Rows, Write};

use super::Loader;
use super::workspace::{Workspace, room};
use crate::architecture::Stack;

/// Hidden units handled at once, so that their values never leave the second-level cache.
const SLICE: usize = 384;

/// A layer norm and two layers, added to the stream.
pub(super) struct Mlp {
    norm: Norm,
    slices: Vec<(Linear, Linear)>,
    activation: Activation,
    width: usize,
}

impl Mlp {
    pub(super) fn load(loader: &Loader, norm: &str, stack: &Stack) -> Result<Self> {
        let Stack { width, hidden, activation, .. } = *stack;
        let (up, down) =
            (loader.dense("mlp.fc1", hidden, width)?, loader.dense("mlp.fc2", width, hidden)?);
        let slice = |start: usize| {
            let units = SLICE.min(hidden - start);
            let columns = Rows::strided(&down.weights[start..], width, units, hidden);
            let bias_once = if start == 0 { &down.bias[..] } else { &[] };
            (
                loader.pack(
                    &up.weights[start * width..][..units * width],
                    width,
                    &up.bias[start..][..units],
                ),
                Linear::new(loader.isa, loader.format, columns, bias_once),
            )
        };
        let slices = (0..hidden).step_by(SLICE).map(slice).collect();
        Ok(Self { norm: loader.norm(norm, stack)?, slices, activation, width })
    }

    pub(super) fn apply(&self, Workspace { stream, scratch }: &mut Workspace) {
        let format = self.slices[0].0.format();
        scratch.input.fill(format, Rows::dense(stream, self.width), Prelude::Norm(&self.norm));
        for (up, down) in &self.slices {
            let hidden = room(&mut scratch.hidden, stream.len() / self.width * up.outputs());
            up.apply(&scratch.input, hidden, up.outputs(), Write::Replace);
            scratch.inner.fill(
                format,
                Rows::dense(hidden, up.outputs()),
                Prelude::Activation(self.activation),
            );
            down.apply(&scratch.inner, stream, self.width, Write::Add);
        }
    }
}
