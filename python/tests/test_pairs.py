"""Every pair of ten features works together, with the default method.

Each feature has one check, which must fail if the feature is silently ignored. A pair's test uses
both features at once, and runs both checks on the outcome. The checks look at the trials of each
fold as well as at the saved model, because different models make them.

Three features observe the other seven: `--versus`, the sweep and Python. Their checks also make
sure that what they observe depends on the other feature of the pair.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from harness import command, predict
from tinted import LABELS, SQUARE_BOX, STAMPED_LABEL, Sample, write_table
from training import (
    FOLD_COUNT,
    SPARSITY,
    SWEPT_SPARSITIES,
    Feature,
    Setup,
    Trial,
    new_folder,
    repeat_at_sparsity,
    sweep,
    swept_concept_counts,
    train,
    train_in_python,
)

Explanation = dict[str, Any]

# Each of these can be turned off without a change to the dataset, which gives a control.
OPTIONAL_IN_TRAINING = {
    Feature.GROUPS,
    Feature.FOLDS,
    Feature.SUBJECT,
    Feature.TAUGHT_CONCEPTS,
    Feature.IGNORED_MARK,
    Feature.RELABELLING,
}


def check_several_labels(setup: Setup) -> None:
    """Pictures get no label, one or two, as they should, and each label is explained."""
    for trials in by_fold(train(setup).trials):
        explanations = [trial.explanation for trial in trials]
        assert {len(answer(explanation)) for explanation in explanations} >= {0, 1, 2}

        for explanation in explanations:
            assert sorted(entry["class"] for entry in explanation["probabilities"]) == LABELS

    # Guessing one of the six combinations of labels would be right a sixth of the time.
    probes = setup.dataset.probes
    assert accuracy(probes, explain_all(train(setup).model, probes)) > 0.4


def check_groups(setup: Setup) -> None:
    """No group has pictures on both sides of a split, which does happen without groups."""
    assert parted_groups(setup) == 0
    assert parted_groups(setup.without(Feature.GROUPS)) > 0

    if setup.uses(Feature.PYTHON):
        # Here the split is given, so the groups show only in how `fit` holds pictures out.
        ungrouped = train_in_python(setup.without(Feature.GROUPS), split_of=setup)
        assert logits(ungrouped.trials) != pytest.approx(logits(train(setup).trials), abs=1e-3)


def check_folds(setup: Setup) -> None:
    """Each picture is tested once, and not by the saved model, which was trained on it."""
    trained = train(setup)
    assert [trial.sample for trial in trained.trials] == setup.dataset.samples
    assert len(by_fold(trained.trials)) == FOLD_COUNT

    for trials in by_fold(trained.trials):
        by_saved_model = explain_all(trained.model, [trial.sample for trial in trials])
        saved_logits = [explanation["logit"] for explanation in by_saved_model]
        assert logits(trials) != pytest.approx(saved_logits, abs=1e-3)


def check_subject(setup: Setup) -> None:
    """Pictures are cropped to the tinted square, and no concept is found outside the crop."""
    for explanations in explanations_by_model(setup):
        assert share(explanation["box"] == SQUARE_BOX for explanation in explanations) > 0.5

        for explanation in explanations:
            left, top, right, bottom = explanation["box"]
            for x, y in (concept["point"] for concept in explanation["concepts"]):
                assert left <= x <= right and top <= y <= bottom


def check_taught_concepts(setup: Setup) -> None:
    """The taught concept is recognised in new pictures, and explanations name it."""
    trained = train(setup)
    probes = setup.dataset.probes
    probe_trials = [
        Trial(probe, 0, explanation)
        for probe, explanation in zip(probes, explain_all(trained.model, probes), strict=True)
    ]

    for trials in [*by_fold(trained.trials), probe_trials]:
        is_right = [is_seen_as_bright(trial) == trial.sample.is_bright for trial in trials]
        is_named = [names_bright(trial) == trial.sample.is_bright for trial in trials]
        assert share(is_right) > 0.8
        assert share(is_named) > 0.8


def check_ignored_mark(setup: Setup) -> None:
    """The stamp fools the model less often, and no fold's explanations show it any more."""
    unfixed = setup.without(Feature.IGNORED_MARK)
    assert share_fooled_by_the_stamp(setup) < share_fooled_by_the_stamp(unfixed) - 0.2

    for trials in by_fold(train(unfixed).trials):
        assert share_showing_the_stamp(trials) > 0
    for trials in by_fold(train(setup).trials):
        assert share_showing_the_stamp(trials) == 0


def check_relabelling(setup: Setup) -> None:
    """The model tells greenish from reddish, which it confuses if the labels stay wrong."""
    assert min(accuracies_on_green_and_red(setup)) > 0.6
    assert max(accuracies_on_green_and_red(setup.without(Feature.RELABELLING))) < 0.4


