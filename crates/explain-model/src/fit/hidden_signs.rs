//! Finds out whether a crop to the subject hides the signs that the user has taught.

use explain_base::Result;
use explain_numeric::{best_of, mean};

use super::lessons::embed_lesson;
use crate::examples::Examples;
use crate::preprocessing::Preprocessing;
use crate::recipe::Recipe;
use crate::taught::{ConceptQuality, Taught, TeachingSet};

struct HiddenSignParams {
    /// The crop hides the signs if the concepts' mean AUROC falls by more than this.
    max_mean_loss: f64,
    /// It also hides them if one concept's AUROC falls by more than this.
    max_loss: f64,
    /// A concept with few examples must also fall by this many standard errors.
    standard_errors: f64,
}

const PARAMS: HiddenSignParams =
    HiddenSignParams { max_mean_loss: 0.02, max_loss: 0.05, standard_errors: 2.0 };

/// One concept's held-out AUROC on whole pictures, and on cropped ones.
struct Loss {
    text: String,
    whole: f64,
    cropped: f64,
    standard_error: f64,
}

impl Loss {
    fn of(whole: &ConceptQuality, cropped: &ConceptQuality) -> Option<Self> {
        let auroc = cropped.auroc?;
        // The rarer kind of example decides how far an AUROC strays.
        let fewest = whole.random_examples.unwrap_or(whole.examples).into_iter().min()?;
        let standard_error = (auroc * (1.0 - auroc) / fewest.max(1) as f64).sqrt();
        Some(Self { text: whole.text.clone(), whole: whole.auroc?, cropped: auroc, standard_error })
    }

    fn size(&self) -> f64 {
        self.whole - self.cropped
    }

    fn is_clear(&self) -> bool {
        self.size() > PARAMS.max_loss.max(PARAMS.standard_errors * self.standard_error)
    }
}

/// If the taught concepts are recognised clearly worse in the `cropped` pictures than in the
/// `whole` ones, this returns a phrase that says so. `cropping` is what made the crops.
pub(super) fn hidden_by_crop(
    whole: &Examples,
    cropped: &Examples,
    cropping: &Preprocessing,
    recipe: &Recipe,
) -> Result<Option<String>> {
    let not_cropping = Preprocessing { subject: None, ..cropping.clone() };
    let in_whole = grade(whole, &not_cropping, recipe)?;
    let in_crops = grade(cropped, cropping, recipe)?;

    let pairs = in_whole.iter().zip(&in_crops).filter(|(whole, _)| whole.used);
    let losses = Vec::from_iter(pairs.filter_map(|(whole, cropped)| Loss::of(whole, cropped)));
    let mean_loss = mean(losses.iter().map(Loss::size));
    if mean_loss <= PARAMS.max_mean_loss && !losses.iter().any(Loss::is_clear) {
        return Ok(None);
    }

    let worst = best_of(losses.iter().map(|loss| (loss.size() as f32, loss)).collect(), 1).pop();
    Ok(worst.map(|Loss { text, whole, cropped, .. }| {
        format!(
            "a crop to the subject would hide taught concepts, such as “{text}”, whose AUROC would \
             fall from {whole:.2} to {cropped:.2}"
        )
    }))
}

fn grade(
    examples: &Examples,
    preprocessing: &Preprocessing,
    recipe: &Recipe,
) -> Result<Vec<ConceptQuality>> {
    let embed = |lesson| embed_lesson(lesson, examples, preprocessing, recipe.encoder.as_deref());
    let lessons: Vec<_> = recipe.lessons.iter().map(embed).collect::<Result<_>>()?;

    let set = TeachingSet::of_examples(examples, recipe.settings.seed);
    let (taught, _) = Taught::fit(&lessons, &set, false);
    Ok(taught.quality().to_vec())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::MethodName;
    use crate::specimens_for_tests::{Specimen, columns, examples, recipe};

    #[test]
    fn crop_is_refused_only_if_it_loses_a_sign() {
        let specimen = |row: usize| Specimen { class: row % 2, values: vec![row % 2, row / 2 % 2] };
        let specimens = (0..120).map(specimen).collect_vec();
        let recipe = recipe(MethodName::PAPER, columns(&specimens));

        let showing = |count: usize| examples(&specimens, |it| it.values[..count].to_vec(), 1.0);
        let cause = |cropped| hidden_by_crop(&showing(2), &cropped, &Default::default(), &recipe);

        assert_eq!(cause(showing(2)).unwrap(), None);
        assert!(cause(showing(1)).unwrap().unwrap().contains("“sign 1: value"));
    }
}
