//! Lays a model's questions out as an identification key, which a person can follow on paper.
//!
//! The key asks what Information Pursuit would ask an expert. To fit on a few pages, it has forks
//! only where they avoid mistakes, and it joins the answers that lead the same way.

use explain_base::{Error, Result};
use explain_numeric::best_of;
use ndarray::Array1;

use crate::head::Head;
use crate::inquiry::{Belief, Joint, Reply, Respondent, Topic};
use crate::model::Model;
use crate::signals::Signals;

struct KeyParams {
    /// A key has at most this many forks for each class. Those that avoid most mistakes are kept.
    forks_per_class: usize,
    /// A fork must avoid at least this many mistakes on the training pictures, with those after it.
    min_gain: f32,
}

const PARAMS: KeyParams = KeyParams { forks_per_class: 8, min_gain: 0.75 };

/// The key of one head. It starts at its first fork.
#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    /// Where the key starts. That is a class if no question tells the classes apart.
    pub start: Next,
    /// The forks, each before all those that it leads to.
    pub forks: Vec<Fork>,
}

/// One question of a key.
#[derive(Debug, Clone, PartialEq)]
pub struct Fork {
    /// Its position among the model's [questions](Model::questions).
    pub question: usize,
    /// Every answer that a reader can give is in exactly one of these.
    pub leads: Vec<Lead>,
}

/// Some answers to a fork's question, and where they lead.
#[derive(Debug, Clone, PartialEq)]
pub struct Lead {
    /// The positions of the answers.
    pub answers: Vec<usize>,
    /// Where they lead.
    pub next: Next,
    /// Whether no training picture comes this way, so that its class is only a guess.
    pub is_guess: bool,
}

/// Where a reader of a key goes next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// To the fork at this position.
    Fork(usize),
    /// To the end, with this one of the model's classes.
    Class(usize),
}

impl Key {
    /// Follows the key with an answer to each of the model's questions. It returns the positions of
    /// each fork and lead on the way, and the class at the end.
    pub fn follow(&self, answers: &[usize]) -> (Vec<[usize; 2]>, usize) {
        let mut way = Vec::new();
        let mut next = self.start;
        loop {
            let index = match next {
                Next::Class(class) => return (way, class),
                Next::Fork(index) => index,
            };
            let fork = &self.forks[index];
            let is_taken = |lead: &Lead| lead.answers.contains(&answers[fork.question]);
            let lead = fork.leads.iter().position(is_taken).unwrap_or_default();

            way.push([index, lead]);
            next = fork.leads[lead].next;
        }
    }

    /// Adds a tree's forks in the order in which a reader meets them, and returns its start.
    fn add(&mut self, tree: &Tree) -> Next {
        let (question, branches) = match tree {
            Tree::Class(class) | Tree::Guess(class) => return Next::Class(*class),
            Tree::Fork { question, branches } => (*question, branches),
        };

        let index = self.forks.len();
        self.forks.push(Fork { question, leads: Vec::new() });
        for (answers, subtree) in branches {
            let is_guess = matches!(subtree, Tree::Guess(_));
            let lead = Lead { answers: answers.clone(), next: self.add(subtree), is_guess };
            self.forks[index].leads.push(lead);
        }
        Next::Fork(index)
    }
}

impl Model {
    /// Returns a key for each head. It fails unless the model asks questions.
    pub fn keys(&self) -> Result<Vec<Key>> {
        let key_of = |head: &Head| {
            let grower = Grower { model: self, head, joint: head.joint.as_deref()? };
            let (tree, _) = Tree::pruned(&grower.grow(), 0);

            let mut key = Key { start: Next::Fork(0), forks: Vec::new() };
            key.start = key.add(&tree);
            Some(key)
        };

        self.heads.iter().map(key_of).collect::<Option<_>>().ok_or_else(|| {
            Error::Config(format!(
                "a key is made of questions, and the {} method asks none; train again with --set \
                 coding.method=ip",
                self.method().name
            ))
        })
    }

    /// For each picture, the answer that the encoder would follow a key with at each question. For
    /// a sign, that is its likeliest value, since a key has no lead for "cannot tell" there.
    pub fn key_answers(&self, pictures: &Signals) -> Vec<Vec<usize>> {
        let Some(inquiry) = &self.codebook.inquiry else { return Vec::new() };
        let taught = &self.codebook.taught;
        let embeddings = self.preprocessing.project(pictures.clone()).embeddings;

        if self.topic() == Some(Topic::Words) {
            let answers = inquiry.answers(taught, embeddings.view());
            return answers.outer_iter().map(|row| row.mapv(usize::from).to_vec()).collect();
        }
        let likeliest = |row| self.signs().iter().map(|sign| sign.likeliest_value(row)).collect();
        taught.evidence(embeddings.view()).outer_iter().map(likeliest).collect()
    }
}

