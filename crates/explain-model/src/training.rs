//! The one way to train: embeddings → codebook → codes → classifier.

use std::collections::BTreeMap;
use std::time::Instant;

use concept_dict::ConceptDictionary;
use ip_omp::Stop;

use super::abstention::HELD_OUT;
use super::classifier::{self, FittedClassifier, Problem, Ties};
use super::novelty::NoveltyDetector;
use super::{
    Abstention, Anchor, Code, Codebook, MethodName, Model, Preprocessing, Stops, TrainingSet,
};
use crate::Result;
use explain_numeric::near_groups;

impl Model {
    /// `training` has been through `preprocessing`. Also returns each atom's anchor, if it has any.
    pub fn train(
        method: MethodName,
        training: &TrainingSet,
        dictionary: &ConceptDictionary,
        preprocessing: Preprocessing,
        clock: &mut Clock,
    ) -> Result<(Self, Vec<Anchor>)> {
        // Pictures that are nearly alike would flatter every held-out figure, whether or not they were declared a group.
        let joined = |set: &TrainingSet| match set.signals.questions {
            Some(_) => set.groups.to_vec(),
            None => near_groups(set.signals.whole().embeddings.view(), set.splitter()),
        };
        let (groups, unfixed) = (&joined(training), training.unfixed.map(|set| (set, joined(set))));
        let unfixed = unfixed.as_ref().map(|(set, groups)| TrainingSet { groups, ..**set });
        let training @ &TrainingSet { signals, settings, progress, .. } =
            &TrainingSet { groups, unfixed: unfixed.as_ref(), ..*training };
        let (codebook, mut learned) =
            clock.time("anchoring", || Codebook::fit(method, training, dictionary.atoms()))?;
        let codes = clock
            .time("coding", || codebook.training_codes(training, &mut learned, "the concepts"))?;
        let mut stops = Stops::default();
        // Running out of helpful concepts is an ordinary end, and `mean_concepts` shows it.
        codes.iter().for_each(|code| {
            stops.add(if code.stop == Stop::NoAtomHelps { Stop::Sparsity } else { code.stop })
        });
        stops.note_early_ones(progress);
        let FittedClassifier { classifier, l2, held_out } = clock.time("classifier", || {
            fit_classifier(training, &codebook, &codes, "the concepts", HELD_OUT)
        })?;
        let model = Self {
            classes: training.classes.to_vec(),
            concepts: [dictionary.concepts(), &learned.texts].concat(),
            codebook,
            classifier,
            l2,
            preprocessing,
            novelty: NoveltyDetector::fit(signals.of_picture(), training.splitter(), settings.seed),
            abstention: Abstention::new(held_out, training.classes.len()),
            file_hash: None,
        };
        Ok((model, learned.anchors))
    }
}

/// Progress reports call the atoms `name`. At least `held_out` pictures are predicted unseen, if there are as many.
pub fn fit_classifier(
    training: &TrainingSet,
    codebook: &Codebook,
    codes: &[Code],
    name: &str,
    held_out: usize,
) -> Result<FittedClassifier> {
    let ties = codebook.ties().map(Ties::new);
    let problem = Problem {
        examples: codes.iter().zip(training.labels.iter().copied()).collect(),
        groups: training.groups,
        atoms: codebook.len(),
        classes: training.classes.len(),
        ties: ties.as_ref(),
        progress: training.progress,
    };
    let (settings, name) = (training.settings, format!("the classifier on {name}"));
    let train = |problem: &Problem| {
        classifier::train(problem, settings.classifier, settings.seed, &name, held_out)
    };
    if training.signals.questions.is_some() {
        classifier::train_per_label(&problem, train)
    } else {
        train(&problem)
    }
}

/// The seconds that each stage has taken.
#[derive(Default)]
pub struct Clock(pub BTreeMap<String, f64>);

impl Clock {
    pub fn time<T>(&mut self, stage: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        *self.0.entry(stage.into()).or_default() += start.elapsed().as_micros() as f64 / 1e6;
        result
    }
}
