//! All that a run starts from: its dataset, and the recipe to fit to it.

use std::sync::{Arc, OnceLock};

use explain_base::files::digest;
use explain_base::{Error, Result};
use explain_model::{Embedder, Examples, Purpose, Recipe, Vocabulary};
use explain_numeric::{Splitter, near_groups};
use itertools::Itertools;

use super::cached_encoder::CachedEncoder;
use super::concepts::Concepts;
use super::lessons::configured_lessons;
use super::listing::Listing;
use super::method_choice::MethodChoice;
use super::paintable::can_paint;
use super::ready;
use super::relevance::{Relevance, RelevanceFile};
use super::splits::Dataset;
use super::texts::{Texts, check_width, embed_texts, open_encoder};
use crate::config::{Config, DataKind, ListCopy};
use crate::context::Context;

/// What a config describes, read and embedded.
#[derive(Clone)]
pub struct Inputs {
    /// The dataset as it was loaded. A fit takes its training pictures, and applies the fixes.
    pub dataset: Dataset,
    /// The same after the user's relabellings, and without the pictures that they left out.
    pub fixed: Dataset,
    /// How to fit a model to it.
    pub recipe: Recipe,
    /// The words that are listed as relevant to each class, if the config names any.
    pub relevance: Option<Relevance>,
    /// Where progress is reported.
    pub context: Context,
    /// There is none when everything came embedded.
    pub(crate) encoder: Option<CachedEncoder>,
    /// Why the method is not the best one, if the user named none.
    pub(crate) fallback: Option<String>,
    pub(crate) list: Option<ListCopy>,
    /// A hash of the dataset as it was loaded.
    pub(crate) digest: u64,
    /// A hash of the data and the settings, which no fix changes.
    pub(crate) origin: String,
    /// Whether the test pictures' words are painted over. Otherwise their credit is estimated.
    pub(crate) paints_words: bool,
    /// Whether the split is a named benchmark's, whose leaked test pictures are counted too.
    pub(crate) is_benchmark: bool,
    /// The regularisation that the user asked for. The recipe may have an earlier run's choice.
    asked_l2: Option<f64>,
    trial_groups: OnceLock<Vec<usize>>,
}

/// The embedded pictures and texts, and what made them.
struct Embedded {
    dataset: Dataset,
    texts: Texts,
    encoder: Option<CachedEncoder>,
    method: MethodChoice,
}

impl Inputs {
    /// Reads and checks every file, and then embeds what is not in the cache.
    pub fn load(config: &Config, context: &Context) -> Result<Self> {
        config.check().map_err(Error::Config)?;
        if let Some([now, then]) = &config.source.followed {
            let now = now.display();
            let then = then.display();
            context.note(&format!("The run has moved, so {now} is read in place of {then}"));
        }

        let relevant = config.concepts.relevant.as_deref().map(RelevanceFile::read).transpose()?;
        let concepts = Concepts::read(&config.concepts, context)?;
        let Embedded { mut dataset, texts, encoder, method } = match config.data.kind {
            Some(DataKind::Npy) => load_arrays(config, &concepts, context)?,
            _ => load_pictures(config, &concepts, context)?,
        };
        dataset.class_embeddings = dataset.class_embeddings.or(texts.prompts);

        let vocabulary = Vocabulary {
            dictionary: texts.dictionary.into(),
            is_general: config.concepts.is_general(),
            exclude: config.concepts.exclude.clone(),
            add: config.concepts.add.clone(),
        };
        let words = [vocabulary.dictionary.concepts(), &vocabulary.add].concat();
        let classes = dataset.task().classes();
        let relevance = relevant.and_then(|file| file.matched(classes, &words, context));

        let mut recipe = recipe(config, &dataset, vocabulary, &method, encoder.as_ref())?;
        let digest = dataset.digest();
        let origin = origin(digest, &recipe, encoder.as_ref());

        // A repeated or fixed run keeps the regularisation that it chose before, so that only the
        // fix changes the model.
        let asked_l2 = config.classifier.l2;
        let earlier = config.chosen.as_ref().filter(|chosen| chosen.settings == origin);
        recipe.settings.classifier.l2 = asked_l2.or(earlier.and_then(|chosen| chosen.l2));

        // A fit puts its pictures in this order anyway. Doing it here lets both share their rows.
        let order = dataset.train.canonical_order();
        let dataset = dataset.with_training_rows(&order);

        let fixed = dataset.fixed(config)?;
        recipe.random_sample = fixed.is_train_chosen.then(|| random_sample(&fixed, context));

        Ok(Self {
            fixed,
            paints_words: can_paint(
                &dataset.test,
                &recipe,
                config.data.kind == Some(DataKind::Npy),
            ),
            dataset,
            recipe,
            relevance,
            context: context.clone(),
            encoder,
            fallback: method.fallback,
            list: concepts.copy,
            digest,
            origin,
            is_benchmark: config.data.official().is_some(),
            asked_l2,
            trial_groups: OnceLock::new(),
        })
    }

    /// Each test picture's group, as far as its errors may go together with those of others.
    pub(crate) fn trial_groups(&self) -> &[usize] {
        self.trial_groups.get_or_init(|| with_near_duplicates(&self.dataset.test))
    }

