from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from . import _native
from ._encoder import Encoder, Picture, Source, are_pictures, several, source
from ._explanation import Explanation


def _labels(targets: ArrayLike) -> tuple[NDArray[Any], list[int], list[str]]:
    """The classes, each target's index among them, and their names."""
    check_classification_targets(targets)
    classes, labels = np.unique(targets, return_inverse=True)
    return classes, labels.tolist(), [str(name) for name in classes]


class ConceptClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Classifies pictures or embeddings from a few concepts each, as `explain run` does.

    `concepts` are the texts. Their rows are `concept_embeddings`, or else come from `encoder`,
    which a saved model also records. With neither texts nor rows, the concepts are the two
    directions of each feature. The other parameters are the config keys of the same names.

    Every method takes paths, PIL images or embeddings. Trained on pictures, it names only what it
    sees where the encoder allows that, and then refuses embeddings that come without their regions.
    Trained on embeddings, its words are resemblances.
    """

    def __init__(
        self,
        concepts: Sequence[str] | None = None,
        concept_embeddings: ArrayLike | None = None,
        *,
        encoder: Encoder | None = None,
        method: str | None = None,
        rule: str = "ip-omp",
        sparsity: int = 10,
        tolerance: float | None = None,
        grounding: Mapping[str, float | bool] | None = None,
        seen: Mapping[str, Any] | None = None,
        l2: float | None = None,
        seed: int = 0,
    ) -> None:
        self.concepts = concepts
        self.concept_embeddings = concept_embeddings
        self.encoder = encoder
        self.method = method
        self.rule = rule
        self.sparsity = sparsity
        self.tolerance = tolerance
        self.grounding = grounding
        self.seen = seen
        self.l2 = l2
        self.seed = seed

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        label_names: Sequence[str] | None = None,
    ) -> ConceptClassifier:
        """Trains on pictures, or on a row per picture. Rows are scaled to unit norm.

        Pictures with one value in `groups`, such as one patient's, are never held out apart.
        For several labels a picture, `y` has a column of 0 and 1 for each. Give it as a data frame,
        or give `label_names`, since a label's name decides which regions are looked at.
        """
        has_several = np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1
        titles = label_names if label_names is not None else getattr(y, "columns", None)
        samples: NDArray[np.float32] | list[Any]
        if not are_pictures(X):
            samples, y = validate_data(self, X, y, dtype=np.float32, multi_output=has_several)
        elif self.encoder is None or self.concepts is None:
            raise ValueError("pictures need concepts, and an encoder such as Encoder()")
        else:
            samples = [source(picture) for picture in several(X)]
        check_consistent_length(y, groups)
        sets: list[list[int]] = []
        if has_several:
            table, labels = np.asarray(y), list[int]()
            classes = np.asarray(range(table.shape[1]) if titles is None else titles)
            if not np.isin(table, (0, 1)).all() or len(classes) != table.shape[1]:
                raise ValueError("several labels need a column of 0 and 1, and one name, for each")
            names, sets = [*map(str, classes)], [np.flatnonzero(row).tolist() for row in table]
        else:
            classes, labels, names = _labels(column_or_1d(y))
        numbers = [] if groups is None else np.unique(groups, return_inverse=True)[1].tolist()
        encoder = self.encoder._native if self.encoder else None
        model = _native.Model.fit(
            (samples, labels, sets, numbers, names), self._dictionary(), self._settings(), encoder
        )
        return self._adopt(model, classes, self.encoder)

    def fit_images(
        self, pictures: Iterable[Picture], y: ArrayLike, groups: ArrayLike | None = None
    ) -> ConceptClassifier:
        """As `fit`, for paths or PIL images. It needs `concepts` and `encoder`."""
        return self.fit(iter(several(pictures)), y, groups)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _settings(self) -> str:
        coding = {key: getattr(self, key) for key in ("method", "rule", "sparsity", "tolerance")}
        settings = {
            "seed": self.seed,
            "coding": coding,
            "grounding": dict(self.grounding or {}),
            "seen": dict(self.seen or {}),
            "classifier": {"l2": self.l2},
        }
        # A grid search hands out NumPy's numbers.
        return json.dumps(
            settings,
            default=lambda odd: os.fspath(odd) if isinstance(odd, os.PathLike) else odd.item(),
        )

    def _dictionary(self) -> tuple[list[str], NDArray[np.float32]]:
        if isinstance(self.concepts, str):
            raise TypeError("concepts must be a list of texts, not one text or a path")
        if self.concepts is None and self.concept_embeddings is None:
            axes = np.eye(self.n_features_in_, dtype=np.float32)
            names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(axes))])
            texts = [f"{side} {name}" for side in ("high", "low") for name in names]
            return texts, np.concatenate([axes, -axes])
        if self.concepts is None:
            raise ValueError("concept_embeddings needs concepts, with a text for each row")
        if self.concept_embeddings is not None:
            return list(self.concepts), check_array(self.concept_embeddings, dtype=np.float32)
        if self.encoder is None:
            raise ValueError("concepts needs concept_embeddings, or an encoder to embed them")
        return list(self.concepts), self.encoder.texts(self.concepts)

    def _adopt(
        self, model: _native.Model, classes: NDArray[Any], encoder: Encoder | None
    ) -> ConceptClassifier:
        self._model, self._encoder = model, encoder
        # scikit-learn's measures take the columns of `predict_proba` to be in sorted order.
        self._columns = (
            np.arange(len(classes)) if model.labels() else np.argsort(classes, kind="stable")
        )
        self._classes, self.classes_ = classes, classes[self._columns]
        self.concepts_, self.n_features_in_ = model.concepts(), model.dimensions()
        return self

    def _explained(
        self, X: Any, regions: ArrayLike | None
    ) -> tuple[_native.Explained, list[Source]]:
        check_is_fitted(self, "classes_")
        if are_pictures(X):
            self._encoder = self._encoder or Encoder._around(self._model.encoder(None))
            sources = [source(picture) for picture in several(X)]
            return self._model.explain_pictures(self._encoder._native, [*sources]), sources
        rows = np.asarray(validate_data(self, X, dtype=np.float32, reset=False))
        table = None if regions is None else np.asarray(regions, np.uint8)
        return self._model.explain_rows(rows, table), []

    def predict_proba(self, X: Any, regions: ArrayLike | None = None) -> NDArray[np.float32]:
        """Calibrated probabilities, with a column for each of `classes_`."""
        rows = np.array(self._explained(X, regions)[0].probabilities(), np.float32)
        return rows.reshape(-1, len(self.classes_))[:, self._columns]

    def predict(self, X: Any, regions: ArrayLike | None = None) -> NDArray[Any]:
        """The likeliest class of each picture or row, or with several labels a 0 or 1 for each."""
        check_is_fitted(self, "classes_")
        if self._model.labels():
            return np.array(self._explained(X, regions)[0].answers(), int)
        likeliest = self.predict_proba(X, regions).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def transform(self, X: Any, regions: ArrayLike | None = None) -> NDArray[np.float32]:
        """A column for each of `concepts_`: its coefficient, or a taught concept's evidence."""
        rows = np.array(self._explained(X, regions)[0].codes(), np.float32)
        return rows.reshape(-1, len(self.concepts_))

    def explain(self, X: Any, regions: ArrayLike | None = None) -> list[Explanation]:
        """One explanation each. `regions` is what `explain embed --regions` wrote for the rows."""
        explained, sources = self._explained(X, regions)
        pairs = zip_longest(json.loads(explained.json()), sources)
        return [Explanation._of(why, picture, self._model) for why, picture in pairs]

    def explain_images(self, pictures: Picture | Iterable[Picture]) -> list[Explanation]:
        """As `explain`, for paths or PIL images, which the model's own encoder embeds."""
        return self.explain(iter(several(pictures)))

    def predict_images(self, pictures: Picture | Iterable[Picture]) -> NDArray[Any]:
        """As `predict`, for paths or PIL images."""
        return self.predict(iter(several(pictures)))

    def name_pattern(self, number: int, name: str) -> ConceptClassifier:
        """Names a pattern. Explanations mark the name as a user's, and `save` keeps it."""
        check_is_fitted(self, "classes_")
        named = self._model.with_pattern_name(number, name)
        return self._adopt(named, self._classes, self._encoder)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model that `explain predict --model` takes."""
        check_is_fitted(self, "classes_")
        self._model.save(path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], encoder: str | os.PathLike[str] | None = None
    ) -> ConceptClassifier:
        """Opens a run's folder or a saved model, for predicting. Its classes are texts.

        `encoder` is a hub id or a folder, as `explain predict --encoder` takes.
        """
        model = _native.Model.load(path)
        opened = None if encoder is None else Encoder._around(model.encoder(os.fspath(encoder)))
        return cls()._adopt(model, np.array(model.labels() or model.classes()), opened)
