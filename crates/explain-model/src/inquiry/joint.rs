//! The joint distribution of the answers and the class.
//!
//! It is a mixture. Each class is made of clusters of training pictures that were answered alike,
//! and within one cluster the answers are taken to be independent. Across a class they are not, so
//! a question that only repeats an earlier one is worth little.

use std::ops::Range;
use std::sync::Arc;

use explain_numeric::add_entropy_terms;
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, s};
use serde::{Deserialize, Serialize};

use super::params::PARAMS;
use super::questions::{Questions, Reply, Topic};
use crate::classifier::probabilities;
use crate::code::Entry;
use crate::format::{Fault, ModelFile, damaged};

/// No answer is taken to be less likely than this, so that every score stays finite.
const MIN_LIKELIHOOD: f32 = 1e-9;

/// Who answers a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Respondent {
    Encoder,
    Expert,
}

/// How one respondent answers. Each array has a row per cluster, and a column per answer.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Table {
    /// The share of the cluster's pictures that got the answer.
    frequencies: Array2<f32>,
    /// The probability of the answer in the cluster.
    likelihoods: Array2<f32>,
}

impl Table {
    pub fn new(
        frequencies: Array2<f32>,
        floor: f32,
        questions: &Questions,
        by: Respondent,
    ) -> Self {
        let mut likelihoods = frequencies.mapv(|frequency| floor + (1.0 - floor) * frequency);
        for mut row in likelihoods.outer_iter_mut() {
            let row = row.as_slice_mut().unwrap_or_default();
            for question in &questions.list {
                let Some(of_question) = row.get_mut(question.columns.clone()) else { continue };
                if by == Respondent::Expert {
                    of_question[question.cannot_tell()] = 0.0;
                }
                let total: f32 = of_question.iter().sum();
                of_question.iter_mut().for_each(|likelihood| *likelihood /= total);
            }
        }
        Self { frequencies, likelihoods }
    }
}

/// The distribution of one head's classes, which it numbers from 0, and of all the answers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Joint {
    pub questions: Arc<Questions>,
    /// For each class, the rows of its clusters. Every class has at least one.
    pub(super) clusters: Vec<Range<usize>>,
    /// The number of training pictures that each cluster stands for.
    pub(super) sizes: Array1<f32>,
    pub(super) encoder: Table,
    /// Only questions about signs have an expert's answers.
    pub(super) expert: Option<Table>,
    /// A picture that disagrees with an answer keeps this share of its weight.
    pub(super) floor: f32,
    /// The coefficient of the encoder's answers. An expert's have 1.
    pub trust: f32,
}

/// What is believed about a picture after some answers.
#[derive(Debug, Clone)]
pub(crate) struct Belief {
    /// The answers so far.
    pub entries: Vec<Entry>,
    /// The questions that have been asked.
    pub asked: Vec<usize>,
    /// The logarithm of each cluster's probability, apart from a constant.
    log_weights: Array1<f32>,
}

/// The part of a joint distribution that is stored in the header of a model's file.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The number of clusters of each class.
    clusters: Vec<u32>,
    floor: f32,
    trust: f32,
}

impl Joint {
    fn table(&self, by: Respondent) -> &Table {
        match (by, &self.expert) {
            (Respondent::Expert, Some(table)) => table,
            _ => &self.encoder,
        }
    }

    /// What is believed before any answer.
    pub fn prior(&self) -> Belief {
        Belief { entries: Vec::new(), asked: Vec::new(), log_weights: self.sizes.ln() }
    }

    /// The number of training pictures that each cluster stands for.
    pub fn sizes(&self) -> &Array1<f32> {
        &self.sizes
    }

    /// Adds up a value of each cluster, class by class.
    pub fn class_totals(&self, values: &Array1<f32>) -> Array1<f32> {
        self.clusters.iter().map(|rows| values.slice(s![rows.clone()]).sum()).collect()
    }

    /// For each cluster, the share of its training pictures that got this answer.
    pub fn frequencies(&self, reply: Reply, by: Respondent) -> Array1<f32> {
        self.table(by).frequencies.column(self.questions.column_of(reply)).to_owned()
    }

    /// What is believed after one more answer, whose question was worth this many `bits`.
    pub fn hear(&self, belief: &Belief, reply: Reply, by: Respondent, bits: f32) -> Belief {
        let by_expert = by == Respondent::Expert;
        let coefficient = if by_expert { 1.0 } else { self.trust };
        let entry =
            Entry { by_expert, ..Entry::new(self.questions.atom_of(reply), coefficient, bits) };

        let mut belief = belief.clone();
        self.update(&mut belief.log_weights, &entry);
        belief.entries.push(entry);
        belief.asked.push(reply.question);
        belief
    }

    /// Applies Bayes' rule. An answer counts as many times as its coefficient says, so one that a
    /// user has switched off counts for nothing.
    fn update(&self, log_weights: &mut Array1<f32>, entry: &Entry) {
        let Some(reply) = self.questions.reply_of(entry.atom) else { return };
        let by = if entry.by_expert { Respondent::Expert } else { Respondent::Encoder };

        let likelihoods = self.table(by).likelihoods.column(self.questions.column_of(reply));
        log_weights.zip_mut_with(&likelihoods, |log_weight, likelihood| {
            *log_weight += entry.coefficient * likelihood.max(MIN_LIKELIHOOD).ln();
        });
    }

    /// Each class's score, which is the logarithm of its probability over that of the average
    /// class. An answer thus raises a class's score exactly when it makes that class likelier.
    pub fn logits(&self, belief: &Belief) -> Array1<f32> {
        let of_class = |rows: &Range<usize>| log_sum(belief.log_weights.slice(s![rows.clone()]));
        let logits = Array1::from_iter(self.clusters.iter().map(of_class));

        let of_average_class = log_sum(logits.view()) - (logits.len() as f32).ln();
        logits - of_average_class
    }

