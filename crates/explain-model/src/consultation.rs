//! Lets an expert set the signs of one picture, and says which sign is worth their time.
//!
//! Koh et al. (2020) call this a test-time intervention. In a sparse code, the expert's value takes
//! the place of the encoder's. A model that asks questions hears the expert first, and then goes on
//! to ask the encoder about the other signs.

use explain_base::{Error, Result};
use explain_numeric::best_of;
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis};

use crate::classifier::probabilities;
use crate::code::{Code, Entry};
use crate::explanation::Explanation;
use crate::inquiry::{Inquiry, Joint, Reply, Respondent};
use crate::model::Model;

struct ConsultationParams {
    /// A value that is less likely than this is not tried when the signs are ranked.
    min_probability: f32,
    /// Signs are ranked by the chance that they change the result, plus this much of how far they
    /// are expected to move its probability. That orders the signs that cannot change it alone.
    shift_weight: f32,
}

const PARAMS: ConsultationParams = ConsultationParams { min_probability: 0.01, shift_weight: 0.1 };

/// One picture, whose signs an expert may set. A [`Reply`] names a sign and one of its values.
pub struct Consultation<'a> {
    model: &'a Model,
    why: &'a Explanation,
    /// The picture's evidence for each taught concept.
    evidence: Array1<f32>,
    /// One row, with the encoder's answer about each sign.
    answers: Array2<u8>,
    /// Each head's own code of the picture.
    codes: Vec<Code>,
}

/// A sign that the expert could be asked about.
#[derive(Debug, Clone)]
pub struct Suggestion {
    /// Its position among the model's [signs](Model::signs).
    pub sign: usize,
    /// The probability that its true value changes the result, going by the picture's evidence.
    pub chance_of_change: f32,
}

/// What the heads make of a picture.
struct Outcome {
    /// Each head's class.
    classes: Vec<usize>,
    probabilities: Vec<Array1<f32>>,
}

impl Model {
    /// Starts a consultation about a picture that this model has explained.
    pub fn consult<'a>(&'a self, why: &'a Explanation) -> Consultation<'a> {
        let texts = self.concepts[self.taught_atoms()].iter();
        let evidence = Array1::from_iter(texts.map(|text| *why.evidence.get(text).unwrap_or(&0.0)));
        let answers = Inquiry::answers_about(self.signs(), evidence.view().insert_axis(Axis(0)));

        let codes = why.answers().iter().map(Explanation::code);
        let codes = codes.filter(|code| code.head < self.heads.len()).collect();
        Consultation { model: self, why, evidence, answers, codes }
    }

    /// Each head's code if an expert answers all its questions, or none if it asks about no signs.
    /// `values` has each sign's true value. A sign whose value is not known is not asked about.
    pub fn ask_expert(&self, values: &[Option<usize>]) -> Vec<Code> {
        if self.signs().is_empty() || self.signs().len() != values.len() {
            return Vec::new();
        }
        let known = |sign: usize| values[sign].filter(|&it| it < self.signs()[sign].values.len());
        let answers = Array2::from_shape_fn((1, values.len()), |(_, sign)| {
            known(sign).unwrap_or_default() as u8
        });

        let mut codes = Vec::new();
        for (head, joint) in self.heads.iter().filter_map(|it| it.joint.as_deref()).enumerate() {
            let mut start = joint.prior();
            start.closed.extend((0..values.len()).filter(|&sign| known(sign).is_none()));

            let found =
                joint.pursue(start, answers.view(), Respondent::Expert, self.codebook.settings);
            codes.extend(found.into_iter().map(|code| Code { head, ..code }));
        }
        codes
    }
}

