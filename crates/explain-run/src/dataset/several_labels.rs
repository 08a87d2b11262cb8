//! Pictures with several labels become a row for each picture and label.

use std::collections::HashMap;

use itertools::Itertools;

use super::classes::Classes;
use super::{CachedEncoder, Dataset, Examples, spoken_names};
use explain_base::files::some_of;
use explain_model::{Calibration, Labels, classes_of_labels};
use explain_numeric::select;
use crate::{Context, Result, Unusable};

/// Each picture's labels, by its name.
pub(super) type LabelSets = HashMap<String, Vec<usize>>;

impl Labels {
    pub fn named(
        names: &[String],
        train: &Examples,
        looks: Option<(&CachedEncoder, &Calibration)>,
    ) -> Result<Self> {
        let spoken = spoken_names(names);
        let texts = looks
            .filter(|_| !spoken.is_empty())
            .map(|(encoder, _)| encoder.texts(&spoken))
            .transpose()?;
        Self::fit(
            names.len(),
            texts.as_ref().zip(looks).map(|(texts, (_, known))| (texts.view(), known)),
            &train.signals,
        )
    }
}

impl Examples {
    /// `has` tells whether the picture in a row has a label.
    pub fn per_label(
        &self,
        labels: &Labels,
        has: impl Fn(usize, usize) -> bool,
    ) -> Result<Self> {
        let (rows, classes): (Vec<_>, _) = (0..self.len())
            .cartesian_product(0..labels.len())
            .map(|(row, label)| (row, 2 * label + usize::from(has(row, label))))
            .unzip();
        Ok(Self {
            signals: labels.ask(&self.signals)?,
            labels: classes,
            groups: select(&self.groups, &rows),
            names: select(&self.names, &rows).into(),
            pictures: rows.iter().filter_map(|&row| self.pictures.get(row).cloned()).collect(),
            contents: rows.iter().filter_map(|&row| self.contents.get(row).copied()).collect(),
        })
    }
}

impl Dataset {
    pub(super) fn per_label(
        self,
        sets: &LabelSets,
        looks: Option<(&CachedEncoder, &Calibration)>,
        context: &Context,
    ) -> Result<Self> {
        let counts = self.train.names.iter().flat_map(|name| &sets[name]).counts();
        let (kept, idle): (Vec<_>, Vec<_>) = (0..self.classes.names.len())
            .partition(|label| counts.get(label).is_some_and(|&count| count < self.train.len()));
        if !idle.is_empty() {
            context.warn(&format!(
                "every training picture has these labels, or none has, so they are left out: {}",
                some_of(&select(&self.classes.names, &idle))
            ));
        }
        let names = Some(select(&self.classes.names, &kept))
            .filter(|names| !names.is_empty())
            .ok_or(Unusable::TooFewClasses("the table".into()))?;
        let labels = Labels::named(&names, &self.train, looks)?;
        let [train, test] = [&self.train, &self.test].map(|split| {
            split.per_label(&labels, |row, label| sets[&split.names[row]].contains(&kept[label]))
        });
        Ok(Self {
            description: self.description.replacen(
                &format!("{} classes", self.classes.names.len()),
                &format!("{} labels", names.len()),
                1,
            ),
            classes: Classes { names: classes_of_labels(&names), ..self.classes },
            folds: self
                .folds
                .map(|folds| folds.into_iter().flat_map(|fold| vec![fold; kept.len()]).collect()),
            train: train?,
            test: test?,
            class_embeddings: None,
            labels: Some(labels),
            ..self
        })
    }
}
