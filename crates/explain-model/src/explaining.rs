//! Runs a model: from embeddings to codes, and from codes to explanations.

use explain_base::{Progress, Result, Unusable};
use explain_numeric::{parallel, top};
use ndarray::{Array1, ArrayView2, Axis};

use crate::classifier::probabilities;
use crate::code::{Code, Entry};
use crate::explanation::{ClassProbability, ConceptContribution, ConceptKind, Explanation};
use crate::head::per_unit;
use crate::inquiry::{Inquiry, Joint, Respondent};
use crate::model::Model;
use crate::signals::Signals;

/// An explanation lists this many of the likeliest classes.
const LISTED_CLASSES: usize = 5;

/// This many pictures are questioned together. Those that answer alike share the work of choosing.
const INTERVIEWED_AT_ONCE: usize = 4096;

/// How much work goes into explanations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// They are for people, so each concept gets a map, and concepts that add nothing are dropped.
    Full,
    /// They are only counted, so both of those steps are skipped. The predictions are the same.
    Bare,
}

impl Model {
    /// Explains pictures that have been through
    /// [`Preprocessing::crop`](crate::Preprocessing::crop), and returns one explanation for each.
    ///
    /// The words have all the credit that the code gives them. Before anyone reads them, pass the
    /// explanations through [`with_earned_credit`](Self::with_earned_credit).
    pub fn explain_signals(
        &self,
        cropped: &Signals,
        names: &[String],
        detail: Detail,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        let signals = self.preprocessing.project(cropped.clone());
        self.check_encoder_of(&signals)?;
        let views = self.preprocessing.views(&signals, self.heads.len())?;

        let stage = progress.stage("explaining", names.len());
        let advance = |count| stage.advance(count);
        let heads = (detail == Detail::Full).then_some(self.heads.as_slice());
        let codes_by_head = match &self.codebook.inquiry {
            Some(inquiry) => self.interview(inquiry, signals.embeddings.view(), &advance)?,
            None => self.codebook.code(&views, heads, &advance)?,
        };

        let pictures = self.describe_pictures(&signals, names);
        Ok(parallel::map(pictures.into_iter().enumerate(), |(row, picture)| {
            let codes = codes_by_head.iter().map(|codes| &codes[row]);
            let answers = codes.map(|code| self.explain_code(code, picture.clone()));
            Explanation::of_answers(answers.collect(), &self.task)
        }))
    }

