//! The paper's method: a signed pursuit on the concepts' own embeddings.

use ip_omp::{Coder, Dictionary, Sign};
use ndarray::{Array2, ArrayView2};

use super::method::{Advance, Method, by_chunks};
use crate::Error;
use crate::model::code::Code;
use crate::model::format::ModelFile;
use crate::model::settings::CodingSettings;
use crate::model::signals::Signals;
use crate::numeric::parallel;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Paper {
    atoms: Array2<f32>,
}

impl Paper {
    pub(super) fn new(texts: ArrayView2<f32>) -> Self {
        Self { atoms: texts.to_owned() }
    }

    pub(super) fn load(file: &ModelFile) -> Result<Self, String> {
        Ok(Self { atoms: file.tensor("atoms", file.header.shape())? })
    }
}

impl Method for Paper {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.view()
    }

    fn code(
        &self,
        pictures: Signals,
        settings: CodingSettings,
        advance: Advance,
    ) -> Result<Vec<Code>, Error> {
        let coder = Coder::new(Dictionary::new(self.atoms())?, settings.pursuit())?;
        by_chunks(pictures.embeddings, advance, |chunk| {
            let paths = coder.code(chunk)?;
            Ok(parallel::map(&paths, |path| Code::from_path(path, settings.sparsity)))
        })
    }

    fn sign(&self) -> Sign {
        Sign::Any
    }

    fn ties(&self) -> Option<Array2<f64>> {
        None
    }

    fn store(&self, file: &mut ModelFile) {
        file.put("atoms", self.atoms.view());
    }
}
