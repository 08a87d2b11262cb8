//! Finding, reading and overriding a config.

use std::path::{Path, PathBuf};

use clip_embed::full_name;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::keys::{Config, Source, without_password};
use super::moved::Moved;
use super::{builtin, choices};
use crate::files::text::read_text;
use crate::model::MethodName;
use crate::{Context, Error};

/// Holds the copy of the list for a run that left its own `config.toml` as it was.
pub(crate) const LIST_COPY_FILE: &str = "explain-list.toml";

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
        let text = read_config(path)?;
        let (mut config, file): (Self, _) = (parse_toml(&text, path)?, absolute(path)?);
        let folder = file.with_file_name("");
        config.anchor_paths(&folder);
        let beside = path.with_file_name(LIST_COPY_FILE);
        let lacks_copy = |file: &PathBuf| config.concepts.copy_of(file).is_none();
        if path.ends_with("config.toml")
            && config.concepts.file.as_ref().is_some_and(lacks_copy)
            && beside.is_file()
        {
            config.concepts.copy = Some(read_toml(&beside)?);
        }
        let keys: Table = parse_toml(&text, path)?;
        if is_saved_by_first_release(&keys) {
            (config.data.split_copies, config.chosen) =
                (true, Some(choices::all_as_chosen(&config)));
        }
        config.source = Source {
            file: Some(file),
            is_overridden: false,
            followed: None,
            unpinned: Vec::new(),
            names_encoder: keys
                .get("encoder")
                .is_some_and(|encoder| encoder.get("model").is_some()),
        };
        if path.ends_with("config.toml")
            && let Some(moved) = Moved::of_config(&folder)
        {
            config.follow(&moved);
        }
        config.finish(overrides, path)
    }

    fn follow(&mut self, moved: &Moved) {
        let before = self.data.train.clone().or(self.data.root.clone());
        self.source.followed =
            before.map(|path| [moved.follow(&path), path]).filter(|[now, then]| now != then);
        self.paths_mut().for_each(|path| *path = moved.follow(path));
        let Self { encoder, seen, fixes, .. } = self;
        let mut relabelled = Vec::from_iter(std::mem::take(&mut fixes.relabel));
        let places =
            fixes.ignore.iter_mut().flat_map(|mark| &mut mark.places).map(|place| &mut place.image);
        let examples = seen.names.iter_mut().flat_map(|name| &mut name.examples);
        let pictures = places
            .chain(examples)
            .chain(&mut fixes.leave_out)
            .chain(relabelled.iter_mut().map(|(image, _)| image));
        pictures.chain([&mut encoder.model]).for_each(|name| moved.rename(name));
        fixes.relabel.extend(relabelled);
    }

    pub(super) fn finish(mut self, overrides: &[String], source: &Path) -> Result<Self, Error> {
        let (own, model) = (self.source.clone(), self.encoder.model.clone());
        for assignment in overrides {
            self = self
                .with(assignment)
                .map_err(|problem| config_error(&format!("{assignment}: {problem}")))?;
        }
        let sets = |key: &str| {
            overrides.iter().any(|text| text.split('=').next().map(str::trim) == Some(key))
        };
        // These belong to one model. The seen method is chosen again if the new one allows it.
        if full_name(&self.encoder.model) != full_name(&model) {
            self.encoder.revision.take_if(|_| !sets("encoder.revision"));
            self.seen.calibration.take_if(|_| !sets("seen.calibration"));
            self.coding
                .method
                .take_if(|method| *method == MethodName::Seen && !sets("coding.method"));
        }
        let names_encoder = own.names_encoder || sets("encoder.model");
        self.source = Source { is_overridden: !overrides.is_empty(), names_encoder, ..own };
        self.anchor_paths(&absolute(Path::new("."))?);
        self.source.unpinned = choices::unpin_stale(&mut self, sets);
        self.check()
            .map_err(|problem| Error::Config(format!("{}: {problem}", source.display())))?;
        Ok(self)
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
            // A list that is named anew is read anew.
            if key.trim() == "concepts.file" {
                table.remove("copy");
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
        for path in self.paths_mut() {
            let joined = base.join(&path);
            *path = joined.canonicalize().unwrap_or(joined);
        }
        if let Some(folder) = self.encoder.folder(base) {
            self.encoder.model = folder.canonicalize().unwrap_or(folder).display().to_string();
        }
    }
}

/// It wrote every key that it had, and later ones write a section `seen` too.
fn is_saved_by_first_release(keys: &Table) -> bool {
    let sections = ["seed", "encoder", "concepts", "coding", "grounding", "classifier", "report"];
    let has_in_data = |key| keys.get("data").is_some_and(|data| data.get(key).is_some());
    sections.iter().all(|name| keys.contains_key(*name))
        && !keys.contains_key("seen")
        && has_in_data("strict")
        && !has_in_data("split_copies")
}

/// A message that quotes the user's text may hold an address with a password.
fn config_error(message: &str) -> Error {
    let words = message.split_inclusive(char::is_whitespace).map(without_password);
    Error::Config(words.collect())
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(Error::reading(path))
}

pub(crate) fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse_toml(&read_config(path)?, path)
}

fn read_config(path: &Path) -> Result<String, Error> {
    read_text(path).map_err(|error| Error::Config(error.to_string()))
}

/// An error shows the line, and the nearest right key.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count();
        let source = text.lines().nth(line).unwrap_or_default().trim();
        let hint =
            if source.contains('\\') { "; write a path with / or in single quotes" } else { "" };
        config_error(&format!(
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
