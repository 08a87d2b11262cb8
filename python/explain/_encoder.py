from __future__ import annotations

import io
import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

if TYPE_CHECKING:
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | Image"
Source: TypeAlias = "str | tuple[str, bytes]"

# Images in memory are passed on in groups, so that a generator is never held whole.
_GROUP = 256


def source(picture: Picture) -> Source:
    """A path, or a PIL image as a lossless file, so that both go through one decoder."""
    if isinstance(picture, (str, os.PathLike)):
        return os.fspath(picture)
    if not hasattr(picture, "getexif"):
        raise TypeError(f"expected a path or a PIL image, not {type(picture).__name__}")
    from PIL import ImageOps

    upright, file = ImageOps.exif_transpose(picture), io.BytesIO()
    is_png_mode = upright.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
    if upright.mode in ("F", "I"):
        upright.save(file, "TIFF", compression="raw")
    else:
        (upright if is_png_mode else upright.convert("RGBA")).save(file, "PNG", compress_level=0)
    return os.fsdecode(getattr(picture, "filename", "")) or "image", file.getvalue()


def several(pictures: Picture | Iterable[Picture]) -> Iterable[Picture]:
    return (
        pictures if isinstance(pictures, Iterable) and not isinstance(pictures, str) else [pictures]
    )


def are_pictures(samples: Any) -> bool:
    """Whether these are paths or PIL images, and not rows of numbers."""
    if isinstance(samples, Iterator):
        return True
    first = samples
    if not isinstance(samples, str) and getattr(samples, "ndim", 1) == 1:
        first = next(iter(samples), None) if isinstance(samples, Iterable) else samples
    return isinstance(first, (str, os.PathLike)) or hasattr(first, "getexif")


class Encoder:
    """Embeds pictures and texts as unit-norm float32 rows.

    `model` is "siglip2" (the default), "siglip", a hub id or a folder. `precision` is "auto",
    "f32", "bf16" or "int8".
    With `cache`, it shares the command line's embedding cache.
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
            settings["model"] = os.path.abspath(model) if os.path.isdir(model) else os.fspath(model)
        self.__setstate__((json.dumps(settings), cache))

    @classmethod
    def _around(cls, native: _native.Encoder) -> Encoder:
        encoder = cls.__new__(cls)
        encoder._native, encoder._cache = native, True
        return encoder

    def images(self, pictures: Picture | Iterable[Picture]) -> NDArray[np.float32]:
        """One row per path or PIL image. An unreadable picture raises `OSError`."""
        sources = map(source, several(pictures))
        groups = iter(lambda: list(islice(sources, _GROUP)), [])
        rows = [self._native.images([*group]) for group in groups]
        return np.concatenate(rows) if rows else self._native.images([])

    def texts(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """One row per text. One that is too long for the model is cut, with a warning."""
        return self._native.texts([texts] if isinstance(texts, str) else list(texts))

    def __getstate__(self) -> tuple[str, bool]:
        return self._native.settings(), self._cache

    def __setstate__(self, state: tuple[str, bool]) -> None:
        self._native, self._cache = _native.Encoder(*state), state[1]

    def __deepcopy__(self, memo: dict[int, Any]) -> Encoder:
        # It never changes, so scikit-learn's clones can share its loaded weights.
        return self

    def __repr__(self) -> str:
        settings = json.loads(self._native.settings())
        return f"Encoder({settings['model']!r}, precision={settings['precision']!r})"
