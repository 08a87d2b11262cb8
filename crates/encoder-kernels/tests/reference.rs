//! Compares every instruction set that this CPU can run with naive f64 arithmetic.

use std::f64::consts::PI;

use encoder_kernels::{Activation, Format, Isa, Linear, Norm, Operand, Prelude, Rows, Write};
use rand::{Rng, SeedableRng};

/// Each format, with the error that it may make as a share of the product of the two rows' norms.
const TOLERANCES: [(Format, f64); 5] = [
    (Format::F32, 1e-6),
    (Format::Bf16, 4e-3),
    (Format::Int8, 1.5e-2),
    (Format::RotatedInt8, 1.5e-2),
    (Format::Int16, 2e-4),
];

/// The width of the rows in the tests of preludes. No vector length divides it.
const WIDTH: usize = 37;

#[derive(Clone, Copy)]
struct Shape {
    rows: usize,
    width: usize,
    outputs: usize,
}

/// These shapes end both on and inside the edges of tiles, blocks, spans and groups.
const SHAPES: [Shape; 8] = [
    Shape { rows: 8, width: 768, outputs: 80 },
    Shape { rows: 5, width: 300, outputs: 20 },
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

/// Multiplies `rows` by themselves on every instruction set, and compares the products with f64's.
fn check_extreme_rows(format: Format, rows: &[f32], width: usize, tolerance: f64) {
    let row_count = rows.len() / width;

    for isa in Isa::available() {
        let products = multiply(isa, format, rows, rows, width, Prelude::None);
        for (index, &value) in products.iter().enumerate() {
            let input_row = &rows[index / row_count * width..][..width];
            let weight_row = &rows[index % row_count * width..][..width];
            let error = f64::from(value) - dot(input_row, weight_row);
            let allowed = tolerance * product_of_norms(input_row, weight_row);
            assert!(error.abs() <= allowed, "{isa:?} {format:?} {index}: {error}");
        }
    }
}

#[test]
fn spans_never_overflow_whether_their_values_are_spread_out_or_in_one_place() {
    // The rotation gathers a row of equal values in one line, and spreads one line over all.
    let mut rows = gaussian(0, 256 * 4);
    for nonzero_count in [0, 1, 2, 16, 32, 64, 256] {
        for value in [1.0, -1e6] {
            rows.extend((0..256).map(|column| if column < nonzero_count { value } else { 0.0 }));
            let is_in_first_lanes = |column: usize| column % 16 < nonzero_count;
            rows.extend((0..256).map(|column| if is_in_first_lanes(column) { value } else { 0.0 }));
        }
    }

    check_extreme_rows(Format::RotatedInt8, &rows, 256, 0.03);
    check_extreme_rows(Format::Int16, &rows, 256, 5e-4);
}

#[test]
fn rotation_keeps_the_small_values_of_a_row_that_has_an_outlier() {
    const OUTLIER_COLUMN: usize = 7;
    let mut input = gaussian(0, 12 * 256);
    let mut weights = gaussian(1, 32 * 256);
    for row in input.chunks_mut(256) {
        row[OUTLIER_COLUMN] = 100.0;
    }
    for row in weights.chunks_mut(256) {
        row[OUTLIER_COLUMN] = 0.0;
    }

    let exact = multiply(Isa::best(), Format::F32, &input, &weights, 256, Prelude::None);
    let rounded = multiply(Isa::best(), Format::RotatedInt8, &input, &weights, 256, Prelude::None);
    let errors: Vec<f32> = exact.iter().zip(&rounded).map(|(exact, it)| exact - it).collect();

    // A scale that fitted the outlier itself would leave an error of 100 / 127 / √12, or 23%.
    assert!(dot(&errors, &errors).sqrt() < 0.12 * dot(&exact, &exact).sqrt());
}

/// Returns values from -4 to 4 that are the same on every platform, which Gaussian ones may not be.
fn uniform(seed: u64, count: usize) -> Vec<f32> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| f32::from(random.random::<i16>()) / 8192.0).collect()
}

/// Returns a checksum of the bits of a format's products, after each kind of prelude.
fn checksum_of_products(isa: Isa, format: Format) -> u64 {
    let input = uniform(0, 13 * 600);
    let weights = uniform(1, 70 * 600);
    let norm = Norm::new(uniform(2, 600), uniform(3, 600), 1e-6);
    let gelu = Prelude::Activation(Activation::TanhGelu);

    let mut checksum = 0_u64;
    for prelude in [Prelude::Norm(&norm), gelu, Prelude::Softmax] {
        for value in multiply(isa, format, &input, &weights, 600, prelude) {
            checksum = checksum.wrapping_mul(31).wrapping_add(value.to_bits().into());
        }
    }
    checksum
}

/// The checksums are those of AVX2. A model predicts alike on x86 and Arm only while this holds.
#[test]
fn integer_formats_give_the_same_bits_on_every_instruction_set_with_fused_multiply_add() {
    let frozen = [
        (Format::Int8, 14_691_966_133_758_383_744),
        (Format::RotatedInt8, 9_848_250_255_396_398_187),
        (Format::Int16, 772_621_439_399_120_623),
    ];

    for isa in Isa::available() {
        if isa.has_fma() {
            let checksums = frozen.map(|(format, _)| (format, checksum_of_products(isa, format)));
            assert_eq!(checksums, frozen, "{isa:?}");
        }
    }
}

/// `scripts/checks/arm.py` sets the variable, so that no kernel is skipped unnoticed.
#[test]
fn best_instruction_set_is_the_expected_one() {
    assert_eq!(Isa::available().last(), Some(&Isa::best()));

    if let Ok(name) = std::env::var("EXPECTED_ISA") {
        assert_eq!(format!("{:?}", Isa::best()), format!("Isa({name})"));
    }
}

#[test]
fn keys_and_values_pack_as_weights_do() {
    const INPUTS: usize = 277;
    let input = gaussian(0, 5 * INPUTS);
    let weights = gaussian(1, 37 * INPUTS);
    let transposed: Vec<f32> =
        (0..INPUTS * 37).map(|index| weights[index % 37 * INPUTS + index / 37]).collect();

    for isa in Isa::available() {
        let mut layer = Linear::empty(isa);
        let mut operand = Operand::new(isa);
        let mut apply = |layer: &Linear| {
            let mut output = vec![0.0; 5 * 37];
            operand.fill(layer.format(), Rows::dense(&input, INPUTS), Prelude::None);
            layer.apply(&operand, &mut output, 37, Write::Replace);
            output
        };

        // In int16, a column's squares are added in another order, so its scale may round apart.
        for (format, tolerance) in [(Format::F32, 0.0), (Format::Bf16, 0.0), (Format::Int16, 2e-3)]
        {
            let expected = multiply(isa, format, &input, &weights, INPUTS, Prelude::None);

            layer.set_rows(format, Rows::dense(&weights, INPUTS));
            assert_eq!(apply(&layer), expected);

            layer.set_columns(format, Rows::dense(&transposed, 37));
            for (actual, expected) in apply(&layer).iter().zip(&expected) {
                assert!((actual - expected).abs() <= tolerance, "{isa:?} {format:?}");
            }
        }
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
