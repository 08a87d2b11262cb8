//! The seen method: first the words that are seen in a picture's regions, then unnamed patterns.

use ip_omp::{Coder, Dictionary, Selection, Sign};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};

use super::anchor::{Anchor, FEWEST_MATCHES, drawn_rows, means, pull_toward};
use super::grounded::ties;
use super::method::{Advance, Method, Words};
use crate::model::code::Code;
use crate::model::format::{ModelFile, SEEN_PREFIX, StoredSeen};
use crate::model::settings::{CodingSettings, Settings};
use crate::model::sight::{Detector, Place, Sighting};
use crate::model::signals::{RegionSource, Signals};
use crate::numeric::k_means::k_means;
use crate::numeric::parallel;
use crate::numeric::rows::{centred, map_products, mean, top};
use crate::numeric::sampling::{rng, select};
use crate::{Context, Error};

/// The seen words that a pursuit chooses from, per place that words may take.
const CANDIDATES_PER_PLACE: f32 = 1.75;
/// The patterns that a pursuit chooses from, per place in the code.
const PATTERNS_PER_PLACE: usize = 4;
/// The most pictures that a word is anchored on.
const ANCHOR_MATCHES: usize = 60;
/// The training pictures that a pattern is known by.
const EXAMPLES: usize = 12;
/// Pictures that a thread codes between two reports of progress.
const BLOCK: usize = 24;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Seen {
    detector: Detector,
    image_mean: Array1<f32>,
    /// The words' anchored atoms, then the patterns.
    atoms: Array2<f32>,
    /// The places in a code that words may not take.
    pattern_places: usize,
    tie: f64,
}

fn regions_of<'a>(pictures: Signals<'a>) -> Result<&'a dyn RegionSource, Error> {
    pictures.regions.ok_or(clip_embed::Error::NoRegions.into())
}

impl Seen {
    /// Also returns each word's anchor, and then each pattern's examples.
    pub(super) fn fit(
        settings: &Settings,
        words: Words,
        train: Signals,
        classes: usize,
        context: &Context,
    ) -> Result<(Self, Vec<Anchor>), Error> {
        let calibration = words.calibration.ok_or(clip_embed::Error::NoRegions)?;
        let detector = Detector::new(words.texts, calibration, settings.seen.threshold);
        let rows = drawn_rows(train.embeddings.nrows(), settings.seed);
        let image_mean = mean(train.embeddings);
        let images = centred(train.embeddings.select(Axis(0), &rows).view(), image_mean.view());

        let sightings = detector.sightings(regions_of(train)?, &rows, context)?;
        let (word_atoms, mut anchors) =
            anchor(&detector.directions, &sightings, images.view(), settings.seen.anchor as f32);
        let count = if settings.seen.patterns == 0 {
            0
        } else {
            settings.seen.patterns_per_class * classes
        };
        let patterns = k_means(images.view(), count, &mut rng(settings.seed, "patterns"));
        anchors.extend(examples(patterns.view(), images.view()));
        anchors.iter_mut().for_each(|anchor| anchor.images = select(&rows, &anchor.images));

        let (pattern_places, tie) = (settings.seen.patterns, settings.grounding.tie);
        let atoms = concatenate![Axis(0), word_atoms, patterns];
        Ok((Self { detector, image_mean, atoms, pattern_places, tie }, anchors))
    }

    pub(super) fn load(file: &ModelFile) -> Result<Self, String> {
        let StoredSeen { threshold, pattern_places, tie, ref patterns } =
            *file.header.seen.as_ref().ok_or("its header lacks the seen method's part")?;
        let ((words, width), name) = (file.header.shape(), |name| format!("{SEEN_PREFIX}{name}"));
        let detector = Detector {
            region_mean: file.tensor(&name("region_mean"), width)?,
            directions: file.tensor(&name("directions"), (words, width))?,
            priors: file.tensor(&name("priors"), words)?,
            threshold,
        };
        let atoms = file.tensor(&name("atoms"), (words + patterns.len(), width))?;
        Ok(Self {
            detector,
            image_mean: file.tensor(&name("image_mean"), width)?,
            atoms,
            pattern_places,
            tie,
        })
    }

    /// The most promising of the seen words, by their evidence and their likeness to the whole picture.
    fn candidates(
        &self,
        sightings: &[Sighting],
        signal: ArrayView1<f32>,
        places: usize,
    ) -> Vec<usize> {
        let promise = |&Sighting { word, evidence }: &Sighting| {
            evidence
                + (signal.dot(&self.detector.directions.row(word))
                    + signal.dot(&self.atoms.row(word)))
                    / 2.0
        };
        let count = ((CANDIDATES_PER_PLACE * places as f32) as usize).min(sightings.len());
        let best = top(&Vec::from_iter(sightings.iter().map(promise)), count);
        best.into_iter().map(|place| sightings[place].word).collect()
    }

    /// Codes one centred embedding with its seen words, and what they leave with patterns.
    fn code_one(
        &self,
        signal: ArrayView1<f32>,
        sightings: &[Sighting],
        settings: CodingSettings,
    ) -> Result<Code, Error> {
        let places = settings.sparsity.saturating_sub(self.pattern_places).max(1);
        let mut code = Code::empty();
        let mut rest = signal.to_owned();
        self.extend(
            &mut code,
            &mut rest,
            &self.candidates(sightings, signal, places),
            CodingSettings { sparsity: places, ..settings },
        )?;

        // Only patterns that the picture resembles. The others would serve to cancel its words.
        let likeness = self.atoms.slice(s![self.words().., ..]).dot(&signal).to_vec();
        let count = PATTERNS_PER_PLACE.saturating_mul(settings.sparsity).min(likeness.len());
        let alike = top(&likeness, count).into_iter().filter(|&place| likeness[place] > 0.0);
        let nearest = alike.map(|place| self.words() + place);
        let sparsity = settings.sparsity - code.entries.len();
        self.extend(
            &mut code,
            &mut rest,
            &Vec::from_iter(nearest),
            CodingSettings { sparsity, ..settings },
        )?;
        Ok(code)
    }

