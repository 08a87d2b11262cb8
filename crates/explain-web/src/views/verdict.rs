//! Sums a run up in plain sentences, for the top of its report and for the terminal.
//!
//! Each function writes about one finding. One that returns `None` has nothing to say of the run.

use explain_base::files::some_of;
use explain_base::numbers::percent;
use explain_run::{AuditSummary, ClassMetrics, Metrics, Versus};
use itertools::Itertools;

use super::heads::{is_multi_label, named_classes, tested_count};

/// The thresholds that decide which findings are mentioned, and how strongly.
struct VerdictParams {
    /// With fewer test pictures than this, the accuracy's interval is wide enough that
    /// cross-validation is worth its time.
    few_test_pictures: usize,
    /// Groups that the run found by itself get a warning if there are fewer than this many for
    /// each test picture. A few stray copies stay above it.
    min_groups_per_picture: f64,
    /// The accuracy is called untrustworthy if it falls by more than this once similar pictures
    /// are kept on one side of the split.
    max_harmless_drop: f64,
    /// A gap of fewer percentage points than this would be written as 0.0, so it is called a tie.
    min_gap_points: f64,
    /// A longer list of accuracies would not fit in a sentence.
    max_correction_steps: usize,
}

const PARAMS: VerdictParams = VerdictParams {
    few_test_pictures: 200,
    min_groups_per_picture: 2.0 / 3.0,
    max_harmless_drop: 0.02,
    min_gap_points: 0.05,
    max_correction_steps: 13,
};

