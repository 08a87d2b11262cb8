//! The paper's method: a signed pursuit on the concepts' own embeddings.

use std::sync::Arc;

use ip_omp::{Coder, Dictionary, Sign};
use ndarray::{Array2, ArrayView2};

use super::method::{Advance, Method, MethodKind, Prune, by_chunks};
use crate::Result;
use crate::{Code, CodingSettings, Signals};
use explain_numeric::parallel;

pub(super) const PAPER: MethodKind = MethodKind {
    name: "paper",
    title: "the paper's method",
    needs_regions: false,
    fit: |_, words| Ok((Arc::new(Paper(words.to_owned())), Default::default())),
    load: |file| Ok(Arc::new(Paper(file.tensor("atoms", file.shape()?)?))),
};

#[derive(Debug)]
struct Paper(Array2<f32>);

impl Method for Paper {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.0.view()
    }

    fn code(
        &self,
        pictures: &Signals,
        settings: CodingSettings,
        _: Option<Prune>,
        advance: Advance,
    ) -> Result<Vec<Code>> {
        let coder = Coder::new(Dictionary::new(self.atoms())?, settings.pursuit())?;
        by_chunks(pictures, advance, |chunk| {
            Ok(parallel::map(&coder.code(chunk)?, |path| Code::from_path(path, settings.sparsity)))
        })
    }

    fn sign(&self) -> Sign {
        Sign::Any
    }
}
