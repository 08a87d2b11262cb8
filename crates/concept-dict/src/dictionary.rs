use ndarray::{Array2, ArrayView2, Axis};

use crate::{ConceptList, Error};

/// Concepts, each with a finite unit-norm atom.
#[derive(Debug, Clone, PartialEq)]
pub struct ConceptDictionary {
    concepts: Vec<String>,
    atoms: Array2<f32>,
}

impl ConceptDictionary {
    /// Takes ready embeddings: a row per entry of the list, with or without its repeats.
    pub fn from_rows(list: &ConceptList, rows: ArrayView2<f32>) -> Result<Self, Error> {
        let mut atoms = match rows.nrows() {
            count if count == list.concepts().len() => rows.as_standard_layout().into_owned(),
            count if count == list.entries() => rows.select(Axis(0), &list.entry_indices),
            rows => return Err(Error::RowCount { entries: list.entries(), rows }),
        };
        for (mut atom, concept) in atoms.outer_iter_mut().zip(list.concepts()) {
            let norm = atom.iter().map(|&v| f64::from(v).powi(2)).sum::<f64>().sqrt();
            if !norm.is_normal() {
                return Err(Error::BadEmbedding(concept.clone()));
            }
            atom.mapv_inplace(|v| (f64::from(v) / norm) as f32);
        }
        Ok(Self { concepts: list.concepts().to_vec(), atoms })
    }

    /// The concepts, in the order of the atoms.
    pub fn concepts(&self) -> &[String] {
        &self.concepts
    }

    /// One unit-norm row per concept.
    pub fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.view()
    }
}
