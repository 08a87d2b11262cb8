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
    /// The pictures to learn from.
    pub train: Split,
    /// The pictures to judge on.
    pub test: Split,
}

impl Split {
    pub(crate) fn push(&mut self, picture: Picture, label: usize) {
        self.pictures.push(picture);
        self.labels.push(label);
    }
}
