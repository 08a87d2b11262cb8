//! Runs a model: from embeddings to codes, and from codes to explanations.

use explain_base::{Progress, Result, Unusable};
use explain_numeric::{parallel, top};

use crate::classifier::probabilities;
use crate::code::{Code, Entry};
use crate::explanation::{ClassProbability, ConceptContribution, ConceptKind, Explanation};
use crate::model::Model;
use crate::signals::Signals;

/// An explanation lists this many of the likeliest classes.
const LISTED_CLASSES: usize = 5;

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
        let heads = (detail == Detail::Full).then_some(self.heads.as_slice());
        let codes_by_head = self.codebook.code(&views, heads, &|count| stage.advance(count))?;

        let pictures = self.describe_pictures(&signals, names);
        Ok(parallel::map(pictures.into_iter().enumerate(), |(row, picture)| {
            let codes = codes_by_head.iter().map(|codes| &codes[row]);
            let answers = codes.map(|code| self.explain_code(code, picture.clone()));
            Explanation::of_answers(answers.collect(), &self.task)
        }))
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
        let concepts =
            code.entries.iter().map(|entry| self.contribution(code, entry, class, most_like));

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
            mostly_bias: !self.task.is_absence(class) && 2.0 * bias > logit,
            probabilities: likeliest.collect(),
            concepts: concepts.collect(),
            ..picture
        }
    }

    /// What one entry of a code adds to the logit of `class`. The subject as a whole is shown by
    /// the pattern that the picture is `most_like`.
    fn contribution(
        &self,
        code: &Code,
        entry: &Entry,
        class: usize,
        most_like: Option<usize>,
    ) -> ConceptContribution {
        let head = &self.heads[code.head];
        let weight = head.weights_in(code, entry.atom)[head.position(class)];
        let location = entry.location.as_deref();

        let kind = self.kind_of(entry.atom);
        let is_whole = kind == ConceptKind::Whole;

        ConceptContribution {
            text: self.text_of(entry.atom).into(),
            kind,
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
            unearned: if is_whole { code.unearned.clone() } else { Vec::new() },
            most_like: if is_whole { most_like } else { None },
        }
    }
}
