//! The right answers: for each picture, one class from each head.

use std::collections::HashMap;
use std::sync::Arc;

use explain_numeric::select;
use itertools::Itertools;

use crate::task::Task;

/// The true classes of some pictures. A picture is one row, however many labels it has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Truth {
    task: Arc<Task>,
    /// For each head and row, the true class's position among that head's classes.
    answers: Vec<Vec<usize>>,
    /// For each head and row, whether that class is known. An unknown label is stored as absent.
    known: Vec<Vec<bool>>,
}

impl Truth {
    /// Makes the truth of a multi-class task. Each label must be an index in `classes`.
    pub fn multi_class(classes: Vec<String>, labels: Vec<usize>) -> Self {
        Self::all_known(Task::multi_class(classes), vec![labels])
    }

    /// Makes the truth of a multi-label task. Each picture has a set of indices in `labels`.
    pub fn multi_label(labels: &[String], sets: &[Vec<usize>]) -> Self {
        let answers_for =
            |label: usize| sets.iter().map(|set| usize::from(set.contains(&label))).collect();
        let answers = (0..labels.len()).map(answers_for).collect();
        Self::all_known(Task::multi_label(labels), answers)
    }

    fn all_known(task: Task, answers: Vec<Vec<usize>>) -> Self {
        let known = answers.iter().map(|of_head| vec![true; of_head.len()]).collect();
        Self { task: task.into(), answers, known }
    }

    /// Marks labels of a multi-label task as unknown. Each picture has a set of their indices.
    pub fn with_unknown(mut self, sets: &[Vec<usize>]) -> Self {
        for (row, set) in sets.iter().enumerate() {
            for &head in set {
                self.answers[head][row] = 0;
                self.known[head][row] = false;
            }
        }
        self
    }

    /// Whether a picture's class in one head is known. If not, that head neither learns from the
    /// picture nor is scored on it.
    pub fn is_known(&self, row: usize, head: usize) -> bool {
        self.known[head][row]
    }

    /// The pictures whose class in one head is known, in ascending order.
    pub fn known_rows(&self, head: usize) -> Vec<usize> {
        self.known[head].iter().positions(|&is_known| is_known).collect()
    }

    /// A picture's true class in each head, where that is known.
    pub fn known_classes(&self, row: usize) -> Vec<Option<usize>> {
        let known_class = |head| self.is_known(row, head).then(|| self.class(row, head));
        self.task.heads().map(known_class).collect()
    }

    /// Whether a picture is known not to belong to a class.
    pub fn lacks(&self, row: usize, class: usize) -> bool {
        self.is_known(row, self.task.head_of(class)) && !self.has(row, class)
    }

    /// The task that these are the answers to.
    pub fn task(&self) -> &Arc<Task> {
        &self.task
    }

    /// The number of pictures.
    pub fn len(&self) -> usize {
        self.answers.first().map_or(0, Vec::len)
    }

    /// Whether there is no picture.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For each picture, the position of its true class among the classes of one head. These are
    /// the labels that the head's classifier learns from.
    pub fn answers(&self, head: usize) -> &[usize] {
        &self.answers[head]
    }

    /// A picture's true class in one head.
    pub fn class(&self, row: usize, head: usize) -> usize {
        self.task.classes_of(head).start + self.answers[head][row]
    }

    /// A picture's true class in each head.
    pub fn classes(&self, row: usize) -> Vec<usize> {
        self.task.heads().map(|head| self.class(row, head)).collect()
    }

    /// The classes that the data gives a picture: its one class, or each of its labels.
    pub fn named_classes(&self, row: usize) -> Vec<usize> {
        let mut classes = self.classes(row);
        classes.retain(|&class| !self.task.is_absence(class));
        classes
    }

    /// Whether a picture is known to belong to a class.
    pub fn has(&self, row: usize, class: usize) -> bool {
        let head = self.task.head_of(class);
        self.is_known(row, head) && self.class(row, head) == class
    }

    /// The pictures that belong to a class, in ascending order.
    pub fn rows_of(&self, class: usize) -> Vec<usize> {
        (0..self.len()).filter(|&row| self.has(row, class)).collect()
    }

