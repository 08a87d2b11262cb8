//! A few pictures of each class as the encoder gets them, with the counts per class and split.

use std::fmt;
use std::path::PathBuf;

use image_sets::{Picture, WHOLE};
use itertools::Itertools;
use minijinja::context;
use serde::Serialize;

use super::fill;
use crate::numeric::parallel;
use crate::run::{PREVIEWED, thumbnail};
use crate::{Context, Destination, Listing, Result, Run, printable};

const MOST_CLASSES: usize = 40;
const FILE: &str = "preview.html";

/// How a dataset is read.
#[derive(Serialize)]
pub struct Preview {
    classes: Vec<ClassPreview>,
}

#[derive(Serialize)]
struct ClassPreview {
    name: String,
    train: usize,
    test: usize,
    pictures: Vec<String>,
}

impl Preview {
    /// Warns of each shown picture that cannot be read.
    pub fn of(listing: &Listing, context: &Context) -> Self {
        let (names, planned) = listing.planned();
        let rows = planned.into_iter().zip(listing.pictures());
        Self::new(
            names,
            rows.flat_map(|((labels, is_trained), picture)| {
                labels.into_iter().map(move |label| (label, is_trained, Some(picture.clone())))
            }),
            &|problem| context.warn(problem),
        )
    }

    pub(super) fn of_run(Run { model, training, outcomes, pictures, .. }: &Run) -> Self {
        let trained =
            training.iter().flatten().map(|(name, label, edges)| (*label, true, (name, *edges)));
        let tested = outcomes
            .iter()
            .map(|outcome| (outcome.label, false, (&outcome.why.image, outcome.why.edges)));
        let rows = trained.chain(tested).map(|(label, is_trained, (name, edges))| {
            (label, is_trained, pictures.get(name).map(|picture| picture.cropped(edges)))
        });
        match model.labels() {
            Some(labels) => Self::new(
                &labels,
                rows.filter(|row| row.0 % 2 == 1)
                    .map(|(class, is_trained, picture)| (class / 2, is_trained, picture)),
                &|_| {},
            ),
            None => Self::new(&model.classes, rows, &|_| {}),
        }
    }

    /// From each picture's label, and whether it is trained on.
    fn new(
        names: &[String],
        rows: impl Iterator<Item = (usize, bool, Option<Picture>)>,
        warn: &(dyn Fn(&str) + Sync),
    ) -> Self {
        let members = rows.into_group_map_by(|(label, ..)| *label);
        let draw = |picture: &Picture| {
            let explain = || {
                picture
                    .read()
                    .and_then(|content| content.decode())
                    .map_err(|cause| warn(&cause.to_string()))
                    .ok()
                    .and(None)
            };
            thumbnail::data_url(picture, WHOLE, 112).or_else(explain)
        };
        let class = |(label, name): (usize, &String)| {
            let members = members.get(&label).into_iter().flatten();
            let (train, test) =
                members.clone().partition::<Vec<_>, _>(|(_, is_trained, _)| *is_trained);
            let shown = members
                .filter_map(|(.., picture)| picture.as_ref())
                .take(if label < MOST_CLASSES { PREVIEWED } else { 0 });
            ClassPreview {
                name: name.clone(),
                train: train.len(),
                test: test.len(),
                pictures: shown.filter_map(draw).collect(),
            }
        };
        Self { classes: parallel::map(names.iter().enumerate(), class) }
    }

    /// Writes it as a page, and returns that page's path.
    pub fn save(&self, destination: &Destination) -> Result<PathBuf> {
        let mut folder = destination.open(FILE)?;
        folder.add(FILE, |file| {
            file.write_all(fill(FILE, context! { preview => self })?.as_bytes())
        })?;
        Ok(folder.commit()?.join(FILE))
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (train, test) = self
            .classes
            .iter()
            .fold((0, 0), |(train, test), class| (train + class.train, test + class.test));
        let split = if test == 0 {
            format!("{train} pictures in folds")
        } else {
            format!("{train} training and {test} test pictures")
        };
        writeln!(out, "{} classes, with {split}\n\n  train   test", self.classes.len())?;
        self.classes.iter().try_for_each(|class| {
            writeln!(out, "{:>7}{:>7}  {}", class.train, class.test, printable(&class.name))
        })
    }
}
