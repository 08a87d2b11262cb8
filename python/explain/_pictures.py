"""Recognises paths and PIL images, and converts them for the native code."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from PIL.Image import Image


class FileInMemory(NamedTuple):
    """An image file that is not on a disk."""

    name: str
    content: bytes


# A picture as the user gives it.
Picture: TypeAlias = "str | os.PathLike[str] | Image"
# A picture as the native code takes it: a path, or a file in memory.
Source: TypeAlias = "str | FileInMemory"

# PNG stores these PIL modes without loss. Only TIFF can store 32 bits per pixel.
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
_TIFF_MODES = ("F", "I")


def to_source(picture: Picture) -> Source:
    """Return a path as it is, and a PIL image as a lossless file, so that one decoder reads all."""
    if isinstance(picture, (str, os.PathLike)):
        return os.fspath(picture)
    if not _is_pil_image(picture):
        raise TypeError(f"expected a path or a PIL image, not {type(picture).__name__}")

    name = os.fsdecode(getattr(picture, "filename", "")) or "image"
    return FileInMemory(name, _lossless_file(picture))


def name_of(source: Source) -> str:
    """Return a picture's path, or "image" for a PIL image that was not opened from a file."""
    return source.name if isinstance(source, FileInMemory) else source


def as_iterable(pictures: Picture | Iterable[Picture]) -> Iterable[Picture]:
    """Wrap a single picture in a list, and leave a collection of them as it is."""
    if isinstance(pictures, Iterable) and not isinstance(pictures, str):
        return pictures
    return [pictures]


def are_pictures(samples: Any) -> bool:
    """Say whether `samples` are paths or PIL images, and not rows of numbers."""
    # Looking into an iterator would use up its first item, and scikit-learn never passes one.
    if isinstance(samples, Iterator) or _is_picture(samples):
        return True

    is_flat = isinstance(samples, Iterable) and getattr(samples, "ndim", 1) == 1
    return is_flat and _is_picture(next(iter(samples), None))


def _is_picture(value: object) -> bool:
    return isinstance(value, (str, os.PathLike)) or _is_pil_image(value)


def _is_pil_image(value: object) -> bool:
    # Pillow is optional, so this cannot import its class to test against.
    return hasattr(value, "getexif")


def _lossless_file(image: Image) -> bytes:
    """Turn the image upright, and encode it without compression."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    file = io.BytesIO()

    if upright.mode in _TIFF_MODES:
        upright.save(file, "TIFF", compression="raw")
    elif upright.mode in _PNG_MODES:
        upright.save(file, "PNG", compress_level=0)
    else:
        upright.convert("RGBA").save(file, "PNG", compress_level=0)

    return file.getvalue()
