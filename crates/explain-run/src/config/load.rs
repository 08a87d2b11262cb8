//! Finding, reading and overriding a config.

use std::path::{Path, PathBuf};

use clip_embed::full_name;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::keys::{Source, without_password};
use super::{CONFIG_FILE, Config, DataKind, LIST_COPY_FILE, SavedRun, builtin, migration};
use explain_base::files::read_text;
use crate::{Context, Error, Result};

impl Config {
    /// Finds `name` as given, then in `configs/`, then among the configs that are compiled in.
    pub fn locate(name: &Path, context: &Context) -> Result<PathBuf> {
        let found = [name.to_owned(), Path::new("configs").join(name)]
            .into_iter()
            .find(|path| path.is_file());
        found.map_or_else(|| builtin::unpack(name, &context.cache), Ok)
    }

    /// Reads a config, and applies `overrides` of the form `coding.sparsity=5`. Paths in the file
    /// are relative to the file, and paths in an override to the current folder.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self> {
        let (text, file) = (read_config(path)?, absolute(path)?);
        let (migrated, folder) = (migration::without_retired_keys(&text), file.with_file_name(""));
        let mut config: Self = parse_toml(migrated.as_ref().unwrap_or(&text), path)?;
        if migrated.is_some() {
            migration::part_choices(&mut config);
        }
        config.anchor_paths(&folder);
        config.source.file = Some(file);
        if let Some(run) = path.ends_with(CONFIG_FILE).then(|| SavedRun::read(&folder)).flatten() {
            let (concepts, copy) = (&mut config.concepts, folder.join(LIST_COPY_FILE));
            if concepts.file.as_ref().is_some_and(|list| concepts.copy_of(list).is_none())
                && copy.is_file()
            {
                concepts.copy = Some(read_toml(&copy)?);
            }
            config.follow(&run.of_config());
            if run.split_settings.is_none() {
                migration::judge_whole(&mut config);
            }
            let split_settings = run.split_settings.clone().or(Some(config.split_settings()));
            config.source.run.insert(run).split_settings = split_settings;
        }
        config.finish(overrides, path)
    }

    /// The defaults for `images`, with `overrides` as in [`Config::load`]. `images` is a folder, a table
    /// or an archive, in any layout that [`image_sets::find_layout`] knows.
    pub fn for_images(images: &Path, overrides: &[String], context: &Context) -> Result<Self> {
        let mut config = Self::default();
        images.metadata().map_err(Error::reading(images))?;
        // A wrong override is refused below.
        let asked = overrides
            .iter()
            .fold(config.clone(), |config, assignment| config.with(assignment).unwrap_or(config));
        let layout = asked.data.reader().find_layout(images, &context.datasets(), context)?;
        layout.notes.iter().for_each(|note| context.note(note));
        layout.warnings.iter().for_each(|warning| context.warn(warning));
        config.data.kind = Some(if layout.is_table { DataKind::Csv } else { DataKind::Folder });
        (config.data.train, config.data.test) = (Some(layout.train), layout.test);
        config.finish(overrides, images)
    }

    /// Follows the paths of a run that was moved or copied together with its pictures.
    fn follow(&mut self, run: &SavedRun) {
        let before = self.data.train.clone().or(self.data.root.clone());
        self.source.followed =
            before.map(|path| [run.follow(&path), path]).filter(|[now, then]| now != then);
        self.paths_mut().for_each(|path| *path = run.follow(path));
        let Self { encoder, seen, fixes, concepts, .. } = self;
        let mut relabelled = Vec::from_iter(std::mem::take(&mut fixes.relabel));
        let marked = fixes.ignore.iter_mut().flat_map(|mark| &mut mark.places);
        (marked.map(|location| &mut location.image))
            .chain(seen.names.iter_mut().flat_map(|name| &mut name.examples))
            .chain(concepts.taught.iter_mut().flat_map(|it| {
                it.yes
                    .iter_mut()
                    .chain(&mut it.no)
                    .chain(it.boxes.iter_mut().map(|drawn| &mut drawn.image))
            }))
            .chain(&mut fixes.leave_out)
            .chain(relabelled.iter_mut().map(|(image, _)| image))
            .chain([&mut encoder.model])
            .for_each(|name| run.rename(name));
        fixes.relabel.extend(relabelled);
    }

    fn finish(mut self, overrides: &[String], name: &Path) -> Result<Self> {
        let (source, model) = (self.source.clone(), self.encoder.model.clone());
        for assignment in overrides {
            self = self
                .with(assignment)
                .map_err(|problem| config_error(&format!("{assignment}: {problem}")))?;
        }
        let sets = |key: &str| {
            overrides.iter().any(|text| text.split('=').next().map(str::trim) == Some(key))
        };
        // These belong to one model, and a method that needs regions is chosen again if the new one has them.
        if full_name(&self.encoder.model) != full_name(&model) {
            self.encoder.revision.take_if(|_| !sets("encoder.revision"));
            self.seen.calibration.take_if(|_| !sets("seen.calibration"));
            self.coding.method.take_if(|method| method.needs_regions && !sets("coding.method"));
        }
        // A list that is named anew is read anew.
        self.concepts.copy.take_if(|_| sets("concepts.file"));
        self.source = Source { is_overridden: !overrides.is_empty(), ..source };
        self.anchor_paths(&absolute(Path::new("."))?);
        self.check().map_err(|problem| Error::Config(format!("{}: {problem}", name.display())))?;
        Ok(self)
    }

    fn with(&self, assignment: &str) -> Result<Self, String> {
        let (key, text) =
            assignment.split_once('=').ok_or("write it as key=value, such as coding.sparsity=5")?;
        let attempt = |value: Value| {
            let mut root = Value::try_from(self).map_err(|error| error.to_string())?;
            let mut slot = &mut root;
            for name in key.trim().split('.') {
                let section = slot.as_table_mut().ok_or(format!("no section holds `{name}`"))?;
                slot = section.entry(name).or_insert_with(|| Table::new().into());
            }
            *slot = value;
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

/// A message that quotes the user's text may hold an address with a password.
fn config_error(message: &str) -> Error {
    let words = message.split_inclusive(char::is_whitespace).map(without_password);
    Error::Config(words.collect())
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Error::reading(path))
}

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read_config(path)?, path)
}

fn read_config(path: &Path) -> Result<String> {
    read_text(path).map_err(|error| Error::Config(error.to_string()))
}

/// An error shows the line, and the nearest right key.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count();
        let source = text.lines().nth(line).unwrap_or_default().trim();
        let hint =
            if source.contains('\\') { "; write a path with / or in single quotes" } else { "" };
        let (path, line, advice) = (path.display(), line + 1, advise(error.message()));
        config_error(&format!("{path}, line {line} (`{source}`): {advice}{hint}"))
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
    let mut sections = defaults.as_object().into_iter().flatten();
    let home = sections.find(|(_, keys)| kind == "key" && keys.get(wrong).is_some());
    let nearest = home.map_or(nearest.to_string(), |(section, _)| format!("{section}.{wrong}"));
    let right = right.join(", ");
    format!("unknown {kind} `{wrong}`; did you mean `{nearest}`? The {kind}s here are {right}")
}
