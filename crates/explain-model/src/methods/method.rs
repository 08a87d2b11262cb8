//! What a method must be able to do.

use std::ops::Range;
use std::sync::Arc;

use explain_base::Result;
use ip_omp::Sign;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use super::anchor::Anchor;
use crate::code::Code;
use crate::focus::Views;
use crate::format::{Fault, ModelFile};
use crate::grounding::Location;
use crate::screening::Screening;
use crate::settings::CodingSettings;
use crate::training_set::TrainingSet;

/// Each thread codes about this many pictures between two reports of progress.
const PICTURES_PER_THREAD: usize = 1920;

/// For each head, a code for each picture.
pub(crate) type CodesByHead = Vec<Vec<Code>>;

/// Is told how many more pictures are coded, and fails if the work is to stop.
pub(crate) type Advance<'a> = &'a dyn Fn(usize) -> Result<()>;

/// Removes the entries that add nothing to a prediction from the code of the picture in a row.
pub(crate) type DropFiller<'a> = &'a (dyn Fn(usize, &mut Code) + Sync);

/// What fitting a method gives.
pub(crate) struct FittedMethod {
    pub method: Arc<dyn Method>,
    /// One for each atom, or none at all if no atom was moved.
    pub anchors: Vec<Anchor>,
    /// A text for each pattern.
    pub pattern_texts: Vec<String>,
    /// The training pictures' codes, if the method must make them otherwise than a new picture's.
    pub training_codes: Option<CodesByHead>,
}

impl FittedMethod {
    /// The result of a method that has no patterns.
    pub fn of_words(method: impl Method + 'static, anchors: Vec<Anchor>) -> Self {
        Self { method: Arc::new(method), anchors, pattern_texts: Vec::new(), training_codes: None }
    }
}

/// A method before it is fitted.
#[derive(Debug)]
pub struct MethodKind {
    /// Its name in a config.
    pub name: &'static str,
    /// Its name in a table of results.
    pub title: &'static str,
    /// Whether it looks at the pictures' regions, and so needs a calibrated encoder.
    pub needs_regions: bool,
    /// Whether it classifies by asking questions, in place of writing the embedding as a sum.
    pub asks: bool,
    /// Fits it, given a unit embedding for each word.
    pub(super) fit: fn(&TrainingSet, ArrayView2<f32>) -> Result<FittedMethod>,
    pub(super) load: fn(&ModelFile) -> Result<Arc<dyn Method>, Fault>,
}

/// A fitted method.
pub(crate) trait Method: std::fmt::Debug + Send + Sync {
    /// A unit row for each concept that a code may hold.
    fn atoms(&self) -> ArrayView2<'_, f32>;

    /// How many of the atoms are words. The rest are patterns, which code what the words leave.
    fn words(&self) -> usize {
        self.atoms().nrows()
    }

    /// The atoms of the patterns that one head may use. Every head may use every word.
    fn patterns_of(&self, _head: usize) -> Range<usize> {
        self.words()..self.words()
    }

    /// Codes each head's view of each picture. If `drop_filler` is given, the codes are for people
    /// to read, so the method may call it, and may find where each concept is.
    fn code(
        &self,
        views: &Views,
        settings: CodingSettings,
        drop_filler: Option<DropFiller>,
        advance: Advance,
    ) -> Result<CodesByHead>;

    /// These atoms, in the form in which its pursuit compares them with a picture.
    fn as_pursued(&self, atoms: &[usize]) -> Array2<f32> {
        self.atoms().select(Axis(0), atoms)
    }

    /// Whether its maps need regions that were traced back to the picture's patches.
    fn needs_traces(&self) -> bool {
        false
    }

    /// Whether its words keep only the credit that they earn.
    fn tests_words(&self) -> bool {
        false
    }

    /// Which of its words it never names, and why, if it screened them.
    fn screening(&self) -> Option<&Screening> {
        None
    }

    /// The atom of the pattern that is nearest to what a head sees of the picture in a row.
    fn nearest_pattern(&self, _views: &Views, _row: usize, _head: usize) -> Option<usize> {
        None
    }

    /// Finds where a head sees this direction in the picture in a row, if the method draws maps.
    fn locate(
        &self,
        _views: &Views,
        _row: usize,
        _head: usize,
        _direction: ArrayView1<f32>,
    ) -> Result<Option<Location>> {
        Ok(None)
    }

    /// The sign that a code's coefficients may have.
    fn sign(&self) -> Sign;

    /// How strongly the classifier ties the weights of similar atoms together. Zero ties none.
    fn tie_strength(&self) -> f64 {
        0.0
    }

    /// Adds what it has learnt, beside its atoms, to a model's file.
    fn store(&self, _file: &mut ModelFile) {}
}

/// Codes the views with a function that needs only their embeddings. It takes a chunk of pictures
/// at a time, so that progress is reported and a request to stop is heeded.
pub(super) fn code_embeddings(
    views: &Views,
    advance: Advance,
    code_chunk: impl Fn(ArrayView2<f32>) -> Result<Vec<Code>>,
) -> Result<CodesByHead> {
    let chunk_size = PICTURES_PER_THREAD * rayon::current_num_threads();
    let mut codes_by_head = vec![Vec::with_capacity(views.len()); views.head_count()];

    for start in (0..views.len()).step_by(chunk_size) {
        let end = views.len().min(start + chunk_size);
        let coded = views.map_heads(|rows| code_chunk(rows.slice(ndarray::s![start..end, ..])))?;

        for (head, codes) in coded.into_iter().enumerate() {
            codes_by_head[head].extend(codes.into_iter().map(|code| Code { head, ..code }));
        }
        advance(end - start)?;
    }
    Ok(codes_by_head)
}