    /// The scores before any of these answers, and then after each.
    pub fn running_logits(&self, entries: &[Entry]) -> Vec<Array1<f32>> {
        let mut belief = self.prior();
        let mut all = vec![self.logits(&belief)];
        for entry in entries {
            self.update(&mut belief.log_weights, entry);
            all.push(self.logits(&belief));
        }
        all
    }

    /// What is believed after all of these answers.
    fn belief_after(&self, entries: &[Entry]) -> Belief {
        let mut belief = self.prior();
        for entry in entries {
            self.update(&mut belief.log_weights, entry);
        }
        belief
    }

    /// The bits that an expert's answer to each question would give, after these answers.
    pub fn expert_information(&self, entries: &[Entry]) -> Vec<f32> {
        let all = 0..self.questions.list.len();
        self.information(&self.belief_after(entries), Respondent::Expert, all)
    }

    /// The scores after all of these answers.
    pub fn logits_after(&self, entries: &[Entry]) -> Array1<f32> {
        self.logits(&self.belief_after(entries))
    }

    /// The mutual information in bits between the class and the answer to each of these questions,
    /// given the answers so far.
    pub fn information(&self, belief: &Belief, by: Respondent, asked: Range<usize>) -> Vec<f32> {
        let questions = &self.questions.list[asked];
        let Some((first, last)) = questions.first().zip(questions.last()) else {
            return Vec::new();
        };
        let columns = first.columns.start..last.columns.end;

        let likelihoods = self.table(by).likelihoods.slice(s![.., columns.clone()]);
        let weights = probabilities(belief.log_weights.view());

        // The information is the answer's entropy, less its mean entropy within a class.
        let mut terms = vec![0.0; columns.len()];
        let mut overall = vec![0.0; columns.len()];
        let mut within_class = vec![0.0; columns.len()];
        for clusters in &self.clusters {
            let counted = || clusters.clone().filter(|&row| weights[row] >= PARAMS.negligible);
            let class_weight: f32 = counted().map(|row| weights[row]).sum();
            if class_weight == 0.0 {
                continue;
            }

            within_class.fill(0.0);
            for row in counted() {
                let of_cluster = likelihoods.row(row).to_slice().unwrap_or_default();
                add_scaled(&mut within_class, weights[row] / class_weight, of_cluster);
            }
            add_scaled(&mut overall, class_weight, &within_class);
            add_entropy_terms(&mut terms, class_weight, &within_class);
        }
        add_entropy_terms(&mut terms, -1.0, &overall);

        let mut terms = terms.into_iter();
        let bits = |count: usize| terms.by_ref().take(count).sum::<f32>().max(0.0);
        questions.iter().map(|question| question.answers.len()).map(bits).collect()
    }

    pub fn load(
        file: &ModelFile,
        head: usize,
        class_count: usize,
        questions: &Arc<Questions>,
    ) -> Result<Self, Fault> {
        let name = format!("joint.{head}");
        let fault = || damaged(format!("{name} is not a distribution of its classes and answers"));
        let header: Header = file.get(&name)?;
        let Header { floor, trust, .. } = header;
        if header.clusters.len() != class_count
            || header.clusters.contains(&0)
            || [floor, trust].iter().any(|share| !(MIN_LIKELIHOOD..=1.0).contains(share))
        {
            return Err(fault());
        }

        let clusters = consecutive_ranges(header.clusters.iter().map(|&count| count as usize));
        let cluster_count = clusters.last().map_or(0, |last| last.end);
        let sizes: Array1<f32> = file.tensor(&format!("{name}.sizes"), cluster_count)?;
        if sizes.iter().any(|&size| size <= 0.0) {
            return Err(fault());
        }

        let table = |part: &str, by: Respondent| {
            let shape = (cluster_count, questions.column_count());
            let frequencies = file.tensor(&format!("{name}.{part}"), shape)?;
            let is_sound = frequencies.iter().all(|frequency| (0.0..=1.0).contains(frequency));
            is_sound.then(|| Table::new(frequencies, floor, questions, by)).ok_or_else(fault)
        };
        let expert = (questions.topic == Topic::Signs).then(|| table("expert", Respondent::Expert));
        Ok(Self {
            questions: questions.clone(),
            clusters,
            sizes,
            encoder: table("encoder", Respondent::Encoder)?,
            expert: expert.transpose()?,
            floor,
            trust,
        })
    }

    pub fn store(&self, file: &mut ModelFile, head: usize) {
        let name = format!("joint.{head}");
        let header = Header {
            clusters: self.clusters.iter().map(|rows| rows.len() as u32).collect_vec(),
            floor: self.floor,
            trust: self.trust,
        };

        file.set(&name, header);
        file.put(&format!("{name}.sizes"), self.sizes.view());
        file.put(&format!("{name}.encoder"), self.encoder.frequencies.view());
        if let Some(expert) = &self.expert {
            file.put(&format!("{name}.expert"), expert.frequencies.view());
        }
    }
}

/// The logarithm of the sum of some numbers, which are given as their logarithms.
fn log_sum(logarithms: ArrayView1<f32>) -> f32 {
    let peak = logarithms.fold(f32::MIN, |peak, &other| peak.max(other));
    peak + logarithms.fold(0.0, |sum, logarithm| sum + (logarithm - peak).exp()).ln()
}

fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// Lays ranges of these lengths end to end, from 0.
pub(super) fn consecutive_ranges(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for length in lengths {
        ranges.push(start..start + length);
        start += length;
    }
    ranges
}
