//! Embeds the examples of taught concepts, in the same way as the training pictures.

use concept_dict::comparison_key;
use explain_base::{Error, Result};
use explain_numeric::{fingerprint, mean_row, middle_of, unit};
use image_sets::{Edges, Picture};
use itertools::Itertools;
use ndarray::{Array1, Axis};

use crate::embedder::Embedder;
use crate::examples::Examples;
use crate::lesson::{Example, Lesson};
use crate::preprocessing::Preprocessing;
use crate::recipe::Recipe;

/// Fails if two lessons have one name, or if a model of taught concepts alone would have none.
pub(super) fn check_lessons(recipe: &Recipe) -> Result<()> {
    let mut repeats = recipe.lessons.iter().duplicates_by(|lesson| comparison_key(&lesson.text));
    if let Some(lesson) = repeats.next() {
        let text = &lesson.text;
        let problem = format!("\"{text}\" is taught twice; give one of them another name");
        return Err(Error::Config(problem));
    }

    if recipe.only_taught && recipe.lessons.is_empty() {
        let problem = "--only-taught needs --concept-columns or --concept-examples";
        return Err(Error::Config(problem.into()));
    }
    Ok(())
}

/// Returns the lesson with its pictures and boxes turned into embedded examples. `train` must have
/// been through `preprocessing`.
pub(super) fn embed_lesson(
    lesson: &Lesson,
    train: &Examples,
    preprocessing: &Preprocessing,
    encoder: Option<&dyn Embedder>,
) -> Result<Lesson> {
    let mut extra = lesson.extra.clone();
    if !lesson.pictures.is_empty() {
        extra.extend(embed_pictures(&lesson.pictures, preprocessing, encoder)?);
    }

    // Without regions, a box says only that its picture has the concept.
    if !lesson.boxes.is_empty() && train.signals.regions.is_some() {
        let rows = train.rows_by_name();
        for drawn in &lesson.boxes {
            let Some(&row) = rows.get(drawn.image.as_str()) else { continue };
            let embedding = with_box_stressed(train, row, drawn.fractions())?;
            extra.push(Example { embedding, is_there: true, of: Some(drawn.image.clone()) });
        }
    }
    Ok(Lesson { extra, pictures: Vec::new(), boxes: Vec::new(), ..lesson.clone() })
}

fn embed_pictures(
    judged: &[(Picture, bool)],
    preprocessing: &Preprocessing,
    encoder: Option<&dyn Embedder>,
) -> Result<Vec<Example>> {
    let problem = "concepts.examples needs the encoder; remove concepts.embeddings";
    let encoder = encoder.ok_or_else(|| Error::Config(problem.into()))?;

    let pictures = judged.iter().map(|(picture, _)| picture.clone()).collect_vec();
    let whole = encoder.embed_pictures(&pictures, preprocessing.subject.is_some())?;
    let signals = preprocessing.project(preprocessing.crop(&pictures, whole, Some(encoder))?);

    let mut examples = Vec::new();
    for (embedding, &(_, is_there)) in signals.embeddings.outer_iter().zip(judged) {
        examples.push(Example { embedding: embedding.to_owned(), is_there, of: None });
    }
    // The order of their files must not matter.
    examples.sort_by_key(|example| (fingerprint(example.embedding.view()), example.is_there));
    Ok(examples)
}

/// Moves a picture's embedding by what sets the regions in a box apart from its other regions.
/// Embedding the box as a crop would instead teach the concept what crops look like.
fn with_box_stressed(train: &Examples, row: usize, edges: Edges) -> Result<Array1<f32>> {
    let [left, top, right, bottom] = edges;
    let regions = train.signals.whole().regions()?.get(row)?;

    // Each list has one entry per patch, so that a large region counts for more.
    let mut everywhere = Vec::new();
    let mut inside = Vec::new();
    for (patch, (region, _)) in regions.patches().enumerate() {
        let [x, y] = middle_of(patch, regions.side());
        everywhere.push(region);
        if (left..right).contains(&x) && (top..bottom).contains(&y) {
            inside.push(region);
        }
    }

    let embeddings = regions.embeddings();
    let mean_of = |owners: &[usize]| mean_row(embeddings.select(Axis(0), owners).view());
    let mut stressed = train.signals.embeddings.row(row).to_owned();
    if !inside.is_empty() {
        stressed += &(mean_of(&inside) - mean_of(&everywhere));
    }
    Ok(unit(stressed.insert_axis(Axis(0))).remove_axis(Axis(0)))
}
