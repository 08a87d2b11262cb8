//! Pastes a mark on test pictures, and sees what the model then makes of them.

use explain_base::{Error, Result, Unusable};
use explain_model::{
    Detail, Examples, IgnoredMark, Lifted, Pasted, Paster, Projection, with_regions,
};
use explain_numeric::{select, share};
use itertools::Itertools;

use super::audited::MarkAudit;

/// Training pictures to lift marks from, and test pictures to paste them on.
pub(super) struct Workbench<'a> {
    run: &'a MarkAudit<'a>,
    pub paster: Paster,
    /// The whole test pictures with their regions, after the same projection as the paster's.
    pub test: Examples,
}

/// A mark that is ready to be pasted.
pub(super) struct Experiment {
    pub class: usize,
    pub mark: Lifted,
}

/// Why a mark cannot be pasted.
pub(super) type Obstacle = &'static str;

impl<'a> Workbench<'a> {
    pub fn new(run: &'a MarkAudit, projection: Option<&Projection>) -> Result<Self> {
        let encoder = run.inputs.recipe.encoder.as_deref().ok_or(Unusable::NoMarks)?;
        Ok(Self {
            run,
            paster: Paster::new(&run.prepared.unprojected, encoder, projection)?,
            test: with_regions(&run.inputs.dataset.test, encoder)?.projected(projection),
        })
    }

    /// Lifts a mark, to be pasted on test pictures that neither belong to its class nor are taken
    /// for it.
    pub fn prepare(&self, mark: &IgnoredMark) -> Result<Result<Experiment, Obstacle>> {
        let Some(class) = self.run.model.task().class_named(&mark.class) else {
            return Ok(Err("the model no longer has its class"));
        };
        let is_host = |&row: &usize| {
            self.test.truth.lacks(row, class) && !self.run.trials[row].predicted.contains(&class)
        };
        let hosts = self.run.counted.iter().copied().filter(is_host).collect();

        match self.paster.lift(&mark.places, &self.test, hosts) {
            Ok(mark) => Ok(Ok(Experiment { class, mark })),
            Err(Error::Unusable(Unusable::MarkIsGone)) => {
                Ok(Err("no training picture that shows it is left"))
            }
            Err(Error::Unusable(Unusable::MarkIsEverywhere)) => Ok(Err(
                "every test picture of another class shows it, or is taken for its class already",
            )),
            Err(error) => Err(error),
        }
    }

    /// Pastes the mark on at most `count` pictures of other classes.
    pub fn paste(&self, experiment: &Experiment, count: usize) -> Result<Pasted> {
        self.paster.paste(&experiment.mark, &self.test, experiment.mark.hosts(count))
    }

    /// The share of the pasted pictures that are taken for a class. Each is judged by the model
    /// that was tested on its host, since a model is surer of the pictures that it was trained on.
    pub fn share_taken_for(&self, class: usize, pasted: &Pasted) -> Result<f64> {
        let encoder = self.run.inputs.recipe.encoder.as_ref().map(|encoder| encoder.silent());
        let silent = self.run.inputs.context.silent();
        let trial_of = |index: usize| &self.run.trials[pasted.hosts[index]];
        let by_fold = (0..pasted.hosts.len()).into_group_map_by(|&index| trial_of(index).why.fold);

        let mut are_taken = Vec::new();
        for indices in by_fold.into_values() {
            let model = &trial_of(indices[0]).model;
            let pictures = select(&pasted.pictures, &indices);
            let signals = pasted.signals.clone().keep(&indices);
            let cropped = model.preprocessing().crop(&pictures, signals, encoder.as_deref())?;

            let names = vec![String::new(); indices.len()];
            for why in model.explain_signals(&cropped, &names, Detail::Bare, &silent)? {
                let answer = &why.answers()[model.task().head_of(class)];
                are_taken.push(answer.prediction == model.classes()[class]);
            }
        }
        Ok(share(are_taken.into_iter()))
    }
}
