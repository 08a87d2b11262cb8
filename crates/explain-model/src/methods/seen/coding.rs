//! A fitted seen method: how it codes pictures, and how it is stored.

use std::ops::Range;
use std::sync::Arc;

use clip_embed::Regions;
use explain_base::Result;
use explain_numeric::{centred, parallel, top};
use image_sets::Edges;
use ip_omp::{Sign, Stop};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::pursuit::{Atoms, Offer};
use crate::code::Code;
use crate::focus::Views;
use crate::format::{ANY, Fault, ModelFile, damaged};
use crate::grounding::{Detector, Location, Rivals, Sighting, within};
use crate::methods::method::{Advance, CodesByHead, DropFiller, Method};
use crate::screening::Screening;
use crate::settings::CodingSettings;

/// Each thread codes this many pictures between two reports of progress.
const PICTURES_PER_THREAD: usize = 24;

#[derive(Debug)]
pub(super) struct Seen {
    pub detector: Detector,
    pub image_mean: Array1<f32>,
    pub atoms: Atoms,
    pub header: Header,
}

/// The part of the method that a model's file keeps as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Header {
    /// A word is seen where its evidence is above this.
    pub threshold: f32,
    /// The number of a code's entries that words may not take.
    pub pattern_entries: usize,
    /// The value of the setting `grounding.tie`.
    pub tie: f64,
    /// The value of the setting `seen.trace_maps`.
    pub trace_maps: bool,
    /// The value of the setting `seen.drop_filler`.
    pub drop_filler: bool,
    /// The value of the setting `seen.test_words`.
    #[serde(default)]
    pub test_words: bool,
    /// Whether only the clearest is seen of the words that lie in the same place.
    #[serde(default)]
    pub one_word_per_place: bool,
    /// Which words are never named, and why.
    #[serde(default)]
    pub screening: Screening,
    /// The head that each pattern belongs to, in ascending order.
    pub pattern_heads: Vec<usize>,
}

/// One picture's regions, ready for drawing maps.
struct Scan {
    regions: Regions,
    /// The regions as centred unit rows.
    rows: Array2<f32>,
    /// How much of each region comes from each patch, if the maps are traced.
    traces: Option<Array2<f32>>,
    /// The box of the picture that the regions are of.
    edges: Edges,
}

impl Scan {
    /// Locates a direction. A head that looks at regions of its own has a `head_direction`.
    fn locate(
        &self,
        direction: ArrayView1<f32>,
        head_direction: Option<ArrayView1<f32>>,
    ) -> Location {
        let mut scores = self.rows.dot(&direction);
        if let Some(head_direction) = head_direction {
            scores = within(&self.rows.dot(&head_direction), &scores);
        }
        Location::new(&self.regions, self.traces.as_ref(), &scores.to_vec(), self.edges)
    }
}

pub(super) fn load(file: &ModelFile) -> Result<Arc<dyn Method>, Fault> {
    let header: Header = file.get("seen")?;
    let (atom_count, width) = file.shape()?;

    let directions = file.tensor("directions", (ANY, width))?;
    let word_count = directions.nrows();
    if word_count + header.pattern_heads.len() != atom_count || !header.pattern_heads.is_sorted() {
        return Err(damaged("its words and patterns do not match its concepts"));
    }

    let detector = Detector {
        region_mean: file.tensor("region_mean", width)?,
        directions,
        priors: file.tensor("priors", word_count)?,
        threshold: header.threshold,
        rivals: load_rivals(file, width)?,
        one_word_per_place: header.one_word_per_place,
        set_aside: header.screening.words_set_aside(word_count),
    };
    let rows = file.tensor("atoms", (atom_count, width))?;
    let atoms = Atoms::new(rows, word_count, file.tensor("whitening", (ANY, width))?);
    Ok(Arc::new(Seen { detector, image_mean: file.tensor("image_mean", width)?, atoms, header }))
}

fn load_rivals(file: &ModelFile, width: usize) -> Result<Option<Rivals>, Fault> {
    if !file.tensors.contains_key("rivals.directions") {
        return Ok(None);
    }

    let directions = file.tensor("rivals.directions", (ANY, width))?;
    let priors = file.tensor("rivals.priors", directions.nrows())?;
    Ok(Some(Rivals { directions, priors }))
}

/// Codes all pictures on all threads. `code_picture` returns a code for each head.
pub(super) fn code_each_picture(
    views: &Views,
    advance: Advance,
    code_picture: impl Fn(usize) -> Result<Vec<Code>> + Sync,
) -> Result<CodesByHead> {
    let chunk_size = PICTURES_PER_THREAD * rayon::current_num_threads();
    let mut codes_by_head = vec![Vec::new(); views.head_count()];

    for start in (0..views.len()).step_by(chunk_size) {
        let rows = start..views.len().min(start + chunk_size);
        for code in parallel::try_map(rows.clone(), &code_picture)?.into_iter().flatten() {
            codes_by_head[code.head].push(code);
        }
        advance(rows.len())?;
    }
    Ok(codes_by_head)
}

impl Seen {
    /// What one head sees of a picture, as a centred unit embedding.
    fn signal(&self, views: &Views, row: usize, head: usize) -> Array1<f32> {
        let view = views.of_head(head);
        centred(view.slice(s![row..=row, ..]), self.image_mean.view()).remove_axis(Axis(0))
    }

