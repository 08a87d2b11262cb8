use crate::Picture;

/// Pictures with their labels.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Split {
    /// The pictures, in the dataset's own order.
    pub pictures: Vec<Picture>,
    /// For each picture, its place in [`Dataset::classes`].
    pub labels: Vec<usize>,
}

/// A training split and a test split over the same classes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Dataset {
    /// The class names.
    pub classes: Vec<String>,
    /// False when the classes are known only by ids, such as `n01440764`.
    pub classes_are_named: bool,
    /// The pictures to learn from.
    pub train: Split,
    /// The pictures to judge on.
    pub test: Split,
}

impl Dataset {
    /// No pictures yet. Underscores in the names become spaces.
    pub(crate) fn of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let classes = names.into_iter().map(|name| name.as_ref().replace('_', " ")).collect();
        Self { classes, classes_are_named: true, train: Split::default(), test: Split::default() }
    }
}

impl Split {
    pub(crate) fn push(&mut self, picture: Picture, label: usize) {
        self.pictures.push(picture);
        self.labels.push(label);
    }
}
