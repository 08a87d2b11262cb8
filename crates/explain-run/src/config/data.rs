//! The `[data]` section: where the pictures and their labels are, and how they are split.

use std::path::PathBuf;

use image_sets::{LabelValues, Official, Reader, Tones};
use serde::{Deserialize, Serialize};

/// The form in which the data is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DataKind {
    /// The CIFAR-10 dataset.
    Cifar10,
    /// The CIFAR-100 dataset.
    Cifar100,
    /// The CUB-200-2011 dataset of birds.
    Cub,
    /// The Places365 dataset of scenes.
    Places365,
    /// The ImageNet-1k dataset.
    Imagenet,
    /// A folder of pictures, with a subfolder for each class.
    Folder,
    /// A table with a row for each picture.
    Csv,
    /// Annotations, lists, shards or arrays, in one file or in a folder of them.
    Annotated,
    /// Embeddings that were computed beforehand, in NumPy's `.npy` files.
    Npy,
}

/// The `[data]` section. Which keys apply depends on its [`kind`](Self::kind).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataConfig {
    /// The form in which the data is stored. A config without it is refused.
    pub kind: Option<DataKind>,
    /// The folder of a named dataset, or the folder from which a table's paths start.
    pub root: Option<PathBuf>,
    /// The training data: a folder, a table, or an array with an embedding in each row.
    pub train: Option<PathBuf>,
    /// For embeddings, an array of class numbers from 0. For multi-label data, it is instead a
    /// matrix of 0 and 1 with a column for each label.
    pub train_labels: Option<PathBuf>,
    /// The test data, in the same form as `train`.
    pub test: Option<PathBuf>,
    /// A validation split in the same form. It is trained on if there is a test split, and is
    /// tested on otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation: Option<PathBuf>,
    /// The same as `train_labels`, for the test data.
    pub test_labels: Option<PathBuf>,
    /// For embeddings, an array with each picture's regions, which the seen method needs.
    pub train_regions: Option<PathBuf>,
    /// The same as `train_regions`, for the test data.
    pub test_regions: Option<PathBuf>,
    /// For embeddings, a text file with the path of each row's picture.
    pub train_pictures: Option<PathBuf>,
    /// The same as `train_pictures`, for the test data.
    pub test_pictures: Option<PathBuf>,
    /// For embeddings, a text file with the name of a class or a label on each line.
    pub classes: Option<PathBuf>,
    /// For embeddings, an array with a text embedding of each class, for the zero-shot baseline.
    pub class_embeddings: Option<PathBuf>,
    /// For embeddings, a text file with each row's group, such as its patient.
    pub train_groups: Option<PathBuf>,
    /// The same as `train_groups`, for the test data.
    pub test_groups: Option<PathBuf>,
    // The next three keys are left out when unset, so that older configs keep their hash.
    /// For embeddings without a test split, a text file with each row's cross-validation fold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub train_folds: Option<PathBuf>,
    /// For embeddings, a CSV file with a row for each embedding, whose columns can teach concepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub train_columns: Option<PathBuf>,
    /// The same as `train_columns`, for the test data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_columns: Option<PathBuf>,
    /// A text file that names classes which are only ids, with lines of `id name, synonym, ...`.
    pub names: Option<PathBuf>,
    /// The column that gives each picture's group, or `none`. By default a likely one is chosen.
    pub group: Option<String>,
    /// A regular expression whose first capture is the group in each picture's path.
    pub group_pattern: Option<String>,
    /// The number of folds, if all the pictures are to be pooled and cross-validated.
    pub folds: Option<usize>,
    /// Whether the training pictures were chosen, as by active learning, and only the test
    /// pictures drawn at random. By default this is so for a table that `explain label` split.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub train_is_chosen: Option<bool>,
    /// Whether an unreadable picture is an error. By default it is skipped with a warning.
    pub strict: bool,
    /// The table's column that names the pictures.
    pub image_column: Option<String>,
    /// The table's column that holds the labels.
    pub label_column: Option<String>,
    /// The table's columns of 0 and 1, one for each label of multi-label data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub label_columns: Vec<String>,
    /// The table's column that says which split a picture is in, or `none` to ignore any.
    pub split_column: Option<String>,
    /// The characters that separate a picture's labels in one cell, or `none` if nothing does.
    pub label_separator: Option<String>,
    /// What values of labels mean, as entries such as `-1=yes` and `blank=unknown`. The entry
    /// `classes` accepts labels that look like measurements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub label_values: Vec<String>,
    /// Glob patterns for files and folders to leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// The value that is black in pictures of more than 8 bits a channel.
    pub black: Option<f32>,
    /// The value that is white in such pictures.
    pub white: Option<f32>,
    /// The most training pictures to use. The subset keeps each class's share.
    pub train_limit: Option<usize>,
    /// The most test pictures to use, drawn in the same way.
    pub test_limit: Option<usize>,
}

impl DataConfig {
    /// Returns each key that holds a path, with its value.
    pub(super) fn paths(&mut self) -> Vec<(&'static str, &mut Option<PathBuf>)> {
        vec![
            ("root", &mut self.root),
            ("train", &mut self.train),
            ("train_labels", &mut self.train_labels),
            ("test", &mut self.test),
            ("validation", &mut self.validation),
            ("test_labels", &mut self.test_labels),
            ("train_regions", &mut self.train_regions),
            ("test_regions", &mut self.test_regions),
            ("train_pictures", &mut self.train_pictures),
            ("test_pictures", &mut self.test_pictures),
            ("train_groups", &mut self.train_groups),
            ("test_groups", &mut self.test_groups),
            ("train_folds", &mut self.train_folds),
            ("train_columns", &mut self.train_columns),
            ("test_columns", &mut self.test_columns),
            ("classes", &mut self.classes),
            ("names", &mut self.names),
            ("class_embeddings", &mut self.class_embeddings),
        ]
    }

    /// Returns a reader of folders and tables that follows these keys.
    pub fn reader(&self) -> Reader {
        Reader {
            image_column: self.image_column.clone(),
            label_columns: self.label_column.iter().chain(&self.label_columns).cloned().collect(),
            split_column: self.split_column.clone(),
            label_separator: self.label_separator.clone(),
            // The config's check refuses entries that cannot be read.
            label_values: LabelValues::parse(&self.label_values).unwrap_or_default(),
            validation: self.validation.clone(),
            exclude: self.exclude.clone(),
            pools: self.folds.is_some(),
        }
    }

    /// Returns the range from black to white, if either end of it is given.
    pub fn tones(&self) -> Option<Tones> {
        if self.black.is_none() && self.white.is_none() {
            return None;
        }
        Some(Tones { black: self.black.unwrap_or(0.0), white: self.white, is_literal: false })
    }

    /// Returns the named dataset that this is, if it is one.
    pub fn official(&self) -> Option<Official> {
        match self.kind? {
            DataKind::Cifar10 => Some(Official::Cifar10),
            DataKind::Cifar100 => Some(Official::Cifar100),
            DataKind::Cub => Some(Official::Cub),
            DataKind::Places365 => Some(Official::Places365),
            DataKind::Imagenet => Some(Official::ImageNet),
            DataKind::Folder | DataKind::Csv | DataKind::Annotated | DataKind::Npy => None,
        }
    }
}
