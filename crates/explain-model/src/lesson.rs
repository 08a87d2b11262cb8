//! What a user has said about a concept that they teach by example.

use std::collections::HashMap;

use image_sets::Picture;
use ndarray::Array1;

use crate::fixes::MarkBox;

/// The examples of one taught concept.
///
/// It refers to the dataset's pictures by name, so the same lesson serves every fold. A fit reads
/// only the answers for its own training pictures.
#[derive(Debug, Clone, Default)]
pub struct Lesson {
    /// The concept's name.
    pub text: String,
    /// For each picture of the dataset that was judged, whether it shows the concept.
    pub answers: HashMap<String, bool>,
    /// Boxes that were drawn round the concept in pictures of the dataset.
    pub boxes: Vec<MarkBox>,
    /// Pictures from outside the dataset, each with whether it shows the concept.
    pub pictures: Vec<(Picture, bool)>,
    /// Examples that are embedded already. A fit turns `boxes` and `pictures` into these.
    pub extra: Vec<Example>,
    /// Whether the answers come from a table's column, and so are meant to be complete. Otherwise,
    /// if there are few counterexamples, all the pictures that were not judged serve as those.
    pub is_column: bool,
    /// Whether a user picked the pictures, or answered for those that the model was least sure of.
    /// Such answers say little about how well the concept is recognised in other pictures.
    pub is_interactive: bool,
    /// If the concept is one of several values that exclude each other, the name of their sign. The
    /// lessons of one sign follow each other, and each `text` is `SIGN: VALUE`.
    pub sign: Option<String>,
}

impl Lesson {
    /// Splits lessons into those of each sign. A concept of yes and no is a sign by itself.
    pub fn by_sign(lessons: &[Self]) -> impl Iterator<Item = &[Self]> {
        lessons.chunk_by(|a, b| a.sign.is_some() && a.sign == b.sign)
    }
}

/// An embedded picture from outside the dataset, or an embedded part of one within it.
#[derive(Debug, Clone)]
pub struct Example {
    /// Its unit embedding, after the model's preprocessing.
    pub embedding: Array1<f32>,
    /// Whether it shows the concept.
    pub is_there: bool,
    /// The name of the dataset's picture that it is a part of, if it is one.
    pub of: Option<String>,
}
