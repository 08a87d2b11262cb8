"""Made-up pictures with every property that the tests of pairs of features need.

A picture is grey noise with a tint, which is its class. For a multi-label problem, there are also
pictures with two tints and with none. Each picture has a random colour cast too, so that no model
is perfect, and two different models get different accuracies.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

CHANNELS = {"bluish": 2, "greenish": 1, "reddish": 0}
LABELS = list(CHANNELS)

ONE_TINT = [("bluish",), ("greenish",), ("reddish",)]
TWO_TINTS_OR_NONE = [("bluish", "greenish"), ("greenish", "reddish"), ()]

# This label's training pictures can carry a stamp, which is a shortcut for the classifier.
STAMPED_LABEL = "bluish"

# On a backdrop, the tinted square has these left, top, right and bottom edges.
SQUARE_BOX = [0.0, 0.0, 0.5, 0.5]

SIDE = 32
PICTURES_PER_KIND = 48
PROBES_PER_KIND = 40
PICTURES_PER_GROUP = 4


@dataclass(frozen=True)
class Palette:
    """How pictures are painted, in levels from 0 to 255.

    The tiny encoder has random weights, so these values were found by trial: the audit must find
    the stamp, the stamp must fool a model, and the tint must be learnable without it.
    """

    tint: int
    # The standard deviation of the colour cast.
    cast: int
    stamp_colour: tuple[int, int, int]
    # The stamp lies in the top left corner. The encoder sees a picture as 4 by 4 patches.
    stamp_width_in_patches: int
    brightness: int = 25


PLAIN = Palette(tint=8, cast=2, stamp_colour=(0, 0, 255), stamp_width_in_patches=2)
# Getting all of several labels right is harder than getting one class right.
VIVID = replace(PLAIN, tint=20, cast=3)
# A crop to the square magnifies the stamp, so this one is smaller, and the tint is stronger.
ON_A_BACKDROP = Palette(tint=16, cast=4, stamp_colour=(255, 0, 0), stamp_width_in_patches=1)


@dataclass(frozen=True)
class Recipe:
    """Which properties a dataset has."""

    several_labels: bool = False
    # Some pictures are bright, and reddish ones more often. This is the concept to teach.
    varied_brightness: bool = False
    # The tinted square fills only the top left quarter, and the rest is a random backdrop.
    backdrop: bool = False
    stamp: bool = False
    # Pictures that are only greenish are listed as reddish, and the other way round.
    wrong_labels: bool = False

    @property
    def palette(self) -> Palette:
        if self.backdrop:
            return ON_A_BACKDROP
        # A stamp fools a model only if the tint is faint.
        return VIVID if self.several_labels and not self.stamp else PLAIN


@dataclass(frozen=True)
class Sample:
    """A picture, and all that is true of it."""

    path: Path
    labels: frozenset[str]
    # The labels in the dataset's table, which may be wrong.
    listed_labels: frozenset[str]
    group: str
    is_bright: bool


@dataclass(frozen=True)
class Dataset:
    """The pictures that a run splits for training and testing, and others that no run sees."""

    samples: list[Sample]
    table: Path
    # New pictures, which have right labels and no stamp.
    probes: list[Sample]
    # The probes again, each with the stamp.
    stamped_probes: list[Sample]


def make_dataset(recipe: Recipe, folder: Path) -> Dataset:
    """Write the pictures and their table into `folder`."""
    samples = _make_samples(recipe, folder / "pictures", PICTURES_PER_KIND, seed=0)
    probes = _make_samples(recipe, folder / "probes", PROBES_PER_KIND, seed=1)
    stamped_probes = _make_samples(recipe, folder / "stamped", PROBES_PER_KIND, seed=1)

    for probe in stamped_probes:
        _stamp(probe.path, recipe.palette)
    for sample in samples:
        if recipe.stamp and STAMPED_LABEL in sample.labels:
            _stamp(sample.path, recipe.palette)

    if recipe.wrong_labels:
        samples = [_with_red_and_green_swapped(sample) for sample in samples]

    return Dataset(samples, write_table(samples, folder / "labels.csv"), probes, stamped_probes)


def write_table(samples: Sequence[Sample], path: Path) -> Path:
    """Write a table that `explain --images` takes, and return its path."""
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "label", "part", "bright"])

        for sample in samples:
            labels = ";".join(sorted(sample.listed_labels))
            writer.writerow([sample.path, labels, sample.group, int(sample.is_bright)])

    return path


def _make_samples(recipe: Recipe, folder: Path, count: int, seed: int) -> list[Sample]:
    """Write `count` pictures with each combination of tints."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    kinds = ONE_TINT + TWO_TINTS_OR_NONE if recipe.several_labels else ONE_TINT

    samples: list[Sample] = []
    for tints in kinds:
        for _ in range(count):
            row = len(samples)
            path = folder / f"{row:03}.png"
            group = f"{folder.name}-{row // PICTURES_PER_GROUP}"
            chance_of_bright = 0.8 if "reddish" in tints else 0.25
            is_bright = recipe.varied_brightness and rng.random() < chance_of_bright

            pixels = _tinted_square(tints, is_bright, recipe.palette, rng)
            if recipe.backdrop:
                pixels = _on_a_backdrop(pixels, rng)

            Image.fromarray(pixels).save(path)
            samples.append(Sample(path, frozenset(tints), frozenset(tints), group, is_bright))

    return samples


def _tinted_square(
    tints: Sequence[str], is_bright: bool, palette: Palette, rng: np.random.Generator
) -> np.ndarray:
    pixels = rng.uniform(70, 130, (SIDE, SIDE, 3))

    # A random colour cast makes some pictures look as if they had another tint.
    pixels += rng.normal(0, palette.cast, 3)
    for tint in tints:
        pixels[..., CHANNELS[tint]] += palette.tint
    if is_bright:
        pixels += palette.brightness

    return pixels.round().astype(np.uint8)


def _on_a_backdrop(square: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Put the square in the corner of a larger picture, which is tiled with a random dark motif."""
    motif = rng.integers(0, 40, (4, 4, 1), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
    pixels = np.tile(motif, (4, 4, 3))
    pixels[:SIDE, :SIDE] = square
    return pixels


def _stamp(path: Path, palette: Palette) -> None:
    pixels = np.array(Image.open(path))
    patch_side = len(pixels) // 4
    pixels[:patch_side, : patch_side * palette.stamp_width_in_patches] = palette.stamp_colour
    Image.fromarray(pixels).save(path)


def _with_red_and_green_swapped(sample: Sample) -> Sample:
    if sample.labels == {"greenish"}:
        return replace(sample, listed_labels=frozenset({"reddish"}))
    if sample.labels == {"reddish"}:
        return replace(sample, listed_labels=frozenset({"greenish"}))
    return sample
