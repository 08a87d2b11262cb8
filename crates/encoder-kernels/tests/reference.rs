//! Compares every instruction set that this CPU can run with naive f64 arithmetic.

use std::f64::consts::PI;

use encoder_kernels::{Activation, Format, Isa, Linear, Norm, Operand, Prelude, Rows, Write};
use rand::{Rng, SeedableRng};

/// Each format, with the error that it may make as a share of the product of the two rows' norms.
const TOLERANCES: [(Format, f64); 3] =
    [(Format::F32, 1e-6), (Format::Bf16, 4e-3), (Format::Int8, 1.5e-2)];

/// The width of the rows in the tests of preludes. No vector length divides it.
const WIDTH: usize = 37;

#[derive(Clone, Copy)]
struct Shape {
    rows: usize,
    width: usize,
    outputs: usize,
}

/// These shapes end both on and inside the edges of tiles, blocks and groups.
const SHAPES: [Shape; 6] = [
    Shape { rows: 13, width: 200, outputs: 150 },
    Shape { rows: 1, width: 1, outputs: 1 },
    Shape { rows: 6, width: 64, outputs: 64 },
    Shape { rows: 7, width: 33, outputs: 17 },
    Shape { rows: 70, width: 96, outputs: 48 },
    Shape { rows: 49, width: 40, outputs: 33 },
];

fn gaussian(seed: u64, count: usize) -> Vec<f32> {
    let random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    random.sample_iter(rand_distr::StandardNormal).take(count).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

fn product_of_norms(a: &[f32], b: &[f32]) -> f64 {
    (dot(a, a) * dot(b, b)).sqrt()
}

/// Returns `prelude(input) · weightsᵀ` as the kernels compute it.
fn multiply(
    isa: Isa,
    format: Format,
    input: &[f32],
    weights: &[f32],
    width: usize,
    prelude: Prelude,
) -> Vec<f32> {
    let layer = Linear::new(isa, format, Rows::dense(weights, width), &[]);
    let mut operand = Operand::new(isa);
    operand.fill(format, Rows::dense(input, width), prelude);

    let mut output = vec![f32::NAN; input.len() / width * layer.outputs()];
    layer.apply(&operand, &mut output, layer.outputs(), Write::Replace);
    output
}

/// Adds a product to an output that has spare columns and a spare row, and checks every value.
fn check_product(isa: Isa, operand: &mut Operand, format: Format, tolerance: f64, shape: Shape) {
    let Shape { rows, width, outputs } = shape;
    let input = gaussian(0, rows * width);
    let weights = gaussian(1, outputs * width);
    let bias = gaussian(2, outputs);
    let stride = outputs + 3;
    let before = gaussian(3, (rows + 1) * stride);

    let mut after = before.clone();
    let layer = Linear::new(isa, format, Rows::dense(&weights, width), &bias);
    operand.fill(format, Rows::dense(&input, width), Prelude::None);
    layer.apply(operand, &mut after, stride, Write::Add);

    for (index, (&before, &after)) in before.iter().zip(&after).enumerate() {
        let row = index / stride;
        let column = index % stride;
        if row >= rows || column >= outputs {
            assert_eq!(after, before);
            continue;
        }

        let input_row = &input[row * width..][..width];
        let weight_row = &weights[column * width..][..width];
        let expected = dot(input_row, weight_row) + f64::from(bias[column] + before);
        let error = f64::from(after) - expected;
        let allowed = tolerance * product_of_norms(input_row, weight_row) + 1e-6;
        assert!(error.abs() < allowed, "{isa:?} {format:?} {width}: {error}");
    }
}

#[test]
fn product_adds_bias_and_residual_and_touches_nothing_else() {
    for isa in Isa::available() {
        // One operand serves every case, so that stale values in it would show.
        let mut operand = Operand::new(isa);
        for (format, tolerance) in TOLERANCES {
            for shape in SHAPES {
                check_product(isa, &mut operand, format, tolerance, shape);
            }
        }
    }
}

#[test]
fn int8_never_overflows_or_saturates_even_on_parallel_rows() {
    // Rows of equal values give the largest integer sums. Values that are 16 apart share a word,
    // and these rows fill one word after another.
    let mut rows = gaussian(0, 64 * 8);
    for nonzero_count in [1, 2, 3, 17, 32, 64] {
        for sign in [1.0, -1.0] {
            for column in 0..64 {
                let packed_position = column % 16 * 4 + column / 16;
                rows.push(if packed_position < nonzero_count { sign } else { 0.0 });
            }
        }
    }
    let row_count = rows.len() / 64;

    // The portable kernel sums in 32 bits, so it cannot overflow.
    let portable = Isa::available()[0];
    let expected = multiply(portable, Format::Int8, &rows, &rows, 64, Prelude::None);
    for (index, &value) in expected.iter().enumerate() {
        let input_row = &rows[index / row_count * 64..][..64];
        let weight_row = &rows[index % row_count * 64..][..64];
        let error = f64::from(value) - dot(input_row, weight_row);
        assert!(error.abs() < 0.03 * product_of_norms(input_row, weight_row));
    }

    for isa in Isa::available() {
        let actual = multiply(isa, Format::Int8, &rows, &rows, 64, Prelude::None);
        assert_eq!(actual, expected, "{isa:?}");
    }
}

#[test]
fn keys_and_values_pack_as_weights_do() {
    let input = gaussian(0, 5 * 21);
    let weights = gaussian(1, 37 * 21);
    let transposed: Vec<f32> =
        (0..21 * 37).map(|index| weights[index % 37 * 21 + index / 37]).collect();

    for isa in Isa::available() {
        let mut layer = Linear::empty(isa);
        let mut operand = Operand::new(isa);
        let mut check = |layer: &Linear, format| {
            let mut output = vec![0.0; 5 * 37];
            operand.fill(format, Rows::dense(&input, 21), Prelude::None);
            layer.apply(&operand, &mut output, 37, Write::Replace);
            assert_eq!(output, multiply(isa, format, &input, &weights, 21, Prelude::None));
        };

        layer.set_rows(Rows::dense(&weights, 21));
        check(&layer, Format::F32);

        layer.set_columns(Rows::dense(&transposed, 37));
        check(&layer, Format::F32);

        layer.set_rows_in_bf16(Rows::dense(&weights, 21));
        check(&layer, Format::Bf16);

        layer.set_columns_in_bf16(Rows::dense(&transposed, 37));
        check(&layer, Format::Bf16);
    }
}

/// Checks a prelude against `definition`, which takes a row's index, its values and a column.
///
/// A product with the identity matrix reveals what the prelude made of the input.
fn check_prelude(prelude: Prelude, definition: impl Fn(usize, &[f64], usize) -> f64) {
    let mut input: Vec<f32> = gaussian(0, 20 * WIDTH).iter().map(|value| 3.0 * value).collect();
    // These two outliers would overflow a careless exponential.
    input[40] = 200.0;
    input[90] = -200.0;

    let input_in_f64: Vec<f64> = input.iter().copied().map(f64::from).collect();
    let identity: Vec<f32> =
        (0..WIDTH * WIDTH).map(|index| f32::from(index / WIDTH == index % WIDTH)).collect();

    for isa in Isa::available() {
        let output = multiply(isa, Format::F32, &input, &identity, WIDTH, prelude);

        for (index, &actual) in output.iter().enumerate() {
            let row = index / WIDTH;
            let expected = definition(row, &input_in_f64[row * WIDTH..][..WIDTH], index % WIDTH);
            let error = f64::from(actual) - expected;
            assert!(error.abs() < 3e-6 * (1.0 + expected.abs()), "{isa:?}: {actual} {expected}");
        }
    }
}

fn check_activation(activation: Activation, definition: fn(f64) -> f64) {
    check_prelude(Prelude::Activation(activation), |_, row, column| definition(row[column]));
}

fn quick_gelu(x: f64) -> f64 {
    x / (1.0 + (-1.702 * x).exp())
}

fn tanh_gelu(x: f64) -> f64 {
    let argument = (2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3));
    0.5 * x * (1.0 + argument.tanh())
}

