//! Chooses the subject: the kind of thing that each picture is cropped to, such as a bird.

use clip_embed::Regions;
use explain_base::files::some_of;
use explain_base::{Error, Result};
use explain_numeric::{Scorer, centred, parallel, quantile, rng, select, stratified, top};
use image_sets::{Picture, WHOLE};
use itertools::Itertools;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::embedder::Embedder;
use crate::examples::Examples;
use crate::grounding::{Calibration, Subject};
use crate::recipe::Recipe;

struct SubjectChoiceParams {
    /// The choice is made on a sample of this many training pictures.
    sample_size: usize,
    /// The classes' names mean something to the encoder if the median picture has a region that
    /// scores at least this much for them.
    min_clarity: f32,
    /// A subject is worth a crop if its box takes less than this share of the median picture. With
    /// scenes, textures and things that fill the frame it takes over half, and a crop loses
    /// accuracy.
    max_area: f32,
    /// If the names mean nothing, the subject is at most this many words of the general vocabulary.
    shared_words: usize,
    /// Each of those words must be found in this share of the pictures of every class.
    shared_by: f32,
    /// A word counts as found in a picture if its cosine to some region is at least this.
    min_cosine: f32,
    /// Pictures whose longest side has at most this many pixels have none to spare for a crop.
    small_side: u32,
    /// That size is read from this many pictures.
    measured_pictures: usize,
}

const PARAMS: SubjectChoiceParams = SubjectChoiceParams {
    sample_size: 400,
    min_clarity: 0.15,
    max_area: 0.45,
    shared_words: 5,
    shared_by: 0.8,
    min_cosine: 0.18,
    small_side: 96,
    measured_pictures: 5,
};

/// What a fit took its pictures to be of.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SubjectChoice {
    /// The words for what each picture is cropped to. With none, the whole picture is judged.
    pub words: Vec<String>,
    /// How that was decided, in a sentence.
    pub reason: String,
    /// The number of training pictures that were really cropped, if there is a subject to crop to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cropped_images: Option<usize>,
    /// The subject may be known even though nothing is cropped. An audit can then still use it.
    #[serde(skip)]
    pub found: Option<Subject>,
}

/// What the setting `seen.subject` asks for.
#[derive(PartialEq)]
enum Request {
    Auto,
    Whole,
    Words(Vec<String>),
}

impl Request {
    fn parse(setting: &str) -> Self {
        let words = setting.split(',').map(str::trim).filter(|word| !word.is_empty()).collect_vec();
        match words[..] {
            ["auto"] => Self::Auto,
            ["whole"] => Self::Whole,
            _ => Self::Words(words.into_iter().map(String::from).collect()),
        }
    }
}

impl SubjectChoice {
    pub(super) fn new(train: &Examples, recipe: &Recipe) -> Result<Self> {
        let request = Request::parse(&recipe.settings.seen.subject);
        let encoder = recipe.encoder.as_deref().filter(|_| recipe.may_crop);
        let tools = encoder.zip(recipe.calibration.as_deref());

        let Some((encoder, calibration)) = tools else {
            if let Request::Words(_) = request {
                let problem = "seen.subject needs the seen method, and the pictures themselves";
                return Err(Error::Config(format!("{problem}; set it to \"whole\"")));
            }
            return Ok(Self::whole("only the seen method on pictures finds a subject"));
        };

        if let Request::Words(words) = request {
            let search = Search::new(train, encoder, calibration)?;
            let subject = search.named(words)?.fitted(&search.sample);
            return Ok(Self::cropped_to(subject, "as you asked"));
        }
        // Labels are usually of different things in one picture, which no single crop would hold.
        if train.truth.task().is_multi_label() {
            let reason = "For each label, the model looks mostly at the regions of the picture \
                          that resemble that label.";
            return Ok(Self { reason: reason.into(), ..Self::default() });
        }
        if small_side(&train.pictures).is_some() {
            return Ok(Self::whole("the pictures are too small to crop"));
        }

        let found = Search::new(train, encoder, calibration)?.find(recipe.spoken_names())?;
        Ok(match found {
            _ if request == Request::Whole => {
                let found = found.map(|(subject, _)| subject);
                Self { found, ..Self::whole("you asked for that") }
            }
            Some((subject, source)) => Self::cropped_to(subject, source),
            None => Self::whole("no subject stands out from its surroundings"),
        })
    }

    fn whole(cause: &str) -> Self {
        Self { reason: format!("The whole picture is judged: {cause}."), ..Self::default() }
    }

    fn cropped_to(subject: Subject, source: &str) -> Self {
        let words = subject.words.clone();
        let listed = some_of(&words);
        let reason = format!("The model crops pictures to their subject, {source}: {listed}.");
        Self { words, reason, cropped_images: None, found: Some(subject) }
    }

    /// Whether the pictures are cropped only because the fit found a subject by itself.
    pub(super) fn is_automatic(&self, recipe: &Recipe) -> bool {
        self.cropped().is_some() && Request::parse(&recipe.settings.seen.subject) == Request::Auto
    }

    /// Judges whole pictures after all. An audit can still use the subject.
    pub(super) fn without_crop(self, cause: &str) -> Self {
        Self { found: self.found, ..Self::whole(cause) }
    }

    /// Records how many of the training pictures the subject's box has really cut.
    pub(super) fn count_crops(&mut self, train: &Examples) {
        if self.cropped().is_none() {
            return;
        }

        let count = (0..train.len()).filter(|&row| train.signals.edges(row) != WHOLE).count();
        self.cropped_images = Some(count);
        self.reason += &format!(" It cropped {count} of the {} training pictures.", train.len());
        if count < train.len() {
            self.reason += " It judges the others whole, since the subject fills most of each or \
                            was not found.";
        }
    }

