"""Measures whether words have earned their credit, with a painter that is not the program's own.

Each strong word's place is filled in by OpenCV's implementation of Telea's method (2004). The word
has earned its credit if the predicted class's logit then falls by at least half of it.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageFilter

from support import common, painting

# A word is strong if it contributes at least this much.
STRONG = 1.0

# The filling is computed at this size.
SIDE = 112


class Credit(NamedTuple):
    """What painting over the strong words of a run's test pictures has shown."""

    words: int
    earned_share: float
    correlation: float


def place(digits: str) -> Image.Image:
    """Return a mask of all that a map shows with a digit of at least 1, and of its outline."""
    cells = np.array(list(digits), np.float32).reshape(round(len(digits) ** 0.5), -1)
    enlarged = Image.fromarray(cells).resize((SIDE, SIDE), Image.Resampling.BILINEAR)

    mask = Image.fromarray(np.where(np.asarray(enlarged) >= 1, 255, 0).astype(np.uint8))
    return mask.filter(ImageFilter.MaxFilter(5))


def save_filled(source: str, mask: Image.Image, target: Path) -> None:
    """Save a copy of a picture in which the masked part continues what lies round it."""
    picture = Image.open(source).convert("RGB")
    small = np.asarray(picture.resize((SIDE, SIDE)))
    fill = Image.fromarray(cv2.inpaint(small, np.asarray(mask), 5, cv2.INPAINT_TELEA))

    soft_mask = mask.resize(picture.size, Image.Resampling.BILINEAR)
    picture.paste(fill.resize(picture.size), mask=soft_mask)
    picture.save(target)


def measure(run: Path, scratch: Path) -> Credit:
    """Paint over each strong word in `scratch`, which is emptied first, and predict again."""
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)

    originals = []
    contributions: list[float] = []
    for explanation in common.read_explanations(run):
        for concept in explanation["concepts"]:
            if concept["kind"] == "word" and concept["contribution"] >= STRONG:
                target = scratch / f"{len(contributions):05}.bmp"
                save_filled(explanation["image"], place(concept["map"]), target)
                originals.append(explanation)
                contributions.append(concept["contribution"])

    falls = painting.logit_losses(run, originals, scratch)
    return Credit(
        words=len(falls),
        earned_share=float(np.mean(falls >= np.array(contributions) / 2)),
        correlation=float(np.corrcoef(contributions, falls)[0, 1]),
    )
