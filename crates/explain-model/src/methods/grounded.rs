//! The grounded method: centred, anchored atoms, of which an image may use only those that it resembles.

use std::sync::Arc;

use ip_omp::{Coder, Dictionary, Selection, Sign};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::anchor::{anchor, drawn_rows};
use super::method::{Advance, Fitted, Learned, Method, MethodKind, Prune, by_chunks};
use crate::Result;
use crate::format::{Fault, ModelFile};
use crate::{Code, CodingSettings, GroundingSettings, Signals, TrainingSet};
use explain_numeric::{Scorer, centred, cholesky, mean_row, parallel, select, top, unit};

/// Images that a thread takes from embedding to code at once, so that they stay in its cache.
const BLOCK: usize = 120;

pub(super) const GROUNDED: MethodKind =
    MethodKind { name: "grounded", title: "grounded method", needs_regions: false, fit, load };

#[derive(Debug)]
struct Grounded {
    settings: GroundingSettings,
    atoms: Array2<f32>,
    image_mean: Array1<f32>,
    /// An image's gate scores are `gate · x + gate_bias`, for its centred unit embedding `x`.
    gate: Array2<f32>,
    gate_bias: Array1<f32>,
}

fn fit(training: &TrainingSet, texts: ArrayView2<f32>) -> Result<Fitted> {
    let (settings, train) = (training.settings.grounding, training.signals.embeddings.view());
    let (typical_image, share) = (mean_row(train), f32::from(settings.centre));
    let image_mean = &typical_image * share;
    let mut centred_texts = centred(texts, (mean_row(texts) * share).view());
    // Only a list of one concept has an atom that is the mean.
    if centred_texts.outer_iter().any(|atom| atom.dot(&atom) == 0.0) {
        centred_texts.assign(&texts);
    }

    let rows = drawn_rows(train.nrows(), training.settings.seed);
    let images = centred(train.select(Axis(0), &rows).view(), image_mean.view());
    let anchored = anchor(&centred_texts, images.view(), settings.anchor as f32);
    let (atoms, mut anchors) = anchored.unwrap_or_else(|| (centred_texts.clone(), Vec::new()));
    anchors.iter_mut().for_each(|anchor| anchor.images = select(&rows, &anchor.images));

    // Centring hides what all the images have in common. This gives some of it back.
    let gate_bias =
        texts.dot(&unit(typical_image.insert_axis(Axis(0))).row(0)) * settings.prior as f32;
    let gate = (centred_texts + &atoms) / 2.0;
    Ok((
        Arc::new(Grounded { settings, atoms, image_mean, gate, gate_bias }),
        Learned { anchors, ..Learned::default() },
    ))
}

fn load(file: &ModelFile) -> Result<Arc<dyn Method>, Fault> {
    let shape = file.shape()?;
    Ok(Arc::new(Grounded {
        settings: file.get("grounding")?,
        atoms: file.tensor("atoms", shape)?,
        image_mean: file.tensor("image_mean", shape.1)?,
        gate: file.tensor("gate", shape)?,
        gate_bias: file.tensor("gate_bias", shape.0)?,
    }))
}

impl Method for Grounded {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.view()
    }

    fn code(
        &self,
        pictures: &Signals,
        settings: CodingSettings,
        _: Option<Prune>,
        advance: Advance,
    ) -> Result<Vec<Code>> {
        let coder = Coder::new(Dictionary::new(self.atoms())?, settings.pursuit())?;
        let (atoms, width) =
            (self.gate.nrows(), (self.settings.gate * settings.sparsity as f64) as usize);
        let gate = (1..atoms)
            .contains(&width)
            .then(|| Scorer::new(self.gate.view(), &self.gate_bias.to_vec()));
        let shortlist = |block: ArrayView2<f32>| {
            let Some(gate) = &gate else { return vec![(0..atoms).collect(); block.nrows()] };
            gate.scores(block).chunks(atoms).map(|row| top(row, width)).collect()
        };
        let code_block = |block: ArrayView2<f32>| {
            let signals = centred(block, self.image_mean.view());
            let code = |selection: &Selection<f32>| {
                Code::new(&selection.code, &selection.steps, selection.stop)
            };
            let selections = coder.code_among(signals.view(), self.sign(), shortlist)?;
            Ok(selections.iter().map(code).collect::<Vec<_>>())
        };
        by_chunks(pictures, advance, |chunk| {
            // The coder sees one block at a time, so it cannot tell that the Gram matrix pays.
            if chunk.nrows().saturating_mul(2 * settings.sparsity) >= atoms {
                coder.store_gram();
            }
            let coded: Result<_> =
                parallel::try_map(chunk.axis_chunks_iter(Axis(0), BLOCK), code_block);
            Ok(coded?.into_iter().flatten().collect())
        })
    }

    fn sign(&self) -> Sign {
        if self.settings.non_negative { Sign::Positive } else { Sign::Any }
    }

    fn ties(&self) -> Option<Array2<f64>> {
        ties(self.atoms(), self.settings.tie)
    }

    fn store(&self, file: &mut ModelFile) {
        file.set("grounding", self.settings);
        file.put("image_mean", self.image_mean.view());
        file.put("gate", self.gate.view());
        file.put("gate_bias", self.gate_bias.view());
    }
}

/// The atoms times `strength`, as the classifier's ties.
pub(super) fn ties(atoms: ArrayView2<f32>, strength: f64) -> Option<Array2<f64>> {
    let ties = (strength > 0.0).then(|| atoms.mapv(f64::from) * strength)?;
    // The fit depends on `T` only through `T Tᵀ`, so a narrower root of that serves as well.
    let is_wide = ties.nrows() < ties.ncols();
    let root = is_wide.then(|| cholesky(&ties.dot(&ties.t()), 1e-9 * strength * strength));
    root.flatten().or(Some(ties))
}