def check_versus(setup: Setup) -> None:
    """The comparison with a weaker model gives what each model's own predictions imply."""
    model = train(setup).model
    weaker_model = train(replace(setup.without(Feature.PYTHON), sparsity=1)).model

    # With the stamp on them, the probes show whether `--versus` ignores it too.
    has_stamp = setup.uses(Feature.IGNORED_MARK)
    probes = setup.dataset.stamped_probes if has_stamp else setup.dataset.probes
    answers = [answer(explanation) for explanation in explain_all(model, probes)]
    weaker_answers = [answer(explanation) for explanation in explain_all(weaker_model, probes)]

    is_right = np.equal(answers, [probe.labels for probe in probes])
    weaker_is_right = np.equal(weaker_answers, [probe.labels for probe in probes])
    differing = np.flatnonzero(np.not_equal(answers, weaker_answers))
    assert len(differing) > 0

    metrics = compare(setup, weaker_model, model, probes)
    versus = metrics["versus"]
    assert versus["images"] == len(probes)
    assert metrics["accuracy"] == pytest.approx(share(weaker_is_right))
    assert versus["accuracy"] == pytest.approx(share(is_right))
    assert versus["only_this_right"] == np.sum(weaker_is_right & ~is_right)
    assert versus["only_other_right"] == np.sum(is_right & ~weaker_is_right)

    listed = [disagreement["image"] for disagreement in versus["disagreements"]]
    assert sorted(listed) == [str(probes[row].path) for row in differing]

    if setup.uses(Feature.GROUPS):
        # Groups whose pictures are near-duplicates count as one, so there may be fewer.
        assert "part" in metrics["grouped_by"]
        assert versus["groups"] == metrics["test_groups"]
        assert 1 < versus["groups"] <= len({probe.group for probe in probes})

    if setup.uses(Feature.SWEEP):
        # On the run's own test pictures, the two models are the two ends of the sweep's curve.
        tested = [trial.sample for trial in train(setup).trials]
        metrics = compare(setup, weaker_model, model, tested)
        assert metrics["accuracy"] == pytest.approx(sweep(setup)[1])
        assert metrics["versus"]["accuracy"] == pytest.approx(sweep(setup)[SPARSITY])

    for control in controls(setup):
        control_explanations = explain_all(train(control).model, probes)
        assert [answer(explanation) for explanation in control_explanations] != answers


def check_sweep(setup: Setup) -> None:
    """A point of the curve is the accuracy of a run at that sparsity, over all of its folds."""
    curve = sweep(setup)
    assert list(curve) == SWEPT_SPARSITIES

    # The accuracy may be the same at every sparsity, but the number of concepts tells runs apart.
    concept_counts = swept_concept_counts(setup)
    assert concept_counts[1] < concept_counts[3]

    for sparsity in (1, 3):
        repeated = repeat_at_sparsity(setup, sparsity)
        metrics = json.loads((repeated.model / "metrics.json").read_text())
        assert concept_counts[sparsity] == pytest.approx(metrics["mean_concepts"])

        trials = repeated.trials
        is_right = [answer(trial.explanation) == trial.sample.listed_labels for trial in trials]
        assert curve[sparsity] == pytest.approx(share(is_right))

    for control in controls(setup):
        assert sweep(control) != curve


def check_python(setup: Setup) -> None:
    """Python learns the same models as the command does, in each fold and at the end."""
    in_python = train(setup)
    by_command = train(setup.without(Feature.PYTHON))

    for ours, theirs in zip(in_python.trials, by_command.trials, strict=True):
        assert_same_explanation(ours.explanation, theirs.explanation)

    probes = setup.dataset.probes
    from_python = explain_all(in_python.model, probes)
    for ours, theirs in zip(from_python, explain_all(by_command.model, probes), strict=True):
        assert_same_explanation(ours, theirs)

    if setup.uses(Feature.SWEEP):
        assert sweep(setup) == pytest.approx(sweep(setup.without(Feature.PYTHON)))


CHECKS: dict[Feature, Callable[[Setup], None]] = {
    Feature.SEVERAL_LABELS: check_several_labels,
    Feature.GROUPS: check_groups,
    Feature.FOLDS: check_folds,
    Feature.SUBJECT: check_subject,
    Feature.TAUGHT_CONCEPTS: check_taught_concepts,
    Feature.IGNORED_MARK: check_ignored_mark,
    Feature.RELABELLING: check_relabelling,
    Feature.VERSUS: check_versus,
    Feature.SWEEP: check_sweep,
    Feature.PYTHON: check_python,
}


@pytest.mark.parametrize(
    ("first", "second"), list(combinations(Feature, 2)), ids=lambda feature: feature.name.lower()
)
def test_pair_of_features_works_together(first: Feature, second: Feature) -> None:
    setup = Setup.using(first, second)

    check_default_method(setup)
    CHECKS[first](setup)
    CHECKS[second](setup)


def check_default_method(setup: Setup) -> None:
    """Each concept has a map, as only the seen method gives, and each explanation adds up."""
    for explanations in explanations_by_model(setup):
        decisions = [decision for each in explanations for decision in decisions_of(each)]
        concepts = [concept for decision in decisions for concept in decision["concepts"]]
        assert concepts and all(concept["map"] for concept in concepts)

        for decision in decisions:
            total = decision["bias"] + sum(each["contribution"] for each in decision["concepts"])
            assert total == pytest.approx(decision["logit"], abs=1e-3)


