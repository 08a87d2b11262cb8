"""`ConceptClassifier` on embeddings: its explanations, labels, taught concepts and fixes."""

import _thread
import signal
import threading
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from explain import ConceptClassifier, _native
from planted import ATOMS, CLASSES, LABEL_TABLE, LABELLED_ROWS, ROWS, TEXTS
from sklearn.metrics import log_loss

# Every other row has a concept that has no word, and that says nothing of the class.
IS_RUSTY = np.arange(len(ROWS)) % 2
RUSTY_ROWS = ROWS + np.outer(IS_RUSTY, ATOMS[11])


def test_explanations_name_the_planted_concepts_and_add_up() -> None:
    model = ConceptClassifier(TEXTS, ATOMS, sparsity=2).fit(ROWS, CLASSES)

    for why, label in zip(model.explain(ROWS), CLASSES, strict=True):
        assert why.prediction == str(label)
        assert {part.text for part in why.concepts} == {TEXTS[2 * label], TEXTS[2 * label + 1]}

        total = why.bias + sum(part.contribution for part in why.concepts)
        assert total == pytest.approx(why.logit, abs=1e-4)


@pytest.mark.parametrize(
    ("classifier", "words"),
    [
        (ConceptClassifier(TEXTS, ATOMS, sparsity=0), "at least 1"),
        (ConceptClassifier(TEXTS[:5], ATOMS), "5 entries"),
        (ConceptClassifier(TEXTS), "encoder"),
        (ConceptClassifier(TEXTS, ATOMS, grounding={"ancor": 0}), "anchor"),
        (ConceptClassifier(TEXTS, ATOMS, subject="a bird"), "pictures"),
        (ConceptClassifier(TEXTS, ATOMS, only_taught=True), "taught"),
        (ConceptClassifier(TEXTS, ATOMS, fixes={"relable": {}}), "relabel"),
        (ConceptClassifier(TEXTS, ATOMS, fixes={"relabel": {"#0": "cow"}}), "cow"),
        (ConceptClassifier(TEXTS, ATOMS, fixes={"ignore": ["dc6b27"]}), "explain fix"),
    ],
)
def test_wrong_setting_is_a_value_error_that_says_why(
    classifier: ConceptClassifier, words: str
) -> None:
    with pytest.raises(ValueError, match=words):
        classifier.fit(ROWS, CLASSES)


def test_loaded_classes_are_sorted_as_scikit_learns_metrics_expect(tmp_path: Path) -> None:
    # As texts, these sort in another order than as numbers.
    classes = np.array([2, 10, 30])[CLASSES]
    fitted = ConceptClassifier(TEXTS, ATOMS).fit(ROWS, classes)
    fitted.save(tmp_path / "model.safetensors")
    loaded = ConceptClassifier.load(tmp_path / "model.safetensors")

    assert loaded.classes_.tolist() == ["10", "2", "30"]
    assert loaded.predict(ROWS).tolist() == classes.astype(str).tolist()

    expected = log_loss(classes, fitted.predict_proba(ROWS))
    assert log_loss(classes.astype(str), loaded.predict_proba(ROWS)) == pytest.approx(expected)


def test_several_labels_agree_in_predictions_explanations_and_codes() -> None:
    model = ConceptClassifier(TEXTS[:6], ATOMS[:6])
    groups = np.arange(150) // 2
    model.fit(LABELLED_ROWS[:150], LABEL_TABLE[:150], groups, label_names=["x", "y", "z"])

    assert model.score(LABELLED_ROWS[150:], LABEL_TABLE[150:]) > 0.9
    assert model.predict_proba(LABELLED_ROWS).shape == (200, 3)

    predictions = model.predict(LABELLED_ROWS)
    codes = model.transform(LABELLED_ROWS)
    for row, why in enumerate(model.explain(LABELLED_ROWS)):
        explained_labels = sorted(decision.prediction for decision in why.predictions)
        assert explained_labels == model.classes_[predictions[row] == 1].tolist()

        atoms = {part.atom for decision in why.predictions for part in decision.concepts}
        assert atoms == set(np.flatnonzero(codes[row]))


