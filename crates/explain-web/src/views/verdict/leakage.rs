//! Says how the pictures were split for testing, and warns of data leakage across that split.

use explain_base::numbers::percent;
use explain_run::Metrics;

use super::heads::tested_count;
use super::params::PARAMS;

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

/// Says how many test pictures have a relative in the training set, and what that does.
pub(super) fn leaks(metrics: &Metrics) -> Option<String> {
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
pub(super) fn testing(metrics: &Metrics) -> Option<String> {
    let provenance = &metrics.provenance;
    let mut sentences = Vec::new();

    if let Some(source) = &provenance.grouped_by {
        sentences.push(format!("The pictures are grouped by {source}."));
    }
    if let Some(folds) = provenance.folds {
        let left_out =
            if provenance.grouped_by.is_some() { "that picture's group" } else { "that picture" };
        sentences.push(format!(
            "The figures come from {folds}-fold cross-validation: each picture was tested by a \
             model that was trained without {left_out}. The saved model was then trained on all \
             the pictures."
        ));
    }
    if provenance.drew_split && provenance.test_images < PARAMS.few_test_pictures {
        sentences.push(
            "With so few test pictures, cross-validation (--folds 5) gives a more reliable \
             accuracy, because it tests on every picture."
                .into(),
        );
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
