"""Tests the measures against scikit-learn and SciPy, with unbalanced and missing classes."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

from support import common

# Class "d" has no test pictures, and class "e" has hardly any training pictures.
CLASS_SIZES = {
    "train": {"a": 50, "b": 50, "c": 30, "d": 20, "e": 2},
    "test": {"a": 50, "b": 35, "c": 7, "d": 0, "e": 4},
}


CONFIG = """
[data]
kind = "npy"
classes = "classes.txt"
train = "train.npy"
train_labels = "train_labels.npy"
test = "test.npy"
test_labels = "test_labels.npy"

[concepts]
file = "concepts.txt"
embeddings = "concepts.npy"
"""


def write_unbalanced_set(folder):
    """Write embeddings of overlapping classes, and return their config.

    The libraries take pictures to be independent. To the tiny encoder many photographs are
    near-duplicates, which would count as groups, so these embeddings are drawn at random.
    """
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((20, 64), np.float32)
    np.save(folder / "concepts.npy", atoms)
    (folder / "concepts.txt").write_text("\n".join(f"concept {row}" for row in range(len(atoms))))
    (folder / "classes.txt").write_text("\n".join(CLASS_SIZES["train"]))

    for split, sizes in CLASS_SIZES.items():
        labels = np.repeat(np.arange(len(sizes)), list(sizes.values()))
        noise = rng.standard_normal((len(labels), atoms.shape[1]), np.float32)
        np.save(folder / f"{split}.npy", atoms[labels] + 5 * noise)
        np.save(folder / f"{split}_labels.npy", labels)

    config = folder / "data.toml"
    config.write_text(CONFIG)
    return config


def wilson_interval(hits):
    interval = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return pytest.approx(interval)


def assert_decision_measures(metrics, labels, predictions):
    """Check the measures that depend only on the predicted classes."""
    assert metrics["accuracy"] == pytest.approx(np.mean(labels == predictions))
    assert metrics["accuracy_interval"] == wilson_interval(labels == predictions)

    names = [row["name"] for row in metrics["classes"]]
    expected = precision_recall_fscore_support(
        labels, predictions, labels=names, zero_division=np.nan
    )
    for field, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
        reported = np.array([row[field] for row in metrics["classes"]], float)
        np.testing.assert_allclose(reported, values)

    for row in metrics["classes"]:
        hits = predictions[labels == row["name"]] == row["name"]
        assert row["recall_interval"] == (wilson_interval(hits) if len(hits) else None)


def probability_of(name, explanation):
    by_class = {entry["class"]: entry["probability"] for entry in explanation["probabilities"]}
    return by_class[name]


def assert_ranking_measures(metrics, labels, explanations):
    """Check the measures that depend on the probabilities, for each class that was tested."""
    for row in metrics["classes"]:
        if not row["support"]:
            continue

        is_member = labels == row["name"]
        scores = [probability_of(row["name"], explanation) for explanation in explanations]
        assert row["auroc"] == pytest.approx(roc_auc_score(is_member, scores))
        assert row["average_precision"] == pytest.approx(average_precision_score(is_member, scores))


def assert_comparison(versus, labels, first, second):
    """Check the comparison of two models' predictions, whose p-value is McNemar's exact test."""
    first_is_right = first == labels
    second_is_right = second == labels
    wins = int((first_is_right & ~second_is_right).sum())
    losses = int((second_is_right & ~first_is_right).sum())

    assert versus["only_this_right"] == wins
    assert versus["only_other_right"] == losses
    assert wins != losses
    assert versus["p_value"] == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert len(versus["disagreements"]) == (first != second).sum()


def test_run_evaluation_and_comparison_equal_the_libraries(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLAIN_CACHE", str(tmp_path / "cache"))
    config = write_unbalanced_set(tmp_path)

    predictions = {}
    for name, sparsity in (("first", 10), ("second", 1)):
        run = tmp_path / name
        common.explain("--config", config, "--set", f"coding.sparsity={sparsity}", "--out", run)

        explanations = common.read_explanations(run)
        labels = np.array([explanation["label"] for explanation in explanations])
        predictions[name] = np.array([explanation["prediction"] for explanation in explanations])

        metrics = common.read_metrics(run)
        assert_decision_measures(metrics, labels, predictions[name])
        assert_ranking_measures(metrics, labels, explanations)

    models = ["--model", tmp_path / "first", "--versus", tmp_path / "second"]
    evaluation = json.loads(common.explain("evaluate", *models, config, "--json"))
    assert_decision_measures(evaluation, labels, predictions["first"])
    assert_comparison(evaluation["versus"], labels, predictions["first"], predictions["second"])
