//! Which concepts of a list suit the data, and why the others do not.

mod folder;
mod names;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView2, Axis, s};

pub(super) use self::names::ClassWords;
use self::names::are_contrasted;
pub(crate) use self::names::matches_search;
use super::sightings::count_sightings;
use crate::files::text::{cell, printable};
use crate::gather::{Concepts, Embedded};
use crate::numeric::rows::{centred, map_products, mean, top};
use crate::numeric::sampling::{rng, stratified};
use crate::{Config, Context, Error, Unusable};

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

/// Why a concept is dropped.
enum Fault {
    TooLong,
    ClassName(String),
    NearClassName(String, f32),
    NearDuplicate(String, f32),
    NeverMatched,
    NeverSeen,
}

impl Fault {
    fn reason(&self) -> &'static str {
        match self {
            Self::TooLong => "too long",
            Self::ClassName(_) => "class name",
            Self::NearClassName(..) => "nearly a class name",
            Self::NearDuplicate(..) => "near-duplicate",
            Self::NeverMatched => "never matched",
            Self::NeverSeen => "never seen",
        }
    }

    fn resembles(&self) -> (&str, Option<f32>) {
        match self {
            Self::ClassName(text) => (text, None),
            Self::NearClassName(text, cosine) | Self::NearDuplicate(text, cosine) => {
                (text, Some(*cosine))
            }
            Self::TooLong | Self::NeverMatched | Self::NeverSeen => ("", None),
        }
    }
}

/// A concept list, judged against the training images.
pub struct Review {
    concepts: Vec<String>,
    faults: Vec<Option<Fault>>,
}

impl Review {
    /// Judges the list that `config` names, or else the general vocabulary.
    pub fn new(config: &Config, context: &Context) -> Result<Self, Error> {
        Self::of(&Embedded::gather(config, context)?, config, context)
    }

    /// Fails if a review of `config` could not be [saved](Self::save) in `folder`.
    pub fn check_folder(folder: &Path, config: &Config, context: &Context) -> Result<(), Error> {
        let list = Concepts::read(&config.concepts, &context.clone().without_warnings())?.list;
        folder::check(folder, list.concepts(), &config.inputs())
    }

