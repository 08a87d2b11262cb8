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


@dataclass(frozen=True)
class SignColumn:
    """A sign to teach, and each picture's value. `None` means that it is not known."""

    name: str
    values: list[str | None]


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
    signs: list[SignColumn] = field(default_factory=list)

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
            cells = _cells(str(name), concept_columns[name], picture_count)
            if any(isinstance(cell, str) for cell in cells):
                values = [None if cell is None else str(cell).strip() for cell in cells]
                targets.signs.append(SignColumn(str(name), values))
            else:
                targets.concepts.append(_read_concept_column(str(name), cells))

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


def _cells(text: str, column: Any, picture_count: int) -> list[Any]:
    """Return a column's value for each picture, with `None` for each that is missing."""
    if not any(character.isalnum() for character in text):
        raise ValueError(f'the concept column "{text}" needs a name that explanations can show')

    if hasattr(column, "isna"):
        # NumPy cannot compare the missing value of pandas' nullable types.
        column = column.to_numpy(dtype=object, na_value=None)
    cells = np.asarray(column, dtype=object)

    if cells.shape != (picture_count,):
        raise ValueError(
            f'the concept column "{text}" has {cells.size} values for {picture_count} pictures; '
            "in cross-validation, give a data frame, because scikit-learn cannot split a dict"
        )
    return [None if _is_nan(cell) else cell for cell in cells]


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, float | np.floating) and bool(np.isnan(cell))


def _read_concept_column(text: str, cells: list[Any]) -> ConceptColumn:
    if any(cell not in (0, 1, None) for cell in cells):
        raise ValueError(
            f'the concept column "{text}" may hold only 1, 0, and NaN or None where it is not '
            "known; to teach a sign with several values, give those as strings"
        )
    return ConceptColumn(text, [None if cell is None else bool(cell) for cell in cells])