/// Returns a paragraph for each finding, most important first.
pub fn verdict(metrics: &Metrics) -> Vec<String> {
    let paragraphs = [
        near(metrics),
        labels(metrics),
        Some(accuracy(metrics)),
        each_label(metrics),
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
    paragraphs.into_iter().flatten().collect()
}

/// Returns the paragraphs that say how far the accuracy can be trusted. They are meant to follow a
/// table of the baselines, so they mention those only if the model trails the linear probe.
pub fn trust(metrics: &Metrics) -> Vec<String> {
    let trails_probe = metrics.measures.baselines.trails_probe == Some(true);

    let paragraphs = [
        labels(metrics),
        Some(accuracy(metrics)),
        each_label(metrics),
        majority(metrics),
        baselines(metrics).filter(|_| trails_probe),
        leaks(metrics),
        testing(metrics),
        taught(metrics),
        corrected(metrics),
    ];
    paragraphs.into_iter().flatten().collect()
}

/// Warns of data leakage through similar pictures whose groups the user did not declare.
pub fn near(metrics: &Metrics) -> Option<String> {
    let Some(accuracy_apart) = metrics.measures.accuracy_apart else {
        return found_groups(metrics);
    };

    let accuracy = metrics.measures.accuracy;
    let is_inflated = accuracy_apart < accuracy - PARAMS.max_harmless_drop;
    let advice = if is_inflated { "Do not trust" } else { "Take care with" };

    Some(format!(
        "{advice} the accuracy of {}, because there may be data leakage. The test pictures are \
         much more similar to some training pictures than pictures of one class usually are, as \
         happens when both show the same part or patient. When similar pictures are kept on one \
         side of the split, the accuracy is {}. Use --group or --group-pattern to say which \
         pictures belong together.",
        percent(accuracy),
        percent(accuracy_apart)
    ))
}

/// Warns if the run found many groups of similar pictures by itself, and may have missed others.
fn found_groups(metrics: &Metrics) -> Option<String> {
    if metrics.provenance.grouped_by.is_some() {
        return None;
    }

    let pictures = tested_count(metrics);
    let groups = metrics.measures.test_groups?;
    if groups as f64 / pictures as f64 >= PARAMS.min_groups_per_picture {
        return None;
    }

    Some(format!(
        "Take care: many pictures are nearly alike, as happens when they show the same part or \
         patient. The {pictures} test pictures form {groups} such groups, and those groups were \
         kept out of training. Other related pictures may have gone unnoticed, which would be data \
         leakage. Use --group or --group-pattern to say which pictures belong together."
    ))
}

/// Gives the mean average precision of a multi-label model.
fn labels(metrics: &Metrics) -> Option<String> {
    let own = percent(metrics.measures.mean_average_precision?);
    let mut text = format!(
        "This is a multi-label model, and its mean average precision over the labels is {own}. \
         That figure is 100% if, for each label, every picture with the label gets a higher \
         probability than every picture without it."
    );

    if let Some(probe) = metrics.measures.baselines.linear_probe_mean_average_precision {
        text += &format!(" A linear probe on the whole embedding reaches {}.", percent(probe));
    }
    Some(text)
}

/// Gives a multi-label model's accuracy by single answers, which is far above that by pictures.
fn each_label(metrics: &Metrics) -> Option<String> {
    if !is_multi_label(metrics) {
        return None;
    }

    let mut right_answers = 0.0;
    let mut all_answers = 0.0;
    for class in &metrics.measures.classes {
        right_answers += class.recall.unwrap_or(0.0) * class.support as f64;
        all_answers += class.support as f64;
    }

    Some(format!(
        "The model answers yes or no for each label, and {} of those single answers are right. The \
         accuracy is stricter, because one wrong label makes the whole picture count as wrong.",
        percent(right_answers / all_answers)
    ))
}

fn accuracy(metrics: &Metrics) -> String {
    let measures = &metrics.measures;
    let accuracy = percent(measures.accuracy);
    let [low, high] = measures.accuracy_interval.map(percent);

    let is_right = if is_multi_label(metrics) { "gets every label right" } else { "is right" };
    let mut tested = format!("{} test pictures", tested_count(metrics));
    let mut unit = "pictures";

    if let Some(groups) = measures.test_groups
        && metrics.provenance.grouped_by.is_some()
    {
        tested += &format!(" in {groups} groups");
        unit = "groups";
    }

    format!(
        "The model {is_right} on {accuracy} of {tested}. On new {unit} of the same kind, expect \
         {low} to {high} (a 95% confidence interval)."
    )
}

/// Compares the model with always giving the most common answer.
fn majority(metrics: &Metrics) -> Option<String> {
    let measures = &metrics.measures;
    let answer = measures.majority_class.as_ref()?;
    let accuracy = percent(measures.majority_accuracy?);

    let mut text = format!("Always answering “{answer}” would give an accuracy of {accuracy}.");
    if !measures.beats_majority? {
        text += " The model cannot be told from that baseline, or is worse, so this test does not \
                 show that the model has learned anything.";
    }
    Some(text)
}

/// Says how many test pictures have a relative in the training set, and what that does.
fn leaks(metrics: &Metrics) -> Option<String> {
    let measures = &metrics.measures;
    let with_leaks = percent(measures.accuracy_with_leaks?);
    let are_counted = tested_count(metrics) == metrics.provenance.test_images;

    let effect = match measures.accuracy_without_leaks.map(percent) {
        None => "That is every test picture, so these figures say nothing of new pictures.".into(),
        Some(without_leaks) if are_counted => format!(
            "The figures count those pictures, because the dataset's official split does. Without \
             them, the accuracy is {without_leaks}."
        ),
        Some(_) => format!(
            "No figure counts those pictures. With them, the accuracy would be {with_leaks}."
        ),
    };

    Some(format!(
        "There is data leakage: {} of the test pictures had a copy, or a picture of the same \
         group, in the training set. {effect}",
        measures.leaked_images
    ))
}

/// Says how the pictures were split for testing.
fn testing(metrics: &Metrics) -> Option<String> {
    let provenance = &metrics.provenance;
    let mut sentences = Vec::new();

    if let Some(source) = &provenance.grouped_by {
        sentences.push(format!("The pictures are grouped by {source}."));
    }
    if let Some(folds) = provenance.folds {
        sentences.push(format!(
            "The figures come from {folds}-fold cross-validation: each picture was tested by a \
             model that was trained without that picture's group. The saved model was then trained \
             on all the pictures."
        ));
    }
    if provenance.drew_split && provenance.test_images < PARAMS.few_test_pictures {
        sentences.push(
            "With so few test pictures, cross-validation (--folds 5) gives a more reliable \
             accuracy, because it tests on every picture."
                .into(),
        );
    }
    paragraph(sentences)
}

/// Compares the model with a linear probe, and with zero-shot classification.
fn baselines(metrics: &Metrics) -> Option<String> {
    let baselines = &metrics.measures.baselines;
    let own = metrics.measures.accuracy;
    let mut sentences = Vec::new();

    if let Some(probe) = baselines.linear_probe_accuracy {
        let standing = if is_multi_label(metrics) {
            format!("gets every label right on {} of the pictures", percent(probe))
        } else {
            standing(probe, own)
        };
        sentences.push(format!("A linear probe, which cannot explain itself, {standing}."));
    }
    if baselines.trails_probe == Some(true) {
        sentences.push("The model trails the probe by more than chance would explain.".into());
    }
    if let Some(zero_shot) = baselines.zero_shot_accuracy {
        let standing = standing(zero_shot, own);
        sentences.push(format!("Zero-shot classification, which needs no training, {standing}."));
    }
    paragraph(sentences)
}

/// Describes a baseline's accuracy beside the model's, as the end of a sentence.
fn standing(baseline_accuracy: f64, own_accuracy: f64) -> String {
    let gap = 100.0 * (baseline_accuracy - own_accuracy);
    if gap.abs() < PARAMS.min_gap_points {
        return "is as accurate as this model".into();
    }

    let direction = if gap > 0.0 { "more" } else { "less" };
    format!("is {:.1} points {direction} accurate than this model", gap.abs())
}

/// Compares the model with the other model that the user named.
fn versus(versus: &Versus) -> String {
    let Versus { images, only_this_right, only_other_right, .. } = versus;
    let accuracy = percent(versus.accuracy);

    let judgement =
        if versus.could_be_chance { "could be chance" } else { "is unlikely to be chance" };
    let p_value = match versus.p_value {
        ..0.001 => "p < 0.001".into(),
        p_value => format!("p = {p_value:.3}"),
    };

    format!(
        "The other model is right on {accuracy} of the {images} pictures whose label both models \
         know. Only this model is right on {only_this_right} pictures, and only the other on \
         {only_other_right}. That difference {judgement} (exact McNemar test, {p_value})."
    )
}

/// Says what the pictures were cropped to and why, if the model's method can crop them.
pub fn subject(metrics: &Metrics) -> Option<String> {
    let subject = metrics.provenance.subject.as_ref()?;
    let locates_words = metrics.measures.named_share.is_some();

    locates_words.then(|| subject.reason.clone())
}

/// Says how much of the explanations is in words, and whether those words are really seen.
pub fn words(metrics: &Metrics) -> String {
    let measures = &metrics.measures;

    if let Some((named_share, with_a_word)) = measures.named_share.zip(measures.with_a_word) {
        return format!(
            "Words that are seen in the pictures make up {:.0}% of the contributions to the \
             predictions, and unnamed patterns make up the rest. {:.0}% of the test pictures have \
             at least one word in their explanation.",
            100.0 * named_share,
            100.0 * with_a_word
        );
    }

    let mut text = "The words in an explanation are what the picture resembles, so the things \
                    that they name need not be in the picture."
        .to_owned();
    if let Some(cause) = &metrics.provenance.fallback {
        text += &format!(" No method was named, and {cause}.");
    }
    text
}

/// Says how much the model uses the concepts that the user taught it by example.
fn taught(metrics: &Metrics) -> Option<String> {
    let measures = &metrics.measures;
    let share = 100.0 * measures.taught_share?;
    let total = measures.concept_quality.len();
    let used = measures.concept_quality.iter().filter(|concept| concept.used).count();

    let mut text = format!(
        "The model uses {used} of the {total} concepts that were taught by example, and those \
         make up {share:.0}% of the contributions to its predictions."
    );
    if let Some(with_words) = measures.baselines.accuracy_with_words {
        text += &format!(
            " With words and patterns too, the accuracy would be {} instead of {}.",
            percent(with_words),
            percent(measures.accuracy)
        );
    }
    Some(text)
}

/// Says what a person would gain by correcting the model's judgement of the taught concepts.
fn corrected(metrics: &Metrics) -> Option<String> {
    let accuracies = &metrics.measures.corrected_accuracy;
    if accuracies.is_empty() {
        return None;
    }

    let steps =
        accuracies.iter().take(PARAMS.max_correction_steps).copied().map(percent).join(", ");
    Some(format!(
        "A person could correct the taught concepts that the model is least sure of in each \
         picture. With 0, 1, 2 and more concepts corrected, the accuracy would be {steps}."
    ))
}

/// Gives the balanced accuracy, or else names the classes whose lack of test pictures prevents it.
pub fn balanced(metrics: &Metrics) -> String {
    let untested = metrics.measures.classes.iter().filter(|class| class.support == 0);
    let untested: Vec<_> = untested.map(|class| class.name.clone()).collect();

    let subject = if is_multi_label(metrics) {
        "The balanced accuracy of the single answers, which gives equal weight to the pictures \
         with a label and to those without it,"
    } else {
        "The balanced accuracy, which counts every class equally,"
    };

    match metrics.measures.balanced_accuracy {
        Some(balanced) if untested.is_empty() => format!("{subject} is {}.", percent(balanced)),
        _ => format!(
            "These classes have no test picture, so no figure says anything about them: {}.",
            some_of(&untested)
        ),
    }
}

/// Names the class with the lowest recall, or all the classes that tie for it.
fn weakest(metrics: &Metrics) -> Option<String> {
    let classes = named_classes(metrics);
    let lowest = classes.iter().filter_map(|class| class.recall).reduce(f64::min)?;
    if lowest >= 1.0 {
        return None;
    }

    let recall = percent(lowest);
    let weakest: Vec<_> =
        classes.into_iter().filter(|class| class.recall == Some(lowest)).collect();

    if let [ClassMetrics { name, support, recall_interval, .. }] = weakest[..] {
        let [low, high] = (*recall_interval)?.map(percent);
        let finding = if is_multi_label(metrics) {
            format!(
                "The weakest label is “{name}”: the model finds it in {recall} of the {support} \
                 test pictures that have it"
            )
        } else {
            format!(
                "The weakest class is “{name}”: the model is right on {recall} of that class's \
                 {support} test pictures"
            )
        };
        return Some(format!("{finding} (95% interval: {low} to {high})."));
    }

    let names: Vec<_> = weakest.iter().map(|class| format!("“{}”", class.name)).collect();
    let noun = if is_multi_label(metrics) { "labels" } else { "classes" };
    Some(format!("The weakest {noun} are {}, each with a recall of {recall}.", some_of(&names)))
}

/// Gives the gist of the audit of the training data.
fn audit(metrics: &Metrics) -> Option<String> {
    let Some(found) = &metrics.audit else {
        // An evaluation has no training data to audit.
        let skipped = "Shortcuts, wrong labels and copies were not checked, because the setting \
                       report.baselines is off. The command explain audit checks for them.";
        return (!metrics.provenance.is_evaluation).then(|| skipped.into());
    };

    let mut sentences = vec![
        format!("A quick audit of the training data {}.", shortcuts(found)),
        format!("The audit doubts {} of the training labels.", found.doubted_labels),
    ];
    if let Some(count) = found.crossing_copies {
        sentences.push(format!(
            "The number of groups of near-copies that span the training and test sets, or two \
             classes, is {count}."
        ));
    }
    for (kind, cause) in &found.not_checked {
        sentences.push(format!("Not checked for {kind}: {cause}."));
    }

    sentences.push("The command explain audit shows the findings.".into());
    paragraph(sentences)
}

/// Describes the audit's search for shortcuts, as the end of a sentence.
fn shortcuts(found: &AuditSummary) -> String {
    match found.marked_classes.as_deref() {
        None => "could not look for shortcuts, such as a watermark on one class".into(),
        Some([]) => "found no strong candidate for a shortcut".into(),
        Some(classes) => format!(
            "found something that only one class shows, and that may be a shortcut, in “{}”",
            classes.join("”, “")
        ),
    }
}

fn paragraph(sentences: Vec<String>) -> Option<String> {
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
