use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::{Config, EncoderConfig, builtin};
use crate::store::read_text;
use crate::{Context, Error};

impl Config {
    /// Finds `name` as given, then in `configs/`, then among the configs that are compiled in.
    pub fn locate(name: &Path, context: &Context) -> Result<PathBuf, Error> {
        match [name.to_owned(), Path::new("configs").join(name)]
            .into_iter()
            .find(|path| path.is_file())
        {
            Some(path) => Ok(path),
            None => builtin::unpack(name, &context.cache),
        }
    }

    /// Reads a config, and applies `overrides` of the form `coding.sparsity=5`. Paths in the file
    /// are relative to the file, and paths in an override to the current folder.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self, Error> {
        let mut config: Self = read_toml(path)?;
        config.anchor_paths(&absolute(path)?.with_file_name(""));
        config.finish(overrides, path)
    }

    pub(super) fn finish(mut self, overrides: &[String], source: &Path) -> Result<Self, Error> {
        for assignment in overrides {
            self = self
                .with(assignment)
                .map_err(|problem| Error::Config(format!("{assignment}: {problem}")))?;
        }
        self.anchor_paths(&absolute(Path::new("."))?);
        self.check()
            .map_err(|problem| Error::Config(format!("{}: {problem}", source.display())))?;
        Ok(self)
    }

    pub(crate) fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        file.write_all(toml::to_string(self).map_err(io::Error::other)?.as_bytes())
    }

    fn with(&self, assignment: &str) -> Result<Self, String> {
        let (key, text) =
            assignment.split_once('=').ok_or("write it as key=value, such as coding.sparsity=5")?;
        let attempt = |value: Value| {
            let mut root = Table::try_from(self).map_err(|error| error.to_string())?;
            let mut table = &mut root;
            let (sections, name) = key.trim().rsplit_once('.').unwrap_or(("", key.trim()));
            for section in sections.split_terminator('.') {
                let inner = table.entry(section).or_insert_with(|| Table::new().into());
                table = inner.as_table_mut().ok_or(format!("`{section}` is not a section"))?;
            }
            table.insert(name.into(), value);
            root.try_into().map_err(|error: toml::de::Error| advise(error.message()))
        };
        // Quotes are optional, so a value that reads as a number may be meant as a string.
        let as_string = || attempt(text.trim().into());
        match text.trim().parse() {
            Ok(value) => attempt(value).or_else(|problem| as_string().map_err(|_| problem)),
            Err(_) => as_string(),
        }
    }

    fn anchor_paths(&mut self, base: &Path) {
        let Self { data, concepts, encoder, .. } = self;
        let paths = [
            &mut data.root,
            &mut data.train,
            &mut data.train_labels,
            &mut data.test,
            &mut data.test_labels,
            &mut data.classes,
            &mut data.names,
            &mut data.class_embeddings,
            &mut concepts.file,
            &mut concepts.embeddings,
            &mut concepts.relevant,
        ];
        for path in paths.into_iter().flatten() {
            let joined = base.join(&path);
            *path = joined.canonicalize().unwrap_or(joined);
        }
        if let Some(folder) = encoder.folder(base) {
            encoder.model = folder.canonicalize().unwrap_or(folder).display().to_string();
        }
    }
}

impl EncoderConfig {
    /// The model's folder, unless it is named by a hub id.
    pub(crate) fn folder(&self, base: &Path) -> Option<PathBuf> {
        let folder = base.join(&self.model);
        let is_path = self.model.starts_with('.') || Path::new(&self.model).is_absolute();
        (is_path || folder.is_dir()).then_some(folder)
    }
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(Error::reading(path))
}

pub(crate) fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse_toml(&read_text(path).map_err(|error| Error::Config(error.to_string()))?, path)
}

/// An error shows the line, and the nearest right key.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count();
        let source = text.lines().nth(line).unwrap_or_default().trim();
        let hint =
            if source.contains('\\') { "; write a path with / or in single quotes" } else { "" };
        Error::Config(format!(
            "{}, line {} (`{source}`): {}{hint}",
            path.display(),
            line + 1,
            advise(error.message())
        ))
    })
}

/// Adds the nearest right word to serde's "unknown field `a`, expected one of `b`, `c`".
fn advise(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(wrong) = quoted.next().filter(|_| message.starts_with("unknown ")) else {
        let names = [
            ("usize", "a whole number"),
            ("u64", "a whole number"),
            ("f64", "a number"),
            ("a sequence", "a list, such as [\"a\", \"b\"]"),
        ];
        return names.iter().fold(message.to_owned(), |text, (rust, plain)| {
            text.replace(&format!("expected {rust}"), &format!("expected {plain}"))
        });
    };
    let right: Vec<&str> = quoted.collect();
    let kind = if message.starts_with("unknown field") { "key" } else { "value" };
    let likeness = |word: &str| strsim::jaro_winkler(&wrong.to_lowercase(), word);
    let nearest = right.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(&"");
    // The right key may be in the wrong section. JSON, unlike TOML, lists the keys that are unset.
    let defaults = serde_json::to_value(Config::default()).unwrap_or_default();
    let home = defaults
        .as_object()
        .into_iter()
        .flatten()
        .find(|(_, keys)| kind == "key" && keys.get(wrong).is_some());
    let nearest = home.map_or(nearest.to_string(), |(section, _)| format!("{section}.{wrong}"));
    format!(
        "unknown {kind} `{wrong}`; did you mean `{nearest}`? The {kind}s here are {}",
        right.join(", ")
    )
}