    /// Codes a picture for each head with the given `atoms`, which need not be its own.
    pub fn code_with(
        &self,
        atoms: &Atoms,
        views: &Views,
        row: usize,
        sightings: &[Sighting],
        settings: CodingSettings,
    ) -> Result<Vec<Code>> {
        let code_for = |head: usize| {
            let offer = Offer {
                sightings,
                word_directions: &self.detector.directions,
                patterns: self.patterns_of(head),
                reserved_for_patterns: self.header.pattern_entries,
            };
            let entries = atoms.code(self.signal(views, row, head).view(), &offer, settings)?;
            Ok(Code {
                entries,
                unexplained: None,
                stop: Stop::NoAtomHelps,
                head,
                unearned: Vec::new(),
            })
        };
        views.wanted_heads().map(code_for).collect()
    }

    /// Prepares to draw maps. `rows` are the same `regions` as centred unit rows.
    fn scan(&self, regions: Regions, rows: Array2<f32>, edges: Edges) -> Scan {
        let traces = if self.header.trace_maps { regions.traces() } else { None };
        Scan { regions, rows, traces, edges }
    }

    /// Gives each entry of a code its map, and measures what the code leaves unexplained.
    fn annotate(
        &self,
        code: &mut Code,
        views: &Views,
        row: usize,
        scan: &Scan,
        sightings: &[Sighting],
    ) {
        let mut residual = self.signal(views, row, code.head);

        for entry in &mut code.entries {
            residual.scaled_add(-entry.coefficient, &self.atoms.rows.row(entry.atom));

            // A word is located by its own text, as it was when it was seen.
            let sighting = sightings.iter().find(|it| it.word == entry.atom);
            let directions = sighting.map_or(&self.atoms.rows, |_| &self.detector.directions);
            let found = scan.locate(directions.row(entry.atom), views.direction(code.head));

            let evidence = sighting.map(|sighting| sighting.evidence);
            entry.location = Some(Box::new(Location { evidence, ..found }));
        }
        code.unexplained = Some(residual.dot(&residual));
    }
}

impl Method for Seen {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.rows.view()
    }

    fn words(&self) -> usize {
        self.atoms.word_count
    }

    fn patterns_of(&self, head: usize) -> Range<usize> {
        let start = self.header.pattern_heads.partition_point(|&of| of < head);
        let end = self.header.pattern_heads.partition_point(|&of| of <= head);
        self.words() + start..self.words() + end
    }

    fn code(
        &self,
        views: &Views,
        settings: CodingSettings,
        drop_filler: Option<DropFiller>,
        advance: Advance,
    ) -> Result<CodesByHead> {
        let source = views.pictures.regions()?;
        let find_words = self.detector.scanner();

        code_each_picture(views, advance, |row| {
            let regions = source.get(row)?;
            let found = find_words(&regions)?;
            let mut codes = self.code_with(&self.atoms, views, row, &found.sightings, settings)?;
            let Some(drop_filler) = drop_filler else { return Ok(codes) };

            let scan = self.scan(regions, found.regions, views.pictures.edges(row));
            for code in &mut codes {
                if self.header.drop_filler {
                    drop_filler(row, code);
                }
                self.annotate(code, views, row, &scan, &found.sightings);
            }
            Ok(codes)
        })
    }

    fn as_pursued(&self, atoms: &[usize]) -> Array2<f32> {
        self.atoms.pursued.select(Axis(0), atoms)
    }

    fn needs_traces(&self) -> bool {
        self.header.trace_maps
    }

    fn tests_words(&self) -> bool {
        self.header.test_words
    }

    fn screening(&self) -> Option<&Screening> {
        Some(&self.header.screening)
    }

    fn nearest_pattern(&self, views: &Views, row: usize, head: usize) -> Option<usize> {
        let patterns = self.patterns_of(head);
        let atoms = self.atoms.rows.slice(s![patterns.clone(), ..]);
        let likenesses = atoms.dot(&self.signal(views, row, head)).to_vec();

        let nearest = top(&likenesses, patterns.len().min(1)).pop()?;
        Some(patterns.start + nearest)
    }

    fn locate(
        &self,
        views: &Views,
        row: usize,
        head: usize,
        direction: ArrayView1<f32>,
    ) -> Result<Option<Location>> {
        let regions = views.pictures.regions()?.get(row)?;
        let rows = centred(regions.embeddings().view(), self.detector.region_mean.view());

        let scan = self.scan(regions, rows, views.pictures.edges(row));
        Ok(Some(scan.locate(direction, views.direction(head))))
    }

    fn sign(&self) -> Sign {
        Sign::Positive
    }

    fn tie_strength(&self) -> f64 {
        self.header.tie
    }

    fn store(&self, file: &mut ModelFile) {
        file.set("seen", &self.header);
        file.put("region_mean", self.detector.region_mean.view());
        file.put("directions", self.detector.directions.view());
        file.put("priors", self.detector.priors.view());
        if let Some(rivals) = &self.detector.rivals {
            file.put("rivals.directions", rivals.directions.view());
            file.put("rivals.priors", rivals.priors.view());
        }
        file.put("image_mean", self.image_mean.view());
        file.put("whitening", self.atoms.whitening.view());
    }
}
