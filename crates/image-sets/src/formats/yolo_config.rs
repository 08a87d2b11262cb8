//! Reads the `data.yaml` of a YOLO dataset, as Ultralytics specifies it.

use std::path::{Path, PathBuf};

use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::class_names::ClassNames;
use crate::splits::SplitKind;
use crate::text::filled_lines;
use crate::{Error, read_text};

/// The format needs two levels. The parser would overflow the stack on very many.
const MAX_DEPTH: usize = 16;

pub(super) struct YoloConfig {
    pub names: ClassNames,
    /// Each is a folder of pictures, or a text file that lists some.
    pub sources: Vec<(SplitKind, PathBuf)>,
    /// These sentences say which splits are not there.
    pub notes: Vec<String>,
}

/// Returns whether a text has the two keys that every such file has.
pub(super) fn is_config(start: &str) -> bool {
    let has_key =
        |key: &str| filled_lines(start).any(|(_, line)| line.to_lowercase().starts_with(key));
    has_key("train:") && has_key("names:")
}

impl YoloConfig {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let fault = |cause: String| {
            Error::layout(path, format!("it is not YOLO's data.yaml ({cause}); correct it"))
        };
        let document = parse(&read_text(path)?).map_err(fault)?;
        let names = names_in(entry(&document, |key| key.eq_ignore_ascii_case("names")))
            .ok_or_else(|| fault("names is no list".into()))?;

        let mut config =
            Self { names: ClassNames::new(path, names), sources: Vec::new(), notes: Vec::new() };
        let base =
            entry(&document, |key| key.eq_ignore_ascii_case("path")).as_str().unwrap_or_default();

        for split in [SplitKind::Train, SplitKind::Validation, SplitKind::Test] {
            let value = entry(&document, |key| SplitKind::named(key) == Some(split));
            let items = value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice);

            for written in items.iter().filter_map(Yaml::as_str) {
                match resolve(written, base, path) {
                    // Small samples validate on their training pictures.
                    Some(source) if config.sources.iter().any(|(_, known)| *known == source) => {}
                    Some(source) => config.sources.push((split, source)),
                    None if split == SplitKind::Train => {
                        let problem = format!(
                            "its training pictures, {written}, are not there; write their \
                             folder after train"
                        );
                        return Err(Error::layout(path, problem));
                    }
                    None => {
                        config.notes.push(format!("{written} of {} is not there", path.display()))
                    }
                }
            }
        }
        Ok(config)
    }
}

/// Parses YAML without aliases, by which a small file could fill the memory.
fn parse(text: &str) -> Result<Yaml, String> {
    let mut parser = Parser::new_from_str(text);
    let mut depth = 0;
    loop {
        match parser.next_token().map_err(|cause| cause.to_string())?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => return Err("it has an alias, which is not followed".into()),
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply".into());
        }
    }

    let documents = YamlLoader::load_from_str(text).map_err(|cause| cause.to_string())?;
    documents.into_iter().next().ok_or("it is empty".into())
}

fn entry(document: &Yaml, is_wanted: impl Fn(&str) -> bool) -> &Yaml {
    let is_key = |own: &Yaml| own.as_str().is_some_and(&is_wanted);
    let mut entries = document.as_hash().into_iter().flatten();
    entries.find(|(own, _)| is_key(own)).map_or(&Yaml::Null, |(_, value)| value)
}

/// Reads a list of names, or a mapping from numbers to names.
fn names_in(names: &Yaml) -> Option<Vec<(i64, String)>> {
    let text = |value: &Yaml| match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(value) => Some(value.to_string()),
        _ => None,
    };

    match names {
        Yaml::Array(names) => {
            (0..).zip(names).map(|(number, name)| Some((number, text(name)?))).collect()
        }
        Yaml::Hash(names) => names
            .iter()
            .map(|(number, name)| Some((text(number)?.parse().ok()?, text(name)?)))
            .collect(),
        _ => None,
    }
}

/// Finds a path that a config or a list names. It may be from another computer, or start with a
/// `../` too many as Roboflow's do, so ever shorter endings of it are tried beside that `file`.
pub(super) fn resolve(written: &str, base: &str, file: &Path) -> Option<PathBuf> {
    let folder = file.with_file_name("");
    let whole = format!("{base}/{written}").replace('\\', "/");
    let written = written.replace('\\', "/");
    let endings = |path: &str| {
        let steps =
            Vec::from_iter(path.split('/').filter(|step| !matches!(*step, "" | "." | "..")));
        Vec::from_iter((0..steps.len()).map(|first| PathBuf::from(steps[first..].join("/"))))
    };

    // An ending that has lost the name of its split would take in the other splits too.
    let split_of = |path: &Path| SplitKind::in_path(path, Path::new(""));
    let keeps_split = |ending: &PathBuf| split_of(ending) == split_of(Path::new(&written));

    // A copy that lies here is meant, even if the original still exists.
    let nearest = endings(&written).into_iter().take(1);
    let shortened = endings(&whole).into_iter().filter(keeps_split);
    let candidates = nearest.chain([Path::new(base).join(&written)]).chain(shortened);
    candidates.map(|candidate| folder.join(candidate)).find(|candidate| candidate.exists())
}
