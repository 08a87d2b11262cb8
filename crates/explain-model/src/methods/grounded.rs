//! The grounded method. Its atoms are centred and anchored on the training pictures, and a gate
//! lets a picture use only the atoms that it resembles.

use std::sync::Arc;

use explain_base::Result;
use explain_numeric::{Scorer, centred, mean_row, parallel, select, top, unit};
use ip_omp::{Coder, Dictionary, Sign};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::anchor::{anchor, drawn_rows};
use super::method::{
    Advance, CodesByHead, DropFiller, FittedMethod, Method, MethodKind, code_embeddings,
};
use crate::code::Code;
use crate::focus::Views;
use crate::format::{Fault, ModelFile};
use crate::settings::{CodingSettings, GroundingSettings};
use crate::training_set::TrainingSet;

/// A thread takes this many pictures from embedding to code at once, so that they stay in its
/// cache.
const BLOCK: usize = 120;

pub(super) const GROUNDED: MethodKind = MethodKind {
    name: "grounded",
    title: "grounded method",
    needs_regions: false,
    asks: false,
    fit,
    load,
};

#[derive(Debug)]
struct Grounded {
    settings: GroundingSettings,
    atoms: Array2<f32>,
    image_mean: Array1<f32>,
    /// A picture's gate scores are `gate · x + gate_bias`, where `x` is its centred unit embedding.
    gate: Array2<f32>,
    gate_bias: Array1<f32>,
}

fn fit(training: &TrainingSet, texts: ArrayView2<f32>) -> Result<FittedMethod> {
    let settings = training.settings.grounding;
    let train = training.signals.embeddings.view();

    let centring = f32::from(settings.centre);
    let typical_image = mean_row(train);
    let image_mean = &typical_image * centring;

    let mut centred_texts = centred(texts, (mean_row(texts) * centring).view());
    // Centring would leave nothing of a list that has only one concept.
    if centred_texts.outer_iter().any(|atom| atom.dot(&atom) == 0.0) {
        centred_texts.assign(&texts);
    }

    let rows = drawn_rows(train.nrows(), training.settings.seed);
    let images = centred(train.select(Axis(0), &rows).view(), image_mean.view());
    let anchored = anchor(&centred_texts, images.view(), settings.anchor as f32);
    let (atoms, mut anchors) = anchored.unwrap_or_else(|| (centred_texts.clone(), Vec::new()));
    for anchor in &mut anchors {
        anchor.images = select(&rows, &anchor.images);
    }

    // Centring hides what all the pictures have in common. The gate's bias gives some of it back.
    let typical_direction = unit(typical_image.insert_axis(Axis(0)));
    let gate_bias = texts.dot(&typical_direction.row(0)) * settings.prior as f32;
    let gate = (centred_texts + &atoms) / 2.0;

    let method = Grounded { settings, atoms, image_mean, gate, gate_bias };
    Ok(FittedMethod::of_words(method, anchors))
}

fn load(file: &ModelFile) -> Result<Arc<dyn Method>, Fault> {
    let (atom_count, width) = file.shape()?;
    Ok(Arc::new(Grounded {
        settings: file.get("grounding")?,
        atoms: file.tensor("atoms", (atom_count, width))?,
        image_mean: file.tensor("image_mean", width)?,
        gate: file.tensor("gate", (atom_count, width))?,
        gate_bias: file.tensor("gate_bias", atom_count)?,
    }))
}

impl Method for Grounded {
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
        let atom_count = self.atoms.nrows();

        // The gate lets this many atoms through. If that is none or all, there is no gate.
        let gate_width = (self.settings.gate * settings.sparsity as f64) as usize;
        let has_gate = (1..atom_count).contains(&gate_width);
        let gate = has_gate.then(|| Scorer::new(self.gate.view(), &self.gate_bias.to_vec()));

        let shortlists = |block: ArrayView2<f32>| match &gate {
            Some(gate) => {
                let scores = gate.scores(block);
                scores.chunks(atom_count).map(|of_picture| top(of_picture, gate_width)).collect()
            }
            None => vec![(0..atom_count).collect(); block.nrows()],
        };
        let code_block = |block: ArrayView2<f32>| -> Result<Vec<Code>> {
            let signals = centred(block, self.image_mean.view());
            let selections = coder.code_among(signals.view(), self.sign(), shortlists)?;
            Ok(selections.iter().map(|it| Code::new(&it.code, &it.steps, it.stop)).collect())
        };

        code_embeddings(views, advance, |chunk| {
            // The coder sees one block at a time, so it cannot tell that the Gram matrix will pay.
            if chunk.nrows().saturating_mul(2 * settings.sparsity) >= atom_count {
                coder.store_gram();
            }
            let blocks = parallel::try_map(chunk.axis_chunks_iter(Axis(0), BLOCK), code_block)?;
            Ok(blocks.into_iter().flatten().collect())
        })
    }

    fn sign(&self) -> Sign {
        if self.settings.non_negative { Sign::Positive } else { Sign::Any }
    }

    fn tie_strength(&self) -> f64 {
        self.settings.tie
    }

    fn store(&self, file: &mut ModelFile) {
        file.set("grounding", self.settings);
        file.put("image_mean", self.image_mean.view());
        file.put("gate", self.gate.view());
        file.put("gate_bias", self.gate_bias.view());
    }
}
