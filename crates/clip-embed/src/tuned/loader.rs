use candle_core::{Result, Shape};
use candle_nn::VarBuilder;
use encoder_kernels::{Format, Isa, Linear, Norm, Rows};

use crate::architecture::Stack;

/// Reads tensors under a prefix, checks their shapes, and packs them.
#[derive(Clone)]
pub(crate) struct Loader<'a> {
    pub tensors: VarBuilder<'a>,
    pub isa: Isa,
    pub format: Format,
}

/// A layer as it is stored: one row of weights per output.
pub(super) struct Dense {
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Loader<'_> {
    pub(super) fn at(&self, prefix: impl ToString) -> Self {
        Self { tensors: self.tensors.pp(prefix), ..*self }
    }

    /// The same place, packing in f32.
    pub(super) fn exact(&self) -> Self {
        Self { format: Format::F32, ..self.clone() }
    }

    /// The same place, for a product that int8 would spoil: packing in bf16 where that is fast, and else in f32.
    pub(super) fn finer(&self) -> Self {
        let format = match self.format {
            Format::Int8 if self.isa.has_fast_bf16() => Format::Bf16,
            Format::Int8 => Format::F32,
            format => format,
        };
        Self { format, ..self.clone() }
    }

    pub(super) fn values(&self, name: &str, shape: impl Into<Shape>) -> Result<Vec<f32>> {
        self.tensors.get(shape, name)?.flatten_all()?.to_vec1()
    }

    pub(super) fn dense(&self, name: &str, outputs: usize, inputs: usize) -> Result<Dense> {
        let layer = self.at(name);
        Ok(Dense {
            weights: layer.values("weight", (outputs, inputs))?,
            bias: layer.values("bias", outputs)?,
        })
    }

    pub(super) fn norm(&self, name: &str, stack: &Stack) -> Result<Norm> {
        let norm = self.at(name);
        Ok(Norm::new(
            norm.values("weight", stack.width)?,
            norm.values("bias", stack.width)?,
            stack.epsilon as f32,
        ))
    }

    pub(super) fn pack(&self, weights: &[f32], inputs: usize, bias: &[f32]) -> Linear {
        Linear::new(self.isa, self.format, Rows::dense(weights, inputs), bias)
    }
}
