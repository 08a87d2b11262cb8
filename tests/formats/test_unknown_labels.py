"""A label that is not known is left out of that label's training and scoring."""

import json
from dataclasses import replace

import pytest
from runs import call, put_table, train
from sklearn.metrics import average_precision_score

from generators.exports import noisy_examples
from support.browser import fetch, inspector
from support.common import read_metrics

COUNT = 180


def cells(index, example):
    """Most red pictures are unknown for "red". Were those read as no, it would never be given."""
    red = ("-1.0" if index % 4 else "1.0") if example.label == "red" else ""
    warm = "0.0" if example.label == "blue" else "1.0"
    return f"{20 + index % 50},{red},{warm},{'test' if example.is_test else 'train'}"


@pytest.fixture
def table(export):
    larger = replace(export, examples=noisy_examples(["red", "green", "blue"], COUNT))
    return put_table(larger, "findings.csv", cells, "Path,Age,red,warm,split")


def decisions(run, label_index):
    lines = (run / "decisions.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines][label_index::2]


@pytest.mark.parametrize("method", ["grounded", "ip"])
def test_unknown_is_neither_learnt_as_no_nor_scored(table, method):
    run = train(table, f"--set=coding.method={method}")
    about_red = decisions(run, 0)
    unknown = [why for why in about_red if why.get("label") is None]
    known = [why for why in about_red if why.get("label") is not None]

    assert (len(known), len(unknown)) == (45, 15)
    assert sum(why["prediction"] == "red" for why in unknown) >= 10

    red = next(it for it in read_metrics(run)["classes"] if it["name"] == "red")
    given = [why["label"] == "red" for why in known if why["prediction"] == "red"]
    assert red["support"] == 5
    assert red["precision"] == pytest.approx(sum(given) / len(given))

    chances = [
        it["probability"] if it["prediction"] == "red" else 1 - it["probability"] for it in known
    ]
    expected = average_precision_score([why["label"] == "red" for why in known], chances)
    assert red["average_precision"] == pytest.approx(expected, abs=1e-3)

    evaluation = json.loads(call("evaluate", "--json", "--model", run, table).stdout)
    assert evaluation["accuracy"] == read_metrics(run)["accuracy"]


def test_unknown_read_as_no_gives_another_model(table):
    run = train(table, "--label-values", "-1=no")

    assert all(why["label"] is not None for why in decisions(run, 0))
    assert sum(why["label"] == "not red" for why in decisions(run, 0)) == 55


def test_unknown_works_with_folds_the_audit_and_every_page(table):
    run = train(table, "--folds", 3)
    assert sum(why.get("label") is None for why in decisions(run, 0)) == 45
    assert call("audit", run).returncode == 0

    first = next(index for index, why in enumerate(decisions(run, 0)) if why.get("label") is None)
    with inspector(run) as address:
        for path in ("images", f"images/{first}", "classes", "classes/1", "training", "audit"):
            assert b"</html>" in fetch(f"{address}/{path}")
