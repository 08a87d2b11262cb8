"""The estimators keep scikit-learn's conventions, and work with its tools."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pytest
import sklearn
from explain import ConceptClassifier, SparseCoder
from planted import ATOMS, CLASSES, LABEL_TABLE, LABELLED_ROWS, ROWS, TEXTS
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils import estimator_checks

# With this much noise no score is perfect, so a score of the wrong column would be noticed.
NOISY_ROWS = LABELLED_ROWS + 0.3 * np.random.default_rng(1).normal(size=LABELLED_ROWS.shape)
GROUPS = np.arange(len(NOISY_ROWS)) // 10


@pytest.fixture
def metadata_routing() -> Iterator[None]:
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@estimator_checks.parametrize_with_checks([SparseCoder(), ConceptClassifier()])
def test_scikit_learns_checks(estimator: Any, check: Callable[[Any], None]) -> None:
    check(estimator)


def test_scikit_learns_checks_include_those_for_several_labels() -> None:
    checks = estimator_checks.estimator_checks_generator(ConceptClassifier())
    names = {check.func.__name__ for _, check in checks}

    assert names >= {
        "check_classifiers_multilabel_representation_invariance",
        "check_classifiers_multilabel_output_format_predict",
        "check_classifiers_multilabel_output_format_predict_proba",
    }


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
def test_scikit_learns_checks_of_feature_names(check: Callable[[str, Any], None]) -> None:
    # `parametrize_with_checks` leaves these out.
    check("ConceptClassifier", ConceptClassifier())


def test_codes_come_as_a_data_frame_with_a_column_per_concept() -> None:
    model = ConceptClassifier(TEXTS, ATOMS, sparsity=2).set_output(transform="pandas")
    codes = model.fit_transform(ROWS, CLASSES)

    assert model.get_feature_names_out().tolist() == TEXTS
    assert codes.columns[codes.iloc[1] != 0].tolist() == ["c2", "c3"]


@pytest.mark.parametrize(
    ("pipeline", "step"),
    [
        (make_pipeline(SparseCoder(ATOMS), LogisticRegression()), "sparsecoder"),
        (make_pipeline(Normalizer(), ConceptClassifier(TEXTS, ATOMS)), "conceptclassifier"),
    ],
)
def test_grid_search_runs_in_other_processes_and_its_result_pickles(
    pipeline: Pipeline, step: str
) -> None:
    search = GridSearchCV(pipeline, {f"{step}__sparsity": np.array([1, 3])}, cv=3, n_jobs=2)
    search.fit(ROWS, CLASSES)
    copy = pickle.loads(pickle.dumps(search))

    assert search.best_score_ == 1
    np.testing.assert_array_equal(copy.predict_proba(ROWS), search.predict_proba(ROWS))


@pytest.mark.usefixtures("metadata_routing")
@pytest.mark.parametrize("y", [LABEL_TABLE[:, 0], LABEL_TABLE], ids=["one label", "several"])
def test_grid_search_passes_groups_to_the_splitter_and_to_every_fit(y: np.ndarray) -> None:
    splitter = GroupKFold(2)
    search = GridSearchCV(
        ConceptClassifier(TEXTS, ATOMS), {"sparsity": [3]}, cv=splitter, scoring=mean_probability
    )
    search.fit(NOISY_ROWS, y, groups=GROUPS)

    def fit_by_hand(rows: np.ndarray, groups: np.ndarray | None) -> ConceptClassifier:
        return ConceptClassifier(TEXTS, ATOMS, sparsity=3).fit(NOISY_ROWS[rows], y[rows], groups)

    for fold, (train, test) in enumerate(splitter.split(NOISY_ROWS, y, GROUPS)):
        (score,) = search.cv_results_[f"split{fold}_test_score"]
        assert score == mean_probability(fit_by_hand(train, GROUPS[train]), NOISY_ROWS[test])
        assert score != mean_probability(fit_by_hand(train, None), NOISY_ROWS[test])

    refitted = fit_by_hand(np.arange(len(y)), GROUPS)
    assert mean_probability(search, NOISY_ROWS) == mean_probability(refitted, NOISY_ROWS)


def mean_probability(model: Any, X: np.ndarray, y: object = None) -> float:
    """A score that changes with any change to the model."""
    return float(model.predict_proba(X)[:, 0].mean(dtype=np.float64))


@pytest.mark.usefixtures("metadata_routing")
def test_cross_validation_of_a_pipeline_splits_the_concept_columns() -> None:
    results = cross_validate(
        make_pipeline(Normalizer(), ConceptClassifier(TEXTS, ATOMS)),
        LABELLED_ROWS,
        LABEL_TABLE[:, :2],
        cv=GroupKFold(2),
        params={
            "groups": GROUPS,
            "label_names": ["dog", "cat"],
            "concept_columns": pd.DataFrame({"rust": LABEL_TABLE[:, 2]}),
        },
        return_estimator=True,
        error_score="raise",
    )

    for pipeline in results["estimator"]:
        codes = pipeline.transform(LABELLED_ROWS)
        evidence = codes[:, pipeline.get_feature_names_out() == "rust"].ravel()

        assert pipeline[-1].label_names_.tolist() == ["dog", "cat"]
        assert np.mean(evidence.round() == LABEL_TABLE[:, 2]) > 0.95


@pytest.mark.parametrize("scorer", ["roc_auc", "average_precision", "f1", "neg_log_loss"])
def test_scorers_of_a_binary_problem(scorer: str) -> None:
    y = LABEL_TABLE[:, 0]
    model = ConceptClassifier(TEXTS, ATOMS).fit(NOISY_ROWS, y)
    probabilities = model.predict_proba(NOISY_ROWS)[:, 1]

    expected = {
        "roc_auc": metrics.roc_auc_score(y, probabilities),
        "average_precision": metrics.average_precision_score(y, probabilities),
        "f1": metrics.f1_score(y, model.predict(NOISY_ROWS)),
        "neg_log_loss": -metrics.log_loss(y, probabilities),
    }
    assert expected["roc_auc"] > 0.8
    assert metrics.get_scorer(scorer)(model, NOISY_ROWS, y) == pytest.approx(expected[scorer])


@pytest.mark.parametrize("scorer", ["roc_auc", "average_precision", "f1_macro", "accuracy"])
@pytest.mark.parametrize("names", [None, ["dog", "cat"], ["dog", "cat", "cow"]], ids=str)
def test_scorers_of_two_labels_and_of_three(scorer: str, names: list[str] | None) -> None:
    y = LABEL_TABLE[:, : 2 if names is None else len(names)]
    model = ConceptClassifier(TEXTS, ATOMS).fit(NOISY_ROWS, y, label_names=names)
    probabilities = model.predict_proba(NOISY_ROWS)
    predictions = model.predict(NOISY_ROWS)

    expected = {
        "roc_auc": metrics.roc_auc_score(y, probabilities),
        "average_precision": metrics.average_precision_score(y, probabilities),
        "f1_macro": metrics.f1_score(y, predictions, average="macro"),
        "accuracy": metrics.accuracy_score(y, predictions),
    }
    assert expected["roc_auc"] > 0.8
    assert metrics.get_scorer(scorer)(model, NOISY_ROWS, y) == pytest.approx(expected[scorer])


def test_cross_validated_probabilities_of_two_labels_have_a_column_each() -> None:
    y = LABEL_TABLE[:, :2]
    model = ConceptClassifier(TEXTS, ATOMS)
    probabilities = cross_val_predict(model, LABELLED_ROWS, y, cv=2, method="predict_proba")

    assert metrics.roc_auc_score(y, probabilities) > 0.95
