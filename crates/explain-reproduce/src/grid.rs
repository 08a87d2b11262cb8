//! Which recovery problems are simulated.
//!
//! The letters are the paper's: a code has `s` non-zero entries among `n`, and is recovered from
//! `m` measurements.

use std::path::Path;

use explain_base::{Error, Result};
use explain_run::{parse_toml, read_toml};
use ip_omp::Rule;
use serde::{Deserialize, Serialize};

const PAPER_CONFIG: &str = include_str!(concat!(env!("BUNDLED"), "/configs/recovery.toml"));

/// The largest `n` and `m`. Each thread holds the Gram matrix of this many atoms, in 128 MiB.
const MAX_SIZE: usize = 4096;
/// The smallest `m`, because the size of the noise is defined only for `m` above 2.
const MIN_MEASUREMENTS: usize = 3;
const MAX_TRIALS: usize = 100_000;
const MAX_DECIBELS: i32 = 300;

/// The settings of the recovery simulations.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecoveryConfig {
    /// The seed from which every dictionary, code and noise is drawn.
    #[serde(default)]
    pub seed: u64,
    /// The number of trials at each point of a grid.
    pub trials: usize,
    /// Whether matching pursuit runs beside OMP and IP-OMP.
    #[serde(default)]
    pub mp: bool,
    grid: Vec<Grid>,
}

impl RecoveryConfig {
    /// Reads a file that is laid out like `configs/recovery.toml`. Without a path, it returns the
    /// paper's whole grid.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) => read_toml(path),
            None => parse_toml(PAPER_CONFIG, Path::new("recovery.toml")),
        }
    }

    /// Returns the pursuits that are compared.
    pub(super) fn rules(&self) -> &'static [Rule] {
        if self.mp { &[Rule::Omp, Rule::IpOmp, Rule::Mp] } else { &[Rule::Omp, Rule::IpOmp] }
    }

    /// Checks the settings, and returns the distinct points of all the grids in sorted order.
    pub(super) fn cases(&self) -> Result<Vec<Case>> {
        let has_trials = (1..=MAX_TRIALS).contains(&self.trials);
        let has_valid_grids = !self.grid.is_empty() && self.grid.iter().all(Grid::is_valid);
        if !has_trials || !has_valid_grids {
            return Err(Error::Config(format!(
                "the recovery grid needs 1 to {MAX_TRIALS} trials, 1 ≤ s ≤ n ≤ {MAX_SIZE}, \
                 {MIN_MEASUREMENTS} ≤ m ≤ {MAX_SIZE}, rising ranges, \
                 and snr_db within ±{MAX_DECIBELS}"
            )));
        }

        let mut cases: Vec<Case> = self.grid.iter().flat_map(Grid::cases).collect();
        cases.sort_unstable();
        cases.dedup();
        Ok(cases)
    }
}

/// What the non-zero entries of a true code are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum CodeKind {
    /// Each is drawn from the standard normal distribution.
    Gaussian,
    /// Each is 1.
    Constant,
}

impl CodeKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Constant => "constant",
        }
    }
}

/// One point of a grid. Sorting brings together the points that share a dictionary, which are those
/// with the same `n` and `m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    /// The number of atoms.
    pub n: usize,
    /// The number of measurements, which is the length of an atom.
    pub m: usize,
    /// The number of non-zero entries in the true code.
    pub s: usize,
    pub code: CodeKind,
    /// The signal-to-noise ratio in decibels, or `None` for no noise.
    pub snr_db: Option<i32>,
}

/// One `[[grid]]` table of the config. It stands for every combination of its values.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Grid {
    n: usize,
    s: Steps,
    m: Steps,
    code: CodeKind,
    /// If this is empty, the measurements have no noise.
    #[serde(default)]
    snr_db: Vec<i32>,
}

impl Grid {
    fn is_valid(&self) -> bool {
        self.n <= MAX_SIZE
            && self.s.lie_within(1, self.n)
            && self.m.lie_within(MIN_MEASUREMENTS, MAX_SIZE)
            && self.snr_db.iter().all(|db| (-MAX_DECIBELS..=MAX_DECIBELS).contains(db))
    }

    fn cases(&self) -> Vec<Case> {
        let mut noise_levels: Vec<Option<i32>> = self.snr_db.iter().copied().map(Some).collect();
        if noise_levels.is_empty() {
            noise_levels.push(None);
        }

        let mut cases = Vec::new();
        for snr_db in noise_levels {
            for m in self.m.values() {
                for s in self.s.values() {
                    cases.push(Case { n: self.n, m, s, code: self.code, snr_db });
                }
            }
        }
        cases
    }
}

/// Evenly spaced whole numbers, which include `to` if a step lands on it.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Steps {
    from: usize,
    to: usize,
    step: usize,
}

impl Steps {
    fn values(self) -> impl Iterator<Item = usize> {
        (self.from..=self.to).step_by(self.step)
    }

    /// Returns whether the steps rise, and stay between these bounds.
    fn lie_within(self, lowest: usize, highest: usize) -> bool {
        self.step > 0 && lowest <= self.from && self.from <= self.to && self.to <= highest
    }
}
