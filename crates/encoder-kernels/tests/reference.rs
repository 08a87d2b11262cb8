//! Every instruction set that this CPU can run, against naive f64 arithmetic.

use encoder_kernels::{Activation, Format, Isa, Linear, Norm, Operand, Prelude, Rows, Write};
use rand::{Rng, SeedableRng};

fn gaussian(seed: u64, count: usize) -> Vec<f32> {
    rand_chacha::ChaCha8Rng::seed_from_u64(seed)
        .sample_iter(rand_distr::StandardNormal)
        .take(count)
        .collect()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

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

/// Each format, with its error as a share of the product of the two rows' norms.
const FORMATS: [(Format, f64); 3] =
    [(Format::F32, 1e-6), (Format::Bf16, 4e-3), (Format::Int8, 1.5e-2)];

#[test]
fn product_adds_bias_and_residual_and_touches_nothing_else() {
    for isa in Isa::available() {
        let mut operand = Operand::new(isa);
        for (format, tolerance) in FORMATS {
            for (rows, width, outputs) in
                [(13, 200, 150), (1, 1, 1), (6, 64, 64), (7, 33, 17), (70, 96, 48), (49, 40, 33)]
            {
                let (input, weights) = (gaussian(0, rows * width), gaussian(1, outputs * width));
                let (bias, stride) = (gaussian(2, outputs), outputs + 3);
                let before = gaussian(3, (rows + 1) * stride);
                let mut after = before.clone();
                operand.fill(format, Rows::dense(&input, width), Prelude::None);
                Linear::new(isa, format, Rows::dense(&weights, width), &bias).apply(
                    &operand,
                    &mut after,
                    stride,
                    Write::Add,
                );
                for (at, (&before, &after)) in before.iter().zip(&after).enumerate() {
                    match (
                        input.chunks(width).nth(at / stride),
                        weights.chunks(width).nth(at % stride),
                    ) {
                        (Some(x), Some(w)) => {
                            let error = f64::from(after)
                                - dot(x, w)
                                - f64::from(bias[at % stride] + before);
                            let allowed = tolerance * (dot(x, x) * dot(w, w)).sqrt() + 1e-6;
                            assert!(error.abs() < allowed, "{isa:?} {format:?} {width}: {error}");
                        }
                        _ => assert_eq!(after, before),
                    }
                }
            }
        }
    }
}

#[test]
fn int8_never_overflows_or_saturates_even_on_parallel_rows() {
    let mut rows = gaussian(0, 64 * 8);
    for support in [1, 2, 3, 17, 32, 64] {
        for sign in [1.0, -1.0] {
            // Values 16 apart share a word.
            rows.extend((0..64).map(|at| if at % 16 * 4 + at / 16 < support { sign } else { 0.0 }));
        }
    }
    let all = Isa::available();
    let in_32_bits = multiply(all[0], Format::Int8, &rows, &rows, 64, Prelude::None);
    for (at, &value) in in_32_bits.iter().enumerate() {
        let (x, w) = (&rows[at / 20 * 64..][..64], &rows[at % 20 * 64..][..64]);
        assert!((f64::from(value) - dot(x, w)).abs() < 0.03 * (dot(x, x) * dot(w, w)).sqrt());
    }
    for isa in all {
        assert_eq!(
            multiply(isa, Format::Int8, &rows, &rows, 64, Prelude::None),
            in_32_bits,
            "{isa:?}"
        );
    }
}

#[test]
fn keys_and_values_pack_as_weights_do() {
    let (input, weights) = (gaussian(0, 5 * 21), gaussian(1, 37 * 21));
    let transposed: Vec<f32> = (0..21 * 37).map(|at| weights[at % 37 * 21 + at / 37]).collect();
    for isa in Isa::available() {
        let expected = multiply(isa, Format::F32, &input, &weights, 21, Prelude::None);
        let (mut layer, mut operand, mut output) =
            (Linear::empty(isa), Operand::new(isa), vec![0.0; 5 * 37]);
        operand.fill(Format::F32, Rows::dense(&input, 21), Prelude::None);
        layer.set_rows(Rows::dense(&weights, 21));
        layer.apply(&operand, &mut output, 37, Write::Replace);
        assert_eq!(output, expected);
        layer.set_columns(Rows::dense(&transposed, 37));
        layer.apply(&operand, &mut output, 37, Write::Replace);
        assert_eq!(output, expected);

        let expected = multiply(isa, Format::Bf16, &input, &weights, 21, Prelude::None);
        operand.fill(Format::Bf16, Rows::dense(&input, 21), Prelude::None);
        layer.set_rows_in_bf16(Rows::dense(&weights, 21));
        layer.apply(&operand, &mut output, 37, Write::Replace);
        assert_eq!(output, expected);
        layer.set_columns_in_bf16(Rows::dense(&transposed, 37));
        layer.apply(&operand, &mut output, 37, Write::Replace);
        assert_eq!(output, expected);
    }
}

const WIDTH: usize = 37;

fn check_prelude(prelude: Prelude, expected: impl Fn(usize, &[f64], usize) -> f64) {
    let mut input: Vec<f32> = gaussian(0, 20 * WIDTH).iter().map(|value| 3.0 * value).collect();
    (input[40], input[90]) = (200.0, -200.0);
    let identity: Vec<f32> =
        (0..WIDTH * WIDTH).map(|at| f32::from(at / WIDTH == at % WIDTH)).collect();
    for isa in Isa::available() {
        for (at, &value) in
            multiply(isa, Format::F32, &input, &identity, WIDTH, prelude).iter().enumerate()
        {
            let row: Vec<f64> =
                input[at / WIDTH * WIDTH..][..WIDTH].iter().map(|&v| v.into()).collect();
            let expected = expected(at / WIDTH, &row, at % WIDTH);
            assert!(
                (f64::from(value) - expected).abs() < 3e-6 * (1.0 + expected.abs()),
                "{isa:?}: {value} {expected}"
            );
        }
    }
}

#[test]
fn activations_follow_their_definitions() {
    let check = |activation, f: &dyn Fn(f64) -> f64| {
        check_prelude(Prelude::Activation(activation), |_, row, at| f(row[at]))
    };
    let pi = std::f64::consts::PI;
    check(Activation::QuickGelu, &|x| x / (1.0 + (-1.702 * x).exp()));
    check(Activation::TanhGelu, &|x| {
        0.5 * x * (1.0 + ((2.0 / pi).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
    });
    check(Activation::Gelu, &|x| {
        let step = x.clamp(-9.0, 9.0) / 2000.0;
        let area: f64 =
            (0..2000).map(|i| (-0.5 * ((f64::from(i) + 0.5) * step).powi(2)).exp() * step).sum();
        x * (0.5 + area / (2.0 * pi).sqrt())
    });
}

#[test]
fn softmax_follows_its_definition_with_and_without_a_mask() {
    let share = |seen: &[f64], at: usize| {
        seen.get(at).map_or(0.0, |x| seen.iter().map(|y| (y - x).exp()).sum::<f64>().recip())
    };
    check_prelude(Prelude::Softmax, |_, row, at| share(row, at));
    check_prelude(Prelude::CausalSoftmax, |index, row, at| share(&row[..=index], at));
}

#[test]
fn layer_norm_follows_its_definition() {
    let (gain, shift) = (gaussian(1, WIDTH), gaussian(2, WIDTH));
    check_prelude(Prelude::Norm(&Norm::new(gain.clone(), shift.clone(), 0.5)), |_, row, at| {
        let mean = row.iter().sum::<f64>() / WIDTH as f64;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / WIDTH as f64;
        (row[at] - mean) / (variance + 0.5).sqrt() * f64::from(gain[at]) + f64::from(shift[at])
    });
}

#[test]
fn layer_takes_an_input_that_another_instruction_set_packed() {
    let (input, weights) = (gaussian(0, 20 * 40), gaussian(1, 3 * 40));
    let all = Isa::available();
    for (packer, multiplier) in [(all[0], Isa::best()), (Isa::best(), all[0])] {
        let (mut operand, mut output) = (Operand::new(packer), vec![0.0; 20 * 3]);
        operand.fill(Format::Bf16, Rows::dense(&input, 40), Prelude::None);
        Linear::new(multiplier, Format::Bf16, Rows::dense(&weights, 40), &[]).apply(
            &operand,
            &mut output,
            3,
            Write::Replace,
        );
        let expected = multiply(all[0], Format::Bf16, &input, &weights, 40, Prelude::None);
        assert!(output.iter().zip(expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4));
    }
}
