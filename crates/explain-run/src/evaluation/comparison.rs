//! Puts other classifiers on an equal footing with a run's model: the same training pictures, with
//! the same preprocessing, and the same test pictures.

use std::sync::Arc;

use concept_dict::{ConceptDictionary, ConceptList};
use explain_base::{Progress, Result};
use explain_model::{
    Detail, Examples, MethodName, Model, Prepared, Recipe, argmax, balancing_handicaps,
    choose_words, prepare,
};
use explain_numeric::random_atoms;
use itertools::Itertools;
use ndarray::Array2;

use super::probe::probe_logits;
use super::tally::Tally;
use super::trial::{Trial, test};
use super::trials::Trials;
use crate::context::Context;
use crate::dataset::{Inputs, Part};

/// The run's split, or one of its folds, after the preprocessing that its training pictures teach.
pub struct ComparisonSplit {
    /// The test pictures that count.
    pub test: Examples,
    /// The row that each of those has among all the run's test pictures.
    pub(super) test_rows: Vec<usize>,
    prepared: Prepared,
    dictionary: Arc<ConceptDictionary>,
    recipe: Recipe,
    /// An embedded prompt for each class, if zero-shot classification is a fair comparison.
    prompts: Option<Array2<f32>>,
}

impl ComparisonSplit {
    /// Prepares the run's split, or each of its folds in turn.
    pub fn each(inputs: &Inputs) -> impl Iterator<Item = Result<Self>> {
        inputs.dataset.parts().map(|part| {
            let is_fold = inputs.dataset.folds.is_some();
            let recipe =
                if is_fold { inputs.fold_recipe(&part.train) } else { inputs.recipe.clone() };
            let progress = if is_fold { inputs.context.silent() } else { inputs.context.clone() };

            let prepared = prepare(&part.train, &recipe, &progress)?;
            let dictionary = choose_words(&prepared, &recipe, &progress)?;
            Self::new(inputs, &part, recipe, prepared, dictionary)
        })
    }

    /// Makes the split of a `part` whose training pictures are `prepared` already.
    pub(super) fn new(
        inputs: &Inputs,
        part: &Part,
        recipe: Recipe,
        prepared: Prepared,
        dictionary: Arc<ConceptDictionary>,
    ) -> Result<Self> {
        let counted = Trials::rows_to_count(&inputs.fixed.leaks(), inputs.is_benchmark);
        let is_counted = |row: &usize| counted.binary_search(row).is_ok();
        let kept = part.test_rows.iter().positions(is_counted).collect_vec();

        let preprocessing = &prepared.preprocessing;
        let mut test = preprocessing.apply(&part.test.subset(&kept), recipe.encoder.as_deref())?;

        // The nearest prompt gives only one class. And prompts were not made for embeddings that
        // have had marks taken out, so zero-shot would lose unfairly there.
        let is_fair = !test.truth.task().is_multi_label() && preprocessing.projection.is_none();
        let prompts = if is_fair { inputs.dataset.class_embeddings.clone() } else { None };

        let test_rows = explain_numeric::select(&part.test_rows, &kept);
        test.groups = explain_numeric::select(inputs.trial_groups(), &test_rows);
        Ok(Self { test, test_rows, prepared, dictionary, recipe, prompts })
    }

    /// The training pictures.
    pub fn train(&self) -> Examples {
        self.prepared.comparison_examples()
    }

    /// The training and test pictures as a run with this `recipe` would see them.
    pub fn sides(&self, recipe: &Recipe, progress: &Progress) -> Result<(Prepared, Examples)> {
        if recipe.method.needs_regions {
            return Ok((self.prepared.for_preprocessed_pictures(), self.test.clone()));
        }

        // Only a method that looks at regions would crop the pictures.
        Ok((prepare(&self.train().whole(), recipe, progress)?, self.test.whole()))
    }

    /// The recipe for fitting a method to [`train`](Self::train), with the run's words and taught
    /// concepts. Progress reports call it `name`.
    pub fn recipe(&self, method: MethodName, name: &str) -> Recipe {
        self.prepared.comparison(&self.recipe, self.dictionary.clone(), name).with_method(method)
    }

    /// The recipe in which each word has a random atom, and nothing is taught. Its accuracy shows
    /// how much a method owes to the meaning of its words.
    pub fn random_recipe(&self, method: MethodName) -> Result<Recipe> {
        let atoms = random_atoms(self.dictionary.atoms().dim(), self.recipe.settings.seed);
        let list = ConceptList::new(self.dictionary.concepts())?;
        let dictionary = ConceptDictionary::from_rows(&list, atoms.view())?;

        let recipe = self.prepared.comparison(&self.recipe, dictionary.into(), "random atoms");
        Ok(Recipe { lessons: Arc::default(), only_taught: false, ..recipe.with_method(method) })
    }

    /// Tests a model that was fitted to [`train`](Self::train), on `test` or its whole pictures.
    pub fn trials(
        model: Model,
        examples: &Examples,
        detail: Detail,
        progress: &Progress,
    ) -> Result<Vec<Trial>> {
        test(&Arc::new(model), examples, None, detail, &progress.silent())
    }

    /// Adds the results of a linear probe, which is a logistic regression on whole embeddings.
    pub fn add_probe(&self, tally: &mut Tally, context: &Context) -> Result<()> {
        let task = self.test.truth.task();
        let seed = self.recipe.settings.seed;
        // With several heads, each probe's progress would flood the user.
        let context = if task.heads().len() > 1 { &context.silent() } else { context };

        let train = self.prepared.examples();
        let class_sizes = train.truth.class_sizes();
        let mut logits_by_head = Vec::new();
        for head in task.heads() {
            let mut logits = probe_logits(train, &self.test, head, seed, context)?;
            // A balanced model gives up accuracy on purpose, so its rival must do the same.
            if self.recipe.settings.classifier.balance {
                logits -= &balancing_handicaps(&class_sizes[task.classes_of(head)]);
            }
            logits_by_head.push(logits);
        }
        self.add_logits(tally, &logits_by_head);
        Ok(())
    }

    /// Adds the results of picking the class whose prompt is nearest. It returns whether that could
    /// be done.
    pub fn add_zero_shot(&self, tally: &mut Tally) -> bool {
        let Some(prompts) = &self.prompts else { return false };
        let cosines = self.test.signals.whole().embeddings.dot(&prompts.t());
        self.add_logits(tally, &[cosines]);
        true
    }

    /// Adds the results of a classifier that gave each head these logits, with a row per picture.
    fn add_logits(&self, tally: &mut Tally, logits_by_head: &[Array2<f32>]) {
        let truth = &self.test.truth;
        let task = truth.task();

        for row in 0..truth.len() {
            let is_right = |head: usize| {
                !truth.is_known(row, head)
                    || argmax(logits_by_head[head].row(row)) == truth.answers(head)[row]
            };
            tally.add_picture(self.test.groups[row], task.heads().all(is_right));

            if task.is_multi_label() {
                let leads = logits_by_head.iter().map(|logits| logits[[row, 1]] - logits[[row, 0]]);
                tally.add_scores(task, &leads.collect_vec(), &truth.known_classes(row));
            }
        }
    }
}
