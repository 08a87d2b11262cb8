//! What a model gains from an expert who answers about the signs of each test picture.

use explain_base::Result;
use explain_model::{Lesson, Reply, SignTruth};
use explain_numeric::{mean, parallel, share};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::trial::Trial;

/// The signs are ranked afresh for this many answers. After those, the last ranking stands, since
/// one may try every likely value of every sign.
const RANKED_ANSWERS: usize = 3;

/// What is gained with an expert's answers. It is empty if the test pictures have none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExpertHelp {
    /// The accuracy once an expert has set 0, 1, 2 and more signs of each picture. Those that
    /// tell most about the class come first.
    pub corrected_accuracy: Vec<f64>,
    /// If the model asks about signs, its accuracy when an expert answers every question.
    pub expert_accuracy: Option<f64>,
    /// The mean number of questions that it then asks.
    pub expert_questions: Option<f64>,
    /// The number of pictures that those two figures are of. A picture counts only if each sign
    /// that is asked about it has a known value.
    pub expert_images: usize,
}

/// What the expert's answers do for one picture.
struct Helped {
    /// Whether it is right before any answer, and after each.
    hits: Vec<bool>,
    /// If the expert answers every question, whether it is right, and how many a head asks.
    by_expert_alone: Option<(bool, f64)>,
}

impl ExpertHelp {
    /// The `lessons` play the expert, with what they say of each trial's picture.
    pub(crate) fn of(trials: &[&Trial], lessons: &[Lesson]) -> Result<Self> {
        if lessons.is_empty() {
            return Ok(Self::default());
        }
        let all = parallel::try_map(trials, |trial| Helped::of(trial, lessons))?;
        let steps = all.iter().map(|picture| picture.hits.len()).max().unwrap_or(0);
        if steps <= 1 {
            return Ok(Self::default());
        }

        // A picture with fewer known signs stays as it was after its last answer.
        let accuracy_at =
            |step: usize| share(all.iter().map(|it| it.hits[step.min(it.hits.len() - 1)]));
        let alone = all.iter().filter_map(|picture| picture.by_expert_alone).collect_vec();
        let asks = !alone.is_empty();

        Ok(Self {
            corrected_accuracy: (0..steps).map(accuracy_at).collect(),
            expert_images: alone.len(),
            expert_accuracy: asks.then(|| share(alone.iter().map(|&(is_right, _)| is_right))),
            expert_questions: asks.then(|| mean(alone.iter().map(|&(_, questions)| questions))),
        })
    }
}

impl Helped {
    fn of(trial: &Trial, lessons: &[Lesson]) -> Result<Self> {
        let model = &trial.model;
        let values = SignTruth::new(model.signs(), lessons).values(&trial.why.image);
        let hits = hits_after_each_answer(trial, &values)?;

        let by_expert_alone = model.ask_expert(&values).map(|codes| {
            let classes = codes.iter().map(|code| model.heads()[code.head].predict(code));
            let questions = mean(codes.iter().map(|code| code.entries.len() as f64));
            (trial.accepts(&Vec::from_iter(classes)), questions)
        });
        Ok(Self { hits, by_expert_alone })
    }
}

/// `values` has the true value of each sign, where that is known.
fn hits_after_each_answer(trial: &Trial, values: &[Option<usize>]) -> Result<Vec<bool>> {
    let consultation = trial.model.consult(&trial.why);
    let mut given = Vec::new();
    let mut waiting = Vec::new();
    let mut hits = vec![trial.is_right()];

    for _ in values.iter().flatten() {
        if given.len() < RANKED_ANSWERS {
            let ranked = consultation.suggestions(&given)?.into_iter().map(|it| it.sign);
            let reply = |question: usize| Some(Reply { question, answer: values[question]? });
            waiting = ranked.filter_map(reply).rev().collect();
        }
        given.extend(waiting.pop());
        hits.push(trial.accepts(&consultation.classes(&given)?));
    }
    Ok(hits)
}
