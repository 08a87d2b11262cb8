//! Checks whether a model still leans on a mark that it was told to ignore.

use explain_base::Result;
use explain_model::IgnoredMark;
use explain_numeric::share;
use itertools::Itertools;
use serde::Serialize;

use super::audited::MarkAudit;
use super::experiment::{Experiment, Workbench};
use super::params::MARKS;
use crate::evaluation::Retest;

/// A check of whether a model still relies on a mark that it was told to ignore.
#[derive(Debug, Clone, Default, Serialize)]
pub struct IgnoredMarkCheck {
    /// The id that the mark had when it was found.
    pub id: String,
    /// The class whose pictures show the mark.
    pub class: String,
    /// The same measure as [`FoundMark::leaning`](super::FoundMark::leaning), for the model that
    /// ignores the mark.
    pub leaning: Option<f64>,
    /// That measure before the mark was ignored, if it is known.
    pub leaning_before: Option<f64>,
    /// The number of pictures of other classes that the mark was pasted on.
    pub pasted_images: usize,
    /// Whether what was pasted is the mark itself, and not only something like it.
    pub is_identical: bool,
    /// The accuracy on the class's test pictures that lack the mark, if there are enough of them.
    pub accuracy_without: Option<f64>,
    /// The accuracy on the same pictures once the mark is pasted on them.
    pub accuracy_with: Option<f64>,
    /// Whether the model still relies on the mark: whether the mark turns other pictures into its
    /// class, or the class is missed without it.
    pub still_leans: Option<bool>,
    /// Why none of that could be measured, if that is so.
    pub not_checked: Option<String>,
}

impl MarkAudit<'_> {
    /// Checks whether the model still leans on each of the marks that it is meant to ignore.
    pub fn check_ignored(&self) -> Result<Vec<IgnoredMarkCheck>> {
        let ignored = &self.inputs.recipe.fixes.ignore;
        if ignored.is_empty() {
            return Ok(Vec::new());
        }

        // A mark can be lifted only from regions that still show it, so nothing is projected.
        let bench = Workbench::new(self, None)?;
        let stage = self.inputs.context.stage("testing the fix", ignored.len());
        let check = |mark| {
            let check = self.check(&bench, mark)?;
            stage.advance(1)?;
            Ok(check)
        };
        ignored.iter().map(check).collect()
    }

    fn check(&self, bench: &Workbench, mark: &IgnoredMark) -> Result<IgnoredMarkCheck> {
        let mut check = IgnoredMarkCheck {
            id: mark.id.clone(),
            class: mark.class.clone(),
            leaning_before: mark.leaning,
            ..IgnoredMarkCheck::default()
        };
        let experiment = match bench.prepare(mark)? {
            Ok(experiment) => experiment,
            Err(obstacle) => {
                return Ok(IgnoredMarkCheck { not_checked: Some(obstacle.into()), ..check });
            }
        };

        check.is_identical = experiment.mark.is_identical();
        let pasted = bench.paste(&experiment, MARKS.host_count(check.is_identical))?;
        let leaning = bench.share_taken_for(experiment.class, &pasted)?;
        check.leaning = Some(leaning);
        check.pasted_images = pasted.hosts.len();

        let max_leaning = MARKS.max_harmless_leaning(check.is_identical);
        let needs_the_mark = self.test_own_class(bench, &experiment, &mut check)?;
        check.still_leans = Some(leaning > max_leaning || needs_the_mark);
        Ok(check)
    }

    /// Tests the class's own pictures with and without the mark, and says whether they need it.
    fn test_own_class(
        &self,
        bench: &Workbench,
        experiment: &Experiment,
        check: &mut IgnoredMarkCheck,
    ) -> Result<bool> {
        let class = experiment.class;
        let accuracy_on = |rows: &[usize]| {
            let answers = rows.iter().filter_map(|&row| self.trials[row].answer_about(class));
            share(answers.map(|answer| answer.is_right()))
        };

        let members = self.counted.iter().copied().filter(|&row| bench.test.truth.has(row, class));
        let unmarked =
            members.filter(|&row| bench.paster.lacks(&experiment.mark.region, &bench.test, row));
        let unmarked = unmarked.take(MARKS.own_class_hosts).collect_vec();
        if unmarked.len() < MARKS.min_class_size {
            return Ok(false);
        }

        let pasted = bench.paster.paste(&experiment.mark, &bench.test, &unmarked)?;
        let with = bench.share_taken_for(class, &pasted)?;
        let without = accuracy_on(&unmarked);
        check.accuracy_with = Some(with);
        check.accuracy_without = Some(without);

        let overall = accuracy_on(self.counted);
        Ok(with - without > MARKS.max_harmless_gain || without < overall / 2.0)
    }
}

