//! Which recovery problems are simulated.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::{parse_toml, read_toml};
use crate::{Error, Result, Rule};

const PAPER: &str = include_str!(concat!(env!("BUNDLED"), "/configs/recovery.toml"));
/// A thread holds the Gram matrix of this many atoms in 128 MiB.
const MAX_SIZE: usize = 4096;
const MAX_TRIALS: usize = 100_000;

/// The settings of the recovery simulations.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecoveryConfig {
    /// Decides every dictionary, code and noise.
    #[serde(default)]
    pub seed: u64,
    /// Trials per point.
    pub trials: usize,
    /// Whether matching pursuit runs beside OMP and IP-OMP.
    #[serde(default)]
    pub mp: bool,
    grid: Vec<Grid>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum CodeKind {
    Gaussian,
    Constant,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Steps {
    from: usize,
    to: usize,
    step: usize,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Grid {
    n: usize,
    s: Steps,
    m: Steps,
    code: CodeKind,
    #[serde(default)]
    snr_db: Vec<i32>,
}

/// One point of the grid. The order groups the points that share dictionaries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    pub n: usize,
    pub m: usize,
    pub s: usize,
    pub code: CodeKind,
    pub snr_db: Option<i32>,
}

impl Steps {
    fn values(self) -> impl Iterator<Item = usize> {
        (self.from..=self.to).step_by(self.step)
    }

    fn lie_within(self, lowest: usize, highest: usize) -> bool {
        self.step > 0 && lowest <= self.from && self.from <= self.to && self.to <= highest
    }
}

impl RecoveryConfig {
    /// Reads a file laid out as `configs/recovery.toml`. Without one, it is the paper's whole grid.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        path.map_or_else(|| parse_toml(PAPER, Path::new("recovery.toml")), read_toml)
    }

    pub(super) fn rules(&self) -> &'static [Rule] {
        if self.mp { &[Rule::Omp, Rule::IpOmp, Rule::Mp] } else { &[Rule::Omp, Rule::IpOmp] }
    }

    /// Every point, sorted.
    pub(super) fn cases(&self) -> Result<Vec<Case>> {
        // The noise's size is defined only for m above 2.
        let is_sound = |grid: &Grid| {
            grid.n <= MAX_SIZE
                && grid.s.lie_within(1, grid.n)
                && grid.m.lie_within(3, MAX_SIZE)
                && grid.snr_db.iter().all(|db| (-300..=300).contains(db))
        };
        if !(1..=MAX_TRIALS).contains(&self.trials)
            || self.grid.is_empty()
            || !self.grid.iter().all(is_sound)
        {
            return Err(Error::Config(format!(
                "the recovery grid needs 1 to {MAX_TRIALS} trials, 1 ≤ s ≤ n ≤ {MAX_SIZE}, 3 ≤ m ≤ {MAX_SIZE}, rising ranges, and snr_db within ±300"
            )));
        }
        let mut cases = Vec::new();
        for Grid { n, s, m, code, snr_db } in &self.grid {
            for snr_db in snr_db.iter().copied().map(Some).chain(snr_db.is_empty().then_some(None))
            {
                cases.extend(m.values().flat_map(|m| {
                    s.values().map(move |s| Case { n: *n, m, s, code: *code, snr_db })
                }));
            }
        }
        cases.sort_unstable();
        cases.dedup();
        Ok(cases)
    }
}
