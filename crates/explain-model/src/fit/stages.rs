//! The stages of a fit: preprocessing → vocabulary → codebook → heads → cautions.

use std::sync::Arc;

use concept_dict::ConceptDictionary;
use explain_base::{Progress, Result};

use super::clock::Clock;
use super::heads::{FittedHeads, fit_heads};
use super::prepare::{Prepared, prepare};
use super::promises::{held_out_results, measure_promises_on};
use super::rare_class::rare_class_warning;
use super::vocabulary::{choose_words, denial_warning};
use crate::abstention::Abstention;
use crate::anonymity::{FEWEST_AVERAGED, has_enough_pictures};
use crate::examples::Examples;
use crate::inquiry::Topic;
use crate::methods::{Anchor, Codebook, FittedCodebook};
use crate::model::Model;
use crate::novelty::NoveltyDetector;
use crate::recipe::{Purpose, Recipe};
use crate::training_set::TrainingSet;

/// A model, with what its fit found out along the way.
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// The training pictures as the model saw them.
    pub prepared: Prepared,
    /// The model's words, with their embeddings before any anchoring.
    pub dictionary: Arc<ConceptDictionary>,
    /// For each concept, the rows of the prepared pictures that stand for it. It is empty if no
    /// concept has any.
    pub anchors: Vec<Anchor>,
    /// What the user should be told about this model. The fit has not reported these.
    pub warnings: Vec<String>,
    /// How long each stage took.
    pub clock: Clock,
}

/// Learns a model from examples, as the encoder gave them.
///
/// Everything that depends on pictures is learnt here, and from these pictures alone: the subject,
/// the projection that ignores marks, the vocabulary, the atoms, the classifiers and the
/// thresholds.
pub fn fit(examples: &Examples, recipe: &Recipe, progress: &Progress) -> Result<Fitted> {
    let mut clock = Clock::default();
    let prepared = clock.time("embedding", || prepare(examples, recipe, progress))?;
    let dictionary = clock.time("embedding", || choose_words(&prepared, recipe, progress))?;

    let words = dictionary.concepts();
    let (mut model, anchors, mut warnings) =
        with_training_set(&prepared, recipe, words, progress, |training| {
            let fit_codebook = || Codebook::fit(recipe.method, training, dictionary.atoms());
            let mut codebook = clock.time("anchoring", fit_codebook)?;
            let heads = fit_heads(
                &mut codebook,
                training,
                &prepared.left_out,
                &recipe.purpose,
                &mut clock,
            )?;

            let warnings = warnings(&heads, training);
            let model =
                assemble(&prepared, &dictionary, &codebook, heads, training, &recipe.purpose);
            Ok((model, codebook.anchors, warnings))
        })?;

    if let Purpose::Prediction = recipe.purpose
        && let Some(sample) = &recipe.random_sample
    {
        measure_promises_on(sample, &mut model, recipe, progress)?;
    }

    warnings.extend(denial_warning(recipe));
    warnings.extend(topic_warning(&model, recipe).map(String::from));
    Ok(Fitted { model, prepared, dictionary, anchors, warnings, clock })
}

/// Passes `use_model` the model that [`fit`] would give at each of these sparsities, in turn. The
/// stages that do not depend on the sparsity run only once.
pub fn fit_each_sparsity(
    prepared: &Prepared,
    recipe: &Recipe,
    sparsities: &[usize],
    progress: &Progress,
    mut use_model: impl FnMut(Model) -> Result<()>,
) -> Result<()> {
    let dictionary = choose_words(prepared, recipe, progress)?;

    with_training_set(prepared, recipe, dictionary.concepts(), progress, |training| {
        let mut reusable: Option<FittedCodebook> = None;
        for &sparsity in sparsities {
            let mut settings = recipe.settings.clone();
            settings.coding.sparsity = sparsity;
            let training = &TrainingSet { settings: &settings, ..*training };

            let mut codebook = match &reusable {
                Some(codebook) => codebook.clone(),
                None => Codebook::fit(recipe.method, training, dictionary.atoms())?,
            };
            codebook.codebook.settings = settings.coding;
            // A method that codes the training pictures while it is fitted must be fitted again.
            if codebook.method_codes.is_none() {
                reusable = Some(codebook.clone());
            }

            let purpose = &recipe.purpose;
            let heads = fit_heads(
                &mut codebook,
                training,
                &prepared.left_out,
                purpose,
                &mut Clock::default(),
            )?;
            use_model(assemble(prepared, &dictionary, &codebook, heads, training, purpose))?;
        }
        Ok(())
    })
}

