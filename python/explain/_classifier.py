from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from . import _native
from ._encoder import Encoder, Picture, several, source
from ._explanation import Explanation


def _labels(targets: ArrayLike) -> tuple[NDArray[Any], list[int], list[str]]:
    """The classes, each target's place among them, and their names."""
    check_classification_targets(targets)
    classes, labels = np.unique(targets, return_inverse=True)
    return classes, labels.tolist(), [str(name) for name in classes]


class ConceptClassifier(ClassifierMixin, BaseEstimator):
    """Classifies pictures or embeddings from a few concepts each, as `explain run` does.

    `concepts` are the texts. Their rows are `concept_embeddings`, or else come from `encoder`,
    which a saved model also records. With neither texts nor rows, the concepts are the two
    directions of each feature. The other parameters are the config keys of the same names.

    `fit_images` and `explain_images` name only what is seen, where the encoder allows that. Nothing
    can be seen in a whole embedding, so the words of `fit` and `explain` are resemblances.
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

    def fit(self, X: ArrayLike, y: ArrayLike) -> ConceptClassifier:
        """Trains on a row per image. Rows are scaled to unit norm."""
        rows, targets = validate_data(self, X, y, dtype=np.float32)
        classes, labels, names = _labels(targets)
        encoder = self.encoder._native if self.encoder else None
        model = _native.Model.fit(
            (rows, labels, names), self._dictionary(), self._settings(), encoder
        )
        return self._adopt(model, classes, self.encoder)

    def fit_images(self, pictures: Iterable[Picture], y: ArrayLike) -> ConceptClassifier:
        """Trains on paths or PIL images. It needs `concepts` and `encoder`."""
        if self.encoder is None or self.concepts is None:
            raise ValueError("fit_images needs concepts, and an encoder such as Encoder('siglip2')")
        classes, labels, names = _labels(column_or_1d(y))
        model = _native.Model.fit_pictures(
            ([source(picture) for picture in several(pictures)], labels, names),
            self._dictionary(),
            self._settings(),
            self.encoder._native,
        )
        return self._adopt(model, classes, self.encoder)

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
            default=lambda own: os.fspath(own) if isinstance(own, os.PathLike) else own.item(),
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
        self._columns = np.argsort(classes, kind="stable")
        self._classes, self.classes_ = classes, classes[self._columns]
        self.concepts_, self.n_features_in_ = model.concepts(), model.dimensions()
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # One that the first release pickled has its classes in the model's order.
        if "classes_" in state and "_columns" not in state:
            self._adopt(self._model, self.classes_, self._encoder)

    def _rows(self, X: ArrayLike) -> NDArray[np.float32]:
        check_is_fitted(self, "classes_")
        return np.asarray(validate_data(self, X, dtype=np.float32, reset=False))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:
        """Calibrated probabilities, with a column for each of `classes_`."""
        rows = self._rows(X)
        return self._model.probabilities(rows)[:, self._columns]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """One explanation per row."""
        rows = self._rows(X)
        return [Explanation._of(why, None) for why in json.loads(self._model.explain(rows))]

    def explain_images(self, pictures: Picture | Iterable[Picture]) -> list[Explanation]:
        """One explanation per path or PIL image, embedded by the model's own encoder."""
        check_is_fitted(self, "classes_")
        self._encoder = self._encoder or Encoder._around(self._model.encoder(None))
        sources = [source(picture) for picture in several(pictures)]
        found = json.loads(self._model.explain_pictures(self._encoder._native, [*sources]))
        return [Explanation._of(*pair, self._model) for pair in zip(found, sources, strict=True)]

    def predict_images(self, pictures: Picture | Iterable[Picture]) -> NDArray[Any]:
        """The class that `explain_images` gives each picture."""
        found = self.explain_images(pictures)
        places = {name: place for place, name in enumerate(self._model.classes())}
        return np.asarray(self._classes[[places[why.prediction] for why in found]])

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
        own = None if encoder is None else Encoder._around(model.encoder(os.fspath(encoder)))
        return cls()._adopt(model, np.array(model.classes()), own)
