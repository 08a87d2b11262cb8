//! Lists what an audit looked for. A check that was not made says so, and never "not found".

use std::collections::BTreeMap;

use explain_base::files::some_of;
use explain_base::numbers::percent;
use itertools::Itertools;

use super::surroundings::Surroundings;
use crate::dataset::{Inputs, NameGroups};
use crate::evaluation::{Check, CheckResult};
use crate::marks::FoundMark;
use crate::origins::{BORDER, Origins, TraitKind};

const NO_PICTURES: &str = "the run has embeddings, but cannot read their pictures";

/// Why each kind of finding was not looked for in full.
pub(super) type Limits = BTreeMap<String, String>;

fn check(name: &str, result: CheckResult, detail: impl Into<String>) -> Check {
    Check { name: name.into(), result, detail: detail.into() }
}

fn not_checked(name: &str, cause: impl Into<String>) -> Check {
    check(name, CheckResult::NotChecked, cause)
}

/// The result of a check that found something, or else tried what `nothing` says. If it had a
/// `limit`, then finding nothing rules nothing out.
fn outcome(name: &str, found: Option<String>, nothing: &str, limit: Option<&String>) -> Check {
    match (found, limit) {
        (Some(found), None) => check(name, CheckResult::Found, found),
        (Some(found), Some(limit)) => {
            check(name, CheckResult::Found, format!("{found} (but {limit})"))
        }
        (None, None) => check(name, CheckResult::NotFound, nothing),
        (None, Some(limit)) => not_checked(name, limit),
    }
}

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> String {
    some_of(&names.unique().map(|name| format!("“{name}”")).collect_vec())
}

/// The checks of the files, of the pictures' appearance and of the table's columns.
pub(super) fn of_origins(origins: &Origins) -> [Check; 3] {
    let mut columns = of_traits("columns", origins, |kind, _| kind == TraitKind::Column);
    let untested = &origins.untested_columns;
    let tested_any = origins.tested.iter().any(|(kind, _)| *kind == TraitKind::Column);
    columns.detail = match (tested_any, untested.is_empty()) {
        (true, true) => columns.detail,
        (true, false) => format!("{}; not tried: {}", columns.detail, some_of(untested)),
        (false, true) => "the data has no further columns, such as a site or a device".into(),
        (false, false) => {
            format!("these seldom repeat, or seem to restate the label: {}", some_of(untested))
        }
    };

    [
        of_traits("files", origins, |kind, _| kind == TraitKind::File),
        of_traits("appearance", origins, |kind, name| {
            kind == TraitKind::Appearance && name != BORDER
        }),
        columns,
    ]
}

fn of_traits(name: &str, origins: &Origins, is_meant: impl Fn(TraitKind, &str) -> bool) -> Check {
    let names_in = |traits: &[(TraitKind, String)]| {
        let meant = traits.iter().filter(|(kind, name)| is_meant(*kind, name));
        meant.map(|(_, name)| name.strip_prefix("column ").unwrap_or(name).to_owned()).collect_vec()
    };

    let tested = names_in(&origins.tested);
    if tested.is_empty() {
        return not_checked(name, NO_PICTURES);
    }
    if origins.tested_no_class {
        return not_checked(name, "there are too few independent pictures to tell from chance");
    }

    let telling = names_in(&origins.telling);
    let found = (!telling.is_empty()).then(|| {
        let listed = origins.found.iter().filter(|it| is_meant(it.kind, &it.name));
        let classes = quoted(listed.map(|origin| &origin.class));
        let classes = if classes.is_empty() { "a class" } else { &classes };
        format!("{classes} can be told by {}", some_of(&telling))
    });

    let nothing = format!("no class stands out by {}", tested.join(", "));
    let limit = (!origins.untestable_classes.is_empty()).then(|| {
        let classes = quoted(origins.untestable_classes.iter());
        let of_the_rest = if found.is_none() { "no other class stands out, but " } else { "" };
        format!("{of_the_rest}these classes have too few independent pictures to test: {classes}")
    });
    outcome(name, found, &nothing, limit.as_ref())
}

