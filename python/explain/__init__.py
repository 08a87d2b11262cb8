"""Classifies images and says why, in words."""

from ._classifier import ConceptClassifier
from ._coder import SparseCoder
from ._encoder import Encoder
from ._explanation import ConceptContribution, Explanation
from ._groups import number_groups

__all__ = [
    "ConceptClassifier",
    "ConceptContribution",
    "Encoder",
    "Explanation",
    "SparseCoder",
    "number_groups",
]
