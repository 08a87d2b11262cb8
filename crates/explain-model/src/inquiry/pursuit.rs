//! Chooses each next question, and decides when to stop.

use explain_numeric::{parallel, top};
use ip_omp::Stop;
use itertools::Itertools;
use ndarray::ArrayView2;

use super::joint::{Belief, Joint, Respondent};
use super::params::PARAMS;
use super::questions::Reply;
use crate::classifier::probabilities;
use crate::code::Code;
use crate::settings::CodingSettings;

/// The question that tells most about the class.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Choice {
    pub question: usize,
    /// The mutual information between its answer and the class.
    pub bits: f32,
}

/// Some pictures that have given the same answers so far, and so are asked the same question.
struct Branch {
    belief: Belief,
    rows: Vec<usize>,
}

impl Joint {
    /// Chooses the next question, or says why there is none.
    pub fn choose(
        &self,
        belief: &Belief,
        by: Respondent,
        settings: CodingSettings,
    ) -> Result<Choice, Stop> {
        if self.is_sure(belief, settings.tolerance.unwrap_or(PARAMS.tolerance)) {
            return Err(Stop::Tolerance);
        }

        let mut bits = self.information(belief, by, 0..self.questions.list.len());
        for &question in &belief.asked {
            bits[question] = f32::NEG_INFINITY;
        }
        match top(&bits, 1).pop() {
            Some(question) if bits[question] >= PARAMS.min_bits => {
                Ok(Choice { question, bits: bits[question] })
            }
            _ => Err(Stop::NoAtomHelps),
        }
    }

    /// Whether one class is sure, and would be so too if all classes were equally common. Otherwise
    /// a rare class would be ruled out before the first question.
    fn is_sure(&self, belief: &Belief, tolerance: f64) -> bool {
        let logits = self.logits(belief);
        let as_they_are = probabilities(logits.view());
        let if_balanced = probabilities((logits - self.class_totals(&self.sizes).ln()).view());

        let enough = (1.0 - tolerance) as f32;
        as_they_are.iter().zip(if_balanced).any(|(&plain, balanced)| plain.min(balanced) > enough)
    }

    /// Questions some pictures, from the belief `start` on, and returns the code of each. `answers`
    /// has a row for each picture, with what the respondent would say to each question.
    pub fn pursue(
        &self,
        start: Belief,
        answers: ArrayView2<u8>,
        by: Respondent,
        settings: CodingSettings,
    ) -> Vec<Code> {
        let max_entries = start.entries.len().saturating_add(settings.sparsity);
        let mut codes = vec![None; answers.nrows()];
        let mut branches = vec![Branch { belief: start, rows: (0..answers.nrows()).collect() }];

        while !branches.is_empty() {
            let grown = parallel::map(&branches, |branch| {
                if branch.belief.entries.len() >= max_entries {
                    return Err(Stop::Sparsity);
                }
                let choice = self.choose(&branch.belief, by, settings)?;
                Ok(self.split(branch, choice, answers, by))
            });

            let mut next = Vec::new();
            for (branch, grown) in branches.into_iter().zip(grown) {
                match grown {
                    Ok(children) => next.extend(children),
                    Err(stop) => {
                        let code = Code::of_answers(branch.belief.entries, stop);
                        branch.rows.iter().for_each(|&row| codes[row] = Some(code.clone()));
                    }
                }
            }
            branches = next;
        }
        codes.into_iter().flatten().collect()
    }

    /// Asks a branch's pictures one question, and returns a branch for each answer that they give.
    fn split(
        &self,
        branch: &Branch,
        choice: Choice,
        answers: ArrayView2<u8>,
        by: Respondent,
    ) -> Vec<Branch> {
        let Choice { question, bits } = choice;
        let rows_by_answer =
            branch.rows.iter().copied().into_group_map_by(|&row| answers[[row, question]]);

        let child = |(answer, rows): (u8, Vec<usize>)| {
            let reply = Reply { question, answer: answer.into() };
            Branch { belief: self.hear(&branch.belief, reply, by, bits), rows }
        };
        rows_by_answer.into_iter().map(child).collect()
    }
}
