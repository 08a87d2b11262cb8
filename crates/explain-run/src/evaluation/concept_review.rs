//! Which concepts of a list suit the data, and why the others do not.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use concept_dict::{ClassWords, are_contrasted};
use ndarray::{Array2, ArrayView2, Axis, s};

use super::sightings::count_sightings;
use crate::dataset::Inputs;
use explain_base::files::{cell, digest, printable};
use explain_numeric::{centred, map_products, mean_row, rng, stratified, top};
use explain_base::output::Destination;
use crate::{Config, Context, Result, Unusable};

const LONGEST_CHARACTERS: usize = 60;
/// Concepts are matched against at most this many training images.
const MATCHED_IMAGES: usize = 20_000;
/// The usual cosine between neighbouring concepts is measured on about this many.
const MEASURED_CONCEPTS: usize = 2000;
/// How far from that cosine toward 1 a concept must lie to repeat a class's name, or another concept.
const TOWARD_CLASS: f32 = 0.15;
const TOWARD_DUPLICATE: f32 = 0.6;
/// A concept of the general vocabulary must match about one in this many images of a class.
const SHOWN_ONE_IN: usize = 30;

const FILES: [&str; 2] = ["kept.txt", "dropped.csv"];

/// Why a concept is dropped, with the text that it resembles and their cosine, where those apply.
struct Fault(&'static str, String, Option<f32>);

fn fault(reason: &'static str) -> Fault {
    Fault(reason, String::new(), None)
}

/// A concept list, judged against the training images.
pub struct Review {
    concepts: Vec<String>,
    faults: Vec<Option<Fault>>,
    /// A hash of the data.
    made_from: String,
}

impl Review {
    /// Fails if a review of `config` could not be [saved](Self::save) there.
    pub fn check_destination(destination: &Destination, config: &Config) -> Result<()> {
        destination.check(&FILES, &config.inputs())
    }

    pub fn of(inputs: &Inputs, config: &Config) -> Result<Self> {
        let Inputs { dataset, dictionary, encoder, method, .. } = inputs;
        let (concepts, centre) = (dictionary.concepts(), mean_row(dictionary.atoms()));
        let atoms = centred(dictionary.atoms(), centre.view());
        let words = dataset.classes.spoken_names();
        let class_words = ClassWords::new(&words);
        let wording = |text: &String| match class_words.found_in(text) {
            Some(word) => Some(Fault("class name", word.into(), None)),
            None => (text.chars().count() > LONGEST_CHARACTERS).then(|| fault("too long")),
        };
        let (faults, made_from) = (concepts.iter().map(wording).collect(), digest(&config.data));
        let mut review = Self { concepts: concepts.to_vec(), faults, made_from };

        let usual = usual_neighbour(&atoms);
        let threshold = |toward: f32| usual + toward * (1.0 - usual);
        if let Some(encoder) = encoder.as_ref().filter(|_| !words.is_empty()) {
            let names = centred(encoder.texts(&words)?.view(), centre.view());
            review.drop_near_names(&atoms, &words, names.view(), threshold(TOWARD_CLASS));
        }
        review.drop_duplicates(&atoms, threshold(TOWARD_DUPLICATE), !config.concepts.is_general());

        let rows =
            stratified(&dataset.train.labels, MATCHED_IMAGES, &mut rng(config.seed, "review"));
        let per_class = rows.len() / dataset.classes.names.len();
        let fewest =
            if config.concepts.is_general() { (per_class / SHOWN_ONE_IN).max(1) } else { 1 };
        if method.calibration.is_some() {
            let counts = count_sightings(dictionary.atoms(), inputs, MATCHED_IMAGES)?;
            let is_seen = |row: usize| {
                counts.iter().filter_map(|class| class.get(&row)).sum::<usize>() >= fewest
            };
            let (seen, unseen): (Vec<_>, Vec<_>) =
                review.kept_rows().into_iter().partition(|&row| is_seen(row));
            // A run needs some list, even if none of its words will be named.
            if !(seen.is_empty() && config.concepts.is_general()) {
                unseen.into_iter().for_each(|row| review.faults[row] = Some(fault("never seen")));
                return Ok(review);
            }
        }
        let images = dataset.train.signals.embeddings.select(Axis(0), &rows);
        let images = centred(images.view(), mean_row(images.view()).view());
        review.drop_unmatched(&atoms, images.view(), config.coding.sparsity, fewest);
        Ok(review)
    }

    fn kept_rows(&self) -> Vec<usize> {
        (0..self.faults.len()).filter(|&row| self.faults[row].is_none()).collect()
    }

    fn drop_near_names(
        &mut self,
        atoms: &Array2<f32>,
        words: &[String],
        names: ArrayView2<f32>,
        threshold: f32,
    ) {
        let nearest = map_products(atoms.view(), names, |_, cosines| {
            let name = top(cosines, 1).pop().filter(|&name| cosines[name] >= threshold)?;
            Some(Fault("nearly a class name", words[name].clone(), Some(cosines[name])))
        });
        for (fault, nearest) in self.faults.iter_mut().zip(nearest) {
            *fault = fault.take().or(nearest);
        }
    }

    /// Of two like concepts, the earlier stays. With `keeps_contrasts`, so does one that is set against it.
    fn drop_duplicates(&mut self, atoms: &Array2<f32>, threshold: f32, keeps_contrasts: bool) {
        let earlier_twins = map_products(atoms.view(), atoms.view(), |later, cosines| {
            let close = top(&cosines[..later], 8).into_iter().map(|row| (row, cosines[row]));
            close.filter(|(_, cosine)| *cosine >= threshold).collect::<Vec<_>>()
        });
        for row in self.kept_rows() {
            let twin = earlier_twins[row].iter().find(|(twin, _)| {
                self.faults[*twin].is_none()
                    && !(keeps_contrasts
                        && are_contrasted(&self.concepts[row], &self.concepts[*twin]))
            });
            self.faults[row] = twin.map(|&(twin, cosine)| {
                Fault("near-duplicate", self.concepts[twin].clone(), Some(cosine))
            });
        }
    }

    /// An image matches the `count` remaining concepts that it resembles most.
    fn drop_unmatched(
        &mut self,
        atoms: &Array2<f32>,
        images: ArrayView2<f32>,
        count: usize,
        fewest: usize,
    ) {
        let rows = self.kept_rows();
        if rows.is_empty() {
            return;
        }
        let matches = map_products(images, atoms.select(Axis(0), &rows).view(), |_, cosines| {
            let best = top(cosines, count.min(cosines.len()));
            best.into_iter().filter(|&index| cosines[index] > 0.0).collect::<Vec<_>>()
        });
        let mut counts = vec![0; rows.len()];
        matches.iter().flatten().for_each(|&index| counts[index] += 1);
        for (row, count) in rows.into_iter().zip(counts) {
            self.faults[row] = (count < fewest).then(|| fault("never matched"));
        }
    }

    /// Writes `kept.txt` and `dropped.csv`, and returns their paths. A `kept.txt` that
    /// was edited is not replaced.
    pub fn save(&self, destination: &Destination) -> Result<[PathBuf; 2]> {
        let mut folder = destination.open(&self.made_from)?;
        let kept = self.kept_rows().into_iter().map(|row| format!("{}\n", self.concepts[row]));
        folder.add(FILES[0], |file| file.write_all(String::from_iter(kept).as_bytes()))?;
        folder.add(FILES[1], |file| {
            let mut table = csv::Writer::from_writer(file);
            table.write_record(["concept", "reason", "resembles", "cosine"])?;
            for (text, Fault(reason, other, cosine)) in self.dropped() {
                let cosine = cosine.map_or(String::new(), |cosine| format!("{cosine:.3}"));
                table.write_record([&cell(text), *reason, &cell(other), &cosine])?;
            }
            table.flush()
        })?;
        folder.commit().map(|folder| FILES.map(|name| folder.join(name)))
    }

    /// The rows of the general vocabulary that a run with no list takes.
    pub fn picked(&self, context: &Context) -> Result<Vec<usize>> {
        let (rows, all) = (self.kept_rows(), self.concepts.len());
        if rows.is_empty() {
            return Err(Unusable::NoConceptMatches.into());
        }
        context.note(&format!("picked the {} concepts that the training images show, of the general vocabulary's {all}", rows.len()));
        Ok(rows)
    }

    fn dropped(&self) -> impl Iterator<Item = (&String, &Fault)> {
        let judged = self.concepts.iter().zip(&self.faults);
        judged.filter_map(|(text, fault)| Some((text, fault.as_ref()?)))
    }
}

/// How many concepts stay, and how many each reason drops, with its first example.
impl fmt::Display for Review {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut reasons = BTreeMap::new();
        self.dropped().for_each(|(text, fault)| reasons.entry(fault.0).or_insert((0, text)).0 += 1);
        write!(out, "Kept {} of {} concepts.", self.kept_rows().len(), self.concepts.len())?;
        reasons.iter().try_for_each(|(reason, (count, text))| {
            write!(out, "\n{count:>7}  {reason}, such as \"{}\"", printable(text))
        })
    }
}

/// The median cosine between a concept and its nearest other, which sets the encoder's scale.
fn usual_neighbour(atoms: &Array2<f32>) -> f32 {
    let step = atoms.nrows().div_ceil(MEASURED_CONCEPTS);
    let mut nearest = map_products(atoms.slice(s![..;step, ..]), atoms.view(), |query, cosines| {
        cosines[query * step] = 0.0;
        cosines.iter().copied().fold(0.0, f32::max)
    });
    nearest.sort_by(f32::total_cmp);
    nearest[nearest.len() / 2]
}
