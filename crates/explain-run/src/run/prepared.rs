//! A run's inputs with its fixes applied, ready to train on.

use crate::dataset::{Dataset, Inputs, Relevance, RelevanceFile, small_side};
use explain_base::files::digest;
use crate::marks::learn_projection;
use explain_model::Preprocessing;
use crate::{CachedEncoder, Config, Context, Result, Review};

pub struct Prepared {
    /// With the marks that the user ignores taken out.
    pub inputs: Inputs,
    /// Their dataset with those marks still in it.
    pub unprojected: Dataset,
    pub preprocessing: Preprocessing,
    pub relevance: Option<Relevance>,
    /// A hash of the data and the settings, which no fix changes.
    pub origin: String,
}

impl Prepared {
    /// With the concept list as it was given.
    pub fn pictures(config: &Config, context: &Context) -> Result<Self> {
        let mut inputs = Inputs::load(config, context)?;
        inputs.teach(&config.concepts)?;
        // First, since a picture that shows a mark may be left out next.
        let projection = learn_projection(&inputs, &config.fixes.ignore)?;
        let mut settings = config.settings();
        (settings.seen.names, settings.seen.calibration) = Default::default();
        let encoder = inputs.encoder.as_ref().map(|encoder| encoder.identity());
        let (words, method) = (inputs.dictionary.concepts(), inputs.method.name);
        let origin = digest((inputs.digest, words, encoder, method, settings));
        // What is taught changes the codes, and so the penalty that suits them.
        let taught = Vec::from_iter(inputs.dataset.lessons.iter().map(|lesson| &lesson.text));
        let origin =
            if taught.is_empty() { origin } else { digest((origin, taught, inputs.only_taught)) };
        let earlier = config.chosen.as_ref().filter(|chosen| chosen.settings == origin);
        let mut settings = inputs.settings;
        settings.classifier.l2 = settings.classifier.l2.or(earlier.and_then(|chosen| chosen.l2));
        let unfixed = (config.fixes != Default::default() && inputs.dataset.labels.is_none())
            .then(|| inputs.dataset.train.clone());
        let unprojected = inputs.dataset.relabelled(config, context)?;
        let inputs = Inputs {
            dataset: unprojected.projected(projection.as_ref()),
            settings,
            unfixed,
            ..inputs
        };
        let preprocessing = Preprocessing {
            encoder: inputs.encoder.as_ref().map(CachedEncoder::for_model),
            tones: unprojected.tones,
            small_side: small_side(&unprojected.train.pictures),
            projection,
            subject: inputs.subject.cropped().cloned(),
            labels: unprojected.labels.clone(),
        };
        Ok(Self { inputs, unprojected, preprocessing, relevance: None, origin })
    }

    /// With the config's edits to the list. With no list, the pictures pick from the general vocabulary.
    pub fn new(config: &Config, context: &Context) -> Result<Self> {
        let lists = config.concepts.relevant.as_deref().map(RelevanceFile::read).transpose()?;
        let prepared = Self::pictures(config, context)?;
        let pick = || Review::of(&prepared.inputs, config)?.picked(context);
        let picked = config.concepts.is_general().then(pick).transpose()?;
        let inputs = prepared.inputs.with_edits(picked, &config.concepts)?;
        let relevance = lists.and_then(|lists| {
            lists.of(&inputs.dataset.classes.names, inputs.dictionary.concepts(), context)
        });
        Ok(Self { inputs, relevance, ..prepared })
    }
}

/// Judges the concept list that `config` names, or else the general vocabulary, against its pictures.
pub fn review(config: &Config, context: &Context) -> Result<Review> {
    Review::of(&Prepared::pictures(config, context)?.inputs, config)
}
