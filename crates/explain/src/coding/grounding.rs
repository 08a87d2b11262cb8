//! The grounded method: centred, anchored atoms, of which an image may use only those that it resembles.

use ip_omp::{Coder, Selection, Sign};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::Code;
use super::anchor::{Anchor, anchor};
use crate::Error;
use crate::config::GroundingConfig;
use crate::rows::{Scorer, centred, mean, top, unit};
use crate::sampling::{pick, rng};

/// Anchoring compares all pairs of images, so it draws this many from a larger set.
const ANCHOR_IMAGES: usize = 20_000;
/// Images that a thread takes from embedding to code at once, so that they stay in its cache.
const BLOCK: usize = 120;

/// What the grounded method learns from the training images, beside the atoms.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Grounding {
    pub settings: GroundingConfig,
    pub image_mean: Array1<f32>,
    /// An image's gate scores are `gate · x + gate_bias`, for its centred unit embedding `x`.
    pub gate: Array2<f32>,
    pub gate_bias: Array1<f32>,
}

impl Grounding {
    /// Also returns the atoms to code with, and their anchors unless there are none.
    pub(super) fn fit(
        settings: GroundingConfig,
        texts: ArrayView2<f32>,
        train: ArrayView2<f32>,
        seed: u64,
    ) -> (Self, Array2<f32>, Vec<Anchor>) {
        let (typical_image, share) = (mean(train), f32::from(settings.centre));
        let image_mean = &typical_image * share;
        let mut centred_texts = centred(texts, (mean(texts) * share).view());
        // Only a list of one concept has an atom that is the mean.
        if centred_texts.outer_iter().any(|atom| atom.dot(&atom) == 0.0) {
            centred_texts.assign(&texts);
        }

        let mut rows = rand::seq::index::sample(
            &mut rng(seed, "anchors"),
            train.nrows(),
            train.nrows().min(ANCHOR_IMAGES),
        )
        .into_vec();
        rows.sort_unstable();
        let images = centred(train.select(Axis(0), &rows).view(), image_mean.view());
        let anchored = anchor(&centred_texts, images.view(), settings.anchor as f32);
        let (atoms, mut anchors) = anchored.unwrap_or_else(|| (centred_texts.clone(), Vec::new()));
        anchors.iter_mut().for_each(|anchor| anchor.images = pick(&rows, &anchor.images));

        // Centring hides what all the images have in common. This gives some of it back.
        let gate_bias =
            texts.dot(&unit(typical_image.insert_axis(Axis(0))).row(0)) * settings.prior as f32;
        (
            Self { settings, image_mean, gate: (centred_texts + &atoms) / 2.0, gate_bias },
            atoms,
            anchors,
        )
    }

    pub(crate) fn sign(&self) -> Sign {
        if self.settings.non_negative { Sign::Positive } else { Sign::Any }
    }

    /// Codes unit-norm embeddings, chunk by chunk.
    pub(super) fn coder<'a>(
        &'a self,
        coder: &'a Coder<f32>,
        sparsity: usize,
    ) -> impl Fn(ArrayView2<f32>) -> Result<Vec<Code>, Error> + 'a {
        let (atoms, width) = (self.gate.nrows(), (self.settings.gate * sparsity as f64) as usize);
        let gate = Scorer::new(self.gate.view(), &self.gate_bias.to_vec());
        let sign = self.sign();
        let code_block = move |block: ArrayView2<f32>| {
            let shortlist = |block: ArrayView2<f32>| {
                if width == 0 || width >= atoms {
                    return vec![(0..atoms).collect(); block.nrows()];
                }
                gate.scores(block).chunks(atoms).map(|row| top(row, width)).collect()
            };
            let selections =
                coder.code_among(centred(block, self.image_mean.view()).view(), sign, shortlist)?;
            let code = |selection: &Selection<f32>| {
                Code::new(&selection.code, &selection.steps, selection.stop)
            };
            Ok(selections.iter().map(code).collect::<Vec<_>>())
        };
        move |embeddings| {
            // The coder sees one block at a time, so it cannot tell that the Gram matrix pays.
            if embeddings.nrows().saturating_mul(2 * sparsity) >= atoms {
                coder.store_gram();
            }
            let blocks: Vec<_> = embeddings.axis_chunks_iter(Axis(0), BLOCK).collect();
            let coded: Result<Vec<_>, Error> =
                blocks.into_par_iter().with_max_len(1).map(&code_block).collect();
            Ok(coded?.into_iter().flatten().collect())
        }
    }

    /// `T` in the classifier's `W = U + T V`, so that like concepts share evidence.
    pub(super) fn ties(&self, atoms: &Array2<f32>) -> Option<Array2<f64>> {
        let ties = (self.settings.tie > 0.0).then(|| atoms.mapv(f64::from) * self.settings.tie)?;
        // The fit depends on `T` only through `T Tᵀ`, so a narrower root of that serves as well.
        Some(if ties.nrows() < ties.ncols() { cholesky(ties.dot(&ties.t())) } else { ties })
    }
}

/// `L` with `L Lᵀ = matrix`, which may be singular.
fn cholesky(matrix: Array2<f64>) -> Array2<f64> {
    let mut root = Array2::<f64>::zeros(matrix.dim());
    for column in 0..matrix.ncols() {
        let earlier = root.slice(ndarray::s![column.., ..column]);
        let rest = &matrix.slice(ndarray::s![column.., column]) - &earlier.dot(&earlier.row(0));
        if rest[0] > 1e-9 * matrix[[column, column]] {
            root.slice_mut(ndarray::s![column.., column]).assign(&(&rest / rest[0].sqrt()));
        }
    }
    root
}
