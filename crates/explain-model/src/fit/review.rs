//! Judges which words of a vocabulary suit the training pictures, and why the others do not.

use concept_dict::{ClassWords, are_contrasted, is_denial};
use explain_base::{Progress, Result};
use explain_numeric::{centred, map_products, mean_row, rng, stratified, top};
use ndarray::{Array2, ArrayView2, Axis, s};

use super::sightings::sample_sightings;
use crate::examples::Examples;
use crate::recipe::Recipe;

struct ReviewParams {
    /// A longer concept is too long to read in an explanation.
    max_characters: usize,
    /// Words are looked for in at most this many training pictures.
    max_pictures: usize,
    /// The usual cosine between a concept and its nearest neighbour is measured on about this many
    /// concepts. That cosine sets the scale of the next two thresholds, since encoders differ.
    measured_concepts: usize,
    /// A concept repeats a class's name if their cosine is this far from the usual one toward 1.
    toward_class_name: f32,
    /// A concept repeats another if their cosine is this far from the usual one toward 1.
    toward_duplicate: f32,
    /// Each concept is compared with this many of the earlier concepts that are nearest to it.
    compared_neighbours: usize,
    /// A general word is kept if it is found in about one in this many of a class's pictures.
    found_one_in: usize,
}

const PARAMS: ReviewParams = ReviewParams {
    max_characters: 60,
    max_pictures: 20_000,
    measured_concepts: 2000,
    toward_class_name: 0.15,
    toward_duplicate: 0.6,
    compared_neighbours: 8,
    found_one_in: 30,
};

/// Why a concept does not suit the data.
#[derive(Debug, Clone)]
pub struct Rejection {
    /// The reason, in a few words.
    pub reason: &'static str,
    /// The class name or concept that it repeats, if that is the reason.
    pub resembles: String,
    /// The cosine between the two, if that is how the repeat was found.
    pub cosine: Option<f32>,
}

impl Rejection {
    fn because(reason: &'static str) -> Self {
        Self { reason, resembles: String::new(), cosine: None }
    }
}

/// A vocabulary, judged against the training pictures.
pub struct VocabularyReview {
    /// The concepts, in the vocabulary's order.
    pub concepts: Vec<String>,
    /// For each concept, why it is dropped, if it is.
    pub rejections: Vec<Option<Rejection>>,
}

impl VocabularyReview {
    /// Reviews the recipe's vocabulary, before the user's edits, against prepared pictures.
    pub fn of(train: &Examples, recipe: &Recipe, progress: &Progress) -> Result<Self> {
        let dictionary = &recipe.vocabulary.dictionary;
        let class_names = recipe.spoken_names();
        let mut review = Self::by_wording(dictionary.concepts(), &class_names);

        let centre = mean_row(dictionary.atoms());
        let atoms = centred(dictionary.atoms(), centre.view());
        let usual = usual_neighbour_cosine(&atoms);
        let threshold = |toward_one: f32| usual + toward_one * (1.0 - usual);

        if let Some(encoder) = &recipe.encoder
            && !class_names.is_empty()
        {
            let names = centred(encoder.embed_texts(&class_names)?.view(), centre.view());
            let threshold = threshold(PARAMS.toward_class_name);
            review.drop_near_names(&atoms, &class_names, names.view(), threshold);
        }

        let keeps_contrasts = !recipe.vocabulary.is_general;
        review.drop_duplicates(&atoms, threshold(PARAMS.toward_duplicate), keeps_contrasts);
        review.drop_unfound(&atoms, train, recipe, progress)?;
        Ok(review)
    }

    /// The indices of the concepts that suit the data.
    pub fn kept_rows(&self) -> Vec<usize> {
        (0..self.concepts.len()).filter(|&row| self.rejections[row].is_none()).collect()
    }

    /// Starts a review by dropping the concepts that hold a class's name, deny something or are too
    /// long.
    fn by_wording(concepts: &[String], class_names: &[String]) -> Self {
        let class_words = ClassWords::new(class_names);
        let judge = |text: &String| {
            if let Some(name) = class_words.found_in(text) {
                return Some(Rejection {
                    resembles: name.into(),
                    ..Rejection::because("class name")
                });
            }
            if is_denial(text) {
                return Some(Rejection::because("a denial"));
            }
            let is_too_long = text.chars().count() > PARAMS.max_characters;
            is_too_long.then(|| Rejection::because("too long"))
        };
        Self { concepts: concepts.to_vec(), rejections: concepts.iter().map(judge).collect() }
    }

    /// Drops synonyms of the classes' names, which would explain a class by itself.
    fn drop_near_names(
        &mut self,
        atoms: &Array2<f32>,
        names: &[String],
        name_atoms: ArrayView2<f32>,
        threshold: f32,
    ) {
        let found = map_products(atoms.view(), name_atoms, |_, cosines| {
            let nearest = top(cosines, 1).pop().filter(|&name| cosines[name] >= threshold)?;
            Some(Rejection {
                reason: "nearly a class name",
                resembles: names[nearest].clone(),
                cosine: Some(cosines[nearest]),
            })
        });

        for (rejection, found) in self.rejections.iter_mut().zip(found) {
            *rejection = rejection.take().or(found);
        }
    }

