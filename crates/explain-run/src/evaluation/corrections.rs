//! What an expert gains by correcting a model's taught concepts. Koh et al. (2020) call this a
//! test-time intervention.

use explain_model::Lesson;
use explain_numeric::share;
use itertools::Itertools;

use super::trial::Trial;

/// What an expert knows about one taught concept in one picture.
struct Correction {
    atom: usize,
    is_there: bool,
    /// How far the model's evidence is from a half.
    certainty: f32,
}

/// The accuracy once 0, 1, 2 and more of each picture's taught concepts are replaced by the
/// `truth`. The concepts that the model is least sure of are corrected first. The list is empty if
/// there is nothing to correct.
pub(crate) fn corrected_accuracies(trials: &[&Trial], truth: &[Lesson]) -> Vec<f64> {
    let hits = trials.iter().map(|trial| hits_after_each_correction(trial, truth)).collect_vec();
    let steps = hits.iter().map(Vec::len).max().unwrap_or(0);
    if steps <= 1 {
        return Vec::new();
    }

    // A picture with fewer known concepts stays as it was after its last correction.
    let accuracy_at = |step: usize| share(hits.iter().map(|all| all[step.min(all.len() - 1)]));
    (0..steps).map(accuracy_at).collect()
}

/// Whether the picture is right before any correction, and after each.
fn hits_after_each_correction(trial: &Trial, truth: &[Lesson]) -> Vec<bool> {
    let corrections = corrections(trial, truth);
    let mut hits = vec![true; corrections.len() + 1];
    hits[0] = trial.is_right();
    if corrections.is_empty() {
        return hits;
    }

    for answer in trial.answers() {
        let head = answer.head();
        let mut logits = head.logits(&answer.why.code());

        for (correction, hit) in corrections.iter().zip(&mut hits[1..]) {
            let named = answer.why.concepts.iter().find(|concept| concept.atom == correction.atom);
            let change = f32::from(correction.is_there) - named.map_or(0.0, |it| it.coefficient);
            logits.scaled_add(change, &head.weights_of(correction.atom));
            *hit &= head.decide(&logits) == answer.label;
        }
    }
    hits
}

/// The corrections that the `truth` allows for a picture, least certain first.
fn corrections(trial: &Trial, truth: &[Lesson]) -> Vec<Correction> {
    let mut corrections = Vec::new();

    for (atom, quality) in trial.model.taught_atoms().zip(trial.model.concept_quality()) {
        let lesson = truth.iter().find(|lesson| lesson.text == quality.text);
        if quality.used
            && let Some(&is_there) = lesson.and_then(|lesson| lesson.answers.get(&trial.why.image))
            && let Some(evidence) = trial.why.evidence.get(&quality.text)
        {
            corrections.push(Correction { atom, is_there, certainty: (evidence - 0.5).abs() });
        }
    }
    corrections.sort_by(|a, b| a.certainty.total_cmp(&b.certainty));
    corrections
}
