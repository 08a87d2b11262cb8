//! Changes a config's keys by assignments such as `coding.sparsity=5`, as `--set` gives them.

use clip_embed::full_name;
use explain_base::Result;
use toml::{Table, Value};

use super::keys::{Config, Source};
use super::parsing::{config_error, in_plain_words};

impl Config {
    /// Applies the assignments in order, and clears the keys that they make out of date.
    pub fn with_overrides(self, overrides: &[String]) -> Result<Self> {
        let source = Source { is_overridden: !overrides.is_empty(), ..self.source.clone() };
        let model_before = self.encoder.model.clone();

        let mut config = self;
        for assignment in overrides {
            config = config
                .with_override(assignment)
                .map_err(|problem| config_error(&format!("{assignment}: {problem}")))?;
        }
        config.source = source;

        if full_name(&config.encoder.model) != full_name(&model_before) {
            config.forget_earlier_encoder(overrides);
        }

        // A concept list that is named again is read again, even if its path is the same.
        if sets_key(overrides, "concepts.file") {
            config.concepts.copy = None;
        }
        Ok(config)
    }

    /// Clears the keys that belong to one encoder, unless the overrides set them too.
    fn forget_earlier_encoder(&mut self, overrides: &[String]) {
        if !sets_key(overrides, "encoder.revision") {
            self.encoder.revision = None;
        }
        if !sets_key(overrides, "seen.calibration") {
            self.seen.calibration = None;
        }

        // The new encoder may give no regions. If it does, such a method is chosen again.
        let needs_regions = self.coding.method.is_some_and(|method| method.needs_regions);
        if needs_regions && !sets_key(overrides, "coding.method") {
            self.coding.method = None;
        }
    }

    /// Returns a copy with one assignment applied. The copy has lost its [`source`](Self::source).
    pub(super) fn with_override(&self, assignment: &str) -> Result<Self, String> {
        let Some((key, text)) = assignment.split_once('=') else {
            return Err("write it as key=value, such as coding.sparsity=5".into());
        };
        let key = key.trim();
        let text = text.trim();

        // Quotes are optional, so text that is no TOML value is a string.
        let Ok(value) = text.parse::<Value>() else {
            return self.with_value(key, text.into());
        };

        // Text that reads as a number may be meant as a string too, such as a column called 1.
        match self.with_value(key, value) {
            Ok(config) => Ok(config),
            Err(problem) => self.with_value(key, text.into()).map_err(|_| problem),
        }
    }

    /// Sets a dotted key by way of TOML, so that the value is checked just as in a file.
    fn with_value(&self, key: &str, value: Value) -> Result<Self, String> {
        let mut root = Value::try_from(self).map_err(|error| error.to_string())?;

        let mut slot = &mut root;
        for name in key.split('.') {
            let section = slot.as_table_mut().ok_or(format!("no section holds `{name}`"))?;
            slot = section.entry(name).or_insert_with(|| Table::new().into());
        }
        *slot = value;

        root.try_into().map_err(|error: toml::de::Error| in_plain_words(error.message()))
    }
}

/// Returns whether any of the assignments is to `key`.
fn sets_key(overrides: &[String], key: &str) -> bool {
    overrides.iter().any(|assignment| assignment.split('=').next().map(str::trim) == Some(key))
}
