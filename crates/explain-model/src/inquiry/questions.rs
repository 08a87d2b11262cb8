//! The questions that a model can ask, and the concept that stands for each answer.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::taught::Sign;

/// The last answer of every question. Only the encoder gives it.
const CANNOT_TELL: &str = "cannot tell";

/// The positions of the answers to a question about a word.
pub(super) const UNLIKE: u8 = 0;
pub(super) const LIKE: u8 = 1;
pub(super) const UNSURE: u8 = 2;

/// What a model's questions are about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    /// There is a question for each taught sign, in order.
    Signs,
    /// There is a question for each word: whether the whole picture is like it.
    Words,
}

/// One thing that a model can ask about a picture.
#[derive(Debug, Clone, PartialEq)]
pub struct Question {
    /// The sign's name, or the word.
    pub text: String,
    /// The sign's values, or "no" and "yes". After those comes "cannot tell".
    pub answers: Vec<String>,
    /// For each answer, the index of the concept that stands for it.
    pub atoms: Vec<usize>,
    /// The columns of its answers, in a table of all the answers to all the questions.
    pub(super) columns: Range<usize>,
}

impl Question {
    /// The position of the answer "cannot tell".
    pub fn cannot_tell(&self) -> usize {
        self.answers.len() - 1
    }
}

/// An answer to a question, each given by its position.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reply {
    /// The position of the question, which is also that of its sign.
    pub question: usize,
    /// The position of the answer, which is also that of the sign's value.
    pub answer: usize,
}

/// All the questions of a model.
///
/// A "yes" is the word or the taught concept itself, and so is a sign's value. Each other answer
/// becomes a further concept, such as "a hull: no". Those are numbered after the taught ones.
#[derive(Debug, PartialEq)]
pub(crate) struct Questions {
    pub topic: Topic,
    pub list: Vec<Question>,
    /// The text of each further concept.
    pub further_answers: Vec<String>,
    /// For each of the model's concepts, the answer that it stands for, if any.
    replies: Vec<Option<Reply>>,
}

impl Questions {
    pub fn new(topic: Topic, words: &[String], signs: &[Sign]) -> Self {
        let taught_count = signs.last().map_or(0, |sign| sign.concepts.end);
        let replies = vec![None; words.len() + taught_count];
        let mut questions = Self { topic, list: Vec::new(), further_answers: Vec::new(), replies };

        if topic == Topic::Words {
            for (atom, word) in words.iter().enumerate() {
                let own_atom = |answer| (answer == usize::from(LIKE)).then_some(atom);
                questions.add(word, &["no".into(), "yes".into()], own_atom);
            }
        } else {
            for sign in signs {
                let own_atom = |value| Some(words.len() + sign.concept_of(value)?);
                questions.add(&sign.name, &sign.values, own_atom);
            }
        }
        questions
    }

    /// `own_atom` gives the concept that a value has already, if it has one.
    fn add(&mut self, text: &str, values: &[String], own_atom: impl Fn(usize) -> Option<usize>) {
        let answers = [values, &[CANNOT_TELL.into()]].concat();

        let mut atoms = Vec::new();
        for (answer, name) in answers.iter().enumerate() {
            let own = if answer < values.len() { own_atom(answer) } else { None };
            let atom = own.unwrap_or(self.replies.len());
            if own.is_none() {
                self.further_answers.push(format!("{text}: {name}"));
                self.replies.push(None);
            }
            self.replies[atom] = Some(Reply { question: self.list.len(), answer });
            atoms.push(atom);
        }

        let columns = self.column_count()..self.column_count() + answers.len();
        self.list.push(Question { text: text.into(), answers, atoms, columns });
    }

    /// The number of answers to all the questions together.
    pub fn column_count(&self) -> usize {
        self.list.last().map_or(0, |question| question.columns.end)
    }

    pub fn column_of(&self, reply: Reply) -> usize {
        self.list[reply.question].columns.start + reply.answer
    }

    pub fn atom_of(&self, reply: Reply) -> usize {
        self.list[reply.question].atoms[reply.answer]
    }

    /// The answer that a concept stands for. A word has none if the questions are about signs.
    pub fn reply_of(&self, atom: usize) -> Option<Reply> {
        *self.replies.get(atom)?
    }
}
