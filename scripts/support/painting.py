"""Measures whether the heat maps are faithful, by painting over what they point at.

If a map is right, hiding the part of a picture that contributes most lowers the predicted class's
logit more than hiding a random part of the same shape does.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from support import common
from support.common import Explanation

# A picture is divided into this many cells along each side.
GRID = 14

# About this many of a run's test pictures are painted.
PICTURES = 100


class LogitLosses(NamedTuple):
    """The mean fall of the predicted class's logit when a fifth of each picture is painted."""

    top_fifth: float
    random_fifth: float


def cell_contributions(explanation: Explanation) -> np.ndarray:
    """Spread each concept's contribution over the grid as its map says, and add them up."""
    total = np.zeros((GRID, GRID))
    for concept in explanation["concepts"]:
        # A map is a square of digits, written row by row.
        digits = np.array(list(concept["map"]), np.float32)
        side = round(len(digits) ** 0.5)
        heat_map = Image.fromarray(digits.reshape(side, -1))

        heat = np.asarray(heat_map.resize((GRID, GRID), Image.Resampling.BOX))
        total += concept["contribution"] * heat / heat.sum()

    return total


def top_fifth(explanation: Explanation) -> np.ndarray:
    """Return a mask of the fifth of the cells that contribute most to the prediction."""
    top_cells = cell_contributions(explanation).ravel().argsort()[-GRID * GRID // 5 :]
    return np.isin(np.arange(GRID * GRID), top_cells).reshape(GRID, GRID)


def save_painted(source: str, cells: np.ndarray, target: Path) -> None:
    """Save a copy of a picture in which the masked cells are grey."""
    picture = Image.open(source).convert("RGB")
    picture.paste("gray", mask=Image.fromarray(cells).resize(picture.size))

    target.parent.mkdir(parents=True, exist_ok=True)
    picture.save(target)


def logit_losses(run: Path, originals: list[Explanation], painted_folder: Path) -> np.ndarray:
    """Return how far the logit of each original's predicted class falls in its painted copy."""
    copies = common.predict(run, painted_folder, "--no-explain", "--all-classes")

    falls = []
    for original, painted in zip(originals, copies, strict=True):
        # The logits sum to zero, so they are the centred logarithms of the probabilities.
        logarithms = {
            entry["class"]: np.log(max(entry["probability"], 1e-30))
            for entry in painted["probabilities"]
        }
        logit = logarithms[original["prediction"]] - np.mean(list(logarithms.values()))
        falls.append(original["logit"] - logit)

    return np.array(falls)


def losses(run: Path, scratch: Path) -> LogitLosses:
    """Paint some of a run's test pictures in both ways, in `scratch`, which is emptied first."""
    explanations = common.read_explanations(run)
    stride = max(1, len(explanations) // PICTURES)
    explanations = explanations[::stride]

    shutil.rmtree(scratch, ignore_errors=True)
    rng = np.random.default_rng(0)
    for number, explanation in enumerate(explanations):
        top = top_fifth(explanation)
        shifted = np.roll(top, rng.integers(GRID, size=2), axis=(0, 1))

        save_painted(explanation["image"], top, scratch / "most" / f"{number:04}.bmp")
        save_painted(explanation["image"], shifted, scratch / "random" / f"{number:04}.bmp")

    return LogitLosses(
        top_fifth=logit_losses(run, explanations, scratch / "most").mean(),
        random_fifth=logit_losses(run, explanations, scratch / "random").mean(),
    )