/// Checks the surroundings of the subject if those were measured, and otherwise the border.
pub(super) fn of_surroundings(
    measured: Option<&Surroundings>,
    origins: &Origins,
    limits: &Limits,
) -> [Check; 2] {
    let border = of_traits(BORDER, origins, |_, name| name == BORDER);
    let Some(measured) = measured else {
        let mut cause = limits.get("surroundings").cloned().unwrap_or_default();
        if border.result != CheckResult::NotChecked {
            cause = format!("the border stands in for them, since {cause}");
        }
        return [border, not_checked("surroundings", cause)];
    };

    let detail = format!(
        "with the subject painted over, {} of the pictures are classified rightly, and guessing \
         gets {}",
        percent(measured.accuracy),
        percent(measured.chance)
    );
    let result = if measured.tell_the_class { CheckResult::Found } else { CheckResult::NotFound };
    [border, check("surroundings", result, detail)]
}

/// The quick search sees only strong marks, so it cannot say that there is none.
pub(super) fn of_strong_marks(classes: Option<&[String]>, limits: &Limits) -> Check {
    match classes {
        None => not_checked("marks", limits.get("marks").cloned().unwrap_or_default()),
        Some([]) => not_checked("marks", "no mark is obvious, but a small one takes explain audit"),
        Some(classes) => {
            let found =
                format!("the pictures of {} share something like a stamp", quoted(classes.iter()));
            outcome("marks", Some(found), "", limits.get("marks"))
        }
    }
}

pub(super) fn of_marks(marks: &[FoundMark], limits: &Limits) -> Check {
    let suspects = marks.iter().filter(|mark| !mark.is_the_class).collect_vec();
    let found = (!suspects.is_empty()).then(|| {
        let classes = quoted(suspects.iter().map(|mark| &mark.class));
        format!("the pictures of {classes} share something that the others lack")
    });
    let nothing = "the encoder sees no mark that many pictures of one class share, other than \
                   the class itself";
    outcome("marks", found, nothing, limits.get("marks"))
}

pub(super) fn of_labels(doubted: usize, is_train_chosen: bool, limits: &Limits) -> Check {
    let caveat = if is_train_chosen {
        ", but these pictures were chosen for being hard, so expect most of those to be right"
    } else {
        ""
    };
    let found =
        (doubted > 0).then(|| format!("{doubted} of the training labels may be wrong{caveat}"));
    let nothing = "a classifier that never saw a picture agrees with its label every time";
    outcome("labels", found, nothing, limits.get("labels"))
}

pub(super) fn of_copies(crossing: usize, limits: &Limits) -> Check {
    let found = match crossing {
        0 => None,
        1 => Some("one set of near-copies spans two splits or two classes".into()),
        _ => Some(format!("{crossing} sets of near-copies span two splits or two classes")),
    };
    outcome("copies", found, "no near-copies span two splits or two classes", limits.get("copies"))
}

/// Looks for groups in the files' names, where that makes sense, and says what came of it.
pub(super) fn of_names(inputs: &Inputs) -> (Check, Option<NameGroups>) {
    const NAME: &str = "file names";
    let dataset = &inputs.fixed;

    if let Some(grouping) = &dataset.grouping {
        let cause = format!("the pictures are grouped by {} already", grouping.source);
        return (not_checked(NAME, cause), None);
    }
    if dataset.train.pictures.is_empty() {
        return (not_checked(NAME, NO_PICTURES), None);
    }
    if inputs.is_benchmark {
        return (not_checked(NAME, "a benchmark keeps its official split"), None);
    }

    let groups = NameGroups::of(dataset);
    let found = groups.as_ref().map(|it| {
        let [first, second] = &it.example;
        format!(
            "{} groups of pictures share a name and look alike, as {first} and {second} do",
            it.groups
        )
    });
    let nothing = "pictures that share a part of their names do not look alike";
    (outcome(NAME, found, nothing, None), groups)
}
