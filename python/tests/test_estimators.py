import pickle

import numpy as np
import pytest
import scipy.sparse
from explain import ConceptClassifier, SparseCoder
from sklearn.linear_model import LogisticRegression, orthogonal_mp
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

RNG = np.random.default_rng(0)
ATOMS = normalize(RNG.normal(size=(12, 32)))
TEXTS = [f"c{index}" for index in range(12)]
LABELS = np.arange(90) % 3
ROWS = ATOMS[2 * LABELS] + ATOMS[2 * LABELS + 1] + 0.05 * RNG.normal(size=(90, 32))


@parametrize_with_checks([SparseCoder(), ConceptClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_omp_equals_scikit_learns():
    codes = SparseCoder(ATOMS, sparsity=4, rule="omp").fit_transform(ROWS)
    assert isinstance(codes, scipy.sparse.csr_matrix)
    expected = orthogonal_mp(ATOMS.T, ROWS.T, n_nonzero_coefs=4).T
    np.testing.assert_allclose(codes.toarray(), expected, atol=1e-10)


def test_coder_equals_the_command(command, tmp_path):
    atoms, signals, out = (tmp_path / name for name in ("d.npy", "x.npy", "c.npz"))
    np.save(atoms, ATOMS)
    np.save(signals, ROWS)
    command("code", "--dictionary", atoms, "--signals", signals, "--sparsity", 5, "--out", out)
    codes = SparseCoder(ATOMS, sparsity=5).fit_transform(np.asfortranarray(ROWS))
    np.testing.assert_allclose(codes.toarray(), scipy.sparse.load_npz(out).toarray(), atol=1e-12)


@pytest.mark.parametrize(
    "pipeline, key",
    [
        (make_pipeline(SparseCoder(ATOMS), LogisticRegression()), "sparsecoder"),
        (make_pipeline(Normalizer(), ConceptClassifier(TEXTS, ATOMS)), "conceptclassifier"),
    ],
)
def test_grid_search_runs_in_other_processes_and_its_result_pickles(pipeline, key):
    search = GridSearchCV(pipeline, {f"{key}__sparsity": np.array([1, 3])}, cv=3, n_jobs=2)
    copy = pickle.loads(pickle.dumps(search.fit(ROWS, LABELS)))
    assert search.best_score_ == 1
    np.testing.assert_array_equal(copy.predict_proba(ROWS), search.predict_proba(ROWS))


def test_explanations_name_the_planted_concepts_and_add_up():
    model = ConceptClassifier(TEXTS, ATOMS, sparsity=2).fit(ROWS, LABELS)
    for why, label in zip(model.explain(ROWS), LABELS, strict=True):
        assert {part.text for part in why.concepts} == {TEXTS[2 * label], TEXTS[2 * label + 1]}
        total = why.bias + sum(part.contribution for part in why.concepts)
        assert why.prediction == str(label) and total == pytest.approx(why.logit, abs=1e-4)


@pytest.mark.parametrize(
    "estimator, words",
    [
        (SparseCoder(ATOMS, rule="best"), "ip-omp"),
        (SparseCoder(ATOMS[:, :5]), "dimensions"),
        (ConceptClassifier(TEXTS, ATOMS, sparsity=0), "at least 1"),
        (ConceptClassifier(TEXTS[:5], ATOMS), "5 entries"),
        (ConceptClassifier(TEXTS), "encoder"),
        (ConceptClassifier(TEXTS, ATOMS, grounding={"ancor": 0}), "anchor"),
    ],
)
def test_wrong_setting_is_a_value_error_that_says_why(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(ROWS, LABELS)


def test_loaded_classes_are_sorted_as_scikit_learns_measures_expect(tmp_path):
    # As texts, these sort in another order than as numbers.
    labels = np.array([2, 10, 30])[LABELS]
    fitted = ConceptClassifier(TEXTS, ATOMS).fit(ROWS, labels)
    fitted.save(tmp_path / "model.safetensors")
    loaded = ConceptClassifier.load(tmp_path / "model.safetensors")
    assert loaded.classes_.tolist() == ["10", "2", "30"]
    assert loaded.predict(ROWS).tolist() == labels.astype(str).tolist()
    expected = log_loss(labels, fitted.predict_proba(ROWS))
    assert log_loss(labels.astype(str), loaded.predict_proba(ROWS)) == pytest.approx(expected)


def test_several_labels_and_the_codes_as_a_table():
    rng = np.random.default_rng(0)
    atoms, answers = rng.standard_normal((6, 32)), rng.integers(2, size=(200, 3))
    rows = answers @ atoms[:3] + atoms[3] + 0.2 * rng.standard_normal((200, 32))
    model = ConceptClassifier([*"abcdef"], atoms)
    model.fit(rows[:150], answers[:150], np.arange(150) // 2, label_names=["x", "y", "z"])
    assert model.score(rows[150:], answers[150:]) > 0.9
    assert model.predict_proba(rows).shape == (200, 3)
    for why, said, code in zip(
        model.explain(rows), model.predict(rows), model.transform(rows), strict=True
    ):
        assert sorted(one.prediction for one in why.predictions) == [*model.classes_[said == 1]]
        assert {part.atom for one in why.predictions for part in one.concepts} == {
            *np.flatnonzero(code)
        }
