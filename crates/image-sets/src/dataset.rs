use std::path::PathBuf;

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
    /// The class names, or ids such as `n01440764`.
    pub classes: Vec<String>,
    /// The pictures to learn from.
    pub train: Split,
    /// The pictures to judge on.
    pub test: Split,
    /// What lies among the class folders and is not a picture of a class.
    pub left_out: Vec<PathBuf>,
    /// The dataset's own file of `id name` lines, if its classes are ids.
    pub names: Option<PathBuf>,
}

impl Dataset {
    pub(crate) fn empty(classes: Vec<String>) -> Self {
        let (train, test) = Default::default();
        Self { classes, train, test, left_out: Vec::new(), names: None }
    }

    /// No pictures yet. Underscores in the official names become spaces.
    pub(crate) fn of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::empty(names.into_iter().map(|name| name.as_ref().replace('_', " ")).collect())
    }
}

impl Split {
    pub(crate) fn push(&mut self, picture: Picture, label: usize) {
        self.pictures.push(picture);
        self.labels.push(label);
    }

    pub(crate) fn extend(&mut self, pictures: Vec<Picture>, label: usize) {
        self.pictures.extend(pictures);
        self.labels.resize(self.pictures.len(), label);
    }
}

impl Dataset {
    /// Refuses two classes that are probably one, such as `Cat` and `cat`, or `1` and `1.0`.
    pub(crate) fn check_spellings(&self, source: &std::path::Path) -> Result<(), crate::Error> {
        let mut seen = std::collections::HashMap::new();
        for class in &self.classes {
            if let Some(other) =
                seen.insert(class.strip_suffix(".0").unwrap_or(class).to_lowercase(), class)
            {
                let problem = format!(
                    "the classes \"{other}\" and \"{class}\" differ only in case or notation; spell one class one way"
                );
                return Err(crate::Error::layout(source, problem));
            }
        }
        Ok(())
    }
}
