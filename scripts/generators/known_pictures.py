"""Composes pictures whose contents are known, so that explanations can be checked word by word."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from support import common

SIDE = 224
IMAGENETTE = {
    "n01440764": "a fish",
    "n02102040": "a dog",
    "n02979186": "a cassette player",
    "n03000684": "a chainsaw",
    "n03028079": "a church",
    "n03394916": "a French horn",
    "n03417042": "a garbage truck",
    "n03425413": "a petrol pump",
    "n03445777": "a golf ball",
    "n03888257": "a parachute",
}
COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 160, 50),
    "blue": (30, 70, 220),
    "yellow": (245, 220, 20),
    "purple": (135, 40, 180),
    "pink": (250, 130, 190),
}
SHAPES = ["a circle", "a square", "a triangle", "a star", "a heart", "a cross"]
PATTERNS = ["stripes", "polka dots", "a checkerboard", "zigzags", "a grid"]


@dataclass
class Pictures:
    """Pictures, and the words that are true of each. The other words of `vocabulary` are false."""

    images: list[Image.Image]
    contents: list[list[str]]
    vocabulary: list[str]


def pairs(imagenette: Path, count: int, rng: np.random.Generator) -> Pictures:
    """Put photographs of two different classes side by side, and use no photograph twice."""
    unused = {name: common.draw_photographs(imagenette / name, count) for name in IMAGENETTE}
    pictures = Pictures(images=[], contents=[], vocabulary=list(IMAGENETTE.values()))

    for _ in range(count):
        names = rng.choice(list(IMAGENETTE), 2, replace=False)
        canvas = Image.new("RGB", (2 * SIDE, SIDE))
        for index, name in enumerate(names):
            photograph = Image.open(unused[name].pop()).convert("RGB")
            canvas.paste(ImageOps.fit(photograph, (SIDE, SIDE)), (index * SIDE, 0))

        pictures.images.append(canvas)
        pictures.contents.append([IMAGENETTE[name] for name in names])

    return pictures


def background(pattern: str, rng: np.random.Generator) -> Image.Image:
    """Draw a pattern in dark grey on light grey, at twice the final size."""
    # The coordinates are measured in periods of the pattern, and start at a random phase.
    period = rng.uniform(40, 70)
    phase = rng.random((2, 1, 1))
    y, x = np.mgrid[: 2 * SIDE, : 2 * SIDE] / period + phase
    if rng.random() < 0.5:
        x, y = y, x

    ink = {
        "stripes": x % 1 < 0.5,
        "polka dots": np.hypot(x % 1 - 0.5, y % 1 - 0.5) < 0.25,
        "a checkerboard": (x // 1 + y // 1) % 2 == 0,
        "zigzags": (y + np.abs(x % 1 - 0.5)) % 1 < 0.4,
        "a grid": (x % 1 < 0.08) | (y % 1 < 0.08),
    }[pattern]

    dark = rng.integers(20, 130)
    light = rng.integers(215, 256)
    grey = np.where(ink, dark, light)
    return Image.fromarray(grey.astype(np.uint8)).convert("RGB")


def outline(shape: str) -> np.ndarray:
    """Return a shape's corners as complex numbers of about unit size, with +i pointing down."""
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    ring = -1j * np.exp(1j * angles)

    heart_x = np.sin(angles) ** 3
    heart_y = (
        13 * np.cos(angles) - 5 * np.cos(2 * angles) - 2 * np.cos(3 * angles) - np.cos(4 * angles)
    )
    arm = np.array([1 - 0.3j, 1 + 0.3j, 0.3 + 0.3j])

    outlines: dict[str, np.ndarray] = {
        "a circle": 0.9 * ring,
        "a square": 1.1 * ring[15::30],
        "a triangle": 1.1 * ring[::40],
        "a star": ring[::12] * np.tile([1.1, 0.45], 5),
        "a heart": heart_x - 1j * heart_y / 16,
        "a cross": np.concatenate([arm * 1j**quarter for quarter in range(4)]),
    }
    return outlines[shape]


def shapes(count: int, rng: np.random.Generator) -> Pictures:
    """Draw pictures that each show a shape of one colour on a grey pattern."""
    pictures = Pictures(images=[], contents=[], vocabulary=[*SHAPES, *COLOURS, *PATTERNS])

    for _ in range(count):
        shape = str(rng.choice(SHAPES))
        colour = str(rng.choice(list(COLOURS)))
        pattern = str(rng.choice(PATTERNS))

        canvas = background(pattern, rng)
        centre = complex(*rng.uniform(0.8 * SIDE, 1.2 * SIDE, 2))
        corners = centre + outline(shape) * rng.uniform(0.5, 0.7) * SIDE
        points = [(corner.real, corner.imag) for corner in corners]
        ImageDraw.Draw(canvas).polygon(points, COLOURS[colour])

        # Halving the size smooths the edges.
        pictures.images.append(canvas.reduce(2))
        pictures.contents.append([shape, colour, pattern])

    return pictures
