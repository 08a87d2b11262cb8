//! Tries a run's identification key on its test pictures, and finds examples for each lead.

use std::cmp::Reverse;
use std::collections::HashMap;

use explain_base::Result;
use explain_model::{Examples, Key, Lesson, Model, SignTruth};
use image_sets::Picture;
use itertools::Itertools;

use super::record::Run;
use crate::context::Context;

struct KeyExampleParams {
    /// A lead shows a picture of each of its answers, and at least this many in all.
    min_per_lead: usize,
    /// It shows no more than this.
    max_per_lead: usize,
    /// The examples are chosen among this many training pictures.
    max_candidates: usize,
}

const PARAMS: KeyExampleParams =
    KeyExampleParams { min_per_lead: 3, max_per_lead: 6, max_candidates: 5000 };

/// The key of one head, with how well it does.
#[derive(Clone)]
pub struct TriedKey {
    /// The key.
    pub key: Key,
    /// How it does with the true answers, on the test pictures that have those.
    pub by_expert: Hits,
    /// How it does with the encoder's answers.
    pub by_encoder: Hits,
    /// For each fork, what is known of each of its leads.
    pub leads: Vec<Vec<TriedLead>>,
}

/// One lead of a key. In a cross-validated run, its pictures helped to make the key.
#[derive(Clone, Default)]
pub struct TriedLead {
    /// If it ends the key, how the test pictures fare that come here by their true answers.
    pub by_expert: Hits,
    /// The same for those that come here by the encoder's answers.
    pub by_encoder: Hits,
    /// Training pictures that show its answers.
    pub examples: Vec<KeyExample>,
}

/// A training picture that shows an answer to a fork's question.
#[derive(Clone)]
pub struct KeyExample {
    /// The picture.
    pub picture: Picture,
    /// Its true class, among those that the key chooses from.
    pub class: usize,
    /// The position of the answer.
    pub answer: usize,
    /// Whether the user gave that answer for it. Otherwise it is the encoder's.
    pub is_judged: bool,
}

/// Some pictures, and how many of them got their true class.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hits {
    /// The number that are right.
    pub right: usize,
    /// The number in all.
    pub pictures: usize,
}

impl Hits {
    fn add(&mut self, is_right: bool) {
        self.right += usize::from(is_right);
        self.pictures += 1;
    }
}

/// One picture's answers to all of a model's questions.
struct Sheet {
    by_encoder: Vec<usize>,
    /// The true answers, with the encoder's where those are not known.
    best: Vec<usize>,
    is_known: Vec<bool>,
}

impl Sheet {
    fn all_of(model: &Model, pictures: &Examples, lessons: &[Lesson]) -> Vec<Self> {
        let truth = SignTruth::new(model.signs(), lessons);
        let sheet = |(by_encoder, name): (Vec<usize>, &String)| {
            let mut known = truth.values(name);
            known.resize(by_encoder.len(), None);
            Self {
                best: known
                    .iter()
                    .zip(&by_encoder)
                    .map(|(known, &own)| known.unwrap_or(own))
                    .collect(),
                is_known: known.iter().map(Option::is_some).collect(),
                by_encoder,
            }
        };
        model.key_answers(&pictures.signals).into_iter().zip(&*pictures.names).map(sheet).collect()
    }

    /// Follows a key with the true answers, if all those on the way are known.
    fn follow_as_expert(&self, key: &Key) -> Option<(Vec<[usize; 2]>, usize)> {
        let (way, class) = key.follow(&self.best);
        let is_known = |[fork, _]: &[usize; 2]| self.is_known[key.forks[*fork].question];
        (!way.is_empty() && way.iter().all(is_known)).then_some((way, class))
    }
}

impl Run {
    /// Returns the key of each head. It fails unless the run's model asks questions.
    pub fn keys(&self, context: &Context) -> Result<Vec<TriedKey>> {
        let mut tried = self.model.keys()?.into_iter().map(TriedKey::untried).collect_vec();
        let prepared = self.prepared(context)?;
        let lessons = &prepared.inputs.recipe.lessons;
        let dataset = prepared.dataset();

        let sheets = Sheet::all_of(&self.model, &dataset.test, lessons);
        for &row in self.trials.counted_rows() {
            for (key, &class) in tried.iter_mut().zip(&self.trials.all()[row].truth) {
                if let Some(class) = class {
                    key.add_to_its_lead(&sheets[row], class);
                }
            }
        }
        self.add_held_out_totals(&mut tried, &dataset.test, lessons)?;

        let candidate_count = dataset.train.pictures.len().min(PARAMS.max_candidates);
        let candidates = dataset.train.subset(&(0..candidate_count).collect_vec());
        let sheets = Sheet::all_of(&self.model, &candidates, lessons);
        for (head, key) in tried.iter_mut().enumerate() {
            key.add_examples(head, &sheets, &candidates);
        }
        Ok(tried)
    }

