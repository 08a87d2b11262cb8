//! Values that parse but cannot be run.

use clip_embed::{Backend, Precision};

use super::{ConceptsConfig, Config, DataConfig, DataKind};
use explain_model::Solver;

/// The problem of the first rule that does not hold.
fn first_broken<'a>(rules: impl IntoIterator<Item = (bool, &'a str)>) -> Result<(), String> {
    rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, problem)| Err(problem.into()))
}

impl Config {
    pub fn check(&self) -> Result<(), String> {
        self.data.check()?;
        self.fixes.check()?;
        let ConceptsConfig { url, sha256, embeddings, .. } = &self.concepts;
        let (has_list, is_text) =
            (!self.concepts.is_general(), self.write(&mut std::io::sink()).is_ok());
        first_broken([
            (url.is_some() == sha256.is_some(), "concepts.url and concepts.sha256 go together"),
            (embeddings.is_none() || has_list, "concepts.embeddings needs concepts.file"),
            (
                self.concepts.columns.is_empty() || self.data.kind != Some(DataKind::Npy),
                "concepts.columns needs a table of pictures, and not embeddings",
            ),
            (
                self.concepts.taught.iter().all(|it| {
                    it.text.contains(char::is_alphanumeric) && !it.text.contains(char::is_control)
                }),
                "a taught concept needs a name on one line",
            ),
            (is_text, "a path is not UTF-8, so no config can hold it; rename it"),
        ])?;
        self.check_method()
    }

    /// The part that does not concern files.
    pub fn check_method(&self) -> Result<(), String> {
        let Self { coding, seen, grounding, classifier, encoder, .. } = self;
        for (key, value, range) in [
            ("seen.threshold", seen.threshold.unwrap_or_default(), 0.0..=1.0),
            ("seen.patterns_per_class", seen.patterns_per_class as f64, 1.0..=100.0),
            ("seen.anchor", seen.anchor, 0.0..=100.0),
            ("grounding.anchor", grounding.anchor, 0.0..=100.0),
            ("grounding.prior", grounding.prior, 0.0..=100.0),
            ("grounding.tie", grounding.tie, 0.0..=100.0),
        ] {
            if !range.contains(&value) {
                return Err(format!("{key} must be from {} to {}", range.start(), range.end()));
            }
        }
        let is_f32 = matches!(encoder.precision, Precision::Auto | Precision::F32);
        let (is_sgd, is_candle) =
            (classifier.solver == Solver::Sgd, encoder.backend == Backend::Candle);
        let has_gate = grounding.gate == 0.0 || (1.0..=1e6).contains(&grounding.gate);
        let (l2, tolerance) = (classifier.l2, coding.tolerance.unwrap_or_default());
        first_broken([
            (!is_sgd || l2.is_none(), "the sgd solver has no penalty; remove classifier.l2"),
            (l2.is_none_or(|l2| l2.is_finite() && l2 > 0.0), "classifier.l2 must be above 0"),
            (
                seen.subject.contains(char::is_alphanumeric),
                "seen.subject must be auto, whole, or words",
            ),
            (coding.sparsity > 0, "coding.sparsity must be at least 1"),
            ((0.0..1.0).contains(&tolerance), "coding.tolerance must be at least 0 and below 1"),
            (has_gate, "grounding.gate must be at least 1, or 0 for no gate"),
            (!is_candle || is_f32, &clip_embed::Error::CandlePrecision.to_string()),
        ])
    }
}

impl DataConfig {
    fn check(&self) -> Result<(), String> {
        let kind = self
            .kind
            .ok_or("data.kind is missing; add a [data] section with a kind such as \"folder\"")?;
        for (key, path) in self.clone().paths() {
            let (is_needed, is_allowed) = match kind {
                DataKind::Npy => (
                    ["train", "train_labels", "test", "test_labels", "classes"].contains(&key),
                    key != "root",
                ),
                DataKind::Folder => (key == "train", ["train", "test", "names"].contains(&key)),
                DataKind::Csv => {
                    (key == "train", ["train", "test", "names", "root"].contains(&key))
                }
                _ => (false, ["root", "names"].contains(&key)),
            };
            if is_needed && path.is_none() {
                return Err(format!("data.{key} is missing; this kind of data needs it"));
            } else if !is_allowed && path.is_some() {
                return Err(format!("data.{key} does not apply to this kind of data; remove it"));
            }
        }
        let has_both = self.train_regions.is_some() == self.test_regions.is_some();
        first_broken([
            (has_both, "data.train_regions and data.test_regions go together; give both"),
            (
                self.train_groups.is_some() == self.test_groups.is_some(),
                "data.train_groups and data.test_groups go together; give both",
            ),
            (
                self.group.is_none() || self.group_pattern.is_none(),
                "data.group and data.group_pattern both give the groups; keep one",
            ),
            (
                kind != DataKind::Npy
                    || self.group.as_ref().or(self.group_pattern.as_ref()).is_none(),
                "embeddings take their groups from data.train_groups and data.test_groups",
            ),
            (
                self.folds.is_none_or(|folds| (2..=100).contains(&folds)),
                "data.folds must be from 2 to 100",
            ),
            (
                self.tones().is_none_or(|tones| {
                    tones.white.is_some_and(|white| {
                        (white - tones.black).is_finite() && white > tones.black
                    })
                }),
                "data.white must be above data.black, or 0 without that, such as 4095 for 12 bits",
            ),
            (
                kind == DataKind::Csv
                    || self
                        .image_column
                        .as_ref()
                        .or(self.label_column.as_ref())
                        .or(self.label_columns.first())
                        .or(self.split_column.as_ref())
                        .is_none(),
                "columns are named, but the data is not read from a table; give --images the table",
            ),
            (
                self.exclude.is_empty() || [DataKind::Csv, DataKind::Folder].contains(&kind),
                "data.exclude applies only to folders and tables; remove it",
            ),
            (![self.train_limit, self.test_limit].contains(&Some(0)), "a limit must be at least 1"),
        ])
    }
}
