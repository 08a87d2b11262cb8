//! Runs a model on embeddings that a caller has made.

use clip_embed::Regions;
use explain_base::{Progress, Result, Unusable};
use ndarray::ArrayView2;

use crate::explaining::Detail;
use crate::explanation::Explanation;
use crate::model::Model;
use crate::signals::{RegionSource, Signals};

impl Model {
    /// Explains embeddings, one per row, and names each by its row's number.
    ///
    /// A model that [sees](Self::sees) needs each picture's `regions` too. A model that crops
    /// pictures to their subject cannot take embeddings at all.
    pub fn explain(
        &self,
        embeddings: ArrayView2<f32>,
        regions: Option<Vec<Regions>>,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        let signals = self.signals_of(embeddings, regions)?;
        let explanations = self.explain_rows(&signals, progress)?;
        self.with_earned_credit(explanations, &signals, None, progress)
    }

    /// Does what [`explain`](Self::explain) does, but leaves the words all that they claim. It is
    /// for a caller that wants only the classes, their probabilities or the codes.
    pub fn explain_untested(
        &self,
        embeddings: ArrayView2<f32>,
        regions: Option<Vec<Regions>>,
        progress: &Progress,
    ) -> Result<Vec<Explanation>> {
        self.explain_rows(&self.signals_of(embeddings, regions)?, progress)
    }

    fn signals_of(
        &self,
        embeddings: ArrayView2<f32>,
        regions: Option<Vec<Regions>>,
    ) -> Result<Signals> {
        if self.preprocessing.subject.is_some() {
            return Err(Unusable::NeedsPictures.into());
        }
        if let Some(regions) = &regions
            && regions.len() != embeddings.nrows()
        {
            return Err(Unusable::Shape((regions.len(), self.dimensions())).into());
        }

        let mut signals = Signals::checked(embeddings, self.dimensions())?;
        signals.regions = regions.map(|all| RegionSource::new(move |row| Ok(all[row].clone())));
        Ok(signals)
    }

    fn explain_rows(&self, signals: &Signals, progress: &Progress) -> Result<Vec<Explanation>> {
        let names = Vec::from_iter((0..signals.embeddings.nrows()).map(|row| row.to_string()));
        self.explain_signals(signals, &names, Detail::Full, progress)
    }
}
