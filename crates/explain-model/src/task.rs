//! What a model is asked to predict, as a list of heads.
//!
//! A head is one classifier, which picks one of its own classes. A multi-class task has a single
//! head. A multi-label task has a head for each label, whose two classes are "not X" and "X".

use std::collections::HashSet;
use std::ops::Range;

use image_sets::class_key;

/// The classes of all heads, numbered together from 0, head by head.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    classes: Vec<String>,
    is_multi_label: bool,
}

impl Task {
    /// Makes the task in which each picture belongs to exactly one of `classes`.
    pub fn multi_class(classes: Vec<String>) -> Self {
        Self { classes, is_multi_label: false }
    }

    /// Makes the task in which a picture may have any number of `labels`, including none.
    pub fn multi_label(labels: &[String]) -> Self {
        let mut taken: HashSet<String> = labels.iter().map(|label| class_key(label)).collect();
        let mut classes = Vec::new();

        for label in labels {
            // If "not red" is a label too, the absence of "red" needs another name.
            let mut absence = format!("not {label}");
            while !taken.insert(class_key(&absence)) {
                absence = format!("not labelled {}", &absence["not ".len()..]);
            }
            classes.extend([absence, label.clone()]);
        }
        Self { classes, is_multi_label: true }
    }

    /// Whether a picture may have several labels. File formats and wording depend on this.
    /// Computations should loop over the [heads](Self::heads) instead.
    pub fn is_multi_label(&self) -> bool {
        self.is_multi_label
    }

    /// The names of the classes of all heads.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The number of classes that each head chooses from.
    pub fn classes_per_head(&self) -> usize {
        if self.is_multi_label { 2 } else { self.classes.len() }
    }

    /// The indices of the heads.
    pub fn heads(&self) -> Range<usize> {
        0..if self.is_multi_label { self.classes.len() / 2 } else { 1 }
    }

    /// The classes that one head chooses from.
    pub fn classes_of(&self, head: usize) -> Range<usize> {
        let first = head * self.classes_per_head();
        first..first + self.classes_per_head()
    }

    /// The head that decides on a class.
    pub fn head_of(&self, class: usize) -> usize {
        class / self.classes_per_head()
    }

    /// Whether a class only says that a label is absent, as "not dog" does.
    pub fn is_absence(&self, class: usize) -> bool {
        self.is_multi_label && class.is_multiple_of(2)
    }

    /// The classes that the user's data names, which are all but the absences.
    pub fn named_classes(&self) -> Vec<usize> {
        (0..self.classes.len()).filter(|&class| !self.is_absence(class)).collect()
    }

    /// The names of the [named classes](Self::named_classes): the classes of a multi-class task, or
    /// the labels of a multi-label task.
    pub fn names(&self) -> Vec<String> {
        self.named_classes().into_iter().map(|class| self.classes[class].clone()).collect()
    }

    /// Finds the class of this name. An exact match wins over one that differs in spelling, such as
    /// in its capitals.
    pub fn class_named(&self, name: &str) -> Option<usize> {
        let exact = self.classes.iter().position(|class| class == name);
        exact.or_else(|| self.classes.iter().position(|class| class_key(class) == class_key(name)))
    }

    /// Writes one class from each head as a person would say it: "cat", "cat, dog" or "no label".
    pub fn describe(&self, classes: impl IntoIterator<Item = usize>) -> String {
        let present = classes.into_iter().filter(|&class| !self.is_absence(class));
        let names = Vec::from_iter(present.map(|class| self.classes[class].as_str()));
        if names.is_empty() { "no label".into() } else { names.join(", ") }
    }
}
