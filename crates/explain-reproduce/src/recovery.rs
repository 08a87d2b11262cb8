//! Simulates how often each pursuit recovers a sparse code from Gaussian measurements.

use std::path::PathBuf;

use explain_base::Result;
use explain_base::files::digest;
use explain_base::output::Destination;
use explain_numeric::{parallel, rng};
use explain_run::Context;
use ip_omp::{Coder, Dictionary, Rule, SparseCode};
use ndarray::{Array1, Array2, ArrayView2};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::grid::{Case, CodeKind, RecoveryConfig};
use crate::recovery_plots::{plot_names, plots};
use crate::results::Results;
use crate::summary::{Row, Score, Summary};

/// Runs the simulations, writes their table, plots and page, and returns the page's path.
pub fn reproduce_recovery(
    config: &RecoveryConfig,
    destination: &Destination,
    context: &Context,
) -> Result<PathBuf> {
    let cases = config.cases()?;

    let made_from = digest(format!("{config:?}"));
    let results = Results { destination, name: "recovery", made_from };
    results.check(plot_names(&cases), &[])?;

    let summaries = simulate(&cases, config, context)?;

    let rows: Vec<Row> = summaries.iter().map(Summary::row).collect();
    let about = format!(
        "Sparse recovery from m Gaussian measurements of a code with s non-zeros among n, \
         over {} trials a point.",
        config.trials
    );
    results.save(&about, &rows, &plots(&summaries))
}

/// Runs all the trials of sorted `cases`, and returns a summary for each case and rule.
fn simulate(cases: &[Case], config: &RecoveryConfig, context: &Context) -> Result<Vec<Summary>> {
    let stage = context.stage("simulating", cases.len() * config.trials);
    let rules = config.rules();
    let mut summaries = Vec::new();

    for same_size in cases.chunk_by(|a, b| a.n == b.n && a.m == b.m) {
        let trials = parallel::try_map(0..config.trials, |trial| {
            stage.advance(same_size.len())?;
            run_trial(same_size, rules, config.seed, trial)
        })?;

        for (case_index, &case) in same_size.iter().enumerate() {
            for (rule_index, &rule) in rules.iter().enumerate() {
                let position = case_index * rules.len() + rule_index;
                let scores: Vec<Score> = trials.iter().map(|trial| trial[position]).collect();
                summaries.push(Summary::of(case, rule, &scores));
            }
        }
    }
    Ok(summaries)
}

/// Runs one trial of some cases that have the same `n` and `m`, and returns the scores by case and
/// then by rule. The cases share one dictionary, because its Gram matrix is most of the work.
fn run_trial(cases: &[Case], rules: &[Rule], seed: u64, trial: usize) -> Result<Vec<Score>> {
    let atoms = draw_atoms(cases[0], seed, trial);
    let mut coder = Coder::new(Dictionary::new(atoms.view())?, Rule::Omp.pursuit(1, None))?;
    coder.store_gram();

    let mut scores = Vec::new();
    for same_sparsity in cases.chunk_by(|a, b| a.s == b.s) {
        let samples: Vec<Sample> = same_sparsity
            .iter()
            .map(|&case| Sample::draw(case, atoms.view(), seed, trial))
            .collect();
        let shape = (samples.len(), atoms.ncols());
        let signals = Array2::from_shape_fn(shape, |(row, column)| samples[row].signal[column]);

        let mut codes_by_rule: Vec<Vec<SparseCode<f64>>> = Vec::new();
        for rule in rules {
            coder.set_pursuit(rule.pursuit(same_sparsity[0].s, None))?;
            let paths = coder.code(signals.view())?;
            codes_by_rule.push(paths.iter().map(ip_omp::Path::code).collect());
        }

        for (row, sample) in samples.iter().enumerate() {
            for (&rule, codes) in rules.iter().zip(&codes_by_rule) {
                let rival_codes = &codes_by_rule[rival_index(rule, rules)];
                scores.push(Score::of(&sample.truth, &codes[row], &rival_codes[row]));
            }
        }
    }
    Ok(scores)
}

/// Returns the index of the rule with which `rule`'s support is compared. That is IP-OMP, or OMP
/// for IP-OMP itself.
fn rival_index(rule: Rule, rules: &[Rule]) -> usize {
    let rival = if rule == Rule::IpOmp { Rule::Omp } else { Rule::IpOmp };
    rules.iter().position(|&other| other == rival).expect("OMP and IP-OMP always run")
}

/// Draws a Gaussian dictionary of `n` unit atoms in `m` dimensions.
fn draw_atoms(case: Case, seed: u64, trial: usize) -> Array2<f64> {
    let Case { n, m, .. } = case;
    let mut rng = rng(seed, &format!("dictionary {n} {m} {trial}"));

    let mut atoms = Array2::from_shape_simple_fn((n, m), || rng.sample::<f64, _>(StandardNormal));
    for mut atom in atoms.outer_iter_mut() {
        let norm = atom.dot(&atom).sqrt();
        atom /= norm;
    }
    atoms
}

/// A random sparse code and its measurements.
struct Sample {
    /// The code, with a value for every atom.
    truth: Array1<f64>,
    signal: Array1<f64>,
}

impl Sample {
    /// Each case and trial has a random stream of its own, so a result does not depend on which
    /// other cases are run.
    fn draw(case: Case, atoms: ArrayView2<f64>, seed: u64, trial: usize) -> Self {
        let Case { n, m, s, code, snr_db } = case;
        let noise_id = snr_db.unwrap_or(i32::MAX);
        let mut rng = rng(seed, &format!("code {n} {m} {s} {} {noise_id} {trial}", code as u8));

        let mut truth = Array1::zeros(n);
        let mut signal = Array1::<f64>::zeros(m);
        for atom in rand::seq::index::sample(&mut rng, n, s) {
            truth[atom] = match code {
                CodeKind::Gaussian => rng.sample(StandardNormal),
                CodeKind::Constant => 1.0,
            };
            signal.scaled_add(truth[atom], &atoms.row(atom));
        }

        if let Some(decibels) = snr_db {
            // The signal's energy is `s` on average, and one over the noise's energy averages
            // `1 / (variance (m − 2))`. This variance makes their product the wanted ratio.
            let ratio = 10_f64.powf(f64::from(decibels) / 10.0);
            let variance = s as f64 / (ratio * (m - 2) as f64);

            for value in &mut signal {
                *value += variance.sqrt() * rng.sample::<f64, _>(StandardNormal);
            }
        }
        Self { truth, signal }
    }
}
