//! Audits a run, and makes it again with edits. The run itself stays as it is.

use std::collections::HashSet;
use std::path::Path;

use concept_dict::comparison_key;
use explain_base::files::some_of;
use explain_base::numbers::percent;
use explain_base::output::Destination;
use explain_base::{Error, Result, Unusable};
use explain_model::{Clock, Examples, FEWEST_AVERAGED, Fixes, MarkBox, SubjectChoice};
use image_sets::Edges;
use itertools::Itertools;

use super::edits::{Edits, Relabel};
use super::prepared::PreparedRun;
use super::record::Run;
use crate::audit::{Audit, find_origins};
use crate::config::Config;
use crate::context::Context;
use crate::dataset::Inputs;
use crate::marks::FoundMark;
use crate::origins::Origin;

/// A fix that costs more accuracy than this gets a warning.
const MAX_HARMLESS_LOSS: f64 = 0.04;

impl Run {
    /// Looks for shortcuts, wrong labels and near-copies in its pictures.
    pub fn audit(&self, context: &Context) -> Result<Audit> {
        self.audit_of(&self.prepared(context)?)
    }

    /// Does the same, and checks the surroundings of the thing that `subject` names in words.
    pub fn audit_with_subject(&self, subject: &str, context: &Context) -> Result<Audit> {
        let mut run = self.prepared(context)?;
        let found =
            SubjectChoice::for_audit(subject, &run.prepared.unprojected, &run.inputs.recipe)?;
        run.prepared.subject.found = Some(found);
        self.audit_of(&run)
    }

    /// Does the same with pictures that are [prepared](Self::prepared) already.
    pub fn audit_of(&self, prepared: &PreparedRun) -> Result<Audit> {
        Audit::new(&self.mark_audit(prepared))
    }

    /// Finds the mark within a box on the training picture in this row, and measures how much the
    /// model leans on it.
    pub fn mark_in_box(
        &self,
        prepared: &PreparedRun,
        row: usize,
        edges: Edges,
    ) -> Result<FoundMark> {
        self.mark_audit(prepared).in_box(row, edges)
    }

    /// Makes the run again, with these edits on top of its earlier fixes. It first checks that the
    /// result could be saved at `destination`.
    pub fn fix(&self, edits: &Edits, destination: &Destination, context: &Context) -> Result<Self> {
        let config = self.edited(edits, context)?;
        Self::check_destination(destination, &config)?;
        let (run, prepared) = self.refit(config, edits, context)?;
        run.with_baselines(&prepared)
    }

    /// Loads its pictures again, mostly from the cache. It fails if they have changed.
    pub fn prepared(&self, context: &Context) -> Result<PreparedRun> {
        self.check_has_training_pictures()?;

        // The run has given its notes and warnings already, so only progress is reported again.
        let mut prepared = PreparedRun::new(&self.config, &context.only_progress(true))?;
        prepared.inputs.context = context.clone();
        self.check_unchanged(&prepared.inputs, &self.config)?;
        Ok(prepared)
    }

    /// Its config with these edits. A wrong edit is an [`Error::Config`].
    pub fn edited(&self, edits: &Edits, context: &Context) -> Result<Config> {
        self.check_has_training_pictures()?;
        let mut config = edits.apply_to_concepts(self)?;
        if !edits.concern_pictures() {
            return Ok(config);
        }

        let prepared = self.prepared(context)?;
        let train = &prepared.dataset().train;
        for relabel in &edits.relabel {
            add_relabelling(&mut config.fixes, relabel, train)?;
        }
        for image in &edits.leave_out {
            config.fixes.leave_out.push(train.names[training_row(image, train)?].clone());
        }

        let traits = self.traits_to_ignore(edits, &prepared)?;
        let is_of_a_mark = |id: &&String| traits.iter().all(|origin| origin.id != **id);
        let mark_ids = edits.ignore.iter().filter(is_of_a_mark).collect_vec();
        config.fixes.ignore_traits.retain(|earlier| !edits.ignore.contains(&earlier.id));
        config.fixes.ignore_traits.extend(traits.iter().map(Origin::to_ignore));

        let marks = self.marks_to_ignore(&mark_ids, &edits.boxes, &prepared)?;
        let distinct = marks.iter().unique_by(|mark| &mark.id);
        config.fixes.ignore.extend(distinct.map(FoundMark::to_ignore));
        Ok(config)
    }

    /// Trains with an [`edited`](Self::edited) config, without baselines. It fails if more has
    /// changed since this run than those `edits`.
    pub fn refit(
        &self,
        config: Config,
        edits: &Edits,
        context: &Context,
    ) -> Result<(Self, PreparedRun)> {
        let inputs = Inputs::load(&config, context)?;
        self.check_unchanged(&inputs, &config)?;
        self.check_list_unchanged(&inputs, edits)?;

        let (mut run, prepared) = Self::train(config, inputs, Clock::default())?;
        run.metrics.provenance.fixes_were_given = false;
        if let Some(warning) = self.cost_of_ignoring(&run, edits) {
            run.warn(warning, context);
        }
        Ok((run, prepared))
    }

