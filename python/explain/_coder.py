"""Sparse coding as a scikit-learn transformer."""

from __future__ import annotations

import json
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_scalar, validate_data

from . import _native

# scikit-learn keeps an array of either type as it is, and converts any other to the first.
_FLOAT_TYPES = [np.float64, np.float32]


class SparseCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Writes each signal as a weighted sum of a few atoms, as `explain code` does.

    It computes in the precision of the signals, which is float32 or float64.

    Parameters
    ----------
    dictionary : array of shape (n_atoms, n_features), optional
        One atom per row. By default, the atoms are the coordinate axes.
    sparsity : int
        The largest number of atoms that one signal uses.
    rule : {"ip-omp", "omp", "mp"}
        How the next atom is chosen: by information pursuit, orthogonal matching pursuit, or
        matching pursuit.
    tolerance : float, optional
        A code also ends once the norm of its residual is this small.

    Attributes
    ----------
    components_ : array of shape (n_atoms, n_features)
        The atoms.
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
        """Check the settings against the signals `X`. Nothing is learned."""
        signals = validate_data(self, X, dtype=_FLOAT_TYPES)

        atoms = np.eye(self.n_features_in_) if self.dictionary is None else self.dictionary
        self.components_ = check_array(atoms, dtype=_FLOAT_TYPES, input_name="dictionary")
        self._n_features_out = len(self.components_)

        # Coding one signal makes a wrong setting fail now, and not in `transform`.
        self._code(signals[:1])
        return self

    def transform(self, X: ArrayLike) -> csr_matrix:
        """Return the coefficients, with a row per signal and a column per atom."""
        check_is_fitted(self)
        signals = validate_data(self, X, dtype=_FLOAT_TYPES, reset=False)
        return self._code(signals)

    def _code(self, signals: NDArray[Any]) -> csr_matrix:
        check_scalar(self.sparsity, "sparsity", Integral, min_val=1)
        settings: _native._PursuitSettings = {
            "rule": json.dumps(self.rule),
            "sparsity": self.sparsity,
            "tolerance": self.tolerance,
        }

        atoms = self.components_.astype(signals.dtype)
        if signals.dtype == np.float32:
            codes = _native.code_f32(atoms, signals, settings)
        else:
            codes = _native.code_f64(atoms, signals, settings)

        arrays = (codes["values"], codes["columns"], codes["row_starts"])
        matrix = csr_matrix(arrays, shape=(len(signals), len(atoms)))
        return matrix.sorted_indices()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
