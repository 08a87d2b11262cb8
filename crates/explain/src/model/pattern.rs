//! What a pattern is known by.

/// Pictures kept to show each pattern.
pub(crate) const SHOWN_EXAMPLES: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Pattern {
    /// The classes that most of its examples have.
    pub classes: Vec<usize>,
    /// The names of its best training pictures, best first.
    pub examples: Vec<String>,
    /// Small copies of the first of them, as `data:` addresses.
    pub thumbnails: Vec<String>,
    /// What a user calls it.
    pub name: Option<String>,
}

impl Pattern {
    /// From the labels of its examples: the one or two classes that have a quarter of them, or else the commonest.
    pub(crate) fn among(labels: &[usize]) -> Self {
        let count = |class: usize| labels.iter().filter(|&&label| label == class).count();
        let mut classes = labels.to_vec();
        classes.sort_by_key(|&class| (std::cmp::Reverse(count(class)), class));
        classes.dedup();
        let common = classes.iter().filter(|&&class| 4 * count(class) >= labels.len()).count();
        classes.truncate(common.clamp(1, 2));
        Self { classes, examples: Vec::new(), thumbnails: Vec::new(), name: None }
    }

    /// It says nothing of what the pattern looks like, unless a user did. `number` counts from 1.
    pub(crate) fn text(&self, number: usize, classes: &[String]) -> String {
        let classes: Vec<&str> =
            self.classes.iter().map(|&class| classes[class].as_str()).collect();
        match &self.name {
            Some(name) => format!("{name} (a user's name for pattern {number})"),
            None => format!("pattern {number} (as in {} pictures)", classes.join(" and ")),
        }
    }
}