impl IgnoredMarkCheck {
    /// Says whether ignoring the mark worked, and how that is known.
    pub fn retest(&self) -> Retest {
        let id = &self.id;
        // A rough copy of a tint may fool no model, although the real tint does.
        let is_telling = self.is_identical && self.pasted_images >= MARKS.min_telling_hosts;
        let worked = self.still_leans.filter(|&leans| leans || is_telling).map(|leans| !leans);

        let finding = match (self.still_leans, self.evidence()) {
            (Some(true), Some(evidence)) => format!(
                "the model still leans on the mark {id}, so it was not wholly removed: {evidence}; \
                 audit this run and ignore what is left of the mark, or remove the mark from the \
                 pictures"
            ),
            (Some(false), Some(evidence)) if !self.is_identical => format!(
                "the mark {id} may not have been removed, since it can only be copied roughly, and \
                 such a copy proves little: {evidence}; test on real pictures of other classes \
                 that have it, or remove it from the pictures"
            ),
            (Some(false), Some(evidence)) if !is_telling => format!(
                "too few test pictures show whether the model still leans on the mark {id}: \
                 {evidence}"
            ),
            (Some(false), Some(evidence)) => {
                format!("the model no longer leans on the mark {id}: {evidence}")
            }
            _ => format!(
                "whether the model still leans on the mark {id} was not checked: {}",
                self.not_checked.as_deref().unwrap_or_default()
            ),
        };
        Retest { id: id.clone(), worked, finding }
    }

    fn evidence(&self) -> Option<String> {
        let whole_percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let mut evidence = format!(
            "pasted on {} other pictures, it turns {} of them into {}",
            self.pasted_images,
            whole_percent(self.leaning?),
            self.class
        );
        if let Some(before) = self.leaning_before {
            evidence += &format!(" ({} before the fix)", whole_percent(before));
        }

        evidence += &match self.accuracy_without.zip(self.accuracy_with) {
            Some((without, with)) => format!(
                ", and that class's test pictures are {} right without it and {} with it",
                whole_percent(without),
                whole_percent(with)
            ),
            None => ", but too few test pictures of that class lack it to show whether the class \
                     is recognised without it"
                .into(),
        };
        Some(evidence)
    }

    /// Returns a warning if the model still relies on the mark, or if that could not be checked.
    pub fn warning(&self) -> Option<String> {
        let retest = self.retest();
        (retest.worked != Some(true)).then_some(retest.finding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fix_is_said_to_work_only_if_the_mark_itself_was_pasted_often_enough() {
        let worked = |is_identical, pasted_images, still_leans| {
            let measured = IgnoredMarkCheck { leaning: Some(0.0), ..IgnoredMarkCheck::default() };
            let still_leans = Some(still_leans);
            IgnoredMarkCheck { is_identical, pasted_images, still_leans, ..measured }
                .retest()
                .worked
        };

        assert_eq!(worked(true, 100, false), Some(true));
        assert_eq!(worked(false, 100, false), None);
        assert_eq!(worked(true, 3, false), None);
        assert_eq!(worked(false, 3, true), Some(false));
    }
}