    /// The number of pictures in each class.
    pub fn class_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.task.classes().len()];
        for (head, row) in self.task.heads().cartesian_product(0..self.len()) {
            sizes[self.class(row, head)] += usize::from(self.is_known(row, head));
        }
        sizes
    }

    /// Gives a picture this class, in place of the one that it had in the same head.
    pub fn set(&mut self, row: usize, class: usize) {
        let head = self.task.head_of(class);
        self.answers[head][row] = class - self.task.classes_of(head).start;
        self.known[head][row] = true;
    }

    /// A number for each picture, by which samples and folds are stratified.
    ///
    /// It stands for the picture's rarest named class, because the rare classes are the ones that a
    /// split can easily miss. Pictures with no label share a number of their own.
    pub fn strata(&self) -> Vec<usize> {
        let sizes = self.class_sizes();
        let rarest = |row: usize| {
            let classes = self.task.heads().map(|head| self.class(row, head));
            let named = classes.filter(|&class| !self.task.is_absence(class));
            named.min_by_key(|&class| sizes[class])
        };
        ranks(&Vec::from_iter((0..self.len()).map(rarest)))
    }

    /// A number for each picture, which it shares with those that agree with it in every head.
    pub fn combinations(&self) -> Vec<usize> {
        ranks(&Vec::from_iter((0..self.len()).map(|row| self.classes(row))))
    }

    /// Sorts the rows by a hash of each picture. Equal pictures are sorted by their classes.
    pub fn rows_ordered_by(&self, hashes: &[u64]) -> Vec<usize> {
        let by_classes = |a: usize, b: usize| self.known_classes(a).cmp(&self.known_classes(b));
        let mut rows = Vec::from_iter(0..self.len());
        rows.sort_by(|&a, &b| hashes[a].cmp(&hashes[b]).then_with(|| by_classes(a, b)));
        rows
    }

    /// The truth of these rows, in this order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let answers = self.answers.iter().map(|answers| select(answers, rows)).collect();
        let known = self.known.iter().map(|known| select(known, rows)).collect();
        Self { task: self.task.clone(), answers, known }
    }

    /// These rows, followed by those of `other`, which must have the same task.
    pub fn joined(&self, other: &Self) -> Self {
        fn join<T: Clone>(ours: &[Vec<T>], theirs: &[Vec<T>]) -> Vec<Vec<T>> {
            ours.iter().zip(theirs).map(|(ours, theirs)| [&ours[..], theirs].concat()).collect()
        }

        let answers = join(&self.answers, &other.answers);
        Self { task: self.task.clone(), answers, known: join(&self.known, &other.known) }
    }

    /// The truth of a multi-label task that has only some of this one's labels.
    pub fn with_only_labels(&self, labels: &[usize]) -> Self {
        let task = Task::multi_label(&select(&self.task.names(), labels));
        Self {
            task: task.into(),
            answers: select(&self.answers, labels),
            known: select(&self.known, labels),
        }
    }
}

/// Replaces each value by its rank among the distinct values, so that no number is skipped.
pub(crate) fn ranks<T: Ord + std::hash::Hash>(values: &[T]) -> Vec<usize> {
    let rank_of: HashMap<&T, usize> = values.iter().unique().sorted().zip(0..).collect();
    values.iter().map(|value| rank_of[value]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(count: usize) -> Vec<String> {
        ["cat", "dog", "ball"][..count].iter().map(|name| name.to_string()).collect()
    }

    #[test]
    fn strata_and_combinations_of_one_head_are_its_labels() {
        let labels = vec![2, 0, 1, 1, 0, 1];
        let truth = Truth::multi_class(names(3), labels.clone());

        assert_eq!(truth.strata(), labels);
        assert_eq!(truth.combinations(), labels);
    }

    #[test]
    fn picture_with_several_labels_is_one_row_in_the_stratum_of_its_rarest() {
        let sets = [vec![0], vec![0, 2], vec![], vec![0, 1], vec![1]];
        let mut truth = Truth::multi_label(&names(3), &sets);

        assert_eq!(truth.len(), 5);
        assert_eq!(truth.strata(), [1, 3, 0, 2, 2]);
        assert_eq!(truth.task().describe(truth.classes(1)), "cat, ball");

        truth.set(1, truth.task().class_named("not cat").unwrap());
        assert_eq!(truth.task().describe(truth.classes(1)), "ball");
    }
}