    fn of(embedded: &Embedded, config: &Config, context: &Context) -> Result<Self, Error> {
        let Embedded { data, dictionary, embedder, calibration, .. } = embedded;
        let (concepts, centre) = (dictionary.concepts(), mean(dictionary.atoms()));
        let atoms = centred(dictionary.atoms(), centre.view());
        let words: Vec<String> = data.classes.words.iter().map(|(word, _)| word.clone()).collect();
        let class_words = ClassWords::new(&words);
        let wording = |text: &String| match class_words.found_in(text) {
            Some(word) => Some(Fault::ClassName(word.into())),
            None => (text.chars().count() > LONGEST_CHARACTERS).then_some(Fault::TooLong),
        };
        let mut review =
            Self { concepts: concepts.to_vec(), faults: concepts.iter().map(wording).collect() };

        let usual = usual_neighbour(&atoms);
        let threshold = |toward: f32| usual + toward * (1.0 - usual);
        if let Some(embedder) = embedder.as_ref().filter(|_| !words.is_empty()) {
            let names = centred(embedder.texts(&words)?.view(), centre.view());
            review.drop_near_names(&atoms, &words, names.view(), threshold(TOWARD_CLASS));
        }
        review.drop_duplicates(&atoms, threshold(TOWARD_DUPLICATE), !config.concepts.is_general());

        let rows = stratified(&data.train.labels, MATCHED_IMAGES, &mut rng(config.seed, "review"));
        let per_class = rows.len() / data.classes.names.len();
        let fewest =
            if config.concepts.is_general() { (per_class / SHOWN_ONE_IN).max(1) } else { 1 };
        if let Some(calibration) = calibration {
            let counts = count_sightings(
                dictionary.atoms(),
                calibration,
                data,
                MATCHED_IMAGES,
                &config.settings(),
                context,
            )?;
            let is_seen =
                |row: usize| counts.iter().filter_map(|own| own.get(&row)).sum::<usize>() >= fewest;
            let (seen, unseen): (Vec<_>, Vec<_>) =
                review.kept_rows().into_iter().partition(|&row| is_seen(row));
            // A run needs some list, even if none of its words will be named.
            if !(seen.is_empty() && config.concepts.is_general()) {
                unseen.into_iter().for_each(|row| review.faults[row] = Some(Fault::NeverSeen));
                return Ok(review);
            }
        }
        let images = data.train.embeddings.select(Axis(0), &rows);
        let images = centred(images.view(), mean(images.view()).view());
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
            top(cosines, 1)
                .first()
                .map(|&name| (name, cosines[name]))
                .filter(|(_, cosine)| *cosine >= threshold)
        });
        for (fault, nearest) in
            self.faults.iter_mut().zip(nearest).filter(|(fault, _)| fault.is_none())
        {
            *fault =
                nearest.map(|(name, cosine)| Fault::NearClassName(words[name].clone(), cosine));
        }
    }

    /// Of two like concepts, the earlier stays. With `keeps_contrasts`, so does one that is set against it.
    fn drop_duplicates(&mut self, atoms: &Array2<f32>, threshold: f32, keeps_contrasts: bool) {
        let earlier_twins = map_products(atoms.view(), atoms.view(), |own, cosines| {
            let close = top(&cosines[..own], 8).into_iter().map(|row| (row, cosines[row]));
            close.filter(|(_, cosine)| *cosine >= threshold).collect::<Vec<_>>()
        });
        for row in self.kept_rows() {
            let twin = earlier_twins[row].iter().find(|(twin, _)| {
                self.faults[*twin].is_none()
                    && !(keeps_contrasts
                        && are_contrasted(&self.concepts[row], &self.concepts[*twin]))
            });
            self.faults[row] = twin
                .map(|&(twin, cosine)| Fault::NearDuplicate(self.concepts[twin].clone(), cosine));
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
            best.into_iter().filter(|&place| cosines[place] > 0.0).collect::<Vec<_>>()
        });
        let mut counts = vec![0; rows.len()];
        matches.iter().flatten().for_each(|&place| counts[place] += 1);
        for (row, count) in rows.into_iter().zip(counts) {
            self.faults[row] = (count < fewest).then_some(Fault::NeverMatched);
        }
    }

    /// Writes `kept.txt` and `dropped.csv` into `folder`, and returns their paths. A `kept.txt` that
    /// was edited is not replaced.
    pub fn save(&self, folder: &Path) -> Result<[PathBuf; 2], Error> {
        let kept = self.kept_rows().into_iter().map(|row| &self.concepts[row]);
        let dropped = self.dropped().map(|(text, fault)| {
            let (other, cosine) = fault.resembles();
            let cosine = cosine.map_or(String::new(), |cosine| format!("{cosine:.3}"));
            [cell(text), fault.reason().into(), cell(other), cosine]
        });
        folder::save(folder, &self.concepts, kept, dropped)
    }

    fn dropped(&self) -> impl Iterator<Item = (&String, &Fault)> {
        self.concepts
            .iter()
            .zip(&self.faults)
            .filter_map(|(text, fault)| Some((text, fault.as_ref()?)))
    }
}

/// How many concepts stay, and how many each reason drops, with its first example.
impl fmt::Display for Review {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut reasons = BTreeMap::new();
        self.dropped()
            .for_each(|(text, fault)| reasons.entry(fault.reason()).or_insert((0, text)).0 += 1);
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

/// The rows of the general vocabulary that the training images show.
pub(crate) fn shown_concepts(
    embedded: &Embedded,
    config: &Config,
    context: &Context,
) -> Result<Vec<usize>, Error> {
    let (rows, all) =
        (Review::of(embedded, config, context)?.kept_rows(), embedded.dictionary.concepts().len());
    if rows.is_empty() {
        return Err(Unusable::NoConceptMatches.into());
    }
    context.note(&format!(
        "picked the {} concepts that the training images show, of the general vocabulary's {all}",
        rows.len()
    ));
    Ok(rows)
}
