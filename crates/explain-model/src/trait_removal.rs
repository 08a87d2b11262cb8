//! Learns the direction in which a trait, such as a picture's size or its site, moves an embedding.

use std::collections::HashMap;

use explain_base::{Error, Result};
use explain_numeric::{mean_row, unit};
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis, concatenate};

use crate::anonymity::{FEWEST_AVERAGED, distinct_rows};
use crate::examples::Examples;
use crate::fixes::IgnoredTrait;
use crate::marks::mean_region;
use crate::projection::Projection;

/// Adds a direction for each trait to a projection, or starts one. Each trait is learnt with the
/// ones before it gone.
pub(crate) fn with_traits_removed(
    mut projection: Option<Projection>,
    traits: &[IgnoredTrait],
    train: &Examples,
) -> Result<Option<Projection>> {
    for ignored in traits {
        let direction = direction_of(ignored, &train.projected(projection.as_ref()))?;

        let mut extended = match projection {
            Some(projection) => projection,
            None => empty_projection(train)?,
        };
        extended.directions = concatenate![Axis(0), extended.directions, direction];
        projection = Some(extended);
    }
    Ok(projection)
}

/// Its one mark is zero, which no region matches. A model's file cannot hold an empty tensor.
fn empty_projection(train: &Examples) -> Result<Projection> {
    let width = train.signals.embeddings.ncols();
    let centre = match &train.signals.whole().regions {
        Some(source) => mean_region(source, train.len())?,
        None => Array1::zeros(width),
    };
    Ok(Projection {
        directions: Array2::zeros((0, width)),
        marks: Array2::zeros((1, width)),
        centre,
    })
}

/// The different pictures of one class that have a trait, and those that do not.
struct Contrast {
    with: Vec<usize>,
    without: Vec<usize>,
}

/// Returns a contrast for each class that has pictures of both kinds.
fn contrasts(ignored: &IgnoredTrait, train: &Examples) -> Vec<Contrast> {
    let task = train.truth.task();
    let head = task.class_named(&ignored.class).map_or(0, |class| task.head_of(class));
    let rows = train.rows_by_name();

    let by_class = |names: &[String]| -> HashMap<usize, Vec<usize>> {
        let present = names.iter().filter_map(|name| rows.get(name.as_str()).copied()).sorted();
        let distinct = distinct_rows(train.signals.embeddings.view(), present);
        distinct.into_iter().into_group_map_by(|&row| train.truth.class(row, head))
    };

    let mut without_trait = by_class(&ignored.without);
    let contrast = |(class, with)| Some(Contrast { with, without: without_trait.remove(&class)? });
    by_class(&ignored.with).into_iter().sorted().filter_map(contrast).collect()
}

/// Whether enough of these pictures go against a trait for it to be learnt from them.
pub(crate) fn can_be_learnt(ignored: &IgnoredTrait, train: &Examples) -> bool {
    let exceptions =
        contrasts(ignored, train).into_iter().map(|it| it.with.len().min(it.without.len()));
    exceptions.sum::<usize>() >= FEWEST_AVERAGED
}

/// Compares pictures with and without the trait within each class, so that what tells the classes
/// apart stays. This is the trait's coefficient in a regression that also has the class.
fn direction_of(ignored: &IgnoredTrait, train: &Examples) -> Result<Array2<f32>> {
    if !can_be_learnt(ignored, train) {
        return Err(Error::Config(format!(
            "the trait {} of {} cannot be ignored, since too few training pictures go against it; \
             add some, or remove it from fixes.ignore_traits",
            ignored.name, ignored.class
        )));
    }

    let embeddings = &train.signals.embeddings;
    let mean_of = |rows: &[usize]| mean_row(embeddings.select(Axis(0), rows).view());

    let mut sum = Array1::zeros(embeddings.ncols());
    for Contrast { with, without } in contrasts(ignored, train) {
        let weight = (with.len() * without.len()) as f32 / (with.len() + without.len()) as f32;
        sum.scaled_add(weight, &(mean_of(&with) - mean_of(&without)));
    }
    Ok(unit(sum.insert_axis(Axis(0))))
}
