//! The whole run: dataset → embeddings → model → measures.

use std::collections::BTreeMap;

use super::{Run, patterns};
use crate::audit::Auditor;
use crate::config::pin;
use crate::gather::{Embedded, Examples, Inputs, RelevanceFile};
use crate::judge::{Contents, Predictions, cautions, naming, outcomes, shown_concepts};
use crate::model::{Anchor, Clock, Diagnostics, MethodName};

use crate::views::PicturesByName;
use crate::{CachedEncoder, ConceptAnchor, Config, Context, Error, MethodScore, Metrics, Model};

/// Trains and judges the model that `config` describes.
pub fn run(config: Config, context: &Context) -> Result<Run, Error> {
    let mut clock = Clock::default();
    let inputs = clock.time("embedding", || gather(&config, context))?;
    let mut run = train_and_judge(config, &inputs, context)?;
    run.metrics.seconds.extend(clock.0);
    run.with_baselines(&inputs, context)
}

/// With no concept list, the pictures choose from the general vocabulary.
pub(crate) fn gather(config: &Config, context: &Context) -> Result<Inputs, Error> {
    let relevance = config.concepts.relevant.as_deref().map(RelevanceFile::read).transpose()?;
    let embedded = Embedded::gather(config, context)?;
    let shown = config.concepts.is_general().then(|| shown_concepts(&embedded, config, context));
    Inputs::new(embedded, shown.transpose()?, relevance, config, context)
}

/// A run with no baselines yet.
pub(crate) fn train_and_judge(
    mut config: Config,
    inputs: &Inputs,
    context: &Context,
) -> Result<Run, Error> {
    let Inputs { data, dictionary, relevance, embedder, list, calibration, .. } = inputs;
    let (classes, mut warnings) = (&data.classes.names, data.cautions(context));
    let method =
        if calibration.is_some() { MethodName::Seen } else { config.settings().coding.method };
    config.coding.method = Some(method);

    let training = data.train.training(classes.len(), config.settings(), context);
    let (mut model, Diagnostics { anchors, l2, mut stops, mut clock, .. }) =
        Model::train(&training, dictionary, calibration.as_ref(), classes, &|row| {
            data.train.name(row)
        })?;
    model.encoder = embedder.as_ref().map(CachedEncoder::for_model);
    model.white = data.white;
    model.small_side = small_side(data.train.pictures());
    model.blind = data.blind.clone();
    model.check_encoder_of(data.test.embeddings.view())?;
    let pictures = shown_pictures(inputs, &anchors);
    patterns::illustrate(&mut model, &pictures);
    patterns::apply_names(&mut model, &config.seen.names, context)?;

    let mut methods = BTreeMap::new();
    if model.sees() {
        let (codebook, classifier) = model.for_embeddings();
        let grounded = outcomes(codebook, classifier, &data.test, false, context)?;
        methods.insert(MethodName::Grounded.name(), MethodScore::of(&grounded, relevance.as_ref()));
    }
    let outcomes = clock.time("coding", || {
        outcomes(&model.codebook, &model.classifier, &data.test, true, context)
    })?;
    stops.add_codes(outcomes.iter().map(|outcome| &outcome.code));
    stops.note_early_ones(context);
    let tests = Predictions {
        names: (0..outcomes.len()).map(|row| data.test.name(row)).collect(),
        novelty: model.novelty(data.test.embeddings.view()),
        outcomes,
    };
    methods.insert(method.name(), MethodScore::of(&tests.outcomes, relevance.as_ref()));
    warnings.extend(
        cautions::of_failing_classes(&tests.outcomes, classes).inspect(|own| context.warn(own)),
    );
    let mut metrics = Metrics {
        contents: Some(Contents::of(inputs)),
        methods,
        anchors: named_anchors(&anchors, &model.concepts, &data.train),

        train_images: data.train.labels.len(),
        skipped: data.skipped.clone(),
        warnings,
        seconds: clock.0,
        ..Metrics::measure(&tests, &model, relevance.as_ref(), config.seed)
    };
    naming::measure(&mut metrics, &model, &tests.outcomes);
    naming::advise(&mut metrics, &model, (inputs, &training.settings), context)?;

    pin(&mut config, l2, model.encoder.as_ref().map(|encoder| &encoder.config));
    config.data.white = data.white;
    config.concepts.copy = list.clone();
    let auditor = Auditor {
        data,
        encoder: embedder.as_ref(),
        calibration: calibration.as_ref(),
        model: &model,
        predictions: &tests,
        context,
    };
    let leaning =
        auditor.check(&config.fixes.ignore)?.into_iter().filter_map(|mark| mark.warning());
    metrics.warnings.extend(leaning.inspect(|warning| context.warn(warning)));

    Ok(Run { description: data.description.clone(), config, model, metrics, tests, pictures })
}

/// The longest side of a few of the pictures, if they are so small that a photograph is unlike them all.
fn small_side(pictures: &[image_sets::Picture]) -> Option<u32> {
    const SMALL: u32 = 96;
    let drawn = pictures.iter().step_by(pictures.len().div_ceil(5).max(1));
    let mut sides = drawn
        .filter_map(|picture| picture.read().ok()?.decode().ok())
        .map(|image| image.width().max(image.height()));
    sides
        .try_fold(0, |longest, side| (side <= SMALL).then_some(side.max(longest)))
        .filter(|&side| side > 0)
}

fn named_anchors(anchors: &[Anchor], concepts: &[String], train: &Examples) -> Vec<ConceptAnchor> {
    let named = |(anchor, text): (&Anchor, &String)| ConceptAnchor {
        text: text.clone(),
        degrees: anchor.degrees,
        images: anchor.images.iter().map(|&row| train.name(row)).collect(),
    };
    anchors.iter().zip(concepts).map(named).collect()
}

fn shown_pictures(Inputs { data, .. }: &Inputs, anchors: &[Anchor]) -> PicturesByName {
    let tests = (0..data.test.labels.len()).map(|row| data.test.picture(row));
    let anchors =
        anchors.iter().flat_map(|anchor| &anchor.images).map(|&row| data.train.picture(row));
    let pictures = tests.chain(anchors).flatten();
    pictures.map(|picture| (picture.name().to_owned(), picture.clone())).collect()
}