/// Calls `work` with the training set of the prepared pictures, which borrows from this function.
fn with_training_set<T>(
    prepared: &Prepared,
    recipe: &Recipe,
    words: &[String],
    progress: &Progress,
    work: impl FnOnce(&TrainingSet) -> Result<T>,
) -> Result<T> {
    let groups = prepared.fixed.joined_groups();
    let training = TrainingSet { groups, words, ..prepared.training_set(recipe, progress) };
    let Some(unfixed) = &prepared.unfixed else { return work(&training) };

    let groups = unfixed.joined_groups();
    let unfixed = TrainingSet { groups, ..unfixed.in_place_of(training) };
    work(&TrainingSet { unfixed: Some(&unfixed), ..training })
}

/// Says so if a model's questions are not about what the user may expect.
fn topic_warning(model: &Model, recipe: &Recipe) -> Option<&'static str> {
    let vocabulary = &recipe.vocabulary;
    let has_edits = !vocabulary.exclude.is_empty() || !vocabulary.add.is_empty();

    match model.topic()? {
        Topic::Words if !recipe.lessons.is_empty() => Some(
            "the encoder recognises none of the taught signs, so the questions are about \
             likenesses to words; give more examples of the signs",
        ),
        Topic::Signs if !recipe.lessons.iter().any(|lesson| lesson.is_column) => Some(
            "Information Pursuit asks only about the taught concepts once there are any, and no \
             longer about the words; teach enough of them to tell the classes apart, or use \
             another method, which has both",
        ),
        Topic::Signs if has_edits => {
            Some("the questions are about signs, so the words that you ban or add change nothing")
        }
        _ => None,
    }
}

fn warnings(heads: &FittedHeads, training: &TrainingSet) -> Vec<String> {
    let mut warnings = Vec::new();
    if !training.settings.classifier.balance {
        let of_head = |held_out: &Vec<_>| rare_class_warning(held_out, training.truth);
        warnings.extend(heads.held_out.iter().filter_map(of_head));
    }

    if !has_enough_pictures(training.signals.embeddings.view()) {
        warnings.push(format!(
            "there are fewer than {FEWEST_AVERAGED} different training pictures, so the model \
             holds enough of each to recognise it; train on more before you hand it to anyone"
        ));
    }
    warnings
}

/// Puts the parts together, and adds what a model needs in order to be cautious about new pictures.
fn assemble(
    prepared: &Prepared,
    dictionary: &ConceptDictionary,
    codebook: &FittedCodebook,
    heads: FittedHeads,
    training: &TrainingSet,
    purpose: &Purpose,
) -> Model {
    let task = training.truth.task();
    let mut model = Model {
        task: task.clone(),
        concepts: [dictionary.concepts(), &codebook.texts].concat(),
        preprocessing: prepared.preprocessing.clone(),
        codebook: codebook.codebook.clone(),
        heads: heads.heads.clone(),
        l2: heads.l2,
        novelty: None,
        abstention: Abstention::default(),
        file_hash: None,
    };

    if let Purpose::Prediction = purpose {
        let embeddings = training.signals.embeddings.view();
        let seed = training.settings.seed;
        model.novelty = NoveltyDetector::fit(embeddings, training.splitter(), seed);
        if let Some(novelty) = &mut model.novelty {
            let left_out = prepared.left_out.examples.signals.embeddings.view();
            novelty.count_as_ordinary(left_out, embeddings.nrows());
        }
        model.abstention = Abstention::fit(held_out_results(&heads, prepared, training.groups));
    }
    model
}