def test_labels_keep_the_order_of_their_columns_through_a_file(tmp_path: Path) -> None:
    labels = pd.DataFrame(LABEL_TABLE, columns=["zebra", "ant", "moth"])
    ConceptClassifier(TEXTS, ATOMS).fit(LABELLED_ROWS, labels).save(tmp_path / "model")
    loaded = ConceptClassifier.load(tmp_path / "model")

    assert loaded.label_names_.tolist() == ["zebra", "ant", "moth"]
    assert loaded.score(LABELLED_ROWS, labels) > 0.9


def test_label_that_no_picture_has_or_that_all_have_keeps_its_column() -> None:
    # This happens to a rare label in some folds of a cross-validation.
    y = np.column_stack([LABEL_TABLE[:, 0], np.zeros(200, int), np.ones(200, int)])
    model = ConceptClassifier(TEXTS, ATOMS).fit(LABELLED_ROWS, y)

    np.testing.assert_array_equal(model.predict(LABELLED_ROWS), y)


@pytest.mark.parametrize(
    ("names", "words"), [(["x", "y"], "one name, for each"), (["x", "y", "x"], "same name")]
)
def test_wrong_label_names_say_why(names: list[str], words: str) -> None:
    with pytest.raises(ValueError, match=words):
        ConceptClassifier(TEXTS, ATOMS).fit(LABELLED_ROWS, LABEL_TABLE, label_names=names)


@pytest.mark.parametrize(
    "columns",
    [
        {"rust": [None, *IS_RUSTY[1:]]},
        pd.DataFrame({"rust": [np.nan, *IS_RUSTY[1:]]}),
        pd.DataFrame({"rust": [pd.NA, *IS_RUSTY[1:].astype(bool)]}, dtype="boolean"),
        np.array(IS_RUSTY, dtype=[("rust", float)]),
    ],
    ids=["dict", "data frame", "nullable data frame", "structured array"],
)
def test_column_teaches_a_concept(columns: Any) -> None:
    model = ConceptClassifier(TEXTS[:6], ATOMS[:6])
    model.fit(RUSTY_ROWS, CLASSES, concept_columns=columns)

    evidence = model.transform(RUSTY_ROWS)[:, model.concepts_.index("rust")]
    np.testing.assert_array_equal(evidence.round(), IS_RUSTY)

    for why, is_rusty in zip(model.explain(RUSTY_ROWS), IS_RUSTY, strict=True):
        taught = [part.text for part in why.concepts if part.kind == "taught"]
        assert taught == (["rust"] if is_rusty else [])


def test_unknown_answers_do_not_count_as_no() -> None:
    answers = np.where(np.arange(len(ROWS)) < 30, IS_RUSTY, np.nan)
    model = ConceptClassifier(TEXTS[:6], ATOMS[:6])
    model.fit(RUSTY_ROWS, CLASSES, concept_columns={"rust": answers})

    evidence = [why.evidence["rust"] for why in model.explain(RUSTY_ROWS)]
    np.testing.assert_array_equal(np.round(evidence), IS_RUSTY)


def test_column_of_strings_is_a_sign_that_information_pursuit_asks_about() -> None:
    colours = pd.Series(np.array(["red", "green", "blue"])[CLASSES], dtype="string")
    colours[:3] = pd.NA
    model = ConceptClassifier(TEXTS, ATOMS, method="ip")
    model.fit(ROWS, CLASSES, concept_columns=pd.DataFrame({"colour": colours}))

    assert model.score(ROWS, CLASSES) > 0.95
    np.testing.assert_allclose(model.predict_proba(ROWS).sum(axis=1), 1, atol=1e-5)

    why = model.explain(ROWS[3:4])[0]
    [answer] = why.concepts
    assert (answer.question, answer.answer) == ("colour", colours[3])
    assert why.bias + answer.contribution == pytest.approx(why.logit, abs=1e-4)
    assert f"colour: {colours[3]}" in str(why)
    assert "Probabilities afterwards" in why.to_svg()