    /// Drops the later of two similar concepts. With `keeps_contrasts`, both stay if they are set
    /// against each other, as "long tail" and "short tail" are.
    fn drop_duplicates(&mut self, atoms: &Array2<f32>, threshold: f32, keeps_contrasts: bool) {
        let earlier_twins = map_products(atoms.view(), atoms.view(), |row, cosines| {
            let nearest = top(&cosines[..row], PARAMS.compared_neighbours);
            let scored = nearest.into_iter().map(|earlier| (earlier, cosines[earlier]));
            Vec::from_iter(scored.filter(|&(_, cosine)| cosine >= threshold))
        });

        for row in self.kept_rows() {
            for &(twin, cosine) in &earlier_twins[row] {
                let is_contrast =
                    keeps_contrasts && are_contrasted(&self.concepts[row], &self.concepts[twin]);
                if self.rejections[twin].is_some() || is_contrast {
                    continue;
                }

                let resembles = self.concepts[twin].clone();
                self.rejections[row] =
                    Some(Rejection { reason: "near-duplicate", resembles, cosine: Some(cosine) });
                break;
            }
        }
    }

    /// Drops the concepts that too few training pictures show.
    fn drop_unfound(
        &mut self,
        atoms: &Array2<f32>,
        train: &Examples,
        recipe: &Recipe,
        progress: &Progress,
    ) -> Result<()> {
        let is_general = recipe.vocabulary.is_general;
        let sample_size = train.len().min(PARAMS.max_pictures);
        let per_class = sample_size / train.truth.task().classes_per_head();
        let fewest = if is_general { (per_class / PARAMS.found_one_in).max(1) } else { 1 };

        if recipe.calibration.is_some() {
            let counts = count_sightings(train, recipe, progress)?;
            // A fit needs some words even if it will name none, so it then takes those that the
            // whole pictures resemble.
            if !is_general || self.kept_rows().iter().any(|&row| counts[row] >= fewest) {
                self.drop_rare(&counts, fewest, "never seen");
                return Ok(());
            }
        }

        let counts = self.count_matches(atoms, train, recipe);
        self.drop_rare(&counts, fewest, "never matched");
        Ok(())
    }

    fn drop_rare(&mut self, counts: &[usize], fewest: usize, reason: &'static str) {
        for row in self.kept_rows() {
            if counts[row] < fewest {
                self.rejections[row] = Some(Rejection::because(reason));
            }
        }
    }

    /// For each concept, counts the pictures that it matches. A picture matches the remaining
    /// concepts that it resembles most, as many as fit in a code.
    fn count_matches(&self, atoms: &Array2<f32>, train: &Examples, recipe: &Recipe) -> Vec<usize> {
        let mut counts = vec![0; self.concepts.len()];
        let kept = self.kept_rows();
        if kept.is_empty() {
            return counts;
        }

        let mut rng = rng(recipe.settings.seed, "review");
        let rows = stratified(&train.truth.strata(), PARAMS.max_pictures, &mut rng);
        let images = train.signals.embeddings.select(Axis(0), &rows);
        let images = centred(images.view(), mean_row(images.view()).view());

        let per_picture = recipe.settings.coding.sparsity.min(kept.len());
        let kept_atoms = atoms.select(Axis(0), &kept);
        let matches = map_products(images.view(), kept_atoms.view(), |_, cosines| {
            let mut best = top(cosines, per_picture);
            best.retain(|&index| cosines[index] > 0.0);
            best
        });

        for &index in matches.iter().flatten() {
            counts[kept[index]] += 1;
        }
        counts
    }
}

/// For each concept of the vocabulary, counts the pictures in whose regions it is seen.
fn count_sightings(train: &Examples, recipe: &Recipe, progress: &Progress) -> Result<Vec<usize>> {
    let texts = recipe.vocabulary.dictionary.atoms();
    let mut counts = vec![0; texts.nrows()];

    for (_, words) in sample_sightings(texts, train, recipe, PARAMS.max_pictures, progress)? {
        for word in words {
            counts[word] += 1;
        }
    }
    Ok(counts)
}

/// The median cosine between a concept and the nearest other one.
fn usual_neighbour_cosine(atoms: &Array2<f32>) -> f32 {
    let step = atoms.nrows().div_ceil(PARAMS.measured_concepts);
    let measured = atoms.slice(s![..;step, ..]);

    let mut nearest = map_products(measured, atoms.view(), |index, cosines| {
        // A concept is not its own neighbour.
        cosines[index * step] = 0.0;
        cosines.iter().copied().fold(0.0, f32::max)
    });
    nearest.sort_by(f32::total_cmp);
    nearest[nearest.len() / 2]
}
