//! A linear layer with packed weights.

use crate::layout::{LANES, Line};
use crate::pack::{PackColumns, PackRows, Packing};
use crate::product::{Product, Weights, Write};
use crate::{Format, Isa, Operand, Rows};

/// A linear layer whose weights and bias are packed in the order that a product reads them.
#[derive(Debug)]
pub struct Linear {
    isa: Isa,
    format: Format,
    inputs: usize,
    outputs: usize,
    /// The weights, ordered by group of 16 outputs, then by block, then by word.
    lines: Vec<Line>,
    /// The bias, with one line per group.
    bias: Vec<Line>,
}

impl Linear {
    /// Packs `weights`, which has one row per output. `bias` has a value per output, or is empty.
    pub fn new(isa: Isa, format: Format, weights: Rows, bias: &[f32]) -> Self {
        let mut layer = Self::empty(isa);
        layer.set_rows(format, weights);

        for (line, values) in layer.bias.iter_mut().zip(bias.chunks(LANES)) {
            line.0[..values.len()].copy_from_slice(values);
        }
        layer
    }

    /// Creates a layer with no weights, which the `set_` methods fill again and again.
    ///
    /// Attention uses it for its keys and values, which act as weights but change with the input.
    pub fn empty(isa: Isa) -> Self {
        Self {
            isa,
            format: Format::F32,
            inputs: 0,
            outputs: 0,
            lines: Vec::new(),
            bias: Vec::new(),
        }
    }

    /// Makes this a layer with one row of `weights` per output, and no bias.
    pub fn set_rows(&mut self, format: Format, weights: Rows) {
        self.reset(format, weights.width, weights.count);
        self.isa.dispatch(PackRows(self.packing(weights)));
    }

    /// Makes this a layer with one column of `weights` per output, and no bias.
    ///
    /// The format must not be one of the int8 formats.
    pub fn set_columns(&mut self, format: Format, weights: Rows) {
        self.reset(format, weights.count, weights.width);
        self.isa.dispatch(PackColumns(self.packing(weights)));
    }

    /// Returns the format in which this layer's input must be filled.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Returns the number of values that the layer gives for each input row.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Writes `input · weightsᵀ + bias` to rows of `output` that start `stride` values apart.
    pub fn apply(&self, input: &Operand, output: &mut [f32], stride: usize, write: Write) {
        self.apply_before(None, input, output, stride, write);
    }

    /// Does what [`apply`](Self::apply) does, given the layer that will be applied `next`.
    ///
    /// On tile registers, the first weights of `next` are prefetched while this layer computes.
    pub fn apply_before(
        &self,
        next: Option<&Self>,
        input: &Operand,
        output: &mut [f32],
        stride: usize,
        write: Write,
    ) {
        assert_eq!(
            (input.format, input.width),
            (self.format, self.inputs),
            "the input does not fit the layer"
        );
        assert!(
            input.isa == self.isa || !self.format.is_int8(),
            "each instruction set packs int8 in its own way"
        );

        let weights = Weights {
            format: self.format,
            outputs: self.outputs,
            blocks: self.blocks(),
            lines: &self.lines,
            bias: &self.bias,
        };
        let next_weights = next.map(Self::first_two_groups).unwrap_or_default();
        let product = Product { weights, input, output, stride, write, next_weights };

        // Both kernels read the same layout of weights, so the input's layout picks the kernel.
        #[cfg(target_arch = "x86_64")]
        if self.format == Format::Bf16
            && let Some(registers) = input.isa.tile_registers()
        {
            input.isa.dispatch(crate::tiled::TiledProduct { product, registers });
            return;
        }
        self.isa.dispatch(product);
    }

    /// Returns the weights that a product on tile registers reads first.
    fn first_two_groups(&self) -> &[Line] {
        let length = self.lines.len().min(2 * self.group_lines());
        &self.lines[..length]
    }

    /// Returns the number of blocks in one output's weights.
    fn blocks(&self) -> usize {
        self.format.blocks(self.inputs)
    }

    /// Returns the number of lines that one group's weights take.
    fn group_lines(&self) -> usize {
        self.blocks() * self.format.weight_lines()
    }

    /// Describes the packing of `weights` into this layer, which must already have their shape.
    fn packing<'a>(&'a mut self, weights: Rows<'a>) -> Packing<'a> {
        let group_lines = self.group_lines();
        Packing { weights, format: self.format, group_lines, packed: &mut self.lines }
    }

    /// Gives the layer a new format and shape, with all its weights and its bias at zero.
    fn reset(&mut self, format: Format, inputs: usize, outputs: usize) {
        self.format = format;
        self.inputs = inputs;
        self.outputs = outputs;

        let groups = outputs.div_ceil(LANES);
        self.lines.clear();
        self.lines.resize(groups * self.group_lines(), Line::default());
        self.bias.clear();
        self.bias.resize(groups, Line::default());
    }
}
