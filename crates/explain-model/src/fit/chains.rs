//! Fits the heads of a model that asks questions, and tests them on held-out training pictures.

use explain_base::Result;
use explain_numeric::{Fold, Splitter, mean, parallel, select};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::prepare::LeftOut;
use crate::classifier::{
    Classifier, ENOUGH_HELD_OUT, FittedClassifier, HeldOut, argmax, bystanders_by_fold,
    probabilities, validation_folds,
};
use crate::code::Entry;
use crate::inquiry::{INQUIRY, Inquiry, Joint, Respondent, Survey};
use crate::methods::{Codebook, FittedCodebook};
use crate::training_set::TrainingSet;

/// What the fits of all heads share.
pub(super) struct ChainTrainer<'a> {
    codebook: &'a Codebook,
    training: &'a TrainingSet<'a>,
    survey: Survey,
    /// The validation folds, by position in the survey.
    folds: Vec<Fold>,
    /// The first this many folds choose the trust. Any others only add predictions.
    deciding_folds: usize,
    /// The encoder's answers about each picture that was left out.
    left_out_answers: Array2<u8>,
    /// For each fold, those of the pictures that it predicts.
    bystanders: Vec<Vec<usize>>,
}

impl<'a> ChainTrainer<'a> {
    /// At least `held_out_count` pictures are predicted while held out, if there are as many.
    pub fn new(
        inquiry: &Inquiry,
        fitted: &'a FittedCodebook,
        training: &'a TrainingSet<'a>,
        left_out: &LeftOut,
        held_out_count: usize,
    ) -> Self {
        let codebook = &fitted.codebook;
        let survey = Survey::new(inquiry, &codebook.taught, &fitted.evidence, training);

        let strata = select(training.strata, &survey.rows);
        let splitter = Splitter { labels: &strata, groups: &select(training.groups, &survey.rows) };
        let seed = training.settings.seed;
        let folds = validation_folds(splitter, held_out_count.max(ENOUGH_HELD_OUT), seed);

        let in_training =
            |fold: &Fold| Fold { rest: Vec::new(), held: select(&survey.rows, &fold.held) };
        let by_training_row = folds.iter().map(in_training).collect_vec();
        let left_out_embeddings = left_out.examples.signals.embeddings.view();

        Self {
            deciding_folds: validation_folds(splitter, ENOUGH_HELD_OUT, seed).len(),
            left_out_answers: inquiry.answers(&codebook.taught, left_out_embeddings),
            bystanders: bystanders_by_fold(
                &by_training_row,
                training.names.len(),
                &left_out.group_mates,
            ),
            codebook,
            training,
            survey,
            folds,
        }
    }

    /// Returns one head's distribution, and a classifier with what each answer does by itself.
    pub fn fit(&self, head: usize) -> Result<(Joint, FittedClassifier)> {
        let truth = self.training.truth;
        let labels = select(truth.answers(head), &self.survey.rows);
        let known = self.survey.rows.iter().map(|&row| truth.is_known(row, head)).collect_vec();
        let learn = |positions: &[usize]| {
            self.training.progress.go_on()?;
            let positions = positions.iter().copied().filter(|&it| known[it]).collect_vec();
            Ok(self.survey.joint(&positions, &labels, truth.task().classes_per_head()))
        };

        let mut of_folds: Vec<Joint> =
            self.folds.iter().map(|it| learn(&it.rest)).collect::<Result<_>>()?;
        let trust = self.choose_trust(&mut of_folds, &labels, &known)?;
        of_folds.iter_mut().for_each(|joint| joint.trust = trust);
        let held_out = self.held_out(&of_folds)?;

        let mut joint = learn(&(0..labels.len()).collect_vec())?;
        joint.trust = trust;
        let classifier = first_answers(&joint, self.codebook.len());
        Ok((joint, FittedClassifier { classifier, l2: None, held_out }))
    }

    /// The encoder's answers all come from one embedding, so they can be wrong together. This finds
    /// the highest trust in them at which the model is no surer than it is right.
    fn choose_trust(
        &self,
        of_folds: &mut [Joint],
        labels: &[usize],
        known: &[bool],
    ) -> Result<f32> {
        let [higher @ .., lowest] = INQUIRY.trusts;
        for trust in higher {
            let mut excesses = Vec::new();
            for (fold, joint) in self.folds.iter().zip(&mut *of_folds).take(self.deciding_folds) {
                joint.trust = trust;
                let answers = self.survey.answers.select(Axis(0), &fold.held);
                let logits = self.logits(joint, answers.view())?;

                for (logits, &position) in
                    logits.iter().zip(&fold.held).filter(|(_, it)| known[**it])
                {
                    let class = argmax(logits.view());
                    let confidence = f64::from(probabilities(logits.view())[class]);
                    excesses.push(confidence - f64::from(class == labels[position]));
                }
            }
            if mean(excesses.into_iter()) <= INQUIRY.max_overconfidence {
                return Ok(trust);
            }
        }
        Ok(lowest)
    }

    /// Predicts each fold's held-out pictures, and its share of those that were left out.
    fn held_out(&self, of_folds: &[Joint]) -> Result<Vec<HeldOut>> {
        let first_bystander = self.training.names.len();
        let mut predictions = Vec::new();

        for ((fold, joint), bystanders) in self.folds.iter().zip(of_folds).zip(&self.bystanders) {
            let mut answers = self.survey.answers.select(Axis(0), &fold.held);
            let mut rows = select(&self.survey.rows, &fold.held);
            for &index in bystanders {
                answers
                    .push_row(self.left_out_answers.row(index))
                    .expect("the questions are the same");
                rows.push(first_bystander + index);
            }

            let logits = self.logits(joint, answers.view())?;
            predictions
                .extend(rows.into_iter().zip(logits).map(|(row, logits)| HeldOut { row, logits }));
        }
        Ok(predictions)
    }

    /// Questions the encoder about each row of `answers`, and returns the classes' final scores.
    fn logits(&self, joint: &Joint, answers: ArrayView2<u8>) -> Result<Vec<Array1<f32>>> {
        self.training.progress.go_on()?;
        let codes =
            joint.pursue(joint.prior(), answers, Respondent::Encoder, self.codebook.settings);
        Ok(parallel::map(&codes, |code| joint.logits_after(&code.entries)))
    }
}

/// The scores before any answer, and the change that each answer makes to them if it comes first.
fn first_answers(joint: &Joint, atom_count: usize) -> Classifier {
    let bias = joint.logits_after(&[]);
    let rows = parallel::map(0..atom_count, |atom| {
        joint.logits_after(&[Entry::new(atom, joint.trust, 0.0)]) - &bias
    });

    let weights =
        Array2::from_shape_fn((atom_count, bias.len()), |(atom, class)| rows[atom][class]);
    Classifier { weights, bias }
}