    /// Warns if ignoring something has made the `fixed` run clearly less accurate than this one.
    fn cost_of_ignoring(&self, fixed: &Self, edits: &Edits) -> Option<String> {
        let change = fixed.change_from(self);
        let ignores = !edits.ignore.is_empty() || !edits.boxes.is_empty();
        let is_costly = change.accuracy_before - change.accuracy_after > MAX_HARMLESS_LOSS;

        (ignores && is_costly).then(|| {
            format!(
                "the fix lowered the accuracy from {} to {}. That is right if the test pictures \
                 have the same shortcut; otherwise, a real sign of the class was removed too",
                percent(change.accuracy_before),
                percent(change.accuracy_after)
            )
        })
    }

    fn check_has_training_pictures(&self) -> Result<()> {
        if self.metrics.provenance.is_evaluation {
            let problem = "this is an evaluation, which has no training pictures";
            return Err(Error::Config(format!("{problem}; open the run that trained the model")));
        }
        Ok(())
    }

    /// Fails if the new run's words would differ from this one's by more than the `edits`.
    fn check_list_unchanged(&self, inputs: &Inputs, edits: &Edits) -> Result<()> {
        // A fix may rightly pick other general words, and undoing one may bring words back.
        let vocabulary = &inputs.recipe.vocabulary;
        if vocabulary.is_general || !edits.undo.is_empty() {
            return Ok(());
        }

        let expected = &(&keys(self.model.words()) - &keys(&edits.exclude)) | &keys(&edits.add);
        let listed = &keys(vocabulary.dictionary.concepts()) | &keys(&vocabulary.add);
        if &listed - &keys(&vocabulary.exclude) != expected {
            return Err(Unusable::Changed("the concept list has changed".into()).into());
        }
        Ok(())
    }

    /// Finds the traits that the edits name by an id.
    fn traits_to_ignore(&self, edits: &Edits, prepared: &PreparedRun) -> Result<Vec<Origin>> {
        if edits.ignore.is_empty() {
            return Ok(Vec::new());
        }

        let mut named = find_origins(&self.mark_audit(prepared))?.found;
        named.retain(|origin| edits.ignore.contains(&origin.id));
        match named.iter().find(|origin| !origin.can_be_ignored) {
            Some(origin) => Err(Error::Config(format!(
                "the trait {} of {} cannot be ignored, since too few training pictures go against \
                 it to tell it from the class; collect every class from the same sources",
                origin.name, origin.class
            ))),
            None => Ok(named),
        }
    }

    /// Finds the marks that are named by an id or by a box.
    fn marks_to_ignore(
        &self,
        ids: &[&String],
        boxes: &[MarkBox],
        prepared: &PreparedRun,
    ) -> Result<Vec<FoundMark>> {
        let audit = self.mark_audit(prepared);
        let train = &prepared.dataset().train;
        let mut marks = Vec::new();

        let found = if ids.is_empty() { Vec::new() } else { audit.find()? };
        for &id in ids {
            let Some(mark) = found.iter().find(|mark| mark.id == *id) else {
                let problem = format!("this run's audit has no mark {id}, and no such trait");
                return Err(Error::Config(format!("{problem}; explain audit lists their ids")));
            };
            marks.push(mark.clone());
        }

        for drawn in boxes {
            check_box(drawn)?;
            marks.push(audit.in_box(training_row(&drawn.image, train)?, drawn.fractions())?);
        }

        for mark in &marks {
            check_common_enough(mark)?;
        }
        Ok(marks)
    }
}

fn keys(texts: &[String]) -> HashSet<String> {
    texts.iter().map(|text| comparison_key(text)).collect()
}

/// Finds a training picture by its name in the run, or by any path to its file.
fn training_row(image: &str, train: &Examples) -> Result<usize> {
    let row_named = |name: &str| train.names.iter().rposition(|known| known == name);
    let by_full_path = || row_named(Path::new(image).canonicalize().ok()?.to_str()?);

    row_named(image).or_else(by_full_path).ok_or_else(|| {
        Error::Config(format!(
            "{image} is not one of this run's training pictures; name it as the audit does"
        ))
    })
}

/// Records a picture's new class, in place of any earlier fix of the same head's answer.
fn add_relabelling(fixes: &mut Fixes, relabel: &Relabel, train: &Examples) -> Result<()> {
    let task = train.truth.task();
    let label = &relabel.label;
    if !task.classes().contains(label) {
        let problem = format!("\"{label}\" is not one of this run's classes; check its spelling");
        return Err(Error::Config(problem));
    }

    let name = &train.names[training_row(&relabel.image, train)?];
    let lines = fixes.relabel.entry(name.clone()).or_default();
    let head_of = |class: &str| task.class_named(class).map(|class| task.head_of(class));
    let of_other_heads = lines.lines().filter(|earlier| head_of(earlier) != head_of(label));
    let joined = of_other_heads.chain([label.as_str()]).join("\n");
    *lines = joined;
    Ok(())
}

fn check_box(drawn: &MarkBox) -> Result<()> {
    let [left, top, right, bottom] = drawn.edges;
    if left < right && top < bottom && right <= 100 && bottom <= 100 {
        return Ok(());
    }
    Err(Error::Config(format!(
        "the box on {} is empty or outside it; give left, top, right and bottom from 0 to 100",
        drawn.image
    )))
}

/// A model stores the mean region of each mark that it ignores, and a mean of very few pictures
/// would give those away.
fn check_common_enough(mark: &FoundMark) -> Result<()> {
    if mark.images.len() >= FEWEST_AVERAGED {
        return Ok(());
    }
    Err(Error::Config(format!(
        "too few pictures show that mark for the model to ignore it without keeping a trace of \
         them; leave them out: {}",
        some_of(&mark.images)
    )))
}
