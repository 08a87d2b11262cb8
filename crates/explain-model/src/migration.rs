//! Converts the model files of earlier releases to today's format, as they are loaded.

use ndarray::Array2;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::format::{ANY, Fault, ModelFile, damaged};
use crate::methods::named_pattern;
use crate::pattern_examples::{PatternExamples, Thumbnail};

/// The seen method's header in format 2.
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

/// The seen method's header in format 3.
#[derive(Deserialize)]
struct Version3Seen {
    threshold: f32,
    pattern_entries: usize,
    tie: f64,
    #[serde(default)]
    is_traced: bool,
    /// Each pattern's label. It is empty for a model with one head.
    #[serde(default)]
    pattern_labels: Vec<usize>,
}

/// Brings a file up to date, one format at a time. It returns the patterns' thumbnails that format
/// 2 kept in the model, since today they lie beside it.
pub(crate) fn upgrade(file: &mut ModelFile) -> Result<PatternExamples, Fault> {
    let version = file.version()?;

    // Format 1 is format 2 without its optional parts, so one step serves both.
    let examples = if version < 3 { from_2_to_3(file)? } else { PatternExamples::default() };
    if version < 4 {
        from_3_to_4(file)?;
    }
    Ok(examples)
}

fn from_2_to_3(file: &mut ModelFile) -> Result<PatternExamples, Fault> {
    let white: Value = file.get("white")?;
    file.set("tones", json!({"black": 0, "white": white, "is_literal": true}));

    let coding: Value = file.get("coding")?;
    file.set("method", coding.get("method"));

    let held_back: Option<Value> = file.get("hold_back")?;
    file.set("abstention", held_back.unwrap_or(json!([])));

    // Format 1 has one threshold on a cosine, where later ones have a list of novelty scores.
    let familiar: Option<(usize, f32)> = file.get("familiar")?;
    if let Some((_, cosine)) = familiar {
        let scores = ndarray::array![-cosine].into_dyn();
        file.tensors.entry("novelty.scores".into()).or_insert(scores);
    }

    // The seen method's tensors replace those of the grounded model that was stored with it.
    rename_tensors(file, "seen.", "");
    rename_tensors(file, "blind.", "projection.");

    match file.get("seen")? {
        Some(seen) => patterns_to_concepts(file, seen),
        None => Ok(PatternExamples::default()),
    }
}

fn rename_tensors(file: &mut ModelFile, old_prefix: &str, new_prefix: &str) {
    for (name, tensor) in file.tensors.clone() {
        if let Some(rest) = name.strip_prefix(old_prefix) {
            file.tensors.insert(format!("{new_prefix}{rest}"), tensor);
        }
    }
}

/// Format 2 lists its patterns apart from its words. This gives each a text among the concepts.
fn patterns_to_concepts(
    file: &mut ModelFile,
    seen: Version2Seen,
) -> Result<PatternExamples, Fault> {
    let classes: Vec<String> = file.get("classes")?;
    let mut concepts: Vec<String> = file.get("concepts")?;
    let mut examples = PatternExamples::default();

    for (pattern, number) in seen.patterns.into_iter().zip(1..) {
        let names = pattern.classes.iter().map(|&class| classes.get(class).cloned());
        let names: Option<Vec<_>> = names.collect();
        let common_in = names.ok_or_else(|| damaged("a pattern has an unknown class"))?;

        examples.0.insert(concepts.len(), pattern.thumbnails);
        concepts.push(match pattern.name {
            Some(name) => named_pattern(number, &name),
            None => format!("pattern {number} (as in {} pictures)", common_in.join(" and ")),
        });
    }
    file.set("concepts", concepts);

    // Format 2 did not whiten, and a row of zeros shrinks no direction.
    let (_, width) = file.shape()?;
    file.put("whitening", Array2::zeros((1, width)).view());

    let header = json!({
        "threshold": seen.threshold,
        "pattern_entries": seen.pattern_places,
        "tie": seen.tie,
    });
    file.set("seen", header);
    Ok(examples)
}

fn from_3_to_4(file: &mut ModelFile) -> Result<(), Fault> {
    let misses: Option<Value> = file.get("misses")?;
    file.set("misses", misses.unwrap_or(json!([])));

    let thresholds: Option<Vec<f32>> = file.get("thresholds")?;
    let thresholds = thresholds.unwrap_or_default();
    if !thresholds.is_empty() {
        // A multi-label model of format 3 counted its errors label by label. No promise about
        // whole pictures follows from those counts.
        file.set("abstention", json!([]));
    }
    file.set("multi_label", !thresholds.is_empty());
    file.set("changed_pictures", 0);

    // A threshold was the lead that a label's "yes" needed over its "no".
    let classes: Vec<String> = file.get("classes")?;
    let mut handicaps = Vec::from_iter(thresholds.iter().flat_map(|&lead| [0.0, lead]));
    if thresholds.is_empty() {
        handicaps = vec![0.0; classes.len()];
    } else if handicaps.len() != classes.len() {
        return Err(damaged("its labels and classes do not match"));
    }
    file.put("handicaps", ndarray::aview1(&handicaps));

    let Some(seen) = file.get::<Option<Version3Seen>>("seen")? else { return Ok(()) };
    let (_, width) = file.shape()?;
    let atom_count = file.tensor("atoms", (ANY, width))?.nrows();
    let word_count = file.tensor("directions", (ANY, width))?.nrows();

    let mut pattern_heads = seen.pattern_labels;
    if pattern_heads.is_empty() {
        pattern_heads = vec![0; atom_count.saturating_sub(word_count)];
    }

    let header = json!({
        "threshold": seen.threshold,
        "pattern_entries": seen.pattern_entries,
        "tie": seen.tie,
        "trace_maps": seen.is_traced,
        "drop_filler": seen.is_traced,
        "pattern_heads": pattern_heads,
    });
    file.set("seen", header);
    Ok(())
}
