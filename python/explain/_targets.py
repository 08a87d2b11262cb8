"""Checks what `fit` is told about each picture: its labels, its group and its taught concepts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ._groups import number_groups


@dataclass(frozen=True)
class ConceptColumn:
    """A concept to teach, and whether each picture has it. `None` means that it is not known."""

    text: str
    answers: list[bool | None]


@dataclass
class Targets:
    """What is known of each training picture. The native code reads these attributes."""

    # The classes as the user gave them, or the names of the labels in a multi-label problem.
    classes: NDArray[Any]
    # Each picture's index in `classes`. It is empty in a multi-label problem.
    labels: list[int] = field(default_factory=list)
    # Each picture's indices in `classes`. It is empty unless the problem is multi-label.
    label_sets: list[list[int]] = field(default_factory=list)
    # A number for each picture's group. It is empty if there are no groups.
    groups: list[int] = field(default_factory=list)
    concepts: list[ConceptColumn] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The classes as texts, which is how a model stores them."""
        return [str(name) for name in self.classes]


def is_multi_label(y: ArrayLike) -> bool:
    """Say whether `y` is a table with a column per label, and not one class per picture."""
    shape = np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def read_targets(
    y: ArrayLike,
    groups: ArrayLike | None,
    label_names: Sequence[str] | None,
    concept_columns: Any,
) -> Targets:
    """Check and convert the arguments of `ConceptClassifier.fit` that have these names."""
    targets = _read_label_table(y, label_names) if is_multi_label(y) else _read_classes(y)

    if groups is not None:
        check_consistent_length(y, groups)
        targets.groups = number_groups(groups)

    if concept_columns is not None:
        picture_count = len(np.asarray(y))
        for name in _column_names(concept_columns):
            column = _read_concept_column(str(name), concept_columns[name], picture_count)
            targets.concepts.append(column)

    return targets


def _read_classes(y: ArrayLike) -> Targets:
    column = column_or_1d(y)
    check_classification_targets(column)

    classes, labels = np.unique(column, return_inverse=True)
    return Targets(classes, labels=labels.tolist())


def _read_label_table(y: ArrayLike, label_names: Sequence[str] | None) -> Targets:
    table = np.asarray(y)
    label_count = table.shape[1]
    names = np.arange(label_count) if label_names is None else np.asarray(label_names)

    if not np.isin(table, (0, 1)).all() or len(names) != label_count:
        raise ValueError("several labels need a column of 0 and 1, and one name, for each")
    if len(set(names.tolist())) < label_count:
        raise ValueError("two labels have the same name; give each a name of its own")

    return Targets(names, label_sets=[np.flatnonzero(row).tolist() for row in table])


def _column_names(table: Any) -> list[Any]:
    """Return the column names of a data frame, a mapping or a structured array."""
    if hasattr(table, "columns"):
        return list(table.columns)
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names)

    raise TypeError(
        "concept_columns needs a name for each column; "
        "give a data frame, a dict or a structured array"
    )


def _read_concept_column(text: str, column: Any, picture_count: int) -> ConceptColumn:
    if not any(character.isalnum() for character in text):
        raise ValueError(f'the concept column "{text}" needs a name that explanations can show')

    wrong_values = ValueError(
        f'the concept column "{text}" may hold only 1, 0, and NaN or None where it is not known'
    )
    try:
        values = _as_floats(column)
    except (TypeError, ValueError) as cause:
        raise wrong_values from cause

    if values.shape != (picture_count,):
        raise ValueError(
            f'the concept column "{text}" has {values.size} values for {picture_count} pictures; '
            "in cross-validation, give a data frame, because scikit-learn cannot split a dict"
        )

    is_known = ~np.isnan(values)
    if not np.isin(values[is_known], (0, 1)).all():
        raise wrong_values

    answers = [None if np.isnan(value) else bool(value) for value in values]
    return ConceptColumn(text, answers)


def _as_floats(column: Any) -> NDArray[np.float64]:
    """Convert a column to floats, with NaN for each missing value."""
    if hasattr(column, "isna"):
        # NumPy cannot convert the missing value of pandas' nullable types.
        column = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.asarray(column, dtype=np.float64)
