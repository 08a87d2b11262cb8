//! The seen method: first the words that are seen in a picture's regions, then unnamed patterns.

use std::sync::Arc;

use ip_omp::{Coder, Dictionary, Selection, Sign, Stop};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use super::anchor::{drawn_rows, means, pull_toward};
use super::grounded::ties;
use super::method::{Advance, Fitted, Method, MethodKind};
use super::{Anchor, patterns};
use crate::model::format::{ANY, Fault, ModelFile, damaged};
use crate::model::grounding::{Location, Sighting};
use crate::model::{Code, CodingSettings, Detector, FEWEST_AVERAGED, Signals, TrainingSet};
use crate::numeric::{best_of, centred, mean_row, parallel, select, top};
use crate::{Error, Result, Unusable};

pub(super) const SEEN: MethodKind =
    MethodKind { name: "seen", title: "seen method", needs_regions: true, fit, load };

/// The seen words that a pursuit chooses from, per entry that words may take.
const CANDIDATES_PER_ENTRY: f32 = 1.75;
/// The patterns that a pursuit chooses from, per entry of the code.
const PATTERNS_PER_ENTRY: usize = 4;
/// The most pictures that a word is anchored on.
const ANCHOR_MATCHES: usize = 60;
/// Pictures that a thread codes between two reports of progress.
const BLOCK: usize = 24;

#[derive(Debug)]
struct Seen {
    detector: Detector,
    image_mean: Array1<f32>,
    /// The words' anchored atoms, then the patterns.
    atoms: Array2<f32>,
    header: Header,
}

#[derive(Debug, Serialize, Deserialize)]
struct Header {
    threshold: f32,
    /// The entries of a code that words may not take.
    pattern_entries: usize,
    tie: f64,
}

fn fit(training: &TrainingSet, texts: ArrayView2<f32>) -> Result<Fitted> {
    let TrainingSet { signals, settings, context, .. } = *training;
    let (seen, regions) = (&settings.seen, signals.regions()?);
    let detector =
        Detector::new(texts, training.calibration.ok_or(Unusable::NeedsRegions)?, seen.threshold);
    let rows = drawn_rows(signals.embeddings.nrows(), settings.seed);
    let image_mean = mean_row(signals.embeddings.view());
    let images = centred(signals.embeddings.select(Axis(0), &rows).view(), image_mean.view());

    let sightings = detector.sightings(|row| regions.get(row), &rows, context)?;
    let (words, mut anchors) =
        anchor(&detector.directions, &sightings, images.view(), seen.anchor as f32);
    let count = seen.patterns.min(1) * seen.patterns_per_class * training.classes.len();
    let (patterns, examples) =
        patterns::learn(images.view(), &select(training.labels, &rows), count, settings.seed);
    anchors.extend(examples);
    anchors.iter_mut().for_each(|anchor| anchor.images = select(&rows, &anchor.images));
    let texts = patterns::texts(&anchors[words.nrows()..], &seen.names, training)?;

    let (threshold, tie) = (detector.threshold, settings.grounding.tie);
    let header = Header { threshold, pattern_entries: seen.patterns, tie };
    let atoms = concatenate![Axis(0), words, patterns];
    Ok((Arc::new(Seen { detector, image_mean, atoms, header }), anchors, texts))
}

fn load(file: &ModelFile) -> Result<Arc<dyn Method>, Fault> {
    let (header, shape): (Header, _) = (file.get("seen")?, file.shape()?);
    let directions = file.tensor("directions", (ANY, shape.1))?;
    if directions.nrows() > shape.0 {
        return Err(damaged("it has more words than concepts"));
    }
    let (region_mean, priors) =
        (file.tensor("region_mean", shape.1)?, file.tensor("priors", directions.nrows())?);
    let detector = Detector { region_mean, directions, priors, threshold: header.threshold };
    let (image_mean, atoms) = (file.tensor("image_mean", shape.1)?, file.tensor("atoms", shape)?);
    Ok(Arc::new(Seen { detector, image_mean, atoms, header }))
}

