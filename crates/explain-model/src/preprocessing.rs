//! How a picture becomes what a method codes: it is cropped to its subject, loses the marks that
//! are ignored, and is then viewed by each head.

use std::sync::Arc;

use explain_base::{Result, Unusable};
use explain_numeric::parallel;
use image_sets::{Edges, Picture, Tones, WHOLE};
use itertools::Itertools;

use crate::embedder::Embedder;
use crate::encoder::EncoderIdentity;
use crate::examples::Examples;
use crate::focus::{Focus, Views};
use crate::grounding::Subject;
use crate::projection::Projection;
use crate::signals::{Crops, RegionSource, Signals};

/// The steps before coding, which a fit learns and a prediction repeats.
#[derive(Debug, Clone, Default)]
pub struct Preprocessing {
    /// The encoder that the model was trained with, if that is known.
    pub encoder: Option<EncoderIdentity>,
    /// The range of values with which pictures of over 8 bits are read.
    pub tones: Tones,
    /// The longest side of the training pictures, if they were tiny.
    pub small_side: Option<u32>,
    /// What each picture is cropped to.
    pub subject: Option<Subject>,
    /// What takes the ignored marks out.
    pub projection: Option<Projection>,
    /// What gives each head a view of its own.
    pub(crate) focus: Option<Focus>,
}

impl Preprocessing {
    /// Crops pictures to the subject, if there is one. `whole` is what the encoder made of them.
    pub fn crop(
        &self,
        pictures: &[Picture],
        whole: Signals,
        encoder: Option<&dyn Embedder>,
    ) -> Result<Signals> {
        match (&self.subject, encoder) {
            (None, _) => Ok(whole),
            (Some(subject), Some(encoder)) => crop_to(subject, pictures, whole, encoder),
            (Some(_), None) => Err(Unusable::NeedsPictures.into()),
        }
    }

    /// Treats the signals of boxes that the caller chose as it treats those of its own crops.
    pub fn as_crops(&self, mut signals: Signals) -> Signals {
        if let Some(subject) = &self.subject {
            signals.embeddings = subject.without_surroundings(signals.embeddings.to_owned()).into();
        }
        signals
    }

    /// Takes the ignored marks out of signals that are cropped already.
    pub(crate) fn project(&self, signals: Signals) -> Signals {
        match &self.projection {
            Some(projection) => projection.apply(&signals),
            None => signals,
        }
    }

    /// Crops examples and takes the ignored marks out, as was done to the training pictures.
    pub fn apply(&self, examples: &Examples, encoder: Option<&dyn Embedder>) -> Result<Examples> {
        let cropped = self.crop(&examples.pictures, examples.signals.clone(), encoder)?;
        Ok(examples.with_signals(self.project(cropped)))
    }

    /// Returns what each head sees of signals that are cropped and projected already.
    pub(crate) fn views(&self, signals: &Signals, head_count: usize) -> Result<Views> {
        match &self.focus {
            Some(focus) => focus.views(signals),
            None => Ok(Views::shared(signals.clone(), head_count)),
        }
    }

    /// Does what [`views`](Self::views) does, for a caller that will code only one head.
    pub(crate) fn view_of_head(
        &self,
        signals: &Signals,
        head: usize,
        head_count: usize,
    ) -> Result<Views> {
        match &self.focus {
            Some(focus) => focus.view_of_head(signals, head),
            None => Ok(Views::shared(signals.clone(), head_count).only_for(head)),
        }
    }
}

/// Finds the subject in each picture and embeds that box. A picture whose box is all of it is not
/// embedded again.
fn crop_to(
    subject: &Subject,
    pictures: &[Picture],
    whole: Signals,
    encoder: &dyn Embedder,
) -> Result<Signals> {
    let locate = |row| whole.regions()?.get(row).map(|regions| subject.locate(&regions));
    let boxes: Vec<Edges> = parallel::try_map(0..pictures.len(), locate)?;

    let cropped_rows = boxes.iter().positions(|&edges| edges != WHOLE).collect_vec();
    let crops = cropped_rows.iter().map(|&row| pictures[row].cropped(boxes[row])).collect_vec();
    let cropped = encoder.embed_pictures(&crops, whole.regions.is_some())?;

    let mut embeddings = whole.embeddings.to_owned();
    for (&row, embedding) in cropped_rows.iter().zip(cropped.embeddings.outer_iter()) {
        embeddings.row_mut(row).assign(&embedding);
    }

    let regions = cropped.regions.zip(whole.regions.clone()).map(|(of_crops, of_wholes)| {
        RegionSource::new(move |row| match cropped_rows.binary_search(&row) {
            Ok(index) => of_crops.get(index),
            Err(_) => of_wholes.get(row),
        })
    });

    Ok(Signals {
        embeddings: subject.without_surroundings(embeddings).into(),
        regions,
        crops: Some(Arc::new(Crops { boxes, whole })),
    })
}
