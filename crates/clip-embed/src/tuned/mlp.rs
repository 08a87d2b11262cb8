use candle_core::Result;
use encoder_kernels::{Activation, Format, Linear, Norm, Prelude, Rows, Write};

use super::Loader;
use super::workspace::Scratch;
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

    /// On tiles a thread waits for the weights, so two threads must each read only half of them. The
    /// halves are then summed apart, on one thread too.
    pub(super) fn has_halves(&self) -> bool {
        self.slices[0].0.format() == Format::Bf16 && self.slices.len() > 1
    }

    pub(super) fn apply(&self, stream: &mut [f32], scratch: &mut Scratch) {
        self.read(stream, scratch);
        if !self.has_halves() {
            return self.write(&self.slices, stream, Write::Add, scratch);
        }
        let mut sums = std::mem::take(&mut scratch.mixed);
        for half in 0..2 {
            self.write_half(half, sums.room(stream.len()), scratch);
            add(stream, &sums);
        }
        scratch.mixed = sums;
    }

    /// Takes in the rows that [`write_half`](Self::write_half) is for.
    pub(super) fn read(&self, stream: &[f32], scratch: &mut Scratch) {
        scratch.input.fill(
            self.slices[0].0.format(),
            Rows::dense(stream, self.width),
            Prelude::Norm(&self.norm),
        );
    }

    pub(super) fn write_half(&self, half: usize, sums: &mut [f32], scratch: &mut Scratch) {
        let halves: [_; 2] = self.slices.split_at(self.slices.len() / 2).into();
        self.write(halves[half], sums, Write::Replace, scratch);
    }

    fn write(
        &self,
        slices: &[(Linear, Linear)],
        sums: &mut [f32],
        first: Write,
        scratch: &mut Scratch,
    ) {
        for (index, (up, down)) in slices.iter().enumerate() {
            let hidden = scratch.hidden.room(sums.len() / self.width * up.outputs());
            up.apply_before(Some(down), &scratch.input, hidden, up.outputs(), Write::Replace);
            scratch.inner.fill(
                down.format(),
                Rows::dense(hidden, up.outputs()),
                Prelude::Activation(self.activation),
            );
            let (next, write) = (
                slices.get(index + 1).map(|(up, _)| up),
                if index == 0 { first } else { Write::Add },
            );
            down.apply_before(next, &scratch.inner, sums, self.width, write);
        }
    }
}

pub(super) fn add(stream: &mut [f32], sums: &[f32]) {
    stream.iter_mut().zip(sums).for_each(|(value, sum)| *value += sum);
}
