//! Brings the model files of earlier releases to today's format.

use serde::Deserialize;
use serde_json::{Value, json};

use super::PatternExamples;
use super::format::{Fault, ModelFile, VERSION, damaged};
use super::methods::named_pattern;
use super::pattern_examples::Thumbnail;

#[derive(Deserialize)]
struct Version2Seen {
    threshold: f32,
    pattern_places: usize,
    tie: f64,
    patterns: Vec<Version2Pattern>,
}

#[derive(Deserialize)]
struct Version2Pattern {
    classes: Vec<usize>,
    thumbnails: Vec<Thumbnail>,
    name: Option<String>,
}

/// Version 1 is version 2 without its optional parts, so one step serves both. It returns the
/// thumbnails, which a model no longer holds.
pub(super) fn upgrade(file: &mut ModelFile) -> Result<PatternExamples, Fault> {
    let mut examples = PatternExamples::default();
    if file.version()? == VERSION {
        return Ok(examples);
    }
    file.set(
        "tones",
        json!({"black": 0, "white": file.get::<Value>("white")?, "is_literal": true}),
    );
    file.set("method", file.get::<Value>("coding")?.get("method"));
    file.set("abstention", file.get::<Option<Value>>("hold_back")?.unwrap_or(json!([])));
    let familiar: Option<(usize, f32)> = file.get("familiar")?;
    if let Some((_, cosine)) = familiar {
        file.tensors.entry("novelty.scores".into()).or_insert(ndarray::array![-cosine].into_dyn());
    }
    // The seen method's tensors replace those of the grounded model that was stored with it.
    for (old, new) in [("seen.", ""), ("blind.", "projection.")] {
        for (name, tensor) in file.tensors.clone() {
            file.tensors
                .extend(name.strip_prefix(old).map(|rest| (format!("{new}{rest}"), tensor)));
        }
    }
    let Some(Version2Seen { threshold, pattern_places, tie, patterns }) = file.get("seen")? else {
        return Ok(examples);
    };
    let (mut concepts, classes): (Vec<String>, Vec<String>) =
        (file.get("concepts")?, file.get("classes")?);
    for (pattern, number) in patterns.into_iter().zip(1..) {
        let common: Option<Vec<_>> =
            pattern.classes.iter().map(|&class| classes.get(class).cloned()).collect();
        let common = common.ok_or_else(|| damaged("a pattern has an unknown class"))?.join(" and ");
        examples.0.insert(concepts.len(), pattern.thumbnails);
        concepts.push(match pattern.name {
            Some(name) => named_pattern(number, &name),
            None => format!("pattern {number} (as in {common} pictures)"),
        });
    }
    file.set("concepts", concepts);
    file.put("whitening", ndarray::Array2::zeros((1, file.shape()?.1)).view());
    let seen = json!({"threshold": threshold, "pattern_entries": pattern_places, "tie": tie});
    file.set("seen", seen);
    Ok(examples)
}
