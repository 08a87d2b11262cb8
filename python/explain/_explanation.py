"""Why a picture got its prediction. The fields are those of `explain predict --json`."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any

from . import _native
from ._pictures import Source, name_of

# The command's JSON leaves these fields out where they do not apply. It gives the others as null.
_OMITTED_IF_NONE = ("threshold", "evidence", "label_index", "predictions", "prior")
_OMITTED_FROM_CONCEPT_IF_NONE = (
    "fall",
    "unearned",
    "most_like",
    "question",
    "answer",
    "probabilities",
)
_OMITTED_FROM_CONCEPT_IF_FALSE = ("by_expert", "guessed")


@dataclass(frozen=True, kw_only=True)
class ConceptContribution:
    """One concept's part in a prediction.

    Attributes
    ----------
    text : str
        The concept's name. A pattern has a number, with the size and the class of its cluster.
    coefficient : float
        How much of the concept the picture holds.
    weight : float
        The predicted class's weight for the concept, minus the mean weight of all classes.
    contribution : float
        The coefficient times the weight.
    bits : float
        How much information about the picture was gained by choosing the concept. For an answer, it
        is how much the question was expected to tell about the class.
    kind : {"word", "taught", "likeness", "pattern", "whole"}
        A word is from the concept list. A taught concept was learned from pictures with and
        without it. A likeness is an answer about whether the whole picture resembles a word. A
        pattern is something that training pictures share and no word covers. The subject as a whole
        gets the credit that the words have not earned.
    atom : int
        The concept's index in `ConceptClassifier.concepts_`. The subject as a whole has the index
        after the last.
    pattern : int or None
        A pattern's number, which `ConceptClassifier.name_pattern` takes.
    evidence : float or None
        How clearly a word or a taught concept is seen. Only the seen method gives it.
    point : [x, y] or None
        The peak of `map`, from 0 to 1 across and down the upright picture.
    map : str or None
        Where the concept is: a square grid, row by row, with a digit from 0 to 9 per cell. Only
        the seen method gives it.
    fall : float or None
        How far the logit falls when the word is painted over. Only `check=True` gives it.
    unearned : list of dict or None
        For the subject as a whole, the "atom" of each word that it took over, and how much of that
        word's "coefficient".
    most_like : int or None
        For the subject as a whole, the `atom` of the pattern that the picture is most like.
    question, answer : str or None
        With `method="ip"`, the sign or word that was asked about, and the encoder's answer.
    probabilities : list of dict or None
        With `method="ip"`, the "class" and "probability" of five classes after that answer.
    by_expert : bool
        Whether a person set this sign, as they can in the inspector.
    guessed : bool
        Whether this is a value of a sign that the encoder can only guess from the class.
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
    fall: float | None = None
    unearned: list[dict[str, Any]] | None = None
    most_like: int | None = None
    question: str | None = None
    answer: str | None = None
    probabilities: list[dict[str, Any]] | None = None
    by_expert: bool = False
    guessed: bool = False


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why a picture got its class: `bias` plus the concepts' contributions is `logit`.

    It prints as bars, and draws itself in a notebook.

    Attributes
    ----------
    image : str
        The picture's path, or the number of its row among the embeddings.
    label : str or None
        The true class, if it is known.
    prediction : str
        The predicted class.
    probability : float
        The predicted class's calibrated probability.
    threshold : float or None
        In a multi-label model, the probability above which a picture is given the label.
    overrules_likelier : bool
        Whether another answer is likelier, and lost because of `balance` or of `threshold`.
    logit, bias : float
        The predicted class's score, and the part of that score which every picture gets.
    unexplained : float or None
        The share of the embedding's squared norm that the concepts leave out.
    unfamiliar : bool or None
        Whether the picture is so unlike the training pictures that the prediction means little.
    concepts : list of ConceptContribution
        The taught concepts, the words, the subject as a whole, and then the patterns. With
        `method="ip"`, the answers in the order asked.
    prior : list of dict or None
        With `method="ip"`, the "class" and "probability" of five classes before any answer.
    mostly_bias : bool
        Whether the bias is over half of the logit.
    novelty : float or None
        The share of held-out training pictures that are less unusual than this one.
    unfamiliar_because : str or None
        Why the picture is unfamiliar, if a reason is known.
    review : bool or None
        Whether a person should check the prediction. Only the command line sets it.
    probabilities : list of dict
        The five likeliest classes, or all the labels, each with its "class" and "probability".
    box : [left, top, right, bottom]
        The part of the upright picture that was judged, from 0 to 1.
    evidence : dict or None
        The probability that each taught concept is present, whether or not it is in `concepts`.
        For the values of one sign, it is what that would be if all were equally common.
    label_index : int or None
        In a multi-label model, the index of the label that this explanation decides.
    predictions : list of Explanation or None
        In a multi-label model, an explanation for each label that the picture gets, likeliest
        first. The other fields then describe the first of these, or the likeliest label if the
        picture gets none.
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
    threshold: float | None = None
    overrules_likelier: bool = False
    mostly_bias: bool = False
    novelty: float | None = None
    unfamiliar_because: str | None = None
    review: bool | None = None
    probabilities: list[dict[str, Any]] = field(default_factory=list)
    box: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0, 1.0])
    evidence: dict[str, float] | None = None
    prior: list[dict[str, Any]] | None = None
    label_index: int | None = None
    predictions: list[Explanation] | None = None

    # These two are kept only so that `to_svg` can draw the picture and the patterns' examples.
    _model: _native.Model | None = field(default=None, repr=False, compare=False)
    _picture: Source | None = field(default=None, repr=False, compare=False)

    @classmethod
    def _from_json(
        cls, parsed: dict[str, Any], picture: Source | None, model: _native.Model
    ) -> Explanation:
        """Build an explanation from the native code's JSON object."""
        fields = dict(parsed)
        fields["concepts"] = [ConceptContribution(**concept) for concept in parsed["concepts"]]

        if picture is not None:
            fields["image"] = name_of(picture)
        if "predictions" in parsed:
            fields["predictions"] = [
                cls._from_json(prediction, picture, model) for prediction in parsed["predictions"]
            ]

        return cls(**fields, _picture=picture, _model=model)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that the command line prints."""
        # `asdict` copies every field deeply, so the large ones are taken out first.
        fields = asdict(replace(self, _picture=None, _model=None, predictions=None))
        del fields["_picture"]
        del fields["_model"]

        if self.predictions is not None:
            fields["predictions"] = [prediction.to_dict() for prediction in self.predictions]

        for name in _OMITTED_IF_NONE:
            if fields[name] is None:
                del fields[name]
        for concept, name in product(fields["concepts"], _OMITTED_FROM_CONCEPT_IF_NONE):
            if concept[name] is None:
                del concept[name]
        for concept, name in product(fields["concepts"], _OMITTED_FROM_CONCEPT_IF_FALSE):
            if not concept[name]:
                del concept[name]
        if not self.overrules_likelier:
            del fields["overrules_likelier"]

        return fields

    def to_svg(self) -> str:
        """Draw the coefficients and weights, with the picture, maps and examples if it has any."""
        return _native.draw(json.dumps(self.to_dict()), self._picture, self._model)

    def _repr_svg_(self) -> str:
        # Jupyter calls this to show the value of a cell.
        return self.to_svg()

    def __str__(self) -> str:
        return _native.describe(json.dumps(self.to_dict()))
