from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _native
from ._encoder import Encoder, Picture, several, source
from ._explanation import Explanation


class ConceptClassifier(ClassifierMixin, BaseEstimator):
    """Classifies embeddings from a few concepts each, as `explain run` does.

    `concepts` are the texts. Their rows are `concept_embeddings`, or else come from `encoder`,
    which a saved model also records. With neither texts nor rows, the concepts are the two
    directions of each feature. The other parameters are the config keys of the same names.
    """

    def __init__(
        self,
        concepts: Sequence[str] | None = None,
        concept_embeddings: ArrayLike | None = None,
        *,
        encoder: Encoder | None = None,
        method: str = "grounded",
        rule: str = "ip-omp",
        sparsity: int = 10,
        tolerance: float | None = None,
        grounding: Mapping[str, float | bool] | None = None,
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
        self.l2 = l2
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> ConceptClassifier:
        """Trains on a row per image. Rows are scaled to unit norm."""
        rows, targets = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(targets)
        classes, labels = np.unique(targets, return_inverse=True)
        coding = {key: getattr(self, key) for key in ("method", "rule", "sparsity", "tolerance")}
        settings = {
            "seed": self.seed,
            "coding": coding,
            "grounding": dict(self.grounding or {}),
            "classifier": {"l2": self.l2},
        }
        model = _native.Model.fit(
            (rows, labels.tolist(), [str(name) for name in classes]),
            self._dictionary(),
            # A grid search hands out NumPy's numbers.
            json.dumps(settings, default=np.generic.item),
            self.encoder._native if self.encoder else None,
        )
        return self._adopt(model, classes, self.encoder)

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
        self._model, self._encoder, self.classes_ = model, encoder, classes
        self.concepts_, self.n_features_in_ = model.concepts(), model.dimensions()
        return self

    def _rows(self, X: ArrayLike) -> NDArray[np.float32]:
        check_is_fitted(self, "classes_")
        return np.asarray(validate_data(self, X, dtype=np.float32, reset=False))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:
        """Calibrated probabilities, with a column for each of `classes_`."""
        rows = self._rows(X)
        return self._model.probabilities(rows)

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
        found = json.loads(self._model.explain(self._encoder._native.images([*sources])))
        return [Explanation._of(*pair) for pair in zip(found, sources, strict=True)]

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
