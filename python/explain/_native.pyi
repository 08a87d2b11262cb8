"""The signatures of the Rust half of the package. `python/src` documents each of them."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._targets import Targets

__all__ = [
    "code_f32",
    "code_f64",
    "read_config",
    "Encoder",
    "Explanations",
    "describe",
    "group_key",
    "Listing",
    "Model",
    "draw",
]

_Path: TypeAlias = str | PathLike[str]
_Source: TypeAlias = _Path | tuple[str, bytes]
_Embeddings: TypeAlias = NDArray[np.float32]

@type_check_only
class _PursuitSettings(TypedDict):
    rule: str
    sparsity: int
    tolerance: float | None

@type_check_only
class _SparseRows(TypedDict):
    values: NDArray[np.floating]
    columns: NDArray[np.int64]
    row_starts: NDArray[np.int64]

@type_check_only
class _Part(TypedDict):
    pictures: str
    files: list[Path]

@type_check_only
class _EmbeddedPart(TypedDict):
    rows: _Embeddings
    unreadable: list[tuple[int, str]]
    regions: list[bytes]

def code_f32(
    atoms: NDArray[np.float32], signals: NDArray[np.float32], settings: _PursuitSettings
) -> _SparseRows: ...
def code_f64(
    atoms: NDArray[np.float64], signals: NDArray[np.float64], settings: _PursuitSettings
) -> _SparseRows: ...
def read_config(path: _Path) -> str: ...
def group_key(name: str) -> str: ...
def describe(explanation: str) -> str: ...
def draw(explanation: str, source: _Source | None, model: Model | None) -> str: ...

@final
class Encoder:
    def __new__(cls, settings: str, cache: bool) -> Encoder: ...
    def settings(self) -> str: ...
    def identity(self) -> str: ...
    def uses_gpu(self) -> bool: ...
    def images(self, sources: Sequence[_Source]) -> _Embeddings: ...
    def texts(self, texts: Sequence[str]) -> _Embeddings: ...
    def embed_part(self, pictures: str, with_regions: bool) -> _EmbeddedPart: ...

@final
class Listing:
    def __new__(cls, source: _Path, is_config: bool, overrides: Sequence[str]) -> Listing: ...
    def encoder_settings(self) -> str: ...
    def parts(self, size: int) -> list[_Part]: ...
    def needs_regions(self, encoder: Encoder) -> bool: ...
    def check_export(self, folder: _Path) -> None: ...
    def export(
        self,
        encoder: Encoder,
        rows: _Embeddings,
        regions: _Path | None,
        unreadable: Sequence[tuple[int, str]],
        folder: _Path,
    ) -> Path: ...

@final
class Model:
    def __new__(cls, bytes: bytes, examples: str) -> Model: ...
    @staticmethod
    def fit(
        samples: _Embeddings | Sequence[_Source],
        targets: Targets,
        concepts: Sequence[str],
        concept_embeddings: _Embeddings,
        config: str,
        encoder: Encoder | None,
    ) -> Model: ...
    @staticmethod
    def load(path: _Path) -> Model: ...
    def save(self, path: _Path) -> None: ...
    def with_pattern_name(self, number: int, name: str) -> Model: ...
    def classes(self) -> list[str]: ...
    def labels(self) -> list[str] | None: ...
    def concepts(self) -> list[str]: ...
    def dimensions(self) -> int: ...
    def open_encoder(self, name: str | None) -> Encoder: ...
    def explain_pictures(
        self, encoder: Encoder, sources: Sequence[_Source], scrutiny: str
    ) -> Explanations: ...
    def explain_embeddings(
        self, rows: _Embeddings, regions: NDArray[np.uint8] | None, scrutiny: str
    ) -> Explanations: ...

@final
class Explanations:
    def json(self) -> str: ...
    def codes(self) -> list[list[float]]: ...
    def probabilities(self) -> list[list[float]]: ...
    def predictions(self) -> list[str]: ...
    def given_labels(self) -> list[list[bool]]: ...