/// Computes `x Φ(x)` by integrating the normal density with the midpoint rule.
fn gelu(x: f64) -> f64 {
    let step = x.clamp(-9.0, 9.0) / 2000.0;
    let midpoints = (0..2000).map(|index| (f64::from(index) + 0.5) * step);
    let area: f64 = midpoints.map(|point| (-0.5 * point.powi(2)).exp() * step).sum();
    x * (0.5 + area / (2.0 * PI).sqrt())
}

#[test]
fn activations_follow_their_definitions() {
    check_activation(Activation::QuickGelu, quick_gelu);
    check_activation(Activation::TanhGelu, tanh_gelu);
    check_activation(Activation::Gelu, gelu);
}

/// Returns one value of the softmax of `scores`, or zero for a column past their end.
fn softmax(scores: &[f64], column: usize) -> f64 {
    let Some(score) = scores.get(column) else {
        return 0.0;
    };
    scores.iter().map(|other| (other - score).exp()).sum::<f64>().recip()
}

#[test]
fn softmax_follows_its_definition_with_and_without_a_mask() {
    check_prelude(Prelude::Softmax, |_, row, column| softmax(row, column));
    check_prelude(Prelude::CausalSoftmax, |index, row, column| softmax(&row[..=index], column));
}

#[test]
fn layer_norm_follows_its_definition() {
    let gain = gaussian(1, WIDTH);
    let shift = gaussian(2, WIDTH);
    let norm = Norm::new(gain.clone(), shift.clone(), 0.5);

    check_prelude(Prelude::Norm(&norm), |_, row, column| {
        let mean = row.iter().sum::<f64>() / WIDTH as f64;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / WIDTH as f64;
        let standardised = (row[column] - mean) / (variance + 0.5).sqrt();
        standardised * f64::from(gain[column]) + f64::from(shift[column])
    });
}

#[test]
fn layer_takes_an_input_that_another_instruction_set_packed() {
    let input = gaussian(0, 20 * 40);
    let weights = gaussian(1, 3 * 40);
    let portable = Isa::available()[0];
    let expected = multiply(portable, Format::Bf16, &input, &weights, 40, Prelude::None);

    for (input_isa, layer_isa) in [(portable, Isa::best()), (Isa::best(), portable)] {
        let mut operand = Operand::new(input_isa);
        operand.fill(Format::Bf16, Rows::dense(&input, 40), Prelude::None);

        let mut output = vec![0.0; 20 * 3];
        let layer = Linear::new(layer_isa, Format::Bf16, Rows::dense(&weights, 40), &[]);
        layer.apply(&operand, &mut output, 3, Write::Replace);

        for (actual, expected) in output.iter().zip(&expected) {
            assert!((actual - expected).abs() < 1e-4);
        }
    }
}