    /// Adds a non-negative pursuit of `rest` among these atoms to `code`, and takes it from `rest`.
    fn extend(
        &self,
        code: &mut Code,
        rest: &mut Array1<f32>,
        atoms: &[usize],
        settings: CodingSettings,
    ) -> Result<(), Error> {
        if atoms.is_empty() || settings.sparsity == 0 {
            return Ok(());
        }
        let coder = Coder::new(
            Dictionary::new(self.atoms.select(Axis(0), atoms).view())?,
            settings.pursuit(),
        )?;
        let all = |_: ArrayView2<f32>| vec![(0..atoms.len()).collect()];
        let Selection { code: chosen, steps, stop, .. } =
            coder.code_among(rest.view().insert_axis(Axis(0)), Sign::Positive, all)?.remove(0);
        let found = Code::new(&chosen, &steps, stop);
        code.unexplained = code.unexplained.min(found.unexplained);
        for mut entry in found.entries {
            entry.atom = atoms[entry.atom];
            rest.scaled_add(-entry.coefficient, &self.atoms.row(entry.atom));
            code.entries.push(entry);
        }
        Ok(())
    }
}

/// Moves each word toward the pictures in which it is seen most clearly, and toward no others.
fn anchor(
    directions: &Array2<f32>,
    sightings: &[Vec<Sighting>],
    images: ArrayView2<f32>,
    strength: f32,
) -> (Array2<f32>, Vec<Anchor>) {
    let mut seen_in = vec![Vec::new(); directions.nrows()];
    for (row, own) in sightings.iter().enumerate().filter(|_| strength > 0.0) {
        own.iter().for_each(|sighting| seen_in[sighting.word].push((sighting.evidence, row)));
    }
    let clearest = |mut found: Vec<(f32, usize)>| {
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(if found.len() < FEWEST_MATCHES { 0 } else { ANCHOR_MATCHES });
        found.into_iter().map(|(_, row)| row).collect()
    };
    let matches: Vec<Vec<usize>> = seen_in.into_iter().map(clearest).collect();
    pull_toward(directions, &means(images, &matches), matches, |support| strength * support)
}

/// For each pattern, the pictures that are nearer to it than to any other, nearest first.
fn examples(patterns: ArrayView2<f32>, images: ArrayView2<f32>) -> Vec<Anchor> {
    let mut members = vec![Vec::new(); patterns.nrows()];
    if !patterns.is_empty() {
        let nearest = map_products(images, patterns, |_, cosines| {
            top(cosines, 1).first().map(|&own| (own, cosines[own]))
        });
        for (row, (pattern, cosine)) in
            nearest.into_iter().enumerate().filter_map(|(row, own)| Some((row, own?)))
        {
            members[pattern].push((cosine, row));
        }
    }
    let best = |mut own: Vec<(f32, usize)>| {
        own.sort_by(|a, b| b.0.total_cmp(&a.0));
        Anchor {
            degrees: 0.0,
            images: own.into_iter().take(EXAMPLES).map(|(_, row)| row).collect(),
        }
    };
    members.into_iter().map(best).collect()
}

impl Method for Seen {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.view()
    }

    fn words(&self) -> usize {
        self.detector.priors.len()
    }

    fn code(
        &self,
        pictures: Signals,
        settings: CodingSettings,
        advance: Advance,
    ) -> Result<Vec<Code>, Error> {
        let (source, look) = (regions_of(pictures)?, self.detector.looker());
        let code = |row: usize| {
            let regions = source.regions(row)?;
            let (found, signal) = (
                look(&regions)?,
                centred(pictures.embeddings.slice(s![row..=row, ..]), self.image_mean.view()),
            );
            let mut code = self.code_one(signal.row(0), &found.sightings, settings)?;
            for atom in code.entries.iter().map(|entry| entry.atom).filter(|_| pictures.wants_maps)
            {
                let evidence =
                    found.sightings.iter().find(|own| own.word == atom).map(|own| own.evidence);
                let direction = if atom < self.words() {
                    self.detector.directions.row(atom)
                } else {
                    self.atoms.row(atom)
                };
                code.places.push((
                    atom,
                    Place::new(&regions, &found.regions.dot(&direction).to_vec(), evidence),
                ));
            }
            Ok(code)
        };
        let (count, mut codes) = (pictures.embeddings.nrows(), Vec::new());
        let chunk = BLOCK * rayon::current_num_threads();
        for rows in (0..count).step_by(chunk).map(|start| start..count.min(start + chunk)) {
            codes.extend(parallel::try_map::<_, _, Error>(rows.clone(), code)?);
            advance(rows.len())?;
        }
        Ok(codes)
    }

    fn sign(&self) -> Sign {
        Sign::Positive
    }

    fn ties(&self) -> Option<Array2<f64>> {
        ties(self.atoms(), self.tie)
    }

    fn store(&self, file: &mut ModelFile) {
        let Self { ref detector, pattern_places, tie, .. } = *self;
        file.header.seen = Some(StoredSeen {
            threshold: detector.threshold,
            pattern_places,
            tie,
            patterns: Vec::new(),
        });
        let name = |name| format!("{SEEN_PREFIX}{name}");
        file.put(&name("region_mean"), detector.region_mean.view());
        file.put(&name("directions"), detector.directions.view());
        file.put(&name("priors"), detector.priors.view());
        file.put(&name("image_mean"), self.image_mean.view());
        file.put(&name("atoms"), self.atoms.view());
    }
}