    /// Has each head put its questions about each picture to the encoder.
    fn interview(
        &self,
        inquiry: &Inquiry,
        embeddings: ArrayView2<f32>,
        advance: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Vec<Vec<Code>>> {
        let joints = self.heads.iter().filter_map(|head| head.joint.as_deref());
        let mut codes_by_head = vec![Vec::new(); self.heads.len()];

        for chunk in embeddings.axis_chunks_iter(Axis(0), INTERVIEWED_AT_ONCE) {
            let answers = inquiry.answers(&self.codebook.taught, chunk);
            for (head, joint) in joints.clone().enumerate() {
                let settings = self.codebook.settings;
                let codes =
                    joint.pursue(joint.prior(), answers.view(), Respondent::Encoder, settings);
                codes_by_head[head].extend(codes.into_iter().map(|code| Code { head, ..code }));
            }
            advance(chunk.nrows())?;
        }
        Ok(codes_by_head)
    }

    /// Fails if some embeddings cannot be from the encoder that the model was trained with.
    fn check_encoder_of(&self, signals: &Signals) -> Result<()> {
        let Some(novelty) = &self.novelty else { return Ok(()) };
        let count = novelty.foreign_rows(signals.embeddings.view());
        if count == 0 {
            return Ok(());
        }

        let expected = match &self.preprocessing.encoder {
            Some(encoder) => encoder.config.model.clone(),
            None => "the encoder that made the training embeddings".into(),
        };
        Err(Unusable::ForeignRows { count, expected, fitting: None }.into())
    }

    /// Starts an explanation for each picture, with the fields that are the same for all heads.
    fn describe_pictures(&self, signals: &Signals, names: &[String]) -> Vec<Explanation> {
        let embeddings = signals.embeddings.view();
        let taught = &self.concepts[self.taught_atoms()];
        let evidence = self.codebook.taught.evidence(embeddings);
        let novelties = self.novelty.as_ref().map(|detector| detector.detect(embeddings));

        let describe = |(row, name): (usize, &String)| {
            let (unfamiliar, novelty) = novelties.as_ref().map(|all| all[row]).unzip();
            Explanation {
                image: name.clone(),
                edges: signals.edges(row),
                evidence: taught.iter().cloned().zip(evidence.row(row).to_vec()).collect(),
                unfamiliar,
                novelty: novelty.flatten(),
                ..Explanation::default()
            }
        };
        names.iter().enumerate().map(describe).collect()
    }

    /// Computes one head's answer from a code of this model. The fields that concern only the
    /// picture are taken from `picture`.
    pub fn explain_code(&self, code: &Code, picture: Explanation) -> Explanation {
        let head = &self.heads[code.head];
        let logits = head.logits(code);
        let chances = probabilities(logits.view());

        let class = head.decide(&logits);
        let logit = logits[head.position(class)];
        let bias = head.bias(class);

        let listed = top(&logits.to_vec(), LISTED_CLASSES.min(logits.len()));
        let likeliest = listed.into_iter().map(|position| ClassProbability {
            class: self.classes()[head.classes().start + position].clone(),
            probability: chances[position],
        });
        let most_like = picture.concepts.iter().find_map(|concept| concept.most_like);
        let (prior, concepts) = match &head.joint {
            Some(joint) => self.chain(joint, code, class),
            None => (Vec::new(), self.terms(code, class, most_like)),
        };

        // The table of contributions must bear the remark out. A chain's score has a ceiling, which
        // leaves even telling answers little to add, so its table cannot.
        let support: f32 = concepts.iter().map(|it| it.contribution.max(0.0)).sum();
        let is_bias_largest = head.joint.is_some() || bias > support;

        Explanation {
            prediction: self.classes()[class].clone(),
            probability: chances[head.position(class)],
            threshold: head.classes().find_map(|class| self.threshold_of(class)),
            overrules_likelier: logits.iter().any(|&other| other > logit),
            logit,
            bias,
            unexplained: code.unexplained,
            label_index: self.task.is_multi_label().then_some(code.head),
            // Most labels are rare, so it is no fault if the answer "no" rests on the bias.
            mostly_bias: !self.task.is_absence(class)
                && is_bias_largest
                && head.is_mostly_bias(&logits, class),
            probabilities: likeliest.collect(),
            prior,
            concepts,
            ..picture
        }
    }

    /// What each entry of a sparse code adds to the logit of `class`. The subject as a whole is
    /// shown by the pattern that the picture is `most_like`.
    fn terms(
        &self,
        code: &Code,
        class: usize,
        most_like: Option<usize>,
    ) -> Vec<ConceptContribution> {
        let head = &self.heads[code.head];
        let term = |entry: &Entry| {
            let weight = head.weights_in(code, entry.atom)[head.position(class)];
            let mut term = self.contribution(entry, weight);
            if term.kind == ConceptKind::Whole {
                term.unearned = code.unearned.clone();
                term.most_like = most_like;
            }
            term
        };
        code.entries.iter().map(term).collect()
    }

    /// The classes' probabilities before any answer, and how each answer changed those and the
    /// logit of `class`.
    fn chain(
        &self,
        joint: &Joint,
        code: &Code,
        class: usize,
    ) -> (Vec<ClassProbability>, Vec<ConceptContribution>) {
        let head = &self.heads[code.head];
        let logits = joint.running_logits(&code.entries);
        let chances = Vec::from_iter(logits.iter().map(|logits| probabilities(logits.view())));

        let followed = followed_classes(&chances, head.position(class));
        let standing = |step: usize| {
            let named = followed.iter().map(|&position| ClassProbability {
                class: self.classes()[head.classes().start + position].clone(),
                probability: chances[step][position],
            });
            named.collect()
        };

        let mut links = Vec::new();
        for (step, entry) in code.entries.iter().enumerate() {
            let weights = per_unit(&logits[step + 1] - &logits[step], entry.coefficient);
            let mut link = self.contribution(entry, weights[head.position(class)]);
            link.probabilities = standing(step + 1);

            if let Some(reply) = self.reply_of(entry.atom) {
                let question = &self.questions()[reply.question];
                link.question = Some(question.text.clone());
                link.answer = Some(question.answers[reply.answer].clone());
                link.guessed &= reply.answer != question.cannot_tell();
            }
            links.push(link);
        }
        (standing(0), links)
    }

    /// Describes one entry of a code, which has this weight for the predicted class.
    fn contribution(&self, entry: &Entry, weight: f32) -> ConceptContribution {
        let location = entry.location.as_deref();
        let sign = self.sign_of(entry.atom).map(|sign| &self.signs()[sign]);

        ConceptContribution {
            text: self.text_of(entry.atom).into(),
            kind: self.kind_of(entry.atom),
            atom: entry.atom,
            pattern: self.pattern_number(entry.atom),
            coefficient: entry.coefficient,
            weight,
            contribution: entry.coefficient * weight,
            bits: entry.bits,
            evidence: location.and_then(|location| location.evidence),
            point: location.map(|location| location.point),
            map: location.map(|location| location.map.clone()),
            fall: None,
            unearned: Vec::new(),
            most_like: None,
            question: None,
            answer: None,
            probabilities: Vec::new(),
            by_expert: entry.by_expert,
            guessed: !entry.by_expert && sign.is_some_and(|sign| sign.is_guessed),
        }
    }
}

/// The positions of the `predicted` class and of those that became likeliest at any step.
fn followed_classes(chances_by_step: &[Array1<f32>], predicted: usize) -> Vec<usize> {
    let mut peaks = Array1::<f32>::zeros(chances_by_step[0].len());
    // The probabilities before the first answer are the same for every picture.
    for chances in &chances_by_step[1..] {
        peaks.zip_mut_with(chances, |peak, &chance| *peak = peak.max(chance));
    }
    peaks[predicted] = f32::MAX;
    top(&peaks.to_vec(), LISTED_CLASSES)
}
