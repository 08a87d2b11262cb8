//! Values that parse but cannot be run.

use clip_embed::{Backend, Precision};

use super::{Config, DataConfig, DataKind};
use crate::model::{GroundingSettings, Solver};

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

impl Config {
    pub(crate) fn check(&self) -> Result<(), String> {
        self.data.check()?;
        self.fixes.check()?;
        require(
            self.concepts.url.is_some() == self.concepts.sha256.is_some(),
            "concepts.url and concepts.sha256 go together; give both",
        )?;
        require(
            self.concepts.embeddings.is_none()
                || self.concepts.file.is_some()
                || self.concepts.url.is_some(),
            "concepts.embeddings needs the list that it embeds; name it in concepts.file",
        )?;
        require(
            self.write(&mut std::io::sink()).is_ok(),
            "a path is not UTF-8, so no config can hold it; rename it",
        )?;
        self.check_method()
    }

    /// The part that does not concern files.
    pub(crate) fn check_method(&self) -> Result<(), String> {
        require(
            self.classifier.solver != Solver::Sgd || self.classifier.l2.is_none(),
            "the sgd solver has no penalty; remove classifier.l2",
        )?;
        require(self.coding.sparsity > 0, "coding.sparsity must be at least 1")?;
        require(
            self.coding.tolerance.is_none_or(|tolerance| (0.0..1.0).contains(&tolerance)),
            "coding.tolerance must be at least 0 and below 1, since embeddings have norm 1",
        )?;
        require(
            self.seen.threshold.is_none_or(|threshold| (0.0..=1.0).contains(&threshold)),
            "seen.threshold must be from 0 to 1",
        )?;
        require(
            (1..=100).contains(&self.seen.patterns_per_class),
            "seen.patterns_per_class must be from 1 to 100",
        )?;
        require((0.0..=100.0).contains(&self.seen.anchor), "seen.anchor must be from 0 to 100")?;
        let GroundingSettings { anchor, gate, prior, tie, .. } = self.grounding;
        for (key, value) in [("anchor", anchor), ("prior", prior), ("tie", tie)] {
            require(
                (0.0..=100.0).contains(&value),
                &format!("grounding.{key} must be from 0 to 100"),
            )?;
        }
        require(
            gate == 0.0 || (1.0..=1e6).contains(&gate),
            "grounding.gate must be at least 1, or 0 for no gate",
        )?;
        require(
            self.classifier.l2.is_none_or(|l2| l2.is_finite() && l2 > 0.0),
            "classifier.l2 must be above 0",
        )?;
        require(
            self.encoder.backend != Backend::Candle
                || matches!(self.encoder.precision, Precision::Auto | Precision::F32),
            &clip_embed::Error::CandlePrecision.to_string(),
        )
    }
}

impl DataConfig {
    fn check(&self) -> Result<(), String> {
        let kind = self
            .kind
            .ok_or("data.kind is missing; add a [data] section with a kind such as \"folder\"")?;
        let (needed, optional): (&[&str], &[&str]) = match kind {
            DataKind::Npy => (
                &["train", "train_labels", "test", "test_labels", "classes"],
                &[
                    "class_embeddings",
                    "names",
                    "train_regions",
                    "test_regions",
                    "train_pictures",
                    "test_pictures",
                ],
            ),
            DataKind::Folder => (&["train"], &["test", "names"]),
            DataKind::Csv => (&["train"], &["test", "names", "root"]),
            _ => (&[], &["root", "names"]),
        };
        for (key, value) in [
            ("root", &self.root),
            ("train", &self.train),
            ("train_labels", &self.train_labels),
            ("test", &self.test),
            ("test_labels", &self.test_labels),
            ("train_regions", &self.train_regions),
            ("test_regions", &self.test_regions),
            ("train_pictures", &self.train_pictures),
            ("test_pictures", &self.test_pictures),
            ("classes", &self.classes),
            ("names", &self.names),
            ("class_embeddings", &self.class_embeddings),
        ] {
            if needed.contains(&key) {
                require(
                    value.is_some(),
                    &format!("data.{key} is missing; this kind of data needs it"),
                )?;
            } else if !optional.contains(&key) {
                require(
                    value.is_none(),
                    &format!("data.{key} does not apply to this kind of data; remove it"),
                )?;
            }
        }
        require(
            self.train_regions.is_some() == self.test_regions.is_some(),
            "data.train_regions and data.test_regions go together; give both",
        )?;
        require(self.white != Some(0), "data.white must be at least 1, such as 4095 for 12 bits")?;
        require(
            self.train_limit != Some(0) && self.test_limit != Some(0),
            "a limit on images must be at least 1",
        )
    }
}
