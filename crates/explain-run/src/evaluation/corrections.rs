//! What an expert gains by correcting a model's taught concepts (Koh et al., 2020).

use itertools::Itertools;

use super::Outcome;
use explain_model::Lesson;
use explain_numeric::share;

/// The accuracy once 0, 1, 2 and more of each picture's concepts are replaced by the `truth`, the least certain first.
pub fn corrections(outcomes: &[Outcome], truth: &[Lesson]) -> Vec<f64> {
    let after = |outcome @ Outcome { why, model, .. }: &Outcome| {
        let used = model
            .codebook
            .taught_atoms()
            .zip(model.codebook.taught.quality())
            .filter(|(_, quality)| quality.used);
        let known = used.filter_map(|(atom, quality)| {
            let is_there =
                truth.iter().find(|lesson| lesson.text == quality.text)?.answers.get(&why.image)?;
            Some(((why.evidence.get(&quality.text)? - 0.5).abs(), atom, *is_there))
        });
        let mut logits = model.classifier.logits(&why.code());
        let correct = |(_, atom, is_there): (f32, usize, bool)| {
            let named = why
                .concepts
                .iter()
                .find(|part| part.atom == atom)
                .map_or(0.0, |part| part.coefficient);
            logits.scaled_add(f32::from(is_there) - named, &model.classifier.weights.row(atom));
            model.classifier.decide(&logits) == outcome.label
        };
        [outcome.is_right()]
            .into_iter()
            .chain(known.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(correct))
            .collect_vec()
    };
    let hits = outcomes.iter().map(after).collect_vec();
    let steps = hits.iter().map(Vec::len).max().filter(|&steps| steps > 1).unwrap_or(0);
    (0..steps).map(|step| share(hits.iter().map(|all| all[step.min(all.len() - 1)]))).collect()
}
