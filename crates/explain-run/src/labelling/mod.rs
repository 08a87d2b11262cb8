//! From a folder with no labels to a table of labels.
//!
//! A [`Collection`] embeds the pictures, and a [`LabelTable`] keeps the user's answers. From those
//! two, an [`Adviser`] makes [`Advice`]: a guess for each picture, which pictures to label next,
//! and how accurate the guesses are.

mod advice;
mod adviser;
mod answers;
mod class_names;
mod collection;
mod image_cells;
mod sheet;
mod table;
mod warnings;

pub use self::advice::{Accuracy, Advice, NextPicture, write_next_pictures};
pub use self::adviser::Adviser;
pub use self::answers::{Answers, LabelChange, LabelEntry, SplitName};
pub use self::collection::{Collection, Found};
pub use self::table::LabelTable;
