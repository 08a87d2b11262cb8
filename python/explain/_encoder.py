"""Embeds pictures and texts."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._pictures import Picture, as_iterable, to_source

# Pictures go to the native code in batches, so that a generator of them is never held whole.
_BATCH_SIZE = 256


class Encoder:
    """Embeds pictures and texts as float32 rows of unit norm.

    Parameters
    ----------
    model : str or path, optional
        "siglip2" (the default), "siglip", the id of a model on the Hugging Face hub, or a folder.
    revision : str, optional
        The branch, tag or commit of a model on the hub.
    precision : {"auto", "f32", "bf16", "int8", "int8-rotated"}
        The number format that the encoder computes in.
    backend : str
        The code that runs the encoder, as the config key `encoder.backend` names it.
    cache : bool
        Whether to read and write the embedding cache, which the command line uses too.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        revision: str | None = None,
        precision: str = "auto",
        backend: str = "auto",
        cache: bool = True,
    ) -> None:
        settings = {"revision": revision, "precision": precision, "backend": backend}
        if model is not None:
            # A saved model records this name, so a folder's must not depend on the current folder.
            settings["model"] = os.path.abspath(model) if os.path.isdir(model) else os.fspath(model)

        self._native = _native.Encoder(json.dumps(settings), cache)
        self._cache = cache

    @classmethod
    def _from_native(cls, native: _native.Encoder) -> Encoder:
        """Wrap an encoder that a model has opened. Such an encoder always uses the cache."""
        encoder = cls.__new__(cls)
        encoder._native = native
        encoder._cache = True
        return encoder

    def images(self, pictures: Picture | Iterable[Picture]) -> NDArray[np.float32]:
        """Return one row per path or PIL image. An unreadable picture raises `OSError`."""
        sources = map(to_source, as_iterable(pictures))

        batches = []
        while batch := list(islice(sources, _BATCH_SIZE)):
            batches.append(self._native.images(batch))

        if not batches:
            # This has no rows, but it has the right number of columns.
            return self._native.images([])
        return np.concatenate(batches)

    def texts(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """Return one row per text. A text that is too long for the model is cut, with a warning."""
        return self._native.texts([texts] if isinstance(texts, str) else list(texts))

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the settings and not the weights, which the other process loads itself.
        return {"settings": self._native.settings(), "cache": self._cache}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._native = _native.Encoder(state["settings"], state["cache"])
        self._cache = state["cache"]

    def __deepcopy__(self, memo: dict[int, Any]) -> Encoder:
        # An encoder never changes, so scikit-learn's clones can share its loaded weights.
        return self

    def __repr__(self) -> str:
        settings = json.loads(self._native.settings())
        return f"Encoder({settings['model']!r}, precision={settings['precision']!r})"
