//! Lets an expert set the signs of one picture, and says which sign is worth their time.
//!
//! Koh et al. (2020) call this a test-time intervention. In a sparse code, the expert's value takes
//! the place of the encoder's. A model that asks questions hears the expert first, and then goes on
//! to ask the encoder about the other signs.

use explain_base::{Error, Result};
use explain_numeric::add_entropy_terms;
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis};

use crate::code::{Code, Entry};
use crate::explanation::Explanation;
use crate::inquiry::{Inquiry, Joint, Reply, Respondent};
use crate::model::Model;

/// A value that is less likely than this is not tried when a sign is appraised.
const MIN_PROBABILITY: f32 = 0.01;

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
    /// How much its true value is expected to tell about the class, beyond what is known already.
    pub bits: f32,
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

    /// Each head's code if an expert answers every question. `values` has the signs' true values.
    /// There is none unless the model asks about signs. Only signs of known value are asked.
    pub fn ask_expert(&self, values: &[Option<usize>]) -> Option<Vec<Code>> {
        if self.signs().is_empty() || self.signs().len() != values.len() {
            return None;
        }
        let known = |sign: usize| values[sign].filter(|&it| it < self.signs()[sign].values.len());
        let answer = |(_, sign)| known(sign).unwrap_or_default() as u8;
        let answers = Array2::from_shape_fn((1, values.len()), answer);

        let mut codes = Vec::new();
        for (index, head) in self.heads.iter().enumerate() {
            let joint = head.joint.as_ref()?;
            let settings = self.codebook.settings;
            let code =
                joint.pursue(joint.prior(), answers.view(), Respondent::Expert, settings).pop()?;
            for entry in &code.entries {
                known(self.sign_of(entry.atom)?)?;
            }
            codes.push(Code { head: index, ..code });
        }
        Some(codes)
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
        let heads = &self.model.heads;
        Ok(self.codes.iter().map(|own| heads[own.head].predict(&self.code(own, given))).collect())
    }

    /// Ranks the signs that are not set yet. The first is expected to change most about the result.
    ///
    /// They are ranked by information, and not by their chance of changing the class. Any sign can
    /// tip a close call, so that chance would favour the ones that only tip it at random.
    pub fn suggestions(&self, given: &[Reply]) -> Result<Vec<Suggestion>> {
        self.check(given)?;
        let is_open = |&sign: &usize| given.iter().all(|reply| reply.question != sign);
        let open = (0..self.model.signs().len()).filter(is_open);
        let mut all = open.map(|sign| Suggestion { sign, bits: 0.0 }).collect_vec();

        for own in &self.codes {
            let joint = self.model.heads[own.head].joint.as_ref();
            let of_chain = joint.map(|it| it.expert_information(&self.code(own, given).entries));
            for suggestion in &mut all {
                suggestion.bits += match &of_chain {
                    Some(bits) => bits[suggestion.sign],
                    None => self.information(own, suggestion.sign, given),
                };
            }
        }
        all.sort_by(|a, b| b.bits.total_cmp(&a.bits));
        Ok(all)
    }

    /// The probability that a sign's true value changes the result, going by the evidence.
    pub fn chance_of_change(&self, sign: usize, given: &[Reply]) -> Result<f32> {
        let now = self.classes(given)?;
        self.check(&[given, &[Reply { question: sign, answer: 0 }]].concat())?;

        let mut chance = 0.0;
        for (probability, with_value) in self.likely_answers(sign, given) {
            if self.classes(&with_value)? != now {
                chance += probability;
            }
        }
        Ok(chance)
    }

    /// Lists each likely value's probability, and the `given` answers with that value after them.
    fn likely_answers(&self, sign: usize, given: &[Reply]) -> Vec<(f32, Vec<Reply>)> {
        let values = self.probabilities(sign).into_iter().enumerate();
        let likely =
            values.filter(|&(_, probability)| probability >= MIN_PROBABILITY).collect_vec();
        let total: f32 = likely.iter().map(|(_, probability)| probability).sum();

        let with_value = |answer: usize| [given, &[Reply { question: sign, answer }]].concat();
        likely.into_iter().map(|(value, chance)| (chance / total, with_value(value))).collect()
    }

    /// The mutual information between a sign's value and the class of a sparse code.
    fn information(&self, own: &Code, sign: usize, given: &[Reply]) -> f32 {
        let head = &self.model.heads[own.head];
        let mut overall = Array1::zeros(head.classes.len());
        let mut terms = vec![0.0; overall.len()];

        for (probability, with_value) in self.likely_answers(sign, given) {
            let chances = head.probabilities(&self.with_values(own, &with_value));
            add_entropy_terms(&mut terms, probability, &chances.to_vec());
            overall.scaled_add(probability, &chances);
        }
        add_entropy_terms(&mut terms, -1.0, &overall.to_vec());
        terms.iter().sum::<f32>().max(0.0)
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