/// Moves each word toward the pictures in which it is seen most clearly, and toward no others.
fn anchor(
    directions: &Array2<f32>,
    sightings: &[Vec<Sighting>],
    images: ArrayView2<f32>,
    strength: f32,
) -> (Array2<f32>, Vec<Anchor>) {
    let mut seen_in = vec![Vec::new(); directions.nrows()];
    for (row, found) in sightings.iter().enumerate().filter(|_| strength > 0.0) {
        found.iter().for_each(|sighting| seen_in[sighting.word].push((sighting.evidence, row)));
    }
    let clearest = |found: Vec<_>| {
        if found.len() < FEWEST_AVERAGED { Vec::new() } else { best_of(found, ANCHOR_MATCHES) }
    };
    let matches: Vec<Vec<usize>> = seen_in.into_iter().map(clearest).collect();
    pull_toward(directions, &means(images, &matches), matches, |support| strength * support)
}

impl Seen {
    /// Codes one centred embedding with its seen words, and what they leave with patterns.
    fn code_one(
        &self,
        signal: ArrayView1<f32>,
        sightings: &[Sighting],
        settings: CodingSettings,
    ) -> Result<Code> {
        let mut code = Code { entries: Vec::new(), unexplained: 1.0, stop: Stop::NoAtomHelps };
        let mut rest = signal.to_owned();
        // Adds a non-negative pursuit of `rest` among some atoms to the code, and takes it from `rest`.
        let mut extend = |code: &mut Code, atoms: Vec<usize>, sparsity: usize| {
            if atoms.is_empty() || sparsity == 0 {
                return Ok::<_, Error>(());
            }
            let dictionary = Dictionary::new(self.atoms.select(Axis(0), &atoms).view())?;
            let coder = Coder::new(dictionary, CodingSettings { sparsity, ..settings }.pursuit())?;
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
        };

        // The most promising of the seen words, by their evidence and their likeness to the whole picture.
        let entries = settings.sparsity.saturating_sub(self.header.pattern_entries).max(1);
        let promise = |&Sighting { word, evidence }: &Sighting| {
            let [text, atom] =
                [&self.detector.directions, &self.atoms].map(|rows| signal.dot(&rows.row(word)));
            evidence + (text + atom) / 2.0
        };
        let count = ((CANDIDATES_PER_ENTRY * entries as f32) as usize).min(sightings.len());
        let best = top(&Vec::from_iter(sightings.iter().map(promise)), count);
        extend(&mut code, best.into_iter().map(|index| sightings[index].word).collect(), entries)?;

        // Only patterns that the picture resembles. The others would serve to cancel its words.
        let likeness = self.atoms.slice(s![self.words().., ..]).dot(&signal).to_vec();
        let count = PATTERNS_PER_ENTRY.saturating_mul(settings.sparsity).min(likeness.len());
        let alike = top(&likeness, count).into_iter().filter(|&index| likeness[index] > 0.0);
        let left = settings.sparsity - code.entries.len();
        extend(&mut code, alike.map(|index| self.words() + index).collect(), left)?;
        Ok(code)
    }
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
        pictures: &Signals,
        settings: CodingSettings,
        wants_maps: bool,
        advance: Advance,
    ) -> Result<Vec<Code>> {
        let (source, scan) = (pictures.regions()?, self.detector.scanner());
        let code = |row: usize| {
            let regions = source.get(row)?;
            let found = scan(&regions)?;
            let signal =
                centred(pictures.embeddings.slice(s![row..=row, ..]), self.image_mean.view());
            let mut code = self.code_one(signal.row(0), &found.sightings, settings)?;
            for entry in code.entries.iter_mut().filter(|_| wants_maps) {
                let sighting = found.sightings.iter().find(|sighting| sighting.word == entry.atom);
                let directions = sighting.map_or(&self.atoms, |_| &self.detector.directions);
                let scores = found.regions.dot(&directions.row(entry.atom)).to_vec();
                let evidence = sighting.map(|sighting| sighting.evidence);
                entry.location = Some(Location::new(&regions, &scores, evidence).into());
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
        ties(self.atoms(), self.header.tie)
    }

    fn store(&self, file: &mut ModelFile) {
        file.set("seen", &self.header);
        file.put("region_mean", self.detector.region_mean.view());
        file.put("directions", self.detector.directions.view());
        file.put("priors", self.detector.priors.view());
        file.put("image_mean", self.image_mean.view());
    }
}
