"""Pictures whose contents are known, because they are put together here."""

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
    """Each picture's contents are among `vocabulary`, and the rest of it is known to be absent."""

    images: list[Image.Image]
    contents: list[list[str]]
    vocabulary: list[str]


def pairs(imagenette: Path, count: int, rng: np.random.Generator) -> Pictures:
    """Photographs of two different classes side by side, with none used twice."""
    unused = {name: common.draw_photographs(imagenette / name, count) for name in IMAGENETTE}
    pictures = Pictures([], [], list(IMAGENETTE.values()))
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
    y, x = np.mgrid[: 2 * SIDE, : 2 * SIDE] / rng.uniform(40, 70) + rng.random((2, 1, 1))
    if rng.random() < 0.5:
        x, y = y, x
    ink = {
        "stripes": x % 1 < 0.5,
        "polka dots": np.hypot(x % 1 - 0.5, y % 1 - 0.5) < 0.25,
        "a checkerboard": (x // 1 + y // 1) % 2 == 0,
        "zigzags": (y + np.abs(x % 1 - 0.5)) % 1 < 0.4,
        "a grid": (x % 1 < 0.08) | (y % 1 < 0.08),
    }[pattern]
    grey = np.where(ink, rng.integers(20, 130), rng.integers(215, 256))
    return Image.fromarray(grey.astype(np.uint8)).convert("RGB")


def outline(shape: str) -> np.ndarray:
    """Corners as complex numbers of about unit size, with the imaginary axis pointing down."""
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    ring = -1j * np.exp(1j * turn)
    lobes = 13 * np.cos(turn) - 5 * np.cos(2 * turn) - 2 * np.cos(3 * turn) - np.cos(4 * turn)
    arm = np.array([1 - 0.3j, 1 + 0.3j, 0.3 + 0.3j])
    outlines: dict[str, np.ndarray] = {
        "a circle": 0.9 * ring,
        "a square": 1.1 * ring[15::30],
        "a triangle": 1.1 * ring[::40],
        "a star": ring[::12] * np.tile([1.1, 0.45], 5),
        "a heart": np.sin(turn) ** 3 - 1j * lobes / 16,
        "a cross": np.concatenate([arm * 1j**quarter for quarter in range(4)]),
    }
    return outlines[shape]


def shapes(count: int, rng: np.random.Generator) -> Pictures:
    """A shape of one colour on a grey pattern."""
    pictures = Pictures([], [], [*SHAPES, *COLOURS, *PATTERNS])
    for _ in range(count):
        shape, colour, pattern = (
            str(rng.choice(list(kind))) for kind in (SHAPES, COLOURS, PATTERNS)
        )
        canvas = background(pattern, rng)
        centre = complex(*rng.uniform(0.8 * SIDE, 1.2 * SIDE, 2))
        corners = centre + outline(shape) * rng.uniform(0.5, 0.7) * SIDE
        ImageDraw.Draw(canvas).polygon([(at.real, at.imag) for at in corners], COLOURS[colour])
        pictures.images.append(canvas.reduce(2))
        pictures.contents.append([shape, colour, pattern])
    return pictures
