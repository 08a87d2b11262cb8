//! What a run comes to, in a few plain sentences.

use super::templates::percent;
use crate::{ClassMetrics, Metrics, Versus};

pub(super) fn verdict(metrics: &Metrics) -> Vec<String> {
    let sentences = [
        Some(accuracy(metrics)),
        baselines(metrics),
        metrics.measures.versus.as_ref().map(versus),
        subject(metrics),
        Some(words(metrics)),
        weakest(metrics),
        audit(metrics),
    ];
    sentences.into_iter().flatten().collect()
}

pub(super) fn accuracy(metrics: &Metrics) -> String {
    let ([low, high], count) =
        (metrics.measures.accuracy_interval.map(percent), metrics.provenance.test_images);
    format!(
        "It is right on {} of {count} test pictures. On more pictures of this kind, expect {low} to {high} (a 95% interval).",
        percent(metrics.measures.accuracy)
    )
}

fn baselines(metrics: &Metrics) -> Option<String> {
    let peers = [
        ("A linear probe, which cannot say why,", metrics.measures.baselines.linear_probe_accuracy),
        ("Zero-shot, which needs no training,", metrics.measures.baselines.zero_shot_accuracy),
    ];
    let standing = |(name, accuracy): (&str, Option<f64>)| {
        let (accuracy, [low, high]) = (accuracy?, metrics.measures.accuracy_interval);
        let margin = if (low..=high).contains(&accuracy) { "inside" } else { "outside" };
        let gap = 100.0 * (accuracy - metrics.measures.accuracy);
        let (verb, size) = (if gap > 0.0 { "beats" } else { "trails" }, gap.abs());
        let apart = format!("{verb} it by {size:.1} points, which is {margin} that interval");
        Some(format!("{name} {}.", if size < 0.05 { "does as well" } else { &apart }))
    };
    Some(Vec::from_iter(peers.into_iter().filter_map(standing)).join(" "))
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

fn weakest(metrics: &Metrics) -> Option<String> {
    let recalls = metrics.measures.classes.iter().filter_map(|class| Some((class.recall?, class)));
    let (recall, ClassMetrics { name, support, recall_interval, .. }) =
        recalls.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|(recall, _)| *recall < 1.0)?;
    let [low, high] = (*recall_interval)?.map(percent);
    Some(format!(
        "Its weakest class is “{name}”: {} of those {support} pictures are right ({low} to {high}).",
        percent(recall)
    ))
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
