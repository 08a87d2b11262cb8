//! Pairs a list of concepts with their embeddings.

use ndarray::{Array2, ArrayView2, Axis};

use crate::{ConceptList, Error};

/// A list of concepts, each with its atom: an embedding that is finite and has unit norm.
#[derive(Debug, Clone, PartialEq)]
pub struct ConceptDictionary {
    concepts: Vec<String>,
    atoms: Array2<f32>,
}

impl ConceptDictionary {
    /// Builds a dictionary from precomputed embeddings, and scales them to unit norm.
    ///
    /// `rows` has either one row for each distinct concept, or one for each entry of the list. In
    /// the second case, the rows of repeated entries are skipped.
    pub fn from_rows(list: &ConceptList, rows: ArrayView2<f32>) -> Result<Self, Error> {
        let mut atoms = if rows.nrows() == list.concepts().len() {
            rows.as_standard_layout().into_owned()
        } else if rows.nrows() == list.entry_count() {
            rows.select(Axis(0), &list.entry_indices)
        } else {
            return Err(Error::RowCount { entries: list.entry_count(), rows: rows.nrows() });
        };

        for (mut atom, concept) in atoms.outer_iter_mut().zip(list.concepts()) {
            // The squares are summed in f64, where they cannot overflow.
            let norm = atom.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
            if !norm.is_normal() {
                return Err(Error::BadEmbedding(concept.clone()));
            }
            atom.mapv_inplace(|value| (f64::from(value) / norm) as f32);
        }

        Ok(Self { concepts: list.concepts().to_vec(), atoms })
    }

    /// Returns the concepts, in the order of the atoms.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// Returns the atoms, with one unit-norm row for each concept.
    pub fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.view()
    }
}
