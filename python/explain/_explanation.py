from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from . import _native
from ._encoder import Source


@dataclass(frozen=True, kw_only=True)
class ConceptContribution:
    """One concept's part in a prediction: `contribution = coefficient * weight`.

    `kind` is "word", "taught" or "pattern".
    `atom` is its index in `concepts_`, and `pattern` is the number
    that `name_pattern` takes. With the seen method, `point` is its peak as `[x, y]` from 0 to 1,
    `map` has a digit per cell of a square grid, and a word has `evidence`.
    """

    text: str
    coefficient: float
    weight: float
    contribution: float
    bits: float
    kind: str = "word"
    atom: int = 0
    pattern: int | None = None
    evidence: float | None = None
    point: list[float] | None = None
    map: str | None = None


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
    unexplained: float | None
    unfamiliar: bool | None
    concepts: list[ConceptContribution]
    mostly_bias: bool = False
    novelty: float | None = None
    unfamiliar_because: str | None = None
    review: bool | None = None
    probabilities: list[dict[str, Any]] = field(default_factory=list)
    box: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0, 1.0])
    evidence: dict[str, float] | None = None
    label_index: int | None = None
    predictions: list[Explanation] | None = None
    _model: _native.Model | None = field(default=None, repr=False, compare=False)
    _picture: Source | None = field(default=None, repr=False, compare=False)

    @classmethod
    def _of(
        cls, fields: dict[str, Any], picture: Source | None, model: _native.Model | None = None
    ) -> Explanation:
        concepts = [ConceptContribution(**concept) for concept in fields["concepts"]]
        if "predictions" in fields:
            fields["predictions"] = [cls._of(why, picture, model) for why in fields["predictions"]]
        name = picture[0] if isinstance(picture, tuple) else picture or fields["image"]
        return cls(
            **{**fields, "image": name, "concepts": concepts}, _picture=picture, _model=model
        )

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that the command line prints."""
        fields = asdict(replace(self, _picture=None, _model=None, predictions=None))
        if self.predictions is not None:
            fields["predictions"] = [why.to_dict() for why in self.predictions]
        absent = [
            name for name in ("evidence", "label_index", "predictions") if fields[name] is None
        ]
        return {
            name: fields[name] for name in fields if name not in ("_model", "_picture", *absent)
        }

    def to_svg(self) -> str:
        """The picture if there is one, any maps and examples, the coefficients and the weights."""
        return _native.draw(json.dumps(self.to_dict()), self._picture, self._model)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __str__(self) -> str:
        return _native.describe(json.dumps(self.to_dict()))