impl Consultation<'_> {
    /// The value with the most evidence, for the sign at this position.
    pub fn likeliest_value(&self, sign: usize) -> usize {
        self.model.signs()[sign].likeliest_value(self.evidence.view())
    }

    /// The probability of each value of the sign at this position.
    pub fn probabilities(&self, sign: usize) -> Vec<f32> {
        self.model.signs()[sign].probabilities(self.evidence.view()).to_vec()
    }

    /// Explains the picture again, with the expert's answers in the order given.
    pub fn explanation(&self, given: &[Reply]) -> Result<Explanation> {
        self.check(given)?;
        if given.is_empty() {
            return Ok(self.why.clone());
        }

        let explain = |(own, answer): (&Code, &Explanation)| {
            let picture = Explanation { what_if: true, predictions: None, ..answer.clone() };
            self.model.explain_code(&self.code(own, given), picture)
        };
        let answers = self.codes.iter().zip(self.why.answers()).map(explain).collect();
        Ok(Explanation::of_answers(answers, self.model.task()))
    }

    /// Each head's class, with the expert's answers.
    pub fn classes(&self, given: &[Reply]) -> Result<Vec<usize>> {
        self.check(given)?;
        Ok(self.outcome(given).classes)
    }

    /// Ranks the signs that are not set yet. The first is the likeliest to change the result.
    pub fn suggestions(&self, given: &[Reply]) -> Result<Vec<Suggestion>> {
        self.check(given)?;
        let now = self.outcome(given);

        let is_open = |&sign: &usize| given.iter().all(|reply| reply.question != sign);
        let open = (0..self.model.signs().len()).filter(is_open);
        let scored = open.map(|sign| self.appraise(sign, given, &now)).collect();
        Ok(best_of(scored, usize::MAX))
    }

    /// Tries each likely value of a sign, and returns the sign's rank with its suggestion.
    fn appraise(&self, sign: usize, given: &[Reply], now: &Outcome) -> (f32, Suggestion) {
        let mut chance_of_change = 0.0;
        let mut expected_shift = 0.0;

        for (value, probability) in self.probabilities(sign).into_iter().enumerate() {
            if probability < PARAMS.min_probability {
                continue;
            }
            let then = self.outcome(&[given, &[Reply { question: sign, answer: value }]].concat());
            if then.classes != now.classes {
                chance_of_change += probability;
            }
            for (after, before) in then.probabilities.iter().zip(&now.probabilities) {
                expected_shift += probability * (after - before).abs().sum() / 2.0;
            }
        }

        let rank = chance_of_change + PARAMS.shift_weight * expected_shift;
        (rank, Suggestion { sign, chance_of_change: chance_of_change.min(1.0) })
    }

    fn check(&self, given: &[Reply]) -> Result<()> {
        let signs = self.model.signs();
        let exists =
            |it: &Reply| signs.get(it.question).is_some_and(|sign| it.answer < sign.values.len());
        if given.iter().all(exists) && given.iter().map(|reply| reply.question).all_unique() {
            return Ok(());
        }
        Err(Error::Config(
            "set each of the model's signs at most once, to one of its values".into(),
        ))
    }

    fn outcome(&self, given: &[Reply]) -> Outcome {
        let mut outcome = Outcome { classes: Vec::new(), probabilities: Vec::new() };
        for own in &self.codes {
            let head = &self.model.heads[own.head];
            let logits = head.logits(&self.code(own, given));
            outcome.classes.push(head.decide(&logits));
            outcome.probabilities.push(probabilities(logits.view()));
        }
        outcome
    }

    /// What becomes of a head's `own` code with the expert's answers.
    fn code(&self, own: &Code, given: &[Reply]) -> Code {
        match &self.model.heads[own.head].joint {
            _ if given.is_empty() => own.clone(),
            Some(joint) => Code { head: own.head, ..self.chain(joint, given) },
            None => self.with_values(own, given),
        }
    }

    fn chain(&self, joint: &Joint, given: &[Reply]) -> Code {
        let mut belief = joint.prior();
        for &reply in given {
            let asked = reply.question..reply.question + 1;
            let bits = joint.information(&belief, Respondent::Expert, asked)[0];
            belief = joint.hear(&belief, reply, Respondent::Expert, bits);
        }

        let settings = self.model.codebook.settings;
        joint.pursue(belief, self.answers.view(), Respondent::Encoder, settings).remove(0)
    }

    /// Puts the expert's values first in a sparse code, in place of the encoder's for those signs.
    fn with_values(&self, own: &Code, given: &[Reply]) -> Code {
        let model = self.model;
        let mut entries = Vec::new();
        for reply in given {
            if let Some(concept) = model.signs()[reply.question].concept_of(reply.answer) {
                let entry = Entry::new(model.taught_atoms().start + concept, 1.0, 0.0);
                entries.push(Entry { by_expert: true, ..entry });
            }
        }

        let is_set = |sign: usize| given.iter().any(|reply| reply.question == sign);
        let kept =
            own.entries.iter().filter(|entry| !model.sign_of(entry.atom).is_some_and(is_set));
        entries.extend(kept.cloned());
        Code { entries, unexplained: None, unearned: own.unearned.clone(), ..*own }
    }
}