/// A point of a key that is being grown.
struct Node {
    belief: Belief,
    /// For each cluster, the number of its training pictures that would come here.
    pictures: Array1<f32>,
    /// The class if the key ends here, and the number of mistakes that this would make.
    class: usize,
    mistakes: f32,
    /// If the key goes on, the question, and the index of the node for each answer.
    fork: Option<(usize, Vec<usize>)>,
}

struct Grower<'a> {
    model: &'a Model,
    head: &'a Head,
    joint: &'a Joint,
}

impl Grower<'_> {
    /// Returns the nodes, of which the first is the root. Each fork goes where most is at stake.
    fn grow(&self) -> Vec<Node> {
        let settings = self.model.codebook.settings;
        let mut nodes = vec![self.node(self.joint.prior(), self.joint.sizes().clone())];
        let mut open = vec![0];
        let mut forks_left = PARAMS.forks_per_class * self.head.classes.len();

        while forks_left > 0 && !open.is_empty() {
            open = best_of(open.iter().map(|&at| (nodes[at].mistakes, at)).collect(), usize::MAX);
            let index = open.remove(0);
            let node = &nodes[index];
            if node.mistakes < PARAMS.min_gain || node.belief.entries.len() >= settings.sparsity {
                continue;
            }
            let Ok(choice) = self.joint.choose(&node.belief, self.reader(), settings) else {
                continue;
            };

            let children = self.children(node, choice.question);
            let indices = Vec::from_iter(nodes.len()..nodes.len() + children.len());
            open.extend(&indices);
            nodes.extend(children);
            nodes[index].fork = Some((choice.question, indices));
            forks_left -= 1;
        }
        nodes
    }

    /// A key about signs is for an expert. Nobody has judged the likenesses but the encoder.
    fn reader(&self) -> Respondent {
        let is_about_signs = self.model.topic() == Some(Topic::Signs);
        if is_about_signs { Respondent::Expert } else { Respondent::Encoder }
    }

    fn children(&self, node: &Node, question: usize) -> Vec<Node> {
        let reader = self.reader();
        let cannot_tell = self.model.questions()[question].cannot_tell();
        let answer_count = cannot_tell + usize::from(reader == Respondent::Encoder);

        let child = |answer: usize| {
            let reply = Reply { question, answer };
            let pictures = self.joint.frequencies(reply, reader) * &node.pictures;
            self.node(self.joint.hear(&node.belief, reply, reader, 0.0), pictures)
        };
        (0..answer_count).map(child).collect()
    }

    fn node(&self, belief: Belief, pictures: Array1<f32>) -> Node {
        let class = self.head.decide(&self.joint.logits(&belief));

        // A handicap makes a mistake about a rare class count for more.
        let costs = (-&self.head.handicaps).exp();
        let mean_cost =
            self.joint.class_totals(self.joint.sizes()).dot(&costs) / self.joint.sizes().sum();
        let at_stake = self.joint.class_totals(&pictures) * costs / mean_cost;
        let mistakes = at_stake.sum() - at_stake[self.head.position(class)];
        Node { belief, pictures, class, mistakes, fork: None }
    }
}

/// A key in which no two leads of a fork go the same way.
#[derive(PartialEq)]
enum Tree {
    Class(usize),
    /// An end to which no training picture comes.
    Guess(usize),
    Fork {
        question: usize,
        branches: Vec<(Vec<usize>, Tree)>,
    },
}

impl Tree {
    /// Returns the tree below a node, without the forks that are not worth their room. It also
    /// returns its cost, which is its mistakes and a charge for each fork.
    fn pruned(nodes: &[Node], index: usize) -> (Self, f32) {
        let node = &nodes[index];
        let is_reached = node.pictures.sum() > 0.0;
        let end = if is_reached { Self::Class(node.class) } else { Self::Guess(node.class) };
        let Some((question, children)) = &node.fork else { return (end, node.mistakes) };

        let mut branches: Vec<(Vec<usize>, Self)> = Vec::new();
        let mut cost = PARAMS.min_gain;
        for (answer, &child) in children.iter().enumerate() {
            let (subtree, child_cost) = Self::pruned(nodes, child);
            cost += child_cost;
            match branches.iter_mut().find(|(_, other)| *other == subtree) {
                Some((answers, _)) => answers.push(answer),
                None => branches.push((vec![answer], subtree)),
            }
        }

        if cost >= node.mistakes {
            return (end, node.mistakes);
        }
        // A question whose answer changes nothing is not asked.
        if branches.len() == 1 {
            return (branches.remove(0).1, cost - PARAMS.min_gain);
        }
        (Self::Fork { question: *question, branches }, cost)
    }
}
