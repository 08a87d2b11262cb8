from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from . import _native
from ._encoder import Source


@dataclass(frozen=True, kw_only=True)
class ConceptContribution:
    """One concept's part in a prediction: `contribution = coefficient * weight`."""

    text: str
    coefficient: float
    weight: float
    contribution: float
    bits: float


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why an image got its class: `bias` plus the contributions is `logit`.

    It has the fields of `explain predict --json`, prints as bars, and draws itself in a notebook.
    """

    image: str
    label: str | None
    prediction: str
    probability: float
    logit: float
    bias: float
    unexplained: float
    unfamiliar: bool | None
    concepts: list[ConceptContribution]
    _picture: Source | None = field(default=None, repr=False, compare=False)

    @classmethod
    def _of(cls, fields: dict[str, Any], picture: Source | None) -> Explanation:
        concepts = [ConceptContribution(**concept) for concept in fields["concepts"]]
        name = picture[0] if isinstance(picture, tuple) else picture or fields["image"]
        return cls(**{**fields, "image": name, "concepts": concepts}, _picture=picture)

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that the command line prints."""
        return {name: value for name, value in asdict(self).items() if name != "_picture"}

    def to_svg(self) -> str:
        """The paper's figure: the picture if there is one, the coefficients and the weights."""
        return _native.draw(json.dumps(self.to_dict()), self._picture)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __str__(self) -> str:
        return _native.describe(json.dumps(self.to_dict()))