def test_only_taught_predicts_from_nothing_else() -> None:
    # The class is whether a row has both concepts.
    has_both = LABEL_TABLE[:, 0] & LABEL_TABLE[:, 1]
    columns = {"first": LABEL_TABLE[:, 0], "second": LABEL_TABLE[:, 1]}
    model = ConceptClassifier(TEXTS, ATOMS, only_taught=True)
    model.fit(LABELLED_ROWS, has_both, concept_columns=columns)

    kinds = {part.kind for why in model.explain(LABELLED_ROWS) for part in why.concepts}
    assert kinds == {"taught"}
    assert model.score(LABELLED_ROWS, has_both) > 0.95


@pytest.mark.parametrize(
    ("columns", "error", "words"),
    [
        ({"rust": IS_RUSTY[:10]}, ValueError, "10 values for 90 pictures"),
        ({"rust": 2 * IS_RUSTY}, ValueError, "only 1, 0"),
        ({"rust": [f"id {row}" for row in range(90)]}, ValueError, "has 90 values"),
        ({"": IS_RUSTY}, ValueError, "needs a name"),
        (IS_RUSTY, TypeError, "a name for each column"),
    ],
)
def test_wrong_concept_column_says_why(columns: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        ConceptClassifier(TEXTS, ATOMS).fit(ROWS, CLASSES, concept_columns=columns)


def test_relabelling_rows_equals_training_on_the_corrected_classes() -> None:
    wrong = np.concatenate([(CLASSES[:30] + 1) % 3, CLASSES[30:]])
    corrections = {f"#{row}": CLASSES[row] for row in range(30)}

    fixed = ConceptClassifier(TEXTS, ATOMS, fixes={"relabel": corrections}).fit(ROWS, wrong)
    right = ConceptClassifier(TEXTS, ATOMS).fit(ROWS, CLASSES)
    np.testing.assert_allclose(fixed.predict_proba(ROWS), right.predict_proba(ROWS), atol=1e-5)


def test_relabelling_changes_several_labels_of_a_row() -> None:
    wrong = LABEL_TABLE.copy()
    wrong[:60, :2] = 1 - wrong[:60, :2]
    corrections = {
        f"#{row}": ["x" if has_x else "not x", "y" if has_y else "not y"]
        for row, (has_x, has_y, _) in enumerate(LABEL_TABLE[:60])
    }

    fixed = ConceptClassifier(TEXTS, ATOMS, fixes={"relabel": corrections})
    fixed.fit(LABELLED_ROWS, wrong, label_names=["x", "y", "z"])
    right = ConceptClassifier(TEXTS, ATOMS).fit(LABELLED_ROWS, LABEL_TABLE)

    expected = right.predict_proba(LABELLED_ROWS)
    np.testing.assert_allclose(fixed.predict_proba(LABELLED_ROWS), expected, atol=1e-5)


def test_rows_from_another_encoder_are_a_value_error() -> None:
    # Each encoder's embeddings lie around a mean of its own.
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 256)) + rng.normal(size=256)
    other_rows = rng.normal(size=(40, 256)) + rng.normal(size=256)
    model = ConceptClassifier(TEXTS[:6], rng.normal(size=(6, 256))).fit(rows, np.arange(40) % 2)

    with pytest.raises(ValueError, match="not from the encoder"):
        model.predict(other_rows)


def test_other_threads_run_during_a_fit_and_ctrl_c_ends_it(monkeypatch: pytest.MonkeyPatch) -> None:
    rows = np.random.default_rng(0).normal(size=(40_000, 256))
    native_fit = _native.Model.fit
    finished_models: list[object] = []

    class InterruptedModel:
        @staticmethod
        def fit(*arguments: object) -> None:
            # The timer needs the GIL, so it can only interrupt a fit that has released it.
            threading.Timer(0.2, _thread.interrupt_main).start()
            # No Python code runs between the fit's return and the storing of its result. So if the
            # fit ran to its end, the result is stored before the interrupt is raised.
            finished_models.extend(starmap(native_fit, [arguments]))

    # A job in the background starts with Ctrl-C turned off.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(_native, "Model", InterruptedModel)

    with pytest.raises(KeyboardInterrupt):
        ConceptClassifier().fit(rows, np.arange(len(rows)) % 100)
    assert not finished_models
