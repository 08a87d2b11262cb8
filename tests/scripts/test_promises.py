"""Runs the benchmark of promises on a small synthetic pool, and tests that it can fail."""

import numpy as np
import pytest

from benchmarks import promises
from support import promise_cells as cells
from support.common import unit
from support.promise_cells import Outcome
from support.promise_conditions import CONDITIONS, Pool
from support.promise_trials import FALSE_ALARM_RATE

CLASSES = "airplane automobile bird cat deer dog frog horse ship truck".split()  # noqa: SIM905
PICTURES = 2000
DIMENSIONS = 32
TRIALS = 4


def write_pool(folder):
    """Write classes that overlap a little, each with a concept that points its way."""
    rng = np.random.default_rng(0)
    directions = unit(rng.standard_normal((2 * len(CLASSES), DIMENSIONS), np.float32))
    centre = unit(rng.standard_normal(DIMENSIONS, np.float32))

    for split in ("train", "test"):
        labels = np.arange(PICTURES // 2) % len(CLASSES)
        noise = 0.22 * rng.standard_normal((len(labels), DIMENSIONS), np.float32)
        np.save(folder / f"{split}.npy", unit(2 * centre + directions[labels] + noise))
        np.save(folder / f"{split}_labels.npy", labels)

    np.save(folder / "concepts.npy", directions)
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    concepts = [f"concept {index}" for index in range(len(directions))]
    (folder / "concepts.txt").write_text("\n".join(concepts))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("promises")
    write_pool(folder)
    pool = Pool.read(folder, folder / "concepts.txt")
    return promises.run_trials(pool, CONDITIONS, TRIALS // 2, folder / "cache", jobs=2)


def test_every_promise_holds_or_is_declined_under_every_condition(results):
    assert [len(trials) for trials in results.values()] == [TRIALS] * len(CONDITIONS)
    assert promises.report(results) == []


def test_following_the_advice_about_fixes_restores_the_promise(results):
    for name in ("wrong labels, relabelled", "wrong labels, left out"):
        for row in cells.error_rows(results[name], 0.05):
            assert "write the true labels into the dataset" in row["reason"]

    for row in cells.error_rows(results["wrong labels, checked"], 0.05):
        assert row["coverage"] > 0.8
        assert row["error"] <= 0.05


def test_four_test_groups_are_too_few_to_compare_models(results):
    assert cells.versus_equal(results["few groups"]).text == f"{TRIALS} declined"


@pytest.mark.parametrize(
    ("risk", "broken", "fails"), [(0.05, 6, False), (0.05, 7, True), (0.025, 5, True)]
)
def test_a_cell_fails_when_it_is_broken_more_often_than_its_risk_allows(risk, broken, fails):
    outcomes = [Outcome.BROKEN] * broken + [Outcome.HELD] * (40 - broken)
    assert cells.count(outcomes, risk).fails == fails


def test_a_cell_fails_when_a_promise_is_declined_with_no_reason():
    assert cells.count([cells.declined(None)], risk=0.05).fails
    assert not cells.count([cells.declined("too few pictures")], risk=0.05).fails


@pytest.mark.parametrize(("excess", "fails"), [(0.0, False), (0.005, True)])
def test_false_alarms_are_judged_by_their_mean(excess, fails):
    shares = FALSE_ALARM_RATE + excess + np.linspace(-0.01, 0.01, 40)
    trials = [{"unfamiliar": share, "unfamiliar_reason": None} for share in shares]
    assert cells.false_alarms(trials).fails == fails
