//! Puts an explanation into plain words.

use explain_base::numbers::chance;
use explain_model::{ConceptContribution, ConceptKind, Explanation};
use itertools::Itertools;

/// The thresholds that decide which concepts are worth naming. The shares are of the support,
/// which is the sum of the positive contributions.
struct SentenceParams {
    /// Concepts are named until they make up this share, which is what "mostly" promises.
    explained_share: f32,
    /// A sentence with more reasons than this is hard to read.
    max_reasons: usize,
    /// A negative contribution that is smaller than this share is not worth a mention.
    min_objection_share: f32,
}

const PARAMS: SentenceParams =
    SentenceParams { explained_share: 0.5, max_reasons: 3, min_objection_share: 0.05 };

/// Says what the model predicts and how sure it is, with the main reasons for and against.
pub(crate) fn sentence(why: &Explanation) -> String {
    sentence_blaming(why, true)
}

/// Does what [`sentence`] does, but names the bias only if `may_blame_bias`. A page that also
/// compares the answer with a rival must not blame the bias where that comparison does not.
pub(crate) fn sentence_blaming(why: &Explanation, may_blame_bias: bool) -> String {
    let mut strongest_first: Vec<_> = why.concepts.iter().collect();
    strongest_first.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));

    let support: f32 = strongest_first.iter().map(|concept| concept.contribution.max(0.0)).sum();

    // The absence of a label never gets the warning `mostly_bias`, so its bias is compared here.
    // A chain's score has a ceiling, which leaves even telling answers little to add to a bias.
    let is_decided_by_bias = why.mostly_bias || (!why.is_chain() && why.bias > support);

    let reasons = main_reasons(&strongest_first, support);
    let cause = if may_blame_bias && (is_decided_by_bias || reasons.is_empty() && why.bias > 0.0) {
        "that answer's head start (its bias), and little that is in the picture".into()
    } else if reasons.is_empty() {
        "what counts against the other answers".into()
    } else {
        reasons.into_iter().map(name_of).join(" and ")
    };

    let objection = match strongest_first.last() {
        Some(concept) if concept.contribution < -PARAMS.min_objection_share * support => {
            format!("The strongest evidence against this answer is {}.", name_of(concept))
        }
        _ => "No concept counts much against this answer.".into(),
    };

    let note = why.threshold_note().map(|note| format!(" {note}")).unwrap_or_default();

    let prediction = &why.prediction;
    let confidence = chance(why.probability.into());
    format!(
        "The model says “{prediction}”, and is {confidence} sure, mostly because of {cause}. \
         {objection}{note}"
    )
}

/// Returns the fewest concepts that make up most of the support.
fn main_reasons<'a>(
    strongest_first: &[&'a ConceptContribution],
    support: f32,
) -> Vec<&'a ConceptContribution> {
    let mut reasons = Vec::new();
    let mut explained = 0.0;

    for &concept in strongest_first.iter().take(PARAMS.max_reasons) {
        if explained >= PARAMS.explained_share * support {
            break;
        }
        explained += concept.contribution;
        reasons.push(concept);
    }
    reasons
}

/// A word is quoted. A description is not, and a pattern's has quotes of its own.
fn name_of(concept: &ConceptContribution) -> String {
    match concept.kind {
        ConceptKind::Pattern | ConceptKind::Whole => concept.text.clone(),
        ConceptKind::Word | ConceptKind::Taught | ConceptKind::Likeness => {
            format!("“{}”", concept.statement())
        }
    }
}
