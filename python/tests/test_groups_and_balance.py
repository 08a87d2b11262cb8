"""Groups as people type them, and classes that count equally."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explain import ConceptClassifier, number_groups
from planted import ATOMS, CLASSES, ROWS, TEXTS


def test_spellings_of_a_group_are_joined_and_missing_groups_are_not() -> None:
    with pytest.warns(UserWarning, match='"1" = "01"'):
        numbers = number_groups(["P1", "p 01", 1, 1.0, "01", None, np.nan, pd.NA, "", None])

    assert numbers == [0, 0, 2, 2, 2, 5, 6, 7, 8, 9]


def test_fit_gives_the_same_model_however_the_groups_are_spelt() -> None:
    groups = np.arange(len(ROWS)) // 6
    typed = [f"P{group}" if row % 2 else f"p{group:03}" for row, group in enumerate(groups)]
    plain = ConceptClassifier(TEXTS, ATOMS).fit(ROWS, CLASSES, groups)

    with pytest.warns(UserWarning, match="spelt in several ways"):
        model = ConceptClassifier(TEXTS, ATOMS).fit(ROWS, CLASSES, typed)

    np.testing.assert_array_equal(model.predict_proba(ROWS), plain.predict_proba(ROWS))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_balance_finds_more_of_a_rare_class_and_predicts_what_it_explains(tmp_path: Path) -> None:
    is_rare = np.arange(600) % 20 == 0
    classes = np.where(is_rare, 2, 10)
    noise = 0.3 * np.random.default_rng(0).normal(size=(600, 32))
    rows = ATOMS[0] + 0.5 * np.outer(is_rare, ATOMS[1]) + noise

    plain = ConceptClassifier(TEXTS, ATOMS).fit(rows, classes)
    balanced = ConceptClassifier(TEXTS, ATOMS, balance=True).fit(rows, classes)
    predictions = balanced.predict(rows)

    assert np.mean(predictions[is_rare] == 2) > np.mean(plain.predict(rows)[is_rare] == 2) + 0.2

    explanations = balanced.explain(rows)
    assert any(why.overrules_likelier for why in explanations)

    explained = [why.prediction for why in explanations]
    assert [str(name) for name in predictions] == explained

    balanced.save(tmp_path / "model.safetensors")
    assert list(ConceptClassifier.load(tmp_path / "model.safetensors").predict(rows)) == explained
