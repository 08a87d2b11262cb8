//! Tests a fixed model again, for each mark and each trait that it is meant to ignore.

use explain_base::Result;
use explain_base::numbers::percent;
use explain_model::IgnoredTrait;

use super::origins::find_origins;
use crate::evaluation::Retest;
use crate::marks::{IgnoredMarkCheck, MarkAudit};
use crate::origins::Origin;

pub(crate) fn retest_ignored(run: &MarkAudit) -> Result<Vec<Retest>> {
    let mut retests = Vec::from_iter(run.check_ignored()?.iter().map(IgnoredMarkCheck::retest));

    if !run.inputs.recipe.fixes.ignore_traits.is_empty() {
        retests.extend(of_traits(run, &find_origins(run)?.found));
    }
    Ok(retests)
}

pub(super) fn of_traits(run: &MarkAudit, origins: &[Origin]) -> Vec<Retest> {
    let retest = |ignored: &IgnoredTrait| {
        let origin = origins.iter().find(|origin| origin.id == ignored.id);
        let (worked, finding) = judge(ignored, origin);
        Retest { id: ignored.id.clone(), worked, finding }
    };
    run.inputs.recipe.fixes.ignore_traits.iter().map(retest).collect()
}

fn judge(ignored: &IgnoredTrait, origin: Option<&Origin>) -> (Option<bool>, String) {
    let cue = format!("the trait {} of {}", ignored.name, ignored.class);
    let unchecked =
        |cause| (None, format!("whether the model still leans on {cue} was not checked: {cause}"));

    let Some(origin) = origin else { return unchecked("it no longer tells that class") };
    let reliance = &origin.reliance;
    let accuracies = reliance.accuracy_against.zip(reliance.accuracy_with);
    let Some((against, with)) = accuracies.filter(|_| origin.has_enough_test_pictures()) else {
        return unchecked("that takes test pictures that go against it, and others");
    };

    let figures = format!(
        "it is right on {} of the {} test pictures that go against it, and on {} of the others",
        percent(against),
        reliance.test_images_against,
        percent(with)
    );
    if reliance.leans == Some(true) {
        let advice = "add training pictures that go against it";
        return (Some(false), format!("the model still leans on {cue}: {figures}; {advice}"));
    }
    if origin.is_harmless() {
        return (Some(true), format!("the model leans little or not at all on {cue}: {figures}"));
    }
    (None, format!("too few test pictures show whether the model still leans on {cue}: {figures}"))
}
