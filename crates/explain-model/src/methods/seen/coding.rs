//! A fitted seen method: how it codes pictures, and how it is stored.

use std::sync::Arc;

use ip_omp::Sign;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::pursuit::Atoms;
use crate::format::{ANY, Fault, ModelFile, damaged};
use crate::grounding::{Location, within};
use crate::methods::grounded::ties;
use crate::methods::method::{Advance, Method, Prune};
use crate::{Code, CodingSettings, Detector, Signals};
use explain_numeric::{centred, parallel};
use crate::{Error, Result};

/// Pictures that a thread codes between two reports of progress.
const BLOCK: usize = 24;

#[derive(Debug)]
pub(super) struct Seen {
    pub detector: Detector,
    pub image_mean: Array1<f32>,
    pub atoms: Atoms,
    pub header: Header,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Header {
    pub threshold: f32,
    /// The entries of a code that words may not take.
    pub pattern_entries: usize,
    pub tie: f64,
    /// Models of format 2 neither trace their maps nor drop idle entries.
    #[serde(default)]
    pub is_traced: bool,
    /// With several labels, the one that each pattern is of.
    #[serde(default)]
    pub pattern_labels: Vec<usize>,
}

pub(super) fn load(file: &ModelFile) -> Result<Arc<dyn Method>, Fault> {
    let (header, shape): (Header, _) = (file.get("seen")?, file.shape()?);
    let directions = file.tensor("directions", (ANY, shape.1))?;
    let words = directions.nrows();
    if words > shape.0 {
        return Err(damaged("it has more words than concepts"));
    }
    let (region_mean, priors) =
        (file.tensor("region_mean", shape.1)?, file.tensor("priors", words)?);
    let detector = Detector { region_mean, directions, priors, threshold: header.threshold };
    let atoms =
        Atoms::new(file.tensor("atoms", shape)?, words, file.tensor("whitening", (ANY, shape.1))?);
    Ok(Arc::new(Seen { detector, image_mean: file.tensor("image_mean", shape.1)?, atoms, header }))
}

/// `code` of each row, on all threads.
pub(super) fn for_each_picture(
    count: usize,
    advance: Advance,
    code: impl Fn(usize) -> Result<Code> + Sync,
) -> Result<Vec<Code>> {
    let (chunk, mut codes) = (BLOCK * rayon::current_num_threads(), Vec::new());
    for rows in (0..count).step_by(chunk).map(|start| start..count.min(start + chunk)) {
        codes.extend(parallel::try_map::<_, _, Error>(rows.clone(), &code)?);
        advance(rows.len())?;
    }
    Ok(codes)
}

impl Seen {
    /// Tells whether a pattern may code this row.
    pub(super) fn patterns_for(&self, pictures: &Signals, row: usize) -> impl Fn(usize) -> bool {
        let label = pictures.questions.as_ref().map(|asked| asked.label(row));
        move |pattern| self.header.pattern_labels.get(pattern).is_none_or(|&of| Some(of) == label)
    }

    pub(super) fn signal(&self, pictures: &Signals, row: usize) -> Array1<f32> {
        centred(pictures.embeddings.slice(s![row..=row, ..]), self.image_mean.view())
            .remove_axis(Axis(0))
    }
}

impl Method for Seen {
    fn atoms(&self) -> ArrayView2<'_, f32> {
        self.atoms.rows.view()
    }

    fn words(&self) -> usize {
        self.atoms.words
    }

    fn code(
        &self,
        pictures: &Signals,
        settings: CodingSettings,
        prune: Option<Prune>,
        advance: Advance,
    ) -> Result<Vec<Code>> {
        let (source, scan) = (pictures.regions()?, self.detector.scanner());
        for_each_picture(pictures.embeddings.nrows(), advance, |row| {
            let (regions, signal) = (source.get(row)?, self.signal(pictures, row));
            let found = scan(&regions)?;
            let mut code = self.atoms.code(
                (&self.detector.directions, self.header.pattern_entries),
                self.patterns_for(pictures, row),
                signal.view(),
                &found.sightings,
                settings,
            )?;
            let Some(prune) = prune else { return Ok(code) };
            if self.header.is_traced {
                prune(row, &mut code);
            }
            let (traces, mut residual) =
                (regions.traces().filter(|_| self.header.is_traced), signal);
            for entry in &mut code.entries {
                residual.scaled_add(-entry.coefficient, &self.atoms.rows.row(entry.atom));
                let sighting = found.sightings.iter().find(|sighting| sighting.word == entry.atom);
                let directions = sighting.map_or(&self.atoms.rows, |_| &self.detector.directions);
                let scores = found.regions.dot(&directions.row(entry.atom));
                let scores = pictures
                    .questions
                    .iter()
                    .fold(scores, |scores, asked| {
                        within(&found.regions.dot(&asked.directions.row(asked.label(row))), &scores)
                    })
                    .to_vec();
                let location =
                    Location::new(&regions, traces.as_ref(), &scores, pictures.edges(row));
                entry.location =
                    Some(Location { evidence: sighting.map(|it| it.evidence), ..location }.into());
            }
            Ok(Code { unexplained: Some(residual.dot(&residual)), ..code })
        })
    }

    fn as_pursued(&self, atoms: &[usize]) -> Array2<f32> {
        self.atoms.pursued.select(Axis(0), atoms)
    }

    fn needs_traces(&self) -> bool {
        self.header.is_traced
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
        file.put("whitening", self.atoms.whitening.view());
    }
}
