from __future__ import annotations

import json
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_scalar, validate_data

from . import _native

_FLOATS = [np.float64, np.float32]


class SparseCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Writes each row as at most `sparsity` rows of `dictionary`, as `explain code` does.

    `rule` is "ip-omp", "omp" or "mp". A pursuit also stops at the residual norm `tolerance`.
    Without a dictionary, the atoms are the coordinate axes. It computes in the signals' precision.
    """

    def __init__(
        self,
        dictionary: ArrayLike | None = None,
        *,
        sparsity: int = 10,
        rule: str = "ip-omp",
        tolerance: float | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.sparsity = sparsity
        self.rule = rule
        self.tolerance = tolerance

    def fit(self, X: ArrayLike, y: object = None) -> SparseCoder:
        """Checks the settings against `X`. Nothing is learned."""
        signals = validate_data(self, X, dtype=_FLOATS)
        atoms = np.eye(self.n_features_in_) if self.dictionary is None else self.dictionary
        self.components_ = check_array(atoms, dtype=_FLOATS, input_name="dictionary")
        self._n_features_out = len(self.components_)
        self._code(signals[:1])
        return self

    def transform(self, X: ArrayLike) -> csr_matrix:
        """A row of coefficients per signal, with a column per atom."""
        check_is_fitted(self)
        return self._code(validate_data(self, X, dtype=_FLOATS, reset=False))

    def _code(self, signals: np.ndarray) -> csr_matrix:
        check_scalar(self.sparsity, "sparsity", Integral, min_val=1)
        code: Any = _native.code_f32 if signals.dtype == np.float32 else _native.code_f64
        settings = (json.dumps(self.rule), self.sparsity, self.tolerance)
        parts = code(self.components_.astype(signals.dtype), signals, settings)
        return csr_matrix(parts, shape=(len(signals), len(self.components_))).sorted_indices()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
