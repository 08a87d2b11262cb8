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
use crate::reading_order::map_pictures;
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
    /// Whether a very long picture is first cut to the window that holds its content.
    pub has_windows: bool,
    /// What each picture is cropped to.
    pub subject: Option<Subject>,
    /// What takes the ignored marks out.
    pub projection: Option<Projection>,
    /// What gives each head a view of its own.
    pub(crate) focus: Option<Focus>,
}

impl Preprocessing {
    /// Crops pictures to their windows and their subject. `whole` is what the encoder made of them.
    pub fn crop(
        &self,
        pictures: &[Picture],
        whole: Signals,
        encoder: Option<&dyn Embedder>,
    ) -> Result<Signals> {
        let windows = match encoder {
            Some(encoder) if self.has_windows => cut_to_windows(pictures, whole, encoder)?,
            _ => whole,
        };
        self.crop_windows(pictures, windows, encoder)
    }

    /// Crops pictures to the subject, once any long ones have been cut to their windows.
    pub(crate) fn crop_windows(
        &self,
        pictures: &[Picture],
        windows: Signals,
        encoder: Option<&dyn Embedder>,
    ) -> Result<Signals> {
        match (&self.subject, encoder) {
            (None, _) => Ok(windows),
            (Some(subject), Some(encoder)) => crop_to(subject, pictures, windows, encoder),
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

/// Embeds each very long picture by the window that holds its content.
pub(crate) fn cut_to_windows(
    pictures: &[Picture],
    whole: Signals,
    encoder: &dyn Embedder,
) -> Result<Signals> {
    let boxes = map_pictures(pictures, |_, picture| Ok(picture.window()))?;
    if boxes.iter().all(|&edges| edges == WHOLE) {
        return Ok(whole);
    }
    let windows = embed_boxes(pictures, &boxes, &whole, encoder)?;

    // A squeezed strip is no fair rival, so baselines get the windows' embeddings too.
    let whole = Signals { embeddings: windows.embeddings.clone(), ..whole };
    Ok(Signals { crops: Some(Arc::new(Crops { boxes, whole })), ..windows })
}

/// Finds the subject in each picture, or in its window, and embeds that box.
fn crop_to(
    subject: &Subject,
    pictures: &[Picture],
    windows: Signals,
    encoder: &dyn Embedder,
) -> Result<Signals> {
    let locate = |row| {
        let regions = windows.regions()?.get(row);
        regions.map(|regions| within(windows.edges(row), subject.locate(&regions)))
    };
    let boxes: Vec<Edges> = parallel::try_map(0..pictures.len(), locate)?;
    let cropped = embed_boxes(pictures, &boxes, &windows, encoder)?;

    Ok(Signals {
        embeddings: subject.without_surroundings(cropped.embeddings.into_owned()).into(),
        regions: cropped.regions,
        crops: Some(Arc::new(Crops { boxes, whole: windows.whole().clone() })),
    })
}

/// Returns the edges in the whole picture of a box that is given as a part of `outer`.
fn within(outer: Edges, inner: Edges) -> Edges {
    if inner == WHOLE {
        return outer;
    }
    let [left, top, right, bottom] = outer;
    let across = |share: f32| left + share * (right - left);
    let down = |share: f32| top + share * (bottom - top);
    [across(inner[0]), down(inner[1]), across(inner[2]), down(inner[3])]
}

/// Returns the signals of a box in each picture. A box that `before` is of is not embedded again.
fn embed_boxes(
    pictures: &[Picture],
    boxes: &[Edges],
    before: &Signals,
    encoder: &dyn Embedder,
) -> Result<Signals> {
    let cropped_rows =
        (0..boxes.len()).filter(|&row| boxes[row] != before.edges(row)).collect_vec();
    let crops = cropped_rows.iter().map(|&row| pictures[row].cropped(boxes[row])).collect_vec();
    let cropped = encoder.embed_pictures(&crops, before.regions.is_some())?;

    let mut embeddings = before.embeddings.to_owned();
    for (&row, embedding) in cropped_rows.iter().zip(cropped.embeddings.outer_iter()) {
        embeddings.row_mut(row).assign(&embedding);
    }

    let regions = cropped.regions.zip(before.regions.clone()).map(|(of_crops, of_wholes)| {
        RegionSource::new(move |row| match cropped_rows.binary_search(&row) {
            Ok(index) => of_crops.get(index),
            Err(_) => of_wholes.get(row),
        })
    });
    Ok(Signals::new(embeddings, regions))
}
