//! How often each rule recovers a sparse code from Gaussian measurements.

use std::path::PathBuf;

use ip_omp::{Coder, Dictionary, SparseCode};
use ndarray::{Array1, Array2, ArrayView2};
use rand::Rng;
use rand_distr::StandardNormal;

use super::grid::{Case, CodeKind};
use super::results::Results;
use super::summary::{Row, Score, summarise};
use super::{RecoveryConfig, recovery_plots};
use crate::files::digest;
use crate::numeric::{parallel, rng};
use crate::{Context, Destination, Result, Rule};

/// Runs the simulations, writes their table, plots and page, and returns the page's path.
pub fn reproduce_recovery(
    config: &RecoveryConfig,
    destination: &Destination,
    context: &Context,
) -> Result<PathBuf> {
    let (cases, rules) = (config.cases()?, config.rules());
    let results =
        Results { destination, name: "recovery", made_from: digest(format!("{config:?}")) };
    results.check(recovery_plots::names(&cases), &[])?;
    let stage = context.stage("simulating", cases.len() * config.trials);
    let mut summaries = Vec::new();
    for cases in cases.chunk_by(|a, b| (a.n, a.m) == (b.n, b.m)) {
        let trial = |number| {
            stage.advance(cases.len())?;
            run_trial(cases, rules, config.seed, number)
        };
        let trials = parallel::try_map(0..config.trials, trial)?;
        let pairs =
            cases.iter().flat_map(|case| rules.iter().map(move |rule| (*case, *rule))).enumerate();
        summaries.extend(pairs.map(|(index, (case, rule))| {
            summarise(case, rule, trials.iter().map(|scores| scores[index]).collect())
        }));
    }
    let rows: Vec<&Row> = summaries.iter().map(|summary| &summary.row).collect();
    let about = format!(
        "Sparse recovery from m Gaussian measurements of a code with s non-zeros among n, over {} trials a point.",
        config.trials
    );
    results.save(&about, &rows, &recovery_plots::plots(&summaries))
}

/// Scores by case, then rule. The cases share one dictionary, whose Gram matrix is most of the work.
fn run_trial(cases: &[Case], rules: &[Rule], seed: u64, trial: usize) -> Result<Vec<Score>> {
    let Case { n, m, .. } = cases[0];
    let mut draws = rng(seed, &format!("dictionary {n} {m} {trial}"));
    let mut atoms = Array2::from_shape_simple_fn((n, m), || draws.sample::<f64, _>(StandardNormal));
    atoms.outer_iter_mut().for_each(|mut atom| atom /= atom.dot(&atom).sqrt());
    let mut coder = Coder::new(Dictionary::new(atoms.view())?, Rule::Omp.pursuit(1, None))?;
    coder.store_gram();

    let mut scores = Vec::new();
    for cases in cases.chunk_by(|a, b| a.s == b.s) {
        let mut signals = Array2::zeros((cases.len(), m));
        let mut truths = Vec::new();
        for (case, mut row) in cases.iter().zip(signals.outer_iter_mut()) {
            let (truth, signal) = draw(case, atoms.view(), seed, trial);
            row.assign(&signal);
            truths.push(truth);
        }
        let mut found = Vec::new();
        for rule in rules {
            coder.set_pursuit(rule.pursuit(cases[0].s, None))?;
            found.push(
                coder.code(signals.view())?.iter().map(ip_omp::Path::code).collect::<Vec<_>>(),
            );
        }
        for (case, truth) in truths.iter().enumerate() {
            scores.extend((0..rules.len()).map(|rule| {
                score(truth, &found[rule][case], &found[usize::from(rule != 1)][case])
            }));
        }
    }
    Ok(scores)
}

/// A dense code, and its measurements.
fn draw(
    case: &Case,
    atoms: ArrayView2<f64>,
    seed: u64,
    trial: usize,
) -> (Array1<f64>, Array1<f64>) {
    let Case { n, m, s, code, snr_db } = *case;
    let stream = format!("code {n} {m} {s} {} {} {trial}", code as u8, snr_db.unwrap_or(i32::MAX));
    let mut rng = rng(seed, &stream);
    let (mut truth, mut signal) = (Array1::zeros(n), Array1::zeros(m));
    for atom in rand::seq::index::sample(&mut rng, n, s) {
        truth[atom] = if code == CodeKind::Gaussian { rng.sample(StandardNormal) } else { 1.0 };
        signal.scaled_add(truth[atom], &atoms.row(atom));
    }
    if let Some(decibels) = snr_db {
        let deviation =
            (s as f64 / (10_f64.powf(f64::from(decibels) / 10.0) * (m - 2) as f64)).sqrt();
        signal.mapv_inplace(|value| value + deviation * rng.sample::<f64, _>(StandardNormal));
    }
    (truth, signal)
}

fn score(truth: &Array1<f64>, found: &SparseCode<f64>, rival: &SparseCode<f64>) -> Score {
    let mut miss = truth.clone();
    let entries = found.atoms().iter().zip(found.coefficients());
    entries.for_each(|(&atom, coefficient)| miss[atom] -= coefficient);
    let right = found.atoms().iter().filter(|&&atom| truth[atom] != 0.0).count() as f64;
    let shared = found.atoms().iter().filter(|atom| rival.atoms().contains(atom)).count();
    Score {
        error: miss.dot(&miss) / truth.dot(truth),
        precision: right / found.atoms().len().max(1) as f64,
        recall: right / truth.iter().filter(|&&value| value != 0.0).count() as f64,
        iou: shared as f64 / (found.atoms().len() + rival.atoms().len() - shared).max(1) as f64,
    }
}
