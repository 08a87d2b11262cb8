//! Brings the run folders of earlier releases to today's form.

use std::collections::HashMap;

use crate::config::CONFIG_FILE;
use crate::evaluation::{Outcome, per_class};
use explain_base::files::{digest, read_text};
use explain_numeric::wilson;
use explain_base::output::{Manifest, OutputFolder};
use crate::{Config, Explanation, Measures, Model};

/// They have no manifest. Their `results` may be replaced, and their config if that loses nothing.
pub(super) fn adopt(folder: &mut OutputFolder, results: &[&str], new: &Config) {
    let (Ok(None), Ok(model)) = (Manifest::read(folder.path()), Model::load(folder.path())) else {
        return;
    };
    results.iter().for_each(|name| folder.adopt(name));
    let path = folder.path().join(CONFIG_FILE);
    let (Ok(old), Ok(text)) = (Config::load(&path, &[]), read_text(&path)) else { return };
    let asked = |config: &Config| {
        let mut config = Config { chosen: None, ..config.clone() };
        config.seen.subject.clear();
        config.coding.method.get_or_insert(model.codebook.name);
        (config.data.white, config.concepts.copy) =
            (config.data.white.or(model.preprocessing.tones.white), None);
        config.encoder.model = clip_embed::full_name(&config.encoder.model).into();
        digest(config)
    };
    let has_comments = toml::to_string(&old)
        .is_ok_and(|bare| bare.matches('#').count() != text.matches('#').count());
    if asked(&old) == asked(new) && !has_comments {
        folder.adopt(CONFIG_FILE);
    }
}

/// Their explanations name a concept only by its text. One that is not the model's gives nothing.
pub(super) fn atom_numbering(model: &Model) -> impl Fn(Explanation) -> Option<Explanation> + Sync {
    let atoms: HashMap<_, _> = model.concepts.iter().zip(0..).collect();
    move |mut why| {
        let is_numbered = |atom, text: &_| model.concepts.get(atom) == Some(text);
        for concept in why.concepts.iter_mut().filter(|part| !is_numbered(part.atom, &part.text)) {
            concept.atom = *atoms.get(&concept.text)?;
        }
        Some(why)
    }
}

/// The first release stored neither an interval nor each class's measures.
pub(super) fn complete(measures: &mut Measures, outcomes: &[Outcome], model: &Model) {
    if measures.classes.len() != model.classes.len() {
        measures.accuracy_interval = wilson(measures.accuracy.clamp(0.0, 1.0), outcomes.len());
        measures.classes = per_class(outcomes, model);
    }
}
