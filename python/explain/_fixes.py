"""Prepares the `fixes` of a classifier: marks to ignore, and pictures to relabel or leave out."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from . import _native
from ._pictures import FileInMemory, Source

# The config's `[fixes]` section as a mapping, or the path of a run or a config that has one.
Fixes: TypeAlias = "Mapping[str, Any] | str | os.PathLike[str]"


def fixes_section(fixes: Fixes, sources: Sequence[Source]) -> dict[str, Any]:
    """Return the config's `[fixes]` section, with each picture named as the native fit names it.

    `sources` are the training pictures. There are none when the fit is on embeddings.
    """
    section = dict(fixes) if isinstance(fixes, Mapping) else _read_section(Path(fixes))
    names = _TrainingNames(sources)

    if "relabel" in section:
        section["relabel"] = {
            names.find(picture): _as_lines(labels) for picture, labels in section["relabel"].items()
        }
    if "leave_out" in section:
        section["leave_out"] = [names.find(picture) for picture in section["leave_out"]]
    if "ignore" in section:
        section["ignore"] = [_with_training_names(mark, names) for mark in section["ignore"]]
    if "ignore_traits" in section:
        section["ignore_traits"] = [_renamed_trait(it, names) for it in section["ignore_traits"]]

    return section


class _TrainingNames:
    """Finds the name that the native fit has for a training picture.

    The fit names a file by its path exactly as it was given, and any other picture by its row, as
    in "#7". A run's config has absolute paths, which must also match relative paths and PIL images
    that were opened from the same files.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        self._name_by_real_path: dict[str, str] = {}

        for row, source in enumerate(sources):
            if isinstance(source, FileInMemory):
                self._name_by_real_path[os.path.realpath(source.name)] = f"#{row}"
            else:
                self._name_by_real_path[os.path.realpath(source)] = source

    def find(self, picture: str | os.PathLike[str]) -> str:
        """Return the fit's name for `picture`. An unknown one is kept, and the fit warns of it."""
        return self._name_by_real_path.get(os.path.realpath(picture), os.fspath(picture))


def _read_section(path: Path) -> dict[str, Any]:
    """Read the `[fixes]` section of a config file, or of the config in a run's folder."""
    file = path / "config.toml" if path.is_dir() else path
    config = json.loads(_native.read_config(file))

    if "fixes" not in config:
        raise ValueError(f"{file} has no [fixes] section; give a run that `explain fix` wrote")
    return dict(config["fixes"])


def _as_lines(labels: Any) -> str:
    """Write a picture's new class, or its several new labels, as the config does: one per line."""
    if isinstance(labels, (list, tuple)):
        return "\n".join(str(label) for label in labels)
    return str(labels)


def _with_training_names(mark: Mapping[str, Any], names: _TrainingNames) -> dict[str, Any]:
    """Rename the pictures in which an ignored mark is shown."""
    if not isinstance(mark, Mapping) or "places" not in mark:
        raise ValueError(
            "a mark to ignore needs its places, and not only its id; "
            "run `explain fix RUN --ignore ID --out FIXED`, and give FIXED as the fixes"
        )

    places = [{**place, "image": names.find(place["image"])} for place in mark["places"]]
    return {**mark, "places": places}


def _renamed_trait(ignored: Mapping[str, Any], names: _TrainingNames) -> dict[str, Any]:
    """Rename the pictures with and without an ignored trait."""
    sides = [side for side in ("with", "without") if side in ignored]
    return {**ignored, **{side: [names.find(name) for name in ignored[side]] for side in sides}}
