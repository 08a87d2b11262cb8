//! What is known at one moment: the guesses, their accuracy, and the pictures to label next.

use std::io::{self, Write};

use explain_base::files::cell;
use explain_model::Guess;
use explain_numeric::{top, wilson};
use serde::Serialize;

use super::answers::SplitName;
use super::table::LabelTable;
use crate::dataset::LOT_COUNT;
use crate::tables::write_csv;

/// How often the guesses are right on the pictures that were drawn at random.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Accuracy {
    /// The number of labels that the guesses were learnt from.
    pub train_labels: usize,
    /// The number of labelled test pictures.
    pub test_labels: usize,
    /// How many of those are guessed right.
    pub right: usize,
    /// Their share.
    pub accuracy: f64,
    /// The 95% confidence interval of that share.
    pub interval: [f64; 2],
}

impl Accuracy {
    /// `hits` says for each test picture whether it was guessed right. Without any, nothing is
    /// known.
    pub(super) fn of(hits: &[bool], train_labels: usize) -> Option<Self> {
        if hits.is_empty() {
            return None;
        }

        let test_labels = hits.len();
        let right = hits.iter().filter(|&&is_right| is_right).count();
        let accuracy = right as f64 / test_labels as f64;

        let interval = wilson(accuracy, test_labels);
        Some(Self { train_labels, test_labels, right, accuracy, interval })
    }

    /// Says what was measured, and what to expect.
    pub fn in_words(&self) -> String {
        let [low, high] = self.interval.map(|share| 100.0 * share);
        let noun = if self.test_labels == 1 { "picture that was" } else { "pictures that were" };
        format!(
            "The guesses are right on {} of the {} {noun} drawn at random. On \
             pictures like the folder's, expect {:.0}% to {:.0}% (a 95% confidence interval).",
            self.right,
            self.test_labels,
            low.floor(),
            high.ceil()
        )
    }
}

/// A picture to ask the user about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NextPicture {
    /// Its id.
    pub picture: usize,
    /// The split that its label goes to.
    pub split: SplitName,
}

/// What an [`Adviser`](super::Adviser) made of some answers. It stays useful after a few more.
#[derive(Debug, Clone, Default)]
pub struct Advice {
    /// The classes, as they were called then.
    pub(super) classes: Vec<String>,
    /// By picture. One that is kept for testing gets no guess, which could sway its label.
    pub(super) guesses: Vec<Option<Guess>>,
    /// The pictures to learn from, with the most useful first.
    pub(super) chosen: Vec<usize>,
    /// The pictures to test on, in random order.
    pub(super) drawn: Vec<usize>,
    /// There is none until a test picture has a label.
    pub accuracy: Option<Accuracy>,
}

impl Advice {
    /// The class that a picture is guessed to have.
    pub fn guess(&self, picture: usize) -> Option<&str> {
        let guess = self.guesses.get(picture)?.as_ref()?;
        Some(&self.classes[guess.class])
    }

    /// Whether a picture may be chosen for a label. Otherwise it is kept for testing, or has not
    /// been embedded yet.
    pub fn may_choose(&self, picture: usize) -> bool {
        self.guess(picture).is_some()
    }

    /// The pictures that are guessed to have a class, with the surest first.
    pub fn surest(&self, class: &str) -> Vec<usize> {
        let class = self.classes.iter().position(|name| name == class);
        let margin = |guess: &Option<Guess>| match guess {
            Some(guess) if Some(guess.class) == class => guess.margin,
            _ => f32::NEG_INFINITY,
        };
        top(&Vec::from_iter(self.guesses.iter().map(margin)), self.guesses.len())
    }

    /// Returns up to `count` pictures that are neither in the table nor `pending`. One in five of
    /// all the pictures that are asked about is for testing, while both kinds last.
    pub fn next(
        &self,
        table: &LabelTable,
        pending: &[NextPicture],
        count: usize,
    ) -> Vec<NextPicture> {
        let is_open = |&&picture: &&usize| {
            table.entry(picture).is_none() && !pending.iter().any(|it| it.picture == picture)
        };
        let as_next = |split| move |&picture| NextPicture { picture, split };
        let mut chosen = self.chosen.iter().filter(is_open).map(as_next(SplitName::Train));
        let mut drawn = self.drawn.iter().filter(is_open).map(as_next(SplitName::Test));

        let splits = table.splits().chain(pending.iter().map(|it| it.split));
        let mut asked = splits.fold(Asked::default(), Asked::and);

        let mut next = Vec::new();
        while next.len() < count {
            let picture = if asked.is_test_due() {
                drawn.next().or_else(|| chosen.next())
            } else {
                chosen.next().or_else(|| drawn.next())
            };
            let Some(picture) = picture else { break };

            asked = asked.and(picture.split);
            next.push(picture);
        }
        next
    }
}

/// The numbers of pictures that the user has been asked about.
#[derive(Default, Clone, Copy)]
struct Asked {
    all: usize,
    tests: usize,
}

impl Asked {
    fn and(self, split: SplitName) -> Self {
        Self { all: self.all + 1, tests: self.tests + usize::from(split == SplitName::Test) }
    }

    fn is_test_due(self) -> bool {
        self.tests < (self.all + 1) / LOT_COUNT
    }
}

/// Writes pictures as CSV. The first three columns are those of a table of labels, with the label
/// left blank, so that no guess is taken for one.
pub fn write_next_pictures(
    next: &[NextPicture],
    advice: &Advice,
    table: &LabelTable,
    file: &mut dyn Write,
) -> io::Result<()> {
    let mut records = vec![["image", "label", "split", "guess"].map(String::from)];
    for &NextPicture { picture, split } in next {
        let guess = cell(advice.guess(picture).unwrap_or_default());
        records.push([table.image(picture), "", split.as_str(), &guess].map(String::from));
    }
    write_csv(records.into_iter().map(Vec::from), file)
}