    /// The recipe of the fold that trains on `train`. It knows nothing that was chosen on all the
    /// pictures.
    pub(crate) fn fold_recipe(&self, train: &Examples) -> Recipe {
        let mut recipe = self.recipe.for_fold(train);
        recipe.settings.classifier.l2 = self.asked_l2;
        recipe
    }
}

/// The pictures' groups, joined wherever two pictures are near-duplicates.
pub(crate) fn with_near_duplicates(examples: &Examples) -> Vec<usize> {
    let declared = Splitter { labels: &examples.truth.strata(), groups: &examples.groups };
    near_groups(examples.signals.embeddings.view(), declared)
}

/// The test pictures that can stand in for chosen training pictures. A split that is drawn from the
/// chosen ones, or that pools them, has none.
fn random_sample(dataset: &Dataset, context: &Context) -> Examples {
    if !dataset.has_own_test_split() {
        return dataset.test.clone().keep(&[]);
    }

    let unleaked = dataset.leaks().into_iter().positions(|is_leaked| !is_leaked);
    let sample = dataset.test.subset(&Vec::from_iter(unleaked));
    context.note(&format!(
        "The training pictures were chosen and not drawn at random, so the thresholds of \
         --max-error, --min-recall and --false-alarms are set on the {} test pictures",
        sample.len()
    ));
    Examples { groups: with_near_duplicates(&sample), ..sample }
}

fn load_pictures(config: &Config, concepts: &Concepts, context: &Context) -> Result<Embedded> {
    let listing = Listing::read(config, context)?;
    let encoder = open_encoder(config, None, concepts, context)?;
    let method = MethodChoice::new(config, Some(&encoder), true)?.announce(true, context);

    // The texts go first, so that an encoder that cannot read them wastes no time on pictures.
    let texts = embed_texts(&encoder, config, concepts, Some(&listing.classes))?;
    let dataset = listing.embed(&encoder, method.name.needs_regions, context)?;
    Ok(Embedded { dataset, texts, encoder: Some(encoder), method })
}

/// Opens the encoder only if something is left to embed.
fn load_arrays(config: &Config, concepts: &Concepts, context: &Context) -> Result<Embedded> {
    let dataset = ready::read(config, context)?;
    let rows = dataset.train.signals.embeddings.view();
    let has_regions = dataset.train.signals.regions.is_some();

    let needs_encoder = has_regions
        || !config.concepts.add.is_empty()
        || config.concepts.examples.is_some()
        || !config.fixes.ignore.is_empty();

    let (encoder, texts) = match &concepts.ready {
        Some(dictionary) if !needs_encoder => {
            check_width(config, dictionary.atoms().ncols(), rows.ncols())?;
            (None, Texts { dictionary: dictionary.clone(), prompts: None })
        }
        _ => {
            let encoder = open_encoder(config, Some(rows), concepts, context)?;
            let classes = dataset.class_embeddings.is_none().then_some(&dataset.classes);
            let texts = embed_texts(&encoder, config, concepts, classes)?;
            (Some(encoder), texts)
        }
    };

    let method = MethodChoice::new(config, encoder.as_ref(), has_regions)?;
    Ok(Embedded { dataset, texts, encoder, method: method.announce(has_regions, context) })
}

fn recipe(
    config: &Config,
    dataset: &Dataset,
    vocabulary: Vocabulary,
    method: &MethodChoice,
    encoder: Option<&CachedEncoder>,
) -> Result<Recipe> {
    // The training split goes last, so that a picture that is in both goes by its training name.
    let splits = [&dataset.test, &dataset.train];
    let mut lessons = dataset.lessons.to_vec();
    lessons.extend(configured_lessons(&config.concepts, &splits, dataset.tones)?);

    Ok(Recipe {
        method: method.name,
        calibration: method.calibration.clone(),
        settings: config.settings(),
        vocabulary,
        class_words: dataset.classes.words.clone(),
        lessons: lessons.into(),
        only_taught: config.concepts.only_taught,
        fixes: config.fixes.clone(),
        encoder: encoder.map(|encoder| Arc::new(encoder.clone()) as Arc<dyn Embedder>),
        random_sample: None,
        may_crop: config.data.kind != Some(DataKind::Npy),
        tones: dataset.tones,
        purpose: Purpose::Prediction,
    })
}

/// Hashes all that decides which regularisation suits the data.
fn origin(data_digest: u64, recipe: &Recipe, encoder: Option<&CachedEncoder>) -> String {
    // Naming a pattern or moving the calibration's file changes nothing that is learnt.
    let mut settings = recipe.settings.clone();
    settings.seen.names.clear();
    settings.seen.calibration = None;

    let words = recipe.vocabulary.dictionary.concepts();
    let encoder = encoder.map(CachedEncoder::identity);
    let untaught = digest((data_digest, words, encoder, recipe.method, settings));
    if recipe.lessons.is_empty() {
        return untaught;
    }

    let taught = Vec::from_iter(recipe.lessons.iter().map(|lesson| &lesson.text));
    digest((untaught, taught, recipe.only_taught))
}
