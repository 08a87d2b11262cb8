"""Made-up embeddings of any size, in which each class shows some concepts of its own."""

from pathlib import Path

import numpy as np

from support.common import unit

CONCEPTS_PER_CLASS = 8
CHUNK = 20_000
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


def write_arrays(folder: Path, train: int, test: int, atoms: int, classes: int) -> Path:
    """Write the arrays, and return the config that runs on them.

    An image holds three of its class's concepts, two of any class, and noise.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    text_cone, image_cone = unit(rng.standard_normal((2, 768), np.float32))
    directions = unit(rng.standard_normal((atoms, 768), np.float32))
    of_class = rng.integers(atoms, size=(classes, CONCEPTS_PER_CLASS))
    np.save(folder / "atoms.npy", unit(directions + text_cone))
    for split, count in (("train", train), ("test", test)):
        labels = rng.permutation(count) % classes
        np.save(folder / f"{split}_labels.npy", labels)
        with open(folder / f"{split}.npy", "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (count, 768)}
            np.lib.format.write_array_header_1_0(file, header)
            for chunk in np.split(labels, range(CHUNK, count, CHUNK)):
                rows = 0.2 * (rng.random((len(chunk), 768), np.float32) - 0.5) + 2 * image_cone
                shown = of_class[chunk, rng.integers(CONCEPTS_PER_CLASS, size=(3, len(chunk)))]
                for picks in [*shown, *rng.integers(atoms, size=(2, len(chunk)))]:
                    rows += directions[picks] * rng.random((len(chunk), 1), np.float32)
                unit(rows).tofile(file)
    for name, word, count in (("classes", "kind", classes), ("concepts", "concept", atoms)):
        (folder / f"{name}.txt").write_text("".join(f"{word} {at}\n" for at in range(count)))
    (folder / "arrays.toml").write_text(CONFIG)
    return folder / "arrays.toml"
