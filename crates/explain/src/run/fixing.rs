//! Auditing a run, and making it again with edits. The run itself stays as it is.

use std::collections::HashSet;
use std::path::Path;

use concept_dict::comparison_key;

use super::edits::{Edits, MarkBox, Relabel};
use super::pipeline::{gather, train_and_judge};
use super::record::Run;
use crate::audit::Auditor;
use crate::gather::{Embedded, Inputs};
use crate::{Audit, Config, Context, Error, FoundMark, Unusable};

impl Run {
    /// Looks for shortcuts, wrong labels and near-copies in its pictures.
    pub fn audit(&self, context: &Context) -> Result<Audit, Error> {
        self.audit_of(&self.embedded(context)?, context)
    }

    /// The run again, with these edits on top of its earlier fixes.
    pub fn fix(&self, edits: &Edits, context: &Context) -> Result<Self, Error> {
        let (run, inputs) = self.refit(self.edited(edits, context)?, edits, context)?;
        run.with_baselines(&inputs, context)
    }

    /// Fails if a fixed run could not be saved in `folder`, or would replace this one.
    pub fn check_folder_for_fix(&self, folder: &Path) -> Result<(), Error> {
        let mut config = self.config.clone();
        config.source.is_overridden = true;
        Self::check_folder_for(folder, &config)
    }

    fn check_trained_here(&self) -> Result<(), Error> {
        if self.metrics.is_evaluation {
            return Err(Error::Config("this is an evaluation, which has no training pictures; open the run that trained the model".into()));
        }
        Ok(())
    }

    /// Its data, from the cache, if that is still what it was.
    pub(crate) fn embedded(&self, context: &Context) -> Result<Embedded, Error> {
        self.check_trained_here()?;
        let embedded = Embedded::gather(&self.config, &context.clone().without_warnings())?;
        let data = &embedded.data;
        let is_same =
            self.metrics.contents.as_ref().is_none_or(|own| own.has_digest(embedded.digest))
                && data.classes.names == self.model.classes
                && (0..data.test.labels.len()).map(|row| data.test.name(row)).eq(self
                    .tests
                    .names
                    .iter()
                    .cloned());
        if is_same { Ok(embedded) } else { Err(Unusable::Changed.into()) }
    }

    fn auditor<'a>(&'a self, embedded: &'a Embedded, context: &'a Context) -> Auditor<'a> {
        Auditor {
            data: &embedded.data,
            encoder: embedded.embedder.as_ref(),
            calibration: embedded.calibration.as_ref(),
            model: &self.model,
            predictions: &self.tests,
            context,
        }
    }

    pub(crate) fn audit_of(&self, embedded: &Embedded, context: &Context) -> Result<Audit, Error> {
        self.auditor(embedded, context).audit(&self.config.fixes.ignore)
    }

    /// A wrong edit is an [`Error::Config`].
    pub(crate) fn edited(&self, edits: &Edits, context: &Context) -> Result<Config, Error> {
        self.check_trained_here()?;
        let mut config = edits.on_concepts(self.config.clone(), &self.model)?;
        if !edits.concern_pictures() {
            return Ok(config);
        }
        let embedded = self.embedded(context)?;
        let (auditor, rows, fixes) = (
            self.auditor(&embedded, context),
            embedded.data.train.rows_by_name(),
            &mut config.fixes,
        );
        let find = |image: &str| {
            let whole = || {
                Path::new(image)
                    .canonicalize()
                    .ok()?
                    .to_str()
                    .and_then(|path| rows.get_key_value(path))
            };
            rows.get_key_value(image).or_else(whole).ok_or_else(|| {
                Error::Config(format!(
                    "{image} is not one of this run's training pictures; name it as the audit does"
                ))
            })
        };
        for Relabel { image, label } in &edits.relabel {
            if !self.model.classes.contains(label) {
                return Err(Error::Config(format!(
                    "\"{label}\" is not one of this run's classes; check its spelling"
                )));
            }
            fixes.relabel.insert(find(image)?.0.clone(), label.clone());
        }
        for image in &edits.leave_out {
            fixes.leave_out.push(find(image)?.0.clone());
        }
        let found = if edits.ignore.is_empty() { Vec::new() } else { auditor.marks()? };
        let mut marks: Vec<FoundMark> = Vec::new();
        for id in &edits.ignore {
            let unknown = || {
                Error::Config(format!(
                    "this run's audit has no mark {id}; explain audit lists their ids"
                ))
            };
            marks.push(found.iter().find(|mark| mark.id == *id).ok_or_else(unknown)?.clone());
        }
        for MarkBox { image, edges: edges @ [left, top, right, bottom] } in &edits.boxes {
            if left >= right || top >= bottom || *right.max(bottom) > 100 {
                return Err(Error::Config(format!(
                    "the box on {image} is empty or outside it; give left, top, right and bottom from 0 to 100"
                )));
            }
            marks.push(
                auditor.mark_in_box(*find(image)?.1, edges.map(|edge| f32::from(edge) / 100.0))?,
            );
        }
        let mut ids = HashSet::new();
        fixes
            .ignore
            .extend(marks.iter().filter(|mark| ids.insert(&mark.id)).map(FoundMark::to_ignore));
        Ok(config)
    }

    /// With no baselines yet. It fails if more has changed than the `edits` that `config` holds.
    pub(crate) fn refit(
        &self,
        config: Config,
        edits: &Edits,
        context: &Context,
    ) -> Result<(Self, Inputs), Error> {
        let inputs = gather(&config, context)?;
        let keys = |texts: &[String]| {
            texts.iter().map(|text| comparison_key(text)).collect::<HashSet<_>>()
        };
        // Other pictures or other regions pick other words from the general vocabulary.
        let has_same_words = config.concepts.is_general() && edits.concern_pictures()
            || keys(inputs.dictionary.concepts())
                == &(&keys(self.model.words()) - &keys(&edits.exclude)) | &keys(&edits.add);
        let has_same_pictures = match &self.metrics.contents {
            Some(contents) => contents.has_digest(inputs.digest),
            None => {
                edits.concern_pictures()
                    || inputs.data.train.labels.len() == self.metrics.train_images
            }
        };
        if !(has_same_words && has_same_pictures && inputs.data.classes.names == self.model.classes)
        {
            return Err(Unusable::Changed.into());
        }
        let run = train_and_judge(config, &inputs, context)?;
        if run.tests.names == self.tests.names {
            Ok((run, inputs))
        } else {
            Err(Unusable::Changed.into())
        }
    }
}