    /// Finds the subject that some words name, for an audit. The model's crops stay as they are.
    pub fn for_audit(words: &str, train: &Examples, recipe: &Recipe) -> Result<Subject> {
        let Request::Words(words) = Request::parse(words) else {
            return Err(Error::Config("name the subject in words, such as \"a bird\"".into()));
        };
        let tools = recipe.encoder.as_deref().zip(recipe.calibration.as_deref());
        let Some((encoder, calibration)) = tools.filter(|_| recipe.may_crop) else {
            let problem = "a subject can be found only in a run of the seen method on pictures";
            return Err(Error::Config(format!("{problem}; audit this run without one")));
        };

        let search = Search::new(&train.whole(), encoder, calibration)?;
        Ok(search.named(words)?.fitted(&search.sample))
    }

    /// The subject, if pictures are cropped to it.
    pub(super) fn cropped(&self) -> Option<&Subject> {
        if self.words.is_empty() { None } else { self.found.as_ref() }
    }
}

/// Looks for a subject in a sample of the training pictures.
struct Search<'a> {
    sample: Vec<Regions>,
    /// The class of each picture in the sample.
    classes: Vec<usize>,
    encoder: &'a dyn Embedder,
    calibration: &'a Calibration,
}

impl<'a> Search<'a> {
    fn new(
        train: &Examples,
        encoder: &'a dyn Embedder,
        calibration: &'a Calibration,
    ) -> Result<Self> {
        let strata = train.truth.strata();
        let rows = stratified(&strata, PARAMS.sample_size, &mut rng(0, "subject"));
        let sample = parallel::try_map(&rows, |&row| train.signals.regions()?.get(row))?;
        Ok(Self { sample, classes: select(&strata, &rows), encoder, calibration })
    }

    /// Returns a subject that is worth a crop, and a phrase that says where its words came from.
    fn find(&self, class_names: Vec<String>) -> Result<Option<(Subject, &'static str)>> {
        let has_names = !class_names.is_empty();
        let named = self.named(class_names)?;

        let candidate = if has_names && self.median(&named, Subject::clarity) >= PARAMS.min_clarity
        {
            Some((named, "from the classes' names"))
        } else {
            self.shared_by_all_classes().map(|subject| (subject, "which every class shows"))
        };

        let Some((subject, source)) = candidate else { return Ok(None) };
        let is_worth_a_crop = self.median(&subject, Subject::area) < PARAMS.max_area;
        Ok(is_worth_a_crop.then(|| (subject.fitted(&self.sample), source)))
    }

    fn named(&self, words: Vec<String>) -> Result<Subject> {
        let texts = self.encoder.embed_texts(&words)?;
        Ok(Subject::new(words, texts.view(), self.calibration))
    }

    fn median(&self, subject: &Subject, measure: fn(&Subject, &Regions) -> f32) -> f32 {
        quantile(parallel::map(&self.sample, |regions| measure(subject, regions)), 0.5)
    }

    /// The general words that are found in most pictures of every class, if there are any.
    fn shared_by_all_classes(&self) -> Option<Subject> {
        let calibration = self.calibration;
        let by_class = self.classes.iter().zip(self.best_cosines()).into_group_map();

        // This is the cosine that the wanted share of pictures reaches, in the word's worst class.
        let reach = |word: usize| {
            let in_each_class = by_class.values().map(|pictures| {
                let cosines = pictures.iter().map(|of_picture| of_picture[word]).collect();
                quantile(cosines, 1.0 - PARAMS.shared_by)
            });
            in_each_class.fold(1.0, f32::min)
        };
        let reaches = (0..calibration.words.len()).map(reach).collect_vec();

        let mut best = top(&reaches, PARAMS.shared_words);
        best.retain(|&word| reaches[word] >= PARAMS.min_cosine);
        if best.is_empty() {
            return None;
        }
        let texts = calibration.vocabulary.select(Axis(0), &best);
        Some(Subject::new(select(&calibration.words, &best), texts.view(), calibration))
    }

    /// For each picture and general word, the word's best cosine to any of the picture's regions.
    fn best_cosines(&self) -> Vec<Vec<f32>> {
        let calibration = self.calibration;
        let words = centred(calibration.vocabulary.view(), calibration.text_mean.view());
        let scorer = Scorer::new(words.view(), &[]);

        parallel::map(&self.sample, |regions| {
            let rows = centred(regions.embeddings().view(), calibration.region_mean.view());
            let mut best = vec![-1.0_f32; words.nrows()];
            for of_region in scorer.scores(rows.view()).chunks(words.nrows().max(1)) {
                for (best, &cosine) in best.iter_mut().zip(of_region) {
                    *best = best.max(cosine);
                }
            }
            best
        })
    }
}

/// The longest side among a few of the pictures, if all of those are tiny.
pub(super) fn small_side(pictures: &[Picture]) -> Option<u32> {
    let step = pictures.len().div_ceil(PARAMS.measured_pictures).max(1);
    let mut longest = None;

    for picture in pictures.iter().step_by(step) {
        let decoded =
            picture.read().and_then(|content| content.decode_reduced(PARAMS.small_side + 1));
        let Ok(image) = decoded else { continue };
        let side = image.width().max(image.height());
        if side > PARAMS.small_side {
            return None;
        }
        longest = longest.max(Some(side));
    }
    longest
}
