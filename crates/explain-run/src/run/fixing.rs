//! Auditing a run, and making it again with edits. The run itself stays as it is.

use std::collections::HashSet;
use std::path::Path;

use concept_dict::comparison_key;

use super::{Edits, Prepared, Relabel, Run};
use explain_base::files::some_of;
use explain_model::{Clock, FEWEST_AVERAGED};
use crate::{Audit, Config, Context, Destination, Error, FoundMark, MarkBox, Result, Unusable};

impl Run {
    /// Looks for shortcuts, wrong labels and near-copies in its pictures.
    pub fn audit(&self, context: &Context) -> Result<Audit> {
        self.audit_of(&self.prepared(context)?)
    }

    pub fn audit_of(&self, prepared: &Prepared) -> Result<Audit> {
        Audit::new(&self.mark_audit(prepared), &self.config.fixes.ignore)
    }

    /// The run again, with these edits on top of its earlier fixes. It first checks that the result
    /// could be saved at `destination`.
    pub fn fix(&self, edits: &Edits, destination: &Destination, context: &Context) -> Result<Self> {
        let config = self.edited(edits, context)?;
        Self::check_destination(destination, &config)?;
        let (run, prepared) = self.refit(config, edits, context)?;
        run.with_baselines(&prepared)
    }

    fn check_trained_here(&self) -> Result<()> {
        let problem = "this is an evaluation, which has no training pictures; open the run that trained the model";
        let is_evaluation = self.metrics.provenance.is_evaluation;
        if is_evaluation { Err(Error::Config(problem.into())) } else { Ok(()) }
    }

    /// Its pictures, from the cache.
    pub fn prepared(&self, context: &Context) -> Result<Prepared> {
        self.check_trained_here()?;
        let mut prepared = Prepared::pictures(&self.config, &context.only_progress(true))?;
        prepared.inputs.context = context.clone();
        self.check_unchanged(&prepared, &self.config).map(|()| prepared)
    }

    /// A wrong edit is an [`Error::Config`].
    pub fn edited(&self, edits: &Edits, context: &Context) -> Result<Config> {
        self.check_trained_here()?;
        let mut config = edits.on_concepts(self)?;
        if !edits.concern_pictures() {
            return Ok(config);
        }
        let (prepared, fixes) = (self.prepared(context)?, &mut config.fixes);
        let (marks, train) = (self.mark_audit(&prepared), &prepared.inputs.dataset.train);
        let rows = train.rows_by_name();
        let find = |image: &str| {
            let whole = || rows.get(Path::new(image).canonicalize().ok()?.to_str()?);
            let problem = format!(
                "{image} is not one of this run's training pictures; name it as the audit does"
            );
            rows.get(image).or_else(whole).copied().ok_or(Error::Config(problem))
        };
        for Relabel { image, label } in &edits.relabel {
            if !self.model.classes.contains(label) {
                return Err(Error::Config(format!(
                    "\"{label}\" is not one of this run's classes; check its spelling"
                )));
            }
            let classes = fixes.relabel.entry(train.names[find(image)?].clone()).or_default();
            let question = |class: &str| {
                self.model.labels().and(self.model.label_of(class)).map(|class| class / 2)
            };
            let others = classes.lines().filter(|earlier| question(earlier) != question(label));
            *classes = Vec::from_iter(others.chain([label.as_str()])).join("\n");
        }
        for image in &edits.leave_out {
            fixes.leave_out.push(train.names[find(image)?].clone());
        }
        let (found, mut ignored) =
            (if edits.ignore.is_empty() { Vec::new() } else { marks.find()? }, Vec::new());
        for id in &edits.ignore {
            let unknown =
                format!("this run's audit has no mark {id}; explain audit lists their ids");
            ignored.push(
                found.iter().find(|mark| mark.id == *id).ok_or(Error::Config(unknown))?.clone(),
            );
        }
        for MarkBox { image, edges: edges @ [left, top, right, bottom] } in &edits.boxes {
            if left >= right || top >= bottom || *right.max(bottom) > 100 {
                return Err(Error::Config(format!(
                    "the box on {image} is empty or outside it; give left, top, right and bottom from 0 to 100"
                )));
            }
            ignored.push(marks.in_box(find(image)?, edges.map(|edge| f32::from(edge) / 100.0))?);
        }
        let size = |class: &String| {
            train.labels.iter().filter(|&&label| self.model.classes[label] == *class).count()
        };
        if let Some(mark) =
            ignored.iter().find(|mark| mark.images.len() < FEWEST_AVERAGED.min(size(&mark.class)))
        {
            return Err(Error::Config(format!(
                "too few pictures show that mark for the model to ignore it without keeping a trace of them; leave them out: {}",
                some_of(&mark.images)
            )));
        }
        let mut ids = HashSet::new();
        fixes
            .ignore
            .extend(ignored.iter().filter(|mark| ids.insert(&mark.id)).map(FoundMark::to_ignore));
        Ok(config)
    }

    /// With no baselines yet. It fails if more has changed than the `edits` that `config` holds.
    pub fn refit(
        &self,
        config: Config,
        edits: &Edits,
        context: &Context,
    ) -> Result<(Self, Prepared)> {
        let prepared = Prepared::new(&config, context)?;
        self.check_unchanged(&prepared, &config)?;
        let keys = |texts: &[String]| {
            texts.iter().map(|text| comparison_key(text)).collect::<HashSet<_>>()
        };
        let expected = &(&keys(self.model.words()) - &keys(&edits.exclude)) | &keys(&edits.add);
        // Other pictures or other regions pick other words from the general vocabulary.
        if !config.concepts.is_general()
            && edits.undo.is_empty()
            && keys(prepared.inputs.dictionary.concepts()) != expected
        {
            return Err(Unusable::Changed("the concept list has changed".into()).into());
        }
        let mut run =
            Self::train(config, &prepared, Clock::default())?.with_mark_checks(&prepared)?;
        run.metrics.provenance.fixes_were_given = false;
        Ok((run, prepared))
    }
}
