use crate::isa::{Simd, Task};
use crate::layout::{LANES, Line};
use crate::product::{Product, Weights, Write};
use crate::{Format, Isa, Operand, Rows, encode};

/// Weights and a bias, packed by group of 16 outputs, then block, then word.
#[derive(Debug)]
pub struct Linear {
    isa: Isa,
    format: Format,
    inputs: usize,
    outputs: usize,
    lines: Vec<Line>,
    bias: Vec<Line>,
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

    /// As [`set_rows`](Self::set_rows), in bf16.
    pub fn set_rows_in_bf16(&mut self, weights: Rows) {
        self.format = Format::Bf16;
        self.reshape(weights.width, weights.count);
        self.isa.dispatch(Pack { linear: self, weights });
    }

    /// As [`set_columns`](Self::set_columns), in bf16.
    pub fn set_columns_in_bf16(&mut self, weights: Rows) {
        self.format = Format::Bf16;
        self.reshape(weights.count, weights.width);
        self.isa.dispatch(PackColumns { linear: self, weights });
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
        self.apply_before(None, input, output, stride, write);
    }

    /// As [`apply`](Self::apply), and meanwhile calls the first weights of `next` from memory.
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
        let Self { format, outputs, ref lines, ref bias, .. } = *self;
        let linear = Weights { format, outputs, blocks: self.blocks(), lines, bias };
        let next = next
            .map_or(&[][..], |next| &next.lines[..next.lines.len().min(2 * next.group_lines())]);
        let product = Product { linear, input, output, stride, write, next };
        // The input's layout decides, since that of the weights suits both.
        #[cfg(target_arch = "x86_64")]
        if format == Format::Bf16
            && let Some(tiles) = input.isa.tiles()
        {
            return input.isa.dispatch(crate::tiled::Tiled(product, tiles));
        }
        self.isa.dispatch(product);
    }

    fn blocks(&self) -> usize {
        self.inputs.div_ceil(self.format.block_values())
    }

    fn group_lines(&self) -> usize {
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
                let words = match format {
                    Format::F32 => Line(padded(weights, 0)),
                    Format::Bf16 => simd.pair_bf16(&padded(weights, 0), &padded(weights, 1)),
                    Format::Int8 => {
                        let values = [0, 1, 2, 3].map(|line| padded(weights, line));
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

struct PackColumns<'a> {
    linear: &'a mut Linear,
    weights: Rows<'a>,
}

impl Task for PackColumns<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let group_lines = self.linear.group_lines();
        let row = |input| if input < self.weights.count { self.weights.row(input) } else { &[] };
        for word in 0..group_lines {
            let first = word / LANES * 2 * LANES + word % LANES;
            let (low, high) = (row(first), row(first + LANES));
            for group in 0..self.weights.width.div_ceil(LANES) {
                self.linear.lines[group * group_lines + word] =
                    simd.pair_bf16(&padded(low, group), &padded(high, group));
            }
        }
    }
}

/// One line of `values`, with zeros past their end.
#[inline(always)]
fn padded(values: &[f32], line: usize) -> [f32; LANES] {
    let rest = values.get(line * LANES..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut whole = [0.0; LANES];
        whole[..rest.len()].copy_from_slice(rest);
        whole
    })
}
