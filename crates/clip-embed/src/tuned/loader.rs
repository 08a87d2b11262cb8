//! Reads a checkpoint's tensors into the types of `encoder-kernels`.

use std::ops::Range;

use candle_core::{Result, Shape};
use candle_nn::VarBuilder;
use encoder_kernels::{Format, Isa, Linear, Norm, Rows};

use crate::architecture::TransformerShape;

/// Reads the tensors whose names have a given prefix, checks their shapes, and packs them.
#[derive(Clone)]
pub(crate) struct Loader<'a> {
    pub tensors: VarBuilder<'a>,
    pub isa: Isa,
    /// The number format in which layers are packed.
    pub format: Format,
}

/// A linear layer as a checkpoint stores it, with one row of weights per output.
pub(super) struct StoredLinear {
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl StoredLinear {
    /// Returns the rows of weights of a range of outputs.
    pub(super) fn weights_of(&self, outputs: &Range<usize>) -> &[f32] {
        let inputs = self.weights.len() / self.bias.len();
        &self.weights[outputs.start * inputs..outputs.end * inputs]
    }

    /// Returns the biases of a range of outputs.
    pub(super) fn bias_of(&self, outputs: &Range<usize>) -> &[f32] {
        &self.bias[outputs.clone()]
    }
}

/// Returns the format of the products that would lose too much accuracy in int8, given the format
/// of all the others.
pub(crate) fn format_without_int8(format: Format, isa: Isa) -> Format {
    match format {
        Format::RotatedInt8 => Format::Int16,
        Format::Int8 if isa.has_fast_bf16() => Format::Bf16,
        Format::Int8 => Format::F32,
        format => format,
    }
}

impl Loader<'_> {
    /// Returns a loader for the tensors whose names continue with `prefix`.
    pub(super) fn at(&self, prefix: impl ToString) -> Self {
        Self { tensors: self.tensors.pp(prefix), ..*self }
    }

    /// Returns a loader of the same tensors that packs them in f32.
    pub(super) fn in_f32(&self) -> Self {
        Self { format: Format::F32, ..self.clone() }
    }

    /// Returns a loader of the same tensors for a layer that would lose too much accuracy in int8.
    pub(super) fn without_int8(&self) -> Self {
        Self { format: format_without_int8(self.format, self.isa), ..self.clone() }
    }

    /// Reads a tensor of the given shape, as a flat list in row-major order.
    pub(super) fn values(&self, name: &str, shape: impl Into<Shape>) -> Result<Vec<f32>> {
        self.tensors.get(shape, name)?.flatten_all()?.to_vec1()
    }

    /// Reads a linear layer's weights and bias, without packing them.
    pub(super) fn linear(&self, name: &str, outputs: usize, inputs: usize) -> Result<StoredLinear> {
        let layer = self.at(name);
        let weights = layer.values("weight", (outputs, inputs))?;
        let bias = layer.values("bias", outputs)?;
        Ok(StoredLinear { weights, bias })
    }

    /// Reads a layer norm.
    pub(super) fn norm(&self, name: &str, shape: &TransformerShape) -> Result<Norm> {
        let norm = self.at(name);
        let gain = norm.values("weight", shape.width)?;
        let shift = norm.values("bias", shape.width)?;
        Ok(Norm::new(gain, shift, shape.norm_epsilon as f32))
    }

    /// Packs a layer that has a row of `inputs` weights per output. `bias` may be empty.
    pub(super) fn pack(&self, weights: &[f32], inputs: usize, bias: &[f32]) -> Linear {
        Linear::new(self.isa, self.format, Rows::dense(weights, inputs), bias)
    }
}