    /// Each test picture follows the key of the model that did not train on it. In a
    /// cross-validation, that is its fold's.
    fn add_held_out_totals(
        &self,
        tried: &mut [TriedKey],
        test: &Examples,
        lessons: &[Lesson],
    ) -> Result<()> {
        let trials = self.trials.all();
        let counted = self.trials.counted_rows().iter().copied();

        for rows in counted.into_group_map_by(|&row| trials[row].why.fold).into_values() {
            let model = &trials[rows[0]].model;
            let sheets = Sheet::all_of(model, &test.subset(&rows), lessons);

            for (head, (total, key)) in tried.iter_mut().zip(model.keys()?).enumerate() {
                for (sheet, &row) in sheets.iter().zip(&rows) {
                    let Some(truth) = trials[row].truth[head] else { continue };
                    total.by_encoder.add(key.follow(&sheet.by_encoder).1 == truth);
                    if let Some((_, class)) = sheet.follow_as_expert(&key) {
                        total.by_expert.add(class == truth);
                    }
                }
            }
        }
        Ok(())
    }
}

impl TriedKey {
    fn untried(key: Key) -> Self {
        let leads = key.forks.iter().map(|fork| vec![TriedLead::default(); fork.leads.len()]);
        Self {
            leads: leads.collect(),
            key,
            by_expert: Hits::default(),
            by_encoder: Hits::default(),
        }
    }

    fn add_to_its_lead(&mut self, sheet: &Sheet, truth: usize) {
        let (way, class) = self.key.follow(&sheet.by_encoder);
        if let Some(&[fork, lead]) = way.last() {
            self.leads[fork][lead].by_encoder.add(class == truth);
        }

        if let Some((way, class)) = sheet.follow_as_expert(&self.key)
            && let Some(&[fork, lead]) = way.last()
        {
            self.leads[fork][lead].by_expert.add(class == truth);
        }
    }

    /// An example is best if the user judged it, if it comes to the fork, and if the encoder agrees
    /// with the answer, as it does where a sign is plain to see.
    fn add_examples(&mut self, head: usize, sheets: &[Sheet], candidates: &Examples) {
        let ways = sheets.iter().map(|sheet| self.key.follow(&sheet.best).0).collect_vec();

        for (index, (fork, leads)) in self.key.forks.iter().zip(&mut self.leads).enumerate() {
            let question = fork.question;
            let merit = |&row: &usize| {
                let sheet = &sheets[row];
                let comes_here = ways[row].iter().any(|&[fork, _]| fork == index);
                let is_plain = sheet.by_encoder[question] == sheet.best[question];
                Reverse((sheet.is_known[question], comes_here, is_plain))
            };
            let best_first = (0..sheets.len()).sorted_by_cached_key(merit);
            let rows_by_answer = best_first.into_group_map_by(|&row| sheets[row].best[question]);

            for (lead, tried) in fork.leads.iter().zip(leads) {
                let example = |row: usize| KeyExample {
                    picture: candidates.pictures[row].clone(),
                    class: candidates.truth.class(row, head),
                    answer: sheets[row].best[question],
                    is_judged: sheets[row].is_known[question],
                };
                let rows = in_turns(&lead.answers, &rows_by_answer);
                tried.examples = rows.into_iter().map(example).collect();
            }
        }
    }
}

/// Takes the first rows of each of a lead's answers, as evenly as there are such rows.
fn in_turns(answers: &[usize], rows_by_answer: &HashMap<usize, Vec<usize>>) -> Vec<usize> {
    let lists = answers.iter().filter_map(|answer| rows_by_answer.get(answer)).collect_vec();
    let count = lists.len().clamp(PARAMS.min_per_lead, PARAMS.max_per_lead);

    let turns = (0..count).cartesian_product(0..lists.len());
    let taken = turns.filter(|&(turn, list)| turn < lists[list].len()).take(count);
    taken.sorted_by_key(|&(_, list)| list).map(|(turn, list)| lists[list][turn]).collect()
}
