"""Numbers the groups that `fit` is given, by the same rule as the command."""

from __future__ import annotations

import warnings

import numpy as np
from numpy.typing import ArrayLike

from . import _native


def number_groups(groups: ArrayLike) -> list[int]:
    """Return a number for each picture's group, for `fit` or for a splitter such as `GroupKFold`.

    Spellings of one name, such as "P1" and "p01", or 1 and "1.0", get the same number, with a
    warning. A picture whose group is missing (None, NaN or blank) gets a number of its own.
    """
    names = ["" if name is None else str(name) for name in np.asarray(groups, dtype=object).flat]

    numbers = []
    first_rows: dict[str, int] = {}
    joined = set()
    for row, name in enumerate(names):
        key = _native.group_key(name)
        first_row = first_rows.setdefault(key, row) if key else row
        numbers.append(first_row)
        if names[first_row] != name:
            joined.add(f'"{names[first_row]}" = "{name}"')

    if joined:
        warnings.warn(
            f"some groups are spelt in several ways, such as {min(joined)}, and each is read as "
            "one group. scikit-learn's splitters would part them, so give those "
            "explain.number_groups(groups)",
            stacklevel=2,
        )

    return numbers
