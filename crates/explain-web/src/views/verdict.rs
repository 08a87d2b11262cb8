//! What a run comes to, in a few plain sentences.

use std::cmp::Ordering;

use itertools::Itertools;

use super::templates::percent;
use crate::files::some_of;
use crate::{ClassMetrics, Metrics, Versus};

const FEW_TESTS: usize = 200;

pub(super) fn verdict(metrics: &Metrics) -> Vec<String> {
    let sentences = [
        near(metrics),
        labels(metrics),
        Some(accuracy(metrics)),
        majority(metrics),
        leaks(metrics),
        testing(metrics),
        baselines(metrics),
        metrics.measures.versus.as_ref().map(versus),
        subject(metrics),
        Some(words(metrics)),
        taught(metrics),
        corrected(metrics),
        Some(balanced(metrics)),
        weakest(metrics),
        audit(metrics),
    ];
    sentences.into_iter().flatten().collect()
}

/// The sentences that say how far the accuracy can be trusted, but for the baselines' table.
pub(super) fn trust(metrics: &Metrics) -> Vec<String> {
    let trailing = (metrics.measures.baselines.trails_probe == Some(true))
        .then(|| baselines(metrics))
        .flatten();
    [
        labels(metrics),
        Some(accuracy(metrics)),
        majority(metrics),
        trailing,
        leaks(metrics),
        testing(metrics),
        taught(metrics),
        corrected(metrics),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn near(Metrics { measures, provenance, .. }: &Metrics) -> Option<String> {
    if measures.accuracy_apart.is_none()
        && provenance.grouped_by.is_none()
        && measures.mean_average_precision.is_none()
    {
        let count: usize = measures.classes.iter().map(|class| class.support).sum();
        let groups = measures.test_groups.filter(|groups| 3 * groups < 2 * count)?;
        return Some(format!(
            "Take care: many pictures are nearly alike, as when they show one part or patient. The {count} test pictures form {groups} such groups, which are kept apart from training. Others may have escaped, so name the groups with --group or --group-pattern."
        ));
    }
    let is_lower = measures.accuracy_apart? < measures.accuracy - 0.02;
    Some(format!(
        "{} the accuracy of {}: the test pictures lie much nearer to training pictures than pictures of one class usually do, as when they show one part or patient. With those kept apart, it is {}. Name the groups with --group or --group-pattern.",
        if is_lower { "Do not trust" } else { "Take care with" },
        percent(measures.accuracy),
        percent(measures.accuracy_apart?)
    ))
}

fn accuracy(Metrics { measures, provenance, .. }: &Metrics) -> String {
    let ([low, high], count): (_, usize) = (
        measures.accuracy_interval.map(percent),
        measures.classes.iter().map(|class| class.support).sum(),
    );
    let cases = measures.mean_average_precision.map_or("test pictures", |_| "yes-or-no answers");
    let groups = measures.test_groups.filter(|_| provenance.grouped_by.is_some());
    let (groups, more) = groups
        .map_or((String::new(), "pictures"), |groups| (format!(" in {groups} groups"), "groups"));
    format!(
        "It is right on {} of {count} {cases}{groups}. On more {more} of this kind, expect {low} to {high} (a 95% interval).",
        percent(measures.accuracy)
    )
}

fn labels(Metrics { measures, .. }: &Metrics) -> Option<String> {
    let probe = measures.baselines.linear_probe_mean_average_precision.map(|probe| {
        format!(", and that of a linear probe on the whole picture {}", percent(probe))
    });
    Some(format!(
        "Its mean average precision over the labels is {}{}.",
        percent(measures.mean_average_precision?),
        probe.unwrap_or_default()
    ))
}

fn taught(Metrics { measures, .. }: &Metrics) -> Option<String> {
    let (all, share) = (&measures.concept_quality, 100.0 * measures.taught_share?);
    let cost = measures.baselines.accuracy_with_words.map(|with| {
        format!(
            " With words and patterns too, the accuracy would be {}, and not {}.",
            percent(with),
            percent(measures.accuracy)
        )
    });
    Some(format!(
        "Of {} taught concepts, {} are used, and they carry {share:.0}% of its predictions.{}",
        all.len(),
        all.iter().filter(|it| it.used).count(),
        cost.unwrap_or_default()
    ))
}

fn corrected(Metrics { measures, .. }: &Metrics) -> Option<String> {
    let steps =
        measures.corrected_accuracy.iter().take(13).map(|accuracy| percent(*accuracy)).join(", ");
    (!steps.is_empty()).then(|| format!("As an expert corrects 0, 1, 2 and more of a picture's taught concepts, the accuracy is {steps}."))
}

fn majority(Metrics { measures, .. }: &Metrics) -> Option<String> {
    let remark = if measures.beats_majority? {
        ""
    } else {
        " The model cannot be told from that, or is worse: nothing shows that it has learned anything."
    };
    Some(format!(
        "Always answering “{}” gives {}.{remark}",
        measures.majority_class.as_ref()?,
        percent(measures.majority_accuracy?)
    ))
}

fn leaks(Metrics { measures, provenance, .. }: &Metrics) -> Option<String> {
    let (with, count) = (percent(measures.accuracy_with_leaks?), measures.leaked_images);
    let leaked = format!("Test pictures with a copy or a group in training: {count}.");
    let are_counted =
        measures.classes.iter().map(|class| class.support).sum::<usize>() == provenance.test_images;
    Some(match measures.accuracy_without_leaks.map(percent) {
        None => {
            format!("{leaked} That is all of them, so these figures say nothing of new pictures.")
        }
        Some(without) if are_counted => format!(
            "{leaked} The official split counts them. Without them, the accuracy is {without}."
        ),
        Some(_) => {
            format!("{leaked} No figure counts them. With them, the accuracy would be {with}.")
        }
    })
}

fn testing(Metrics { provenance, .. }: &Metrics) -> Option<String> {
    let grouped =
        provenance.grouped_by.as_ref().map(|source| format!("Pictures are grouped by {source}."));
    let folds = provenance.folds.map(|count| format!("Each was judged by one of {count} models that never saw its group, and the saved model learned from all."));
    let advice =
        "With so few test pictures, --folds 5 gives a surer figure, since it tests on all of them.";
    let few = (provenance.drew_split && provenance.test_images < FEW_TESTS).then(|| advice.into());
    Some(Vec::from_iter([grouped, folds, few].into_iter().flatten()).join(" "))
        .filter(|text| !text.is_empty())
}

fn baselines(metrics: &Metrics) -> Option<String> {
    let peers = [
        ("A linear probe, which cannot say why,", metrics.measures.baselines.linear_probe_accuracy),
        ("Zero-shot, which needs no training,", metrics.measures.baselines.zero_shot_accuracy),
    ];
    let standing = |(name, accuracy): (&str, Option<f64>)| {
        let gap = 100.0 * (accuracy? - metrics.measures.accuracy);
        let (verb, size) = (if gap > 0.0 { "beats" } else { "trails" }, gap.abs());
        let apart = format!("{verb} it by {size:.1} points");
        Some(format!("{name} {}.", if size < 0.05 { "does as well" } else { &apart }))
    };
    let trails = (metrics.measures.baselines.trails_probe == Some(true))
        .then(|| "The model trails the probe by more than chance.".into());
    Some(Vec::from_iter(trails.into_iter().chain(peers.into_iter().filter_map(standing))).join(" "))
        .filter(|text| !text.is_empty())
}

pub(super) fn subject(metrics: &Metrics) -> Option<String> {
    let subject =
        metrics.provenance.subject.as_ref().filter(|_| metrics.measures.named_share.is_some())?;
    Some(subject.reason.clone())
}

fn versus(versus: &Versus) -> String {
    let Versus { images, accuracy, only_this_right, only_other_right, p_value, .. } = versus;
    let chance =
        if versus.could_be_chance { "could be chance" } else { "is unlikely to be chance" };
    let p_value = if *p_value < 0.001 { "< 0.001".into() } else { format!("= {p_value:.3}") };
    format!(
        "The other model is right on {} of the {images} pictures whose label both know. Only this one is right on {only_this_right}, and only the other on {only_other_right}. That difference {chance} (exact McNemar test, p {p_value}).",
        percent(*accuracy)
    )
}

pub(super) fn words(metrics: &Metrics) -> String {
    match metrics.measures.named_share.zip(metrics.measures.with_a_word) {
        Some((named, with_a_word)) => format!(
            "Words that are seen carry {:.0}% of its predictions, and unnamed patterns the rest. {:.0}% of the pictures get a word.",
            100.0 * named,
            100.0 * with_a_word
        ),
        None => {
            let causes = metrics.provenance.fallback.iter();
            let cause =
                String::from_iter(causes.map(|it| format!(" No method was named, and {it}.")));
            format!("Its words are resemblances: they need not be in the picture.{cause}")
        }
    }
}

pub(super) fn balanced(Metrics { measures, .. }: &Metrics) -> String {
    let untested = Vec::from_iter(
        measures.classes.iter().filter(|class| class.support == 0).map(|class| class.name.clone()),
    );
    match measures.balanced_accuracy {
        Some(balanced) if untested.is_empty() => {
            format!("With every class counted equally, this model has {}.", percent(balanced))
        }
        _ => format!(
            "These classes have no test picture, so no figure says anything of them: {}.",
            some_of(&untested)
        ),
    }
}

fn weakest(metrics: &Metrics) -> Option<String> {
    let tested = metrics
        .measures
        .classes
        .iter()
        .filter(|class| class.recall.is_some_and(|recall| recall < 1.0));
    let weakest =
        tested.min_set_by(|a, b| a.recall.partial_cmp(&b.recall).unwrap_or(Ordering::Equal));
    let ClassMetrics { name, support, recall, recall_interval, .. } = weakest.first()?;
    let (recall, [low, high]) = (percent((*recall)?), (*recall_interval)?.map(percent));
    Some(match weakest.len() {
        1 => format!(
            "Its weakest class is “{name}”: {recall} of those {support} pictures are right ({low} to {high})."
        ),
        _ => format!(
            "Its weakest classes are {}, each with {recall} right.",
            some_of(&weakest.iter().map(|class| format!("“{}”", class.name)).collect_vec())
        ),
    })
}

fn audit(metrics: &Metrics) -> Option<String> {
    let Some(found) = &metrics.audit else {
        let skipped = "Shortcuts, labels and copies were not checked, since report.baselines is off. The command explain audit checks them.";
        return (!metrics.provenance.is_evaluation).then(|| skipped.into());
    };
    let skipped =
        found.not_checked.iter().map(|(kind, cause)| format!(" Not checked for {kind}: {cause}."));
    let skipped = String::from_iter(skipped);
    let marks = match found.marked_classes.as_deref() {
        None => "could not look for marks".into(),
        Some([]) => "found no strong candidate for a shortcut".into(),
        Some(classes) => format!(
            "found something that only one class shows, and that may be a shortcut, in “{}”",
            classes.join("”, “")
        ),
    };
    let copies = found.crossing_copies.map_or(String::new(), |count| {
        format!(" Groups of near-copies across splits or classes: {count}.")
    });
    Some(format!(
        "A quick audit {marks}. It doubts {} of the training labels.{copies}{skipped} The command explain audit shows the findings.",
        found.doubted_labels
    ))
}
