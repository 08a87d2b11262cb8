use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line};
use crate::product::Product;
use crate::{Format, Isa, Operand, Rows, encode};

/// What a product does with the values that its output already holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Write {
    /// Overwrites them.
    Replace,
    /// Adds to them, as a residual connection does.
    Add,
}

/// Weights and a bias, packed by group of 16 outputs, then block, then word.
#[derive(Debug)]
pub struct Linear {
    isa: Isa,
    pub(crate) format: Format,
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
    pub(crate) lines: Vec<Line>,
    pub(crate) bias: Vec<Line>,
}

impl Linear {
    /// Packs `weights`, one row per output. `bias` has a value per output, or is empty.
    pub fn new(isa: Isa, format: Format, weights: Rows, bias: &[f32]) -> Self {
        let mut linear = Self { format, ..Self::empty(isa) };
        linear.reshape(weights.width, weights.count);
        for (line, values) in linear.bias.iter_mut().zip(bias.chunks(LANES)) {
            line.0[..values.len()].copy_from_slice(values);
        }
        isa.dispatch(Pack { linear: &mut linear, weights });
        linear
    }

    /// An f32 layer with no bias, for the weights that change with the input: keys and values.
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

    /// Becomes an f32 layer with one row of `weights` per output.
    pub fn set_rows(&mut self, weights: Rows) {
        self.format = Format::F32;
        self.reshape(weights.width, weights.count);
        let group_lines = self.group_lines();
        for output in 0..weights.count {
            let lines = &mut self.lines[output / LANES * group_lines..];
            for (line, &weight) in lines.iter_mut().zip(weights.row(output)) {
                line.0[output % LANES] = weight;
            }
        }
    }

    /// Becomes an f32 layer with one column of `weights` per output.
    pub fn set_columns(&mut self, weights: Rows) {
        self.format = Format::F32;
        self.reshape(weights.count, weights.width);
        let group_lines = self.group_lines();
        for input in 0..weights.count {
            let (whole, rest) = weights.row(input).as_chunks::<LANES>();
            for (group, values) in whole.iter().enumerate() {
                self.lines[group * group_lines + input] = Line(*values);
            }
            if !rest.is_empty() {
                self.lines[whole.len() * group_lines + input].0[..rest.len()].copy_from_slice(rest);
            }
        }
    }

    /// The format that this layer's input must be filled in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The values that one input row gives.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Writes `input · weightsᵀ + bias` to rows of `output` that start `stride` apart.
    pub fn apply(&self, input: &Operand, output: &mut [f32], stride: usize, write: Write) {
        assert_eq!(
            (input.format, input.width),
            (self.format, self.inputs),
            "the input does not fit the layer"
        );
        self.isa.dispatch(Product { linear: self, input, output, stride, write });
    }

    pub(crate) fn blocks(&self) -> usize {
        self.inputs.div_ceil(self.format.block_values())
    }

    pub(crate) fn group_lines(&self) -> usize {
        self.blocks() * self.format.weight_lines()
    }

    fn reshape(&mut self, inputs: usize, outputs: usize) {
        (self.inputs, self.outputs) = (inputs, outputs);
        let groups = outputs.div_ceil(LANES);
        self.lines.clear();
        self.lines.resize(groups * self.group_lines(), Line::default());
        self.bias.clear();
        self.bias.resize(groups, Line::default());
    }
}

struct Pack<'a> {
    linear: &'a mut Linear,
    weights: Rows<'a>,
}

impl Task for Pack<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (format, group_lines) = (self.linear.format, self.linear.group_lines());
        for output in 0..self.weights.count {
            let (group, lane) =
                (&mut self.linear.lines[output / LANES * group_lines..], output % LANES);
            let blocks = group.chunks_exact_mut(format.weight_lines());
            for (block, weights) in
                blocks.zip(self.weights.row(output).chunks(format.block_values()))
            {
                let mut values = [[0.0; LANES]; 4];
                values.as_flattened_mut()[..weights.len()].copy_from_slice(weights);
                let words = match format {
                    Format::F32 => Line(values[0]),
                    Format::Bf16 => encode::bf16(&[values[0], values[1]]),
                    Format::Int8 => {
                        let scale = encode::int8_scale::<true>(simd, &values);
                        let words = encode::int8::<true>(simd, &values, scale);
                        (block[LANES].0[lane], block[LANES + 1].0[lane]) =
                            (encode::negated_sums(&words), scale);
                        words
                    }
                };
                for (line, word) in block.iter_mut().zip(words.0) {
                    line.0[lane] = word;
                }
            }
        }
    }
}