def controls(setup: Setup) -> list[Setup]:
    """Return the setup without its feature of training, if it has one that can be turned off."""
    return [setup.without(feature) for feature in setup.features & OPTIONAL_IN_TRAINING]


def share(flags: Iterable[bool]) -> float:
    flags = list(flags)
    assert flags, "there is nothing to take a share of"
    return sum(flags) / len(flags)


def by_fold(trials: Sequence[Trial]) -> list[list[Trial]]:
    folds = sorted({trial.fold for trial in trials})
    return [[trial for trial in trials if trial.fold == fold] for fold in folds]


def logits(trials: Sequence[Trial]) -> list[float]:
    return [trial.explanation["logit"] for trial in trials]


def explain_all(model: Path, samples: Sequence[Sample]) -> list[Explanation]:
    return predict(model, *(sample.path for sample in samples))


def explanations_by_model(setup: Setup) -> list[list[Explanation]]:
    """Return each model's explanations: each fold's of its trials, and the saved one's."""
    trained = train(setup)
    of_folds = [[trial.explanation for trial in trials] for trials in by_fold(trained.trials)]
    return [*of_folds, explain_all(trained.model, setup.dataset.probes)]


def decisions_of(explanation: Explanation) -> list[Explanation]:
    """Return the explanation of each label that a picture gets, or of its one class."""
    return list(explanation.get("predictions", [explanation]))


def answer(explanation: Explanation) -> frozenset[str]:
    """Return the labels that a picture gets, or its one class."""
    return frozenset(decision["prediction"] for decision in decisions_of(explanation))


def accuracy(samples: Sequence[Sample], explanations: Sequence[Explanation]) -> float:
    """Return the share of pictures that get exactly their true labels."""
    pairs = zip(samples, explanations, strict=True)
    return share(answer(explanation) == sample.labels for sample, explanation in pairs)


def parted_groups(setup: Setup) -> int:
    """Count the groups whose pictures are in several folds, or are only partly tested."""
    fold_of = {trial.sample: trial.fold for trial in train(setup).trials}

    folds_of_group = defaultdict(set)
    for sample in setup.dataset.samples:
        folds_of_group[sample.group].add(fold_of.get(sample))

    return sum(len(folds) > 1 for folds in folds_of_group.values())


def is_seen_as_bright(trial: Trial) -> bool:
    return bool(trial.explanation["evidence"]["bright"] >= 0.5)


def names_bright(trial: Trial) -> bool:
    concepts = trial.explanation["concepts"]
    return any(each["kind"] == "taught" and each["text"] == "bright" for each in concepts)


def share_fooled_by_the_stamp(setup: Setup) -> float:
    """Return how often a picture of another tint gets the stamped label once it has the stamp."""
    others = [probe for probe in setup.dataset.stamped_probes if STAMPED_LABEL not in probe.labels]
    explanations = explain_all(train(setup).model, others)
    return share(STAMPED_LABEL in answer(explanation) for explanation in explanations)


def share_showing_the_stamp(trials: Sequence[Trial]) -> float:
    """Return the share of stamped pictures for which some concept's map lights up the stamp."""
    is_shown = []

    for trial in trials:
        if STAMPED_LABEL in trial.sample.labels:
            decisions = decisions_of(trial.explanation)
            maps = [concept["map"] for decision in decisions for concept in decision["concepts"]]
            # A map's first digit is for the top left patch, which is where the stamp is.
            is_shown.append(any(int(digits[0]) >= 5 for digits in maps))

    return share(is_shown)


def accuracies_on_green_and_red(setup: Setup) -> list[float]:
    """Return each fold's and the saved model's accuracy on the two tints that were swapped."""
    swapped = [{"greenish"}, {"reddish"}]
    trained = train(setup)

    probes = [probe for probe in setup.dataset.probes if probe.labels in swapped]
    accuracies = [accuracy(probes, explain_all(trained.model, probes))]

    for trials in by_fold([trial for trial in trained.trials if trial.sample.labels in swapped]):
        accuracies.append(share(answer(each.explanation) == each.sample.labels for each in trials))

    return accuracies


def compare(setup: Setup, model: Path, other: Path, samples: Sequence[Sample]) -> dict[str, Any]:
    """Run `explain evaluate --versus` on these pictures, and return its metrics."""
    table = write_table(samples, new_folder() / "labels.csv")
    group = "part" if setup.uses(Feature.GROUPS) else "none"

    options = ["--json", "--model", model, "--versus", other, "--group", group]
    return dict(json.loads(command("evaluate", *options, table)))


def assert_same_explanation(ours: Explanation, theirs: Explanation) -> None:
    assert answer(ours) == answer(theirs)
    assert ours["box"] == theirs["box"]
    assert contributions(ours) == pytest.approx(contributions(theirs), abs=1e-3)


def contributions(explanation: Explanation) -> dict[str, float]:
    return {concept["text"]: concept["contribution"] for concept in explanation["concepts"]}
