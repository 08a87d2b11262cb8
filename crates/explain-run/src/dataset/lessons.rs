//! What a user has taught: by folders of examples, or in the inspector.

use std::collections::HashMap;
use std::path::Path;

use concept_dict::comparison_key;
use image_sets::Reader;
use itertools::Itertools;
use ndarray::Array1;

use super::{Examples, Inputs, with_tones};
use crate::config::{ConceptsConfig, TaughtConcept};
use explain_model::{Example, Lesson};
use explain_numeric::{mean_row, unit};
use crate::{Error, Result};

impl Inputs {
    /// Adds the lessons of `concepts.examples` and `concepts.taught`.
    pub fn teach(&mut self, config: &ConceptsConfig) -> Result<()> {
        let mut lessons = self.dataset.lessons.to_vec();
        lessons.extend(
            config
                .examples
                .as_deref()
                .map(|folder| self.of_folders(folder))
                .transpose()?
                .into_iter()
                .flatten(),
        );
        lessons.extend(
            config.taught.iter().map(|taught| self.lesson(taught)).collect::<Result<Vec<_>>>()?,
        );
        if let Some(lesson) =
            lessons.iter().duplicates_by(|lesson| comparison_key(&lesson.text)).next()
        {
            return Err(Error::Config(format!(
                "\"{}\" is taught twice; give one of them another name",
                lesson.text
            )));
        } else if config.only_taught && lessons.is_empty() {
            return Err(Error::Config(
                "--only-taught needs --concept-columns or --concept-examples".into(),
            ));
        } else if self.dataset.labels.is_some() && !lessons.is_empty() {
            return Err(crate::Unusable::SeveralLabels("teaching concepts").into());
        }
        self.dataset.lessons = lessons.into();
        Ok(())
    }

    /// A folder per concept, and perhaps one named "not CONCEPT". A picture of the dataset counts as that picture, so that no test picture teaches.
    fn of_folders(&self, folder: &Path) -> Result<Vec<Lesson>> {
        let encoder = self.encoder.as_ref().ok_or(Error::Config(
            "concepts.examples needs the encoder; remove concepts.embeddings".into(),
        ))?;
        let found = Reader::default().labelled_folders(folder)?;
        if found.classes.is_empty() {
            return Err(Error::file(
                folder,
                "it has no folders of pictures; give each concept a folder of its examples",
            ));
        }
        let pictures = with_tones(&found.train.pictures, self.dataset.tones);
        let embedded = encoder.embed(
            &pictures,
            super::Needs {
                strict: true,
                regions: self.subject.cropped().is_some(),
                ..Default::default()
            },
        )?;
        let mut signals =
            encoder.look_again(self.subject.cropped(), &pictures, embedded.signals)?;
        let known = [&self.dataset.test, &self.dataset.train]
            .into_iter()
            .flat_map(|split| split.contents.iter().zip(&*split.names));
        let (known, mut lessons) = (HashMap::<_, _>::from_iter(known), Vec::<Lesson>::new());
        for ((&label, content), embedding) in found
            .train
            .labels
            .iter()
            .zip(&embedded.contents)
            .zip(std::mem::take(&mut signals.embeddings).outer_iter())
        {
            let name = found.classes[label].replace('_', " ");
            let (text, is_there) =
                name.strip_prefix("not ").map_or((&*name, true), |text| (text, false));
            let index =
                lessons.iter().position(|lesson| lesson.text == text).unwrap_or(lessons.len());
            lessons.resize(
                lessons.len().max(index + 1),
                Lesson { text: text.into(), ..Default::default() },
            );
            match known.get(content) {
                Some(&name) => _ = lessons[index].answers.insert(name.clone(), is_there),
                None => lessons[index].extra.push(Example {
                    embedding: embedding.to_owned(),
                    is_there,
                    of: None,
                }),
            }
        }
        Ok(lessons)
    }

    pub fn lesson(
        &self,
        TaughtConcept { text, yes, no, boxes }: &TaughtConcept,
    ) -> Result<Lesson> {
        let (train, boxed) = (&self.dataset.train, boxes.iter().map(|drawn| &drawn.image));
        let answers = no
            .iter()
            .map(|name| (name.clone(), false))
            .chain(yes.iter().chain(boxed).map(|name| (name.clone(), true)));
        let (rows, mut extra) = (train.rows_by_name(), Vec::new());
        for drawn in boxes.iter().filter(|_| train.signals.regions.is_some()) {
            let Some(&row) = rows.get(drawn.image.as_str()) else { continue };
            let embedding = stressed(train, row, drawn.edges.map(|edge| f32::from(edge) / 100.0))?;
            extra.push(Example { embedding, is_there: true, of: Some(drawn.image.clone()) });
        }
        Ok(Lesson {
            text: text.split_whitespace().join(" "),
            answers: answers.collect(),
            extra,
            is_column: false,
        })
    }
}

/// A picture's embedding, moved by what sets the regions in a box apart from its others. A crop would teach what crops look like.
fn stressed(
    train: &Examples,
    row: usize,
    [left, top, right, bottom]: [f32; 4],
) -> Result<Array1<f32>> {
    let regions = train.signals.whole().regions()?.get(row)?;
    let is_inside = |patch: usize| {
        let [x, y] = explain_numeric::middle_of(patch, regions.side());
        (left..right).contains(&x) && (top..bottom).contains(&y)
    };
    let owners = regions.patches().map(|(region, _)| region).collect_vec();
    let inside = owners
        .iter()
        .enumerate()
        .filter(|(patch, _)| is_inside(*patch))
        .map(|(_, region)| *region)
        .collect_vec();
    let mean_of =
        |owners: &[usize]| mean_row(regions.embeddings().select(ndarray::Axis(0), owners).view());
    let shift = if inside.is_empty() {
        Array1::zeros(regions.dimensions())
    } else {
        mean_of(&inside) - mean_of(&owners)
    };
    Ok(unit((shift + train.signals.embeddings.row(row)).insert_axis(ndarray::Axis(0)))
        .row(0)
        .to_owned())
}
