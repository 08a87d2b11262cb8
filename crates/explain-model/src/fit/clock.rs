//! Measures how long each stage takes.

use std::collections::BTreeMap;
use std::time::Instant;

/// The seconds that each stage has taken so far.
#[derive(Debug, Clone, Default)]
pub struct Clock {
    /// The seconds, by the stage's name.
    pub seconds: BTreeMap<String, f64>,
}

impl Clock {
    /// Does the work, and adds its time to a stage.
    pub fn time<T>(&mut self, stage: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        *self.seconds.entry(stage.into()).or_default() += start.elapsed().as_micros() as f64 / 1e6;
        result
    }

    /// Adds another clock's times to this one's.
    pub fn add(&mut self, other: &Self) {
        for (stage, seconds) in &other.seconds {
            *self.seconds.entry(stage.clone()).or_default() += seconds;
        }
    }
}
