//! The paper's method: a signed pursuit on the concepts' own embeddings.

use std::sync::Arc;

use explain_base::Result;
use explain_numeric::parallel;
use ip_omp::{Coder, Dictionary, Sign};
use ndarray::{Array2, ArrayView2};

use super::method::{
    Advance, CodesByHead, DropFiller, FittedMethod, Method, MethodKind, code_embeddings,
};
use crate::code::Code;
use crate::focus::Views;
use crate::format::{Fault, ModelFile};
use crate::settings::CodingSettings;
use crate::training_set::TrainingSet;

pub(super) const PAPER: MethodKind = MethodKind {
    name: "paper",
    title: "the paper's method",
    needs_regions: false,
    asks: false,
    fit,
    load,
};

/// Information Pursuit keeps its words as the paper does. The module `inquiry` does the rest.
pub(super) const IP: MethodKind =
    MethodKind { name: "ip", title: "Information Pursuit", asks: true, ..PAPER };

#[derive(Debug)]
struct Paper {
    atoms: Array2<f32>,
}

/// The paper learns nothing before its classifier.
fn fit(_: &TrainingSet, words: ArrayView2<f32>) -> Result<FittedMethod> {
    Ok(FittedMethod::of_words(Paper { atoms: words.to_owned() }, Vec::new()))
}

fn load(file: &ModelFile) -> Result<Arc<dyn Method>, Fault> {
    Ok(Arc::new(Paper { atoms: file.tensor("atoms", file.shape()?)? }))
}

impl Method for Paper {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.view()
    }

    fn code(
        &self,
        views: &Views,
        settings: CodingSettings,
        _: Option<DropFiller>,
        advance: Advance,
    ) -> Result<CodesByHead> {
        let coder = Coder::new(Dictionary::new(self.atoms())?, settings.pursuit())?;
        code_embeddings(views, advance, |chunk| {
            let paths = coder.code(chunk)?;
            Ok(parallel::map(&paths, |path| Code::from_path(path, settings.sparsity)))
        })
    }

    fn sign(&self) -> Sign {
        Sign::Any
    }
}
