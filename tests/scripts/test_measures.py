"""The measures, against scikit-learn and SciPy, with unbalanced and missing classes."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

from support.common import ROOT, explain, sample_split, save_images, save_sample_concepts


def wilson(hits):
    return pytest.approx(binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson"))


def assert_measures(metrics, labels, predictions):
    names = [row["name"] for row in metrics["classes"]]
    assert metrics["accuracy"] == pytest.approx(np.mean(labels == predictions))
    assert metrics["accuracy_interval"] == wilson(labels == predictions)
    expected = precision_recall_fscore_support(
        labels, predictions, labels=names, zero_division=np.nan
    )
    for field, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
        np.testing.assert_allclose(
            np.array([row[field] for row in metrics["classes"]], float), values
        )
    for row in metrics["classes"]:
        hits = predictions[labels == row["name"]] == row["name"]
        assert row["recall_interval"] == (wilson(hits) if len(hits) else None)


def test_run_evaluation_and_comparison_equal_the_libraries(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLAIN_CACHE", str(tmp_path / "cache"))
    for split, counts in (("train", [50, 50, 30, 20, 2]), ("test", [50, 35, 7, 0, 4])):
        images, labels = sample_split(split)
        for label, count in filter(lambda pair: pair[1], enumerate(counts)):
            members = [images[at] for at in np.flatnonzero(np.equal(labels, label))[:count]]
            save_images(members, tmp_path / "set" / split / "abcde"[label])
    call = ["--images", tmp_path / "set", "--concepts", save_sample_concepts(tmp_path)]
    call += ["--encoder", ROOT / "crates/clip-embed/tests/golden/siglip"]
    predictions = {}
    for run, sparsity in (("first", 10), ("second", 2)):
        explain(*call, "--set", f"coding.sparsity={sparsity}", "--out", tmp_path / run)
        lines = (tmp_path / run / "explanations.jsonl").read_text().splitlines()
        labels = np.array([Path(json.loads(line)["image"]).parent.name for line in lines])
        predictions[run] = np.array([json.loads(line)["prediction"] for line in lines])
        metrics = json.loads((tmp_path / run / "metrics.json").read_text())
        assert_measures(metrics, labels, predictions[run])
        for row in filter(lambda row: row["support"], metrics["classes"]):
            listed = (json.loads(line)["probabilities"] for line in lines)
            chances = [
                {it["class"]: it["probability"] for it in all}[row["name"]] for all in listed
            ]
            assert row["auroc"] == pytest.approx(roc_auc_score(labels == row["name"], chances))
            expected = average_precision_score(labels == row["name"], chances)
            assert row["average_precision"] == pytest.approx(expected)

    models = ["--model", tmp_path / "first", "--versus", tmp_path / "second"]
    found = json.loads(explain("evaluate", *models, tmp_path / "set", "--json"))
    assert_measures(found, labels, predictions["first"])
    first, second = (predicted == labels for predicted in predictions.values())
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    versus = found["versus"]
    assert (versus["only_this_right"], versus["only_other_right"]) == (wins, losses)
    assert wins != losses and versus["p_value"] == pytest.approx(
        binomtest(wins, wins + losses).pvalue
    )
    assert len(versus["disagreements"]) == (predictions["first"] != predictions["second"]).sum()
