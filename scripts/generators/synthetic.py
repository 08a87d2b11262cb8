"""Generates synthetic embeddings of any size, in which each class has some concepts of its own."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.common import unit

DIMENSIONS = 768
CONCEPTS_PER_CLASS = 8

# Rows are generated and written this many at a time, so that a large set needs little memory.
CHUNK_ROWS = 20_000

CONFIG = """[data]
kind = "npy"
train = "train.npy"
train_labels = "train_labels.npy"
test = "test.npy"
test_labels = "test_labels.npy"
classes = "classes.txt"

[concepts]
file = "concepts.txt"
embeddings = "atoms.npy"
"""


@dataclass(frozen=True)
class ImageDistribution:
    """The distribution from which a picture's embedding is drawn, given its class."""

    # All pictures share this direction, as real image embeddings share one.
    centre: np.ndarray
    # Each concept has a row, which is a unit vector.
    directions: np.ndarray
    # Each class has a row, which holds the indices of its own concepts.
    class_concepts: np.ndarray

    def draw(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw embeddings that hold three of their class's concepts, two of any, and noise."""
        count = len(labels)
        noise = 0.2 * (rng.random((count, DIMENSIONS), np.float32) - 0.5)
        rows = noise + 2 * self.centre

        own = self.class_concepts[labels, rng.integers(CONCEPTS_PER_CLASS, size=(3, count))]
        unrelated = rng.integers(len(self.directions), size=(2, count))
        for concepts in [*own, *unrelated]:
            strengths = rng.random((count, 1), np.float32)
            rows += self.directions[concepts] * strengths

        return unit(rows)


def write_embeddings(
    path: Path, distribution: ImageDistribution, labels: np.ndarray, rng: np.random.Generator
) -> None:
    """Write an embedding for each label to a .npy file."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(labels), DIMENSIONS)}

    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in np.split(labels, range(CHUNK_ROWS, len(labels), CHUNK_ROWS)):
            distribution.draw(chunk, rng).tofile(file)


def write_numbered_names(path: Path, word: str, count: int) -> None:
    path.write_text("".join(f"{word} {index}\n" for index in range(count)))


def write_arrays(folder: Path, train: int, test: int, atoms: int, classes: int) -> Path:
    """Write a dataset with these numbers of rows, concepts and classes, and return its config."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)

    text_centre, image_centre = unit(rng.standard_normal((2, DIMENSIONS), np.float32))
    directions = unit(rng.standard_normal((atoms, DIMENSIONS), np.float32))
    np.save(folder / "atoms.npy", unit(directions + text_centre))

    class_concepts = rng.integers(atoms, size=(classes, CONCEPTS_PER_CLASS))
    distribution = ImageDistribution(image_centre, directions, class_concepts)
    for split, count in (("train", train), ("test", test)):
        labels = rng.permutation(count) % classes
        np.save(folder / f"{split}_labels.npy", labels)
        write_embeddings(folder / f"{split}.npy", distribution, labels, rng)

    write_numbered_names(folder / "classes.txt", "kind", classes)
    write_numbered_names(folder / "concepts.txt", "concept", atoms)

    config = folder / "arrays.toml"
    config.write_text(CONFIG)
    return config
