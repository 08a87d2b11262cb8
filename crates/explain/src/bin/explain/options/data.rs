//! The options that say how labelled pictures are read, for training and for evaluation.

use std::path::PathBuf;

use clap::Args;

use super::heading::{READING, SPLITTING};
use super::overrides::Overrides;

/// Options that each set the key of the same name in a config's `[data]` section.
#[derive(Args, Default, PartialEq)]
pub struct DataArguments {
    /// The table's column that names the pictures [default: guessed]
    #[arg(long, value_name = "COLUMN", help_heading = READING)]
    pub image_column: Option<String>,

    /// The table's column that holds the labels [default: guessed]
    #[arg(long, value_name = "COLUMN", help_heading = READING)]
    pub label_column: Option<String>,

    /// The table's columns of 0 and 1, one for each label
    #[arg(long, value_name = "A,B", help_heading = READING)]
    #[arg(value_delimiter = ',', conflicts_with = "label_column")]
    pub label_columns: Vec<String>,

    /// What separates several labels in one cell [default: guessed]
    ///
    /// This is for multi-label data. Give a character such as ';', or the word "space".
    /// With "none", each cell is the name of one class.
    #[arg(long, value_name = "TEXT", help_heading = READING, verbatim_doc_comment)]
    pub label_separator: Option<String>,

    /// What values of labels mean, such as '-1=yes,blank=unknown'
    ///
    /// In columns of findings, a meaning is yes, no or unknown. In a column of classes, it
    /// is a class's name, or unknown to leave the picture out. The word "classes" accepts
    /// labels that look like measurements.
    #[arg(long, value_name = "VALUE=MEANING", help_heading = READING, verbatim_doc_comment)]
    #[arg(value_delimiter = ',', allow_hyphen_values = true)]
    pub label_values: Vec<String>,

    /// A file that gives names to classes that are only ids
    ///
    /// Each line has an id and a name, as in "n01440764 tench".
    #[arg(long, value_name = "FILE", help_heading = READING, verbatim_doc_comment)]
    pub names: Option<PathBuf>,

    /// Leave out the files or folders that match, such as '*_mask.png'
    #[arg(long, value_name = "GLOB", help_heading = READING)]
    pub exclude: Vec<String>,

    /// The table's column that says "train" or "test" [default: guessed]
    ///
    /// With "none", any such column is ignored.
    #[arg(long, value_name = "COLUMN", help_heading = SPLITTING, verbatim_doc_comment)]
    pub split_column: Option<String>,

    /// The table's column that groups related pictures [default: guessed]
    ///
    /// A group is, for example, all the pictures of one patient. Each group stays on one
    /// side of every split, which prevents data leakage. With "none", no column is used.
    #[arg(long, value_name = "COLUMN", help_heading = SPLITTING, verbatim_doc_comment)]
    pub group: Option<String>,

    /// Take each picture's group from its path
    ///
    /// The group is the first capture of this regular expression, as in 'patient(\d+)_'.
    #[arg(long, value_name = "REGEX", help_heading = SPLITTING, verbatim_doc_comment)]
    #[arg(conflicts_with = "group")]
    pub group_pattern: Option<String>,
}

impl DataArguments {
    /// Returns the overrides of a config that these options stand for.
    pub fn overrides(&self) -> Vec<String> {
        let mut overrides = Overrides::default();

        overrides.set("data.image_column", self.image_column.as_deref());
        overrides.set("data.label_column", self.label_column.as_deref());
        overrides.set_list("data.label_columns", &self.label_columns);
        overrides.set("data.split_column", self.split_column.as_deref());
        overrides.set("data.label_separator", self.label_separator.as_deref());
        overrides.set_list("data.label_values", &self.label_values);
        overrides.set_list("data.exclude", &self.exclude);
        overrides.set_path("data.names", self.names.as_deref());
        overrides.set("data.group", self.group.as_deref());
        overrides.set("data.group_pattern", self.group_pattern.as_deref());

        overrides.into_vec()
    }
}
