//! An evaluation whose result is this crate's [`Run`], and so can be saved and summed up.

use std::ops::Deref;
use std::path::Path;

use explain_base::Result;
use explain_model::Cautions;
use explain_run::Context;

use crate::run::Run;

/// A trained model that is ready to be tested on labelled pictures.
pub struct Evaluation(explain_run::Evaluation);

impl Evaluation {
    /// Opens a run's folder or a model's file.
    ///
    /// `encoder` is as in [`Predictor::new`](crate::Predictor::new).
    pub fn new(model: &Path, encoder: Option<&str>, context: &Context) -> Result<Self> {
        explain_run::Evaluation::new(model, encoder, context).map(Self)
    }

    /// Makes it mark pictures for review, as a [`Predictor`](crate::Predictor) with them does.
    pub fn with_cautions(self, cautions: Cautions) -> Result<Self> {
        self.0.with_cautions(cautions).map(Self)
    }

    /// Fails if a result could not be saved in `folder`, or would replace a trained model there.
    pub fn check_destination(folder: &Path) -> Result<()> {
        explain_run::Evaluation::check_destination(folder)
    }

    /// Tests the model on a folder, table or archive of labelled pictures.
    ///
    /// If the pictures have a test split, only that split is used. `overrides` set keys of
    /// `[data]`, as in [`Config::load`](crate::Config::load). An `other` model is tested on the
    /// same pictures, and compared with this one.
    pub fn judge(&self, images: &Path, overrides: &[String], other: Option<&Self>) -> Result<Run> {
        let other = other.map(|other| &other.0);
        self.0.judge(images, overrides, other).map(Run)
    }
}

impl Deref for Evaluation {
    type Target = explain_run::Evaluation;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
